"""The core of the diabetes report as people write it in PyMC and ArviZ. Prints the posterior means."""

import json
import sys

import arviz as az
import pymc as pm
from sklearn.datasets import load_diabetes

X, y = load_diabetes(return_X_y=True, scaled=False, as_frame=True)
Z = ((X - X.mean()) / X.std(ddof=0)).to_numpy()
with pm.Model(coords={"feature": X.columns}):
    sigma = pm.HalfStudentT("sigma", 3, y.std(ddof=0))
    sigma0 = pm.HalfStudentT("sigma0", 3, y.std(ddof=0) / Z.shape[1] ** 0.5)
    w = pm.Normal("w", 0, sigma0, dims="feature")
    pm.Normal("y", pm.Flat("intercept") + Z @ w, sigma, observed=y.to_numpy())
    idata = pm.sample(chains=4, random_seed=0, progressbar=False)
    pm.compute_log_likelihood(idata, progressbar=False)
    pm.sample_posterior_predictive(idata, extend_inferencedata=True, random_seed=0, progressbar=False)
az.summary(idata)
az.loo(idata)
az.plot_forest(idata, var_names=["w"], combined=True).savefig(f"{sys.argv[1]}/forest.png")
az.plot_ppc_dist(idata).savefig(f"{sys.argv[1]}/predictive.png")
az.plot_loo_pit(idata).savefig(f"{sys.argv[1]}/pit.png")
print(json.dumps((idata.posterior["w"].mean(["chain", "draw"]).to_numpy() / X.std(ddof=0)).tolist()))
