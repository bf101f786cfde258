import arviz as az
import numpy as np
import pymc as pm

import bayes_ridge as br

rng = np.random.default_rng(0)
X = rng.standard_normal((100, 3))
y = 1 + X @ [2.0, -1.0, 0.5] + rng.standard_normal(100)

with br.pymc_model(X, y, sigma=1.0, sigma0=0.5):
    mode = pm.find_MAP(jitter=False, return_inferencedata=True, progressbar=False)
    draws = pm.sample(chains=4, random_seed=0, progressbar=False)
summary = az.summary(draws, var_names=["w"], round_to="none")
closed_form = br.ridge(X, y, lam=1.0**2 / 0.5**2).coef
