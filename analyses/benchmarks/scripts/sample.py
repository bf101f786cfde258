"""Draw 4,000 times by one method. Prints the time, the least bulk ESS, and the largest error of a mean in MCSEs."""

import json
import sys
import time

import arviz as az
import numpy as np
import nutpie
import pymc as pm

import bayes_ridge as br
from analyses.benchmarks.harness import simulate

X, y = simulate(10_000, 50, correlation=0.95)
X, y = X - X.mean(axis=0), y - y.mean()  # the kindest case for the textbook model
method = sys.argv[1]
scales = {} if method == "exact" else {"sigma": 1.0, "sigma0": 2.0}
br.fit(X[:60, :2], y[:60]).sample(1)  # finishes the imports, which are not timed for any method

start = time.perf_counter()
if method == "textbook":
    idata = pm.sample(chains=4, model=br.pymc_model(X, y, **scales), random_seed=0, progressbar=False)
elif method == "low_rank":
    compiled = nutpie.compile_pymc_model(br.pymc_model(X, y, **scales))
    idata = nutpie.sample(compiled, chains=4, adaptation="low_rank", seed=0, progress_bar=False)
else:
    idata = br.fit(X, y, **scales).sample(method=method, seed=0)
seconds = time.perf_counter() - start

summary = az.summary(idata, var_names=["w"], round_to="none")
z = np.abs(summary["mean"] - br.fit(X, y, **scales).coef) / summary["mcse_mean"]
print(json.dumps({"seconds": seconds, "ess": float(summary["ess_bulk"].min()), "z": z.max()}))
