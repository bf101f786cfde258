"""Draws as an ArviZ DataTree."""

import math
from typing import Any

import numpy as np
import xarray as xr

from bayes_ridge.algebra.shrinkage import Ridge
from bayes_ridge.arguments import require_room
from bayes_ridge.arrays import Array, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.rows import spread_columns
from bayes_ridge.engines.interface import Draws
from bayes_ridge.model.model import Model, variable_name
from bayes_ridge.model.noise import NU_PRIOR, RowNoise, StudentT
from bayes_ridge.results.fit import Fit
from bayes_ridge.results.fitted_rows import each_case

type Variables = dict[str, tuple[str | None, Array]]
"""For each name: its own dimension or None, and its values with the draws along the first axis."""


def sample(
    fit: Fit, draws: int, chains: int, method: str, rng: np.random.Generator, data: Dataset | None = None
) -> xr.DataTree:
    model, size = fit.model, draws * chains
    require_room(size * (model.design.width + 8), "The draws", "ask for fewer")
    if data:
        data = data.take(each_case(data))
        require_room(3 * size * len(data.y), "The predictive draws", "ask for fewer, or use loo")
    groups: dict[str, Variables] = {}
    if method == "exact" or not model.is_gaussian:
        found = fit.engine.draws(size, rng)
    else:
        from bayes_ridge.sampling.fast import FastForm
        from bayes_ridge.sampling.inference import run_nuts

        typical = fit.typical_scales
        form = FastForm(Ridge.at(model, fit.reduction, typical), fit.reduction, typical, fit.low_scales)
        values, statistics = run_nuts(form, draws, chains, rng)
        if statistics["diverging"].any():  # wide data can leave the scales on a sharp bend, which needs smaller steps
            values, statistics = run_nuts(form, draws, chains, rng, tune=1500, acceptance=0.99)
        found = Draws(values.pop("w"), values.pop("intercept"), values, statistics)
    groups["sample_stats"] = {name: (None, a.ravel()) for name, a in found.statistics.items()}
    groups = {"posterior": _parameters(model, found), **groups, **(_about_rows(fit, found, data, rng) if data else {})}
    datasets = {name: _dataset(variables, model, chains) for name, variables in groups.items() if variables}
    if data:
        datasets["observed_data"] = xr.Dataset({"y": ("row", np.array(data.y))}, {"row": np.arange(len(data.y))})
    if fixed := {variable_name(name): scale.value for name, scale in model.scales.items() if not scale.learned}:
        datasets["constant_data"] = xr.Dataset(fixed)
    return xr.DataTree(children={name: xr.DataTree(dataset) for name, dataset in datasets.items()})


def _parameters(model: Model, draws: Draws) -> Variables:
    variables: Variables = {"w": ("feature", draws.w)}
    if model.intercept:
        variables["intercept"] = None, draws.intercept
    variables |= {
        name: (None, draws.scales[name]) for name in (*model.learned, *model.learned_noise) if name != "gamma"
    }
    if model.spread and model.design.spread:
        slopes = (draws.scales["gamma"] @ model.spread.basis.T).T
        variables |= {
            f"sigma_by[{name}]": (None, own) for name, own in zip(model.design.spread.features, slopes, strict=True)
        }
    return variables


def _about_rows(fit: Fit, draws: Draws, data: Dataset, rng: np.random.Generator) -> dict[str, Variables]:
    """The log likelihood, the log prior, and the prior and predictive groups."""
    model, centre = fit.model, fit.reduction.mean

    def mean_of(d: Draws) -> Array:
        return (data.X @ d.w.T + d.intercept).T

    def noise_of(d: Draws) -> RowNoise:
        return RowNoise.of(d.scales, 1 / data.row_precision, spread_columns(model, data.X))

    def simulated(mean: Array, d: Draws) -> Variables:
        return {"y": ("row", mean + noise_of(d).simulate(mean.shape, rng))}

    mean, noise = mean_of(draws), noise_of(draws)
    residual, sigma = noise.given_the_others(data.y - mean)
    log_likelihood = noise.log_density(residual / sigma) - np.log(sigma)
    groups: dict[str, Variables] = {
        "log_likelihood": {"y": ("row", log_likelihood + data.log_jacobian)},
        "posterior_predictive": simulated(mean, draws),
        "log_prior": _log_prior(model, draws),
    }
    if model.proper:  # a flat intercept has no draws, so the line is held at ȳ over the mean row
        scales = {name: scale.draw(rng, len(sigma)) for name, scale in model.scales.items()}
        size = len(sigma)
        if isinstance(model.noise, StudentT):
            scales["nu"] = (
                np.full(size, model.noise.nu) if model.noise.nu else rng.gamma(NU_PRIOR[0], 1 / NU_PRIOR[1], size)
            )
        if "rho" in model.learned_noise:
            scales["rho"] = rng.uniform(-1, 1, size)
        if model.spread:
            scales["gamma"] = rng.standard_normal((size, model.spread.basis.shape[1]))
        sd = model.prior_sd(scales)
        w = model.basis.to_features(sd * rng.standard_normal(sd.shape))
        prior = Draws(w, centre[-1] - w @ centre[:-1] if model.intercept else np.zeros(len(w)), scales)
        groups |= {"prior": _parameters(model, prior), "prior_predictive": simulated(mean_of(prior), prior)}
    return groups


def _log_prior(model: Model, draws: Draws) -> Variables:
    """The top-level priors alone: power-scaling w's as well, under a learned σ₀, raises false alarms."""
    found: Variables = {}
    for name in model.learned:
        if model.scales[name].proper:
            u = np.log(draws.scales[name])
            found[name] = None, model.scales[name].log_density(u) - u
    if "nu" in model.learned_noise:
        (shape, rate), nu = NU_PRIOR, draws.scales["nu"]
        found["nu"] = None, shape * math.log(rate) - math.lgamma(shape) + (shape - 1) * np.log(nu) - rate * nu
    if model.spread:
        found["sigma_by"] = None, -0.5 * (draws.scales["gamma"] ** 2 + math.log(2 * math.pi)).sum(axis=1)
    sd = model.prior_sd({name: scale.value for name, scale in model.scales.items()})
    if (fixed := np.isfinite(sd)).any():
        z = model.basis.to_coordinates(draws.w)[:, fixed] / sd[fixed]
        found["w"] = None, -0.5 * squared_norms(z) - np.log(sd[fixed] * math.sqrt(2 * math.pi)).sum()
    return found


def _dataset(variables: Variables, model: Model, chains: int) -> xr.Dataset:
    data: dict[str, Any] = {}
    coords: dict[str, Any] = {"chain": np.arange(chains)}
    for name, (dim, values) in variables.items():
        values = values.reshape(chains, len(values) // chains, *values.shape[1:])
        data[variable_name(name)] = (("chain", "draw", dim) if dim else ("chain", "draw"), values)
        coords["draw"] = np.arange(values.shape[1])
        if dim:
            coords[dim] = np.array(model.design.features, object) if dim == "feature" else np.arange(values.shape[2])
    return xr.Dataset(data, coords, {"sample_dims": ["chain", "draw"], "inference_library": "bayes_ridge"})
