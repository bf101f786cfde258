"""The default example of `bayes-ridge verify` as a plain PyMC script. Prints the MAP."""

import json

import arviz as az
import pymc as pm

from bayes_ridge.examples import load_example

example = load_example("simulated")
X, y = example.data.X, example.data.y
with pm.Model():
    w = pm.Normal("w", 0, example.sigma0, shape=X.shape[1])
    pm.Normal("y", pm.Flat("intercept") + X @ w, example.sigma, observed=y)
    mode = pm.find_MAP(jitter=False, return_inferencedata=True, progressbar=False)
    idata = pm.sample(chains=4, random_seed=0, progressbar=False)
az.summary(idata)
print(json.dumps(mode.posterior["w"].to_numpy().ravel().tolist()))
