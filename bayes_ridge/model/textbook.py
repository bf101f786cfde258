"""A `Model` as a textbook writes it in PyMC, on the original rows."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_ridge.arrays import Array
from bayes_ridge.model.model import Model, variable_name
from bayes_ridge.model.noise import AR1, NU_PRIOR, StudentT
from bayes_ridge.model.scales import Scale


def in_double[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run a function with PyTensor at float64, whatever the user's own setting."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with pytensor.config.change_flags(floatX="float64"):
            return function(*args, **kwargs)

    return wrapped


def textbook_model(model: Model, X: Any, y: Array, counts: Array | None, precision: Array | None) -> pm.Model:
    """X is an array, or has the `dense` and `sparse` parts of one."""
    with pm.Model(coords={"feature": model.design.features}) as textbook:
        sigma = _scale_variable("sigma", model.sigma)
        w = _coefficients(model)
        mu = pm.Flat("intercept") + _product(X, w) if model.intercept else _product(X, w)
        sd = sigma if precision is None else sigma / np.sqrt(precision)
        if model.spread and model.design.spread:
            textbook.add_coord("sigma_by_feature", model.design.spread.features)
            gamma = pm.Normal("sigma_by_coded", 0, 1, shape=model.spread.basis.shape[1])
            slopes = pm.Deterministic("sigma_by", model.spread.basis @ gamma, dims="sigma_by_feature")
            sd = sd * pt.exp(pm.Data("Z", X.spread - model.spread.centre) @ slopes)
        if isinstance(model.noise, AR1):  # each row given the one before it
            rho, sd = pm.Uniform("rho", -1, 1), sd * np.ones(len(y))
            mu = mu[1:].inc(rho * sd[1:] / sd[:-1] * (np.array(y) - mu)[:-1])
            sd = sd[1:].set(sd[1:] * pt.sqrt(1 - rho**2))
        family, parameters = pm.Normal, {"mu": mu, "sigma": sd}
        if isinstance(model.noise, StudentT):
            nu = pm.Data("nu", np.array(model.noise.nu)) if model.noise.nu else pm.Gamma("nu", *NU_PRIOR)
            family, parameters = pm.StudentT, parameters | {"nu": nu}
        if counts is None:
            family("y", **parameters, observed=np.array(y), dims="row")
        else:
            pm.Potential("y", np.array(counts) * pm.logp(family.dist(**parameters), np.array(y)))
    return textbook


def _coefficients(model: Model) -> Any:
    """w itself has the prior if it can. Otherwise it comes from `w_coded`, and `w_flat` if only some are flat."""
    is_flat, sigma0 = model.is_flat, [_scale_variable(name, model.scales[name]) for name in model.shrunk]
    group = np.searchsorted([model.sigma0_names.index(name) for name in model.shrunk], model.group[~is_flat])

    def prior(name: str, **shape: Any) -> Any:
        if not sigma0:
            return pm.Flat(name, **shape)
        return pm.Normal(
            name, 0, (pt.stack(sigma0)[group] if sigma0[1:] else sigma0[0]) / model.unit[~is_flat], **shape
        )

    is_mixed = bool(sigma0) and is_flat.any()
    if model.basis.matrix is None and not is_mixed:
        return prior("w", dims="feature")
    v = prior("w_coded", shape=len(group) if sigma0 else len(is_flat))
    if is_mixed:
        order = np.argsort(np.argsort(is_flat, kind="stable"))
        v = pt.concatenate([v, pm.Flat("w_flat", shape=int(is_flat.sum()))])[order]
    return pm.Deterministic(
        "w", v if model.basis.matrix is None else _sparse_product(model.basis.matrix, v), dims="feature"
    )


def _product(X: Any, w: Any) -> Any:
    if isinstance(X, np.ndarray) or X.is_dense.all():
        return pm.Data("X", np.array(getattr(X, "dense", X), float), dims=("row", "feature")) @ w
    numbers = pm.Data("X", np.array(X.dense, float), dims=("row", "number"))
    return numbers @ w[np.flatnonzero(X.is_dense)] + _sparse_product(X.sparse, w[np.flatnonzero(~X.is_dense)])


def _sparse_product(matrix: Any, vector: Any) -> Any:
    entries = matrix.tocoo()
    return pt.zeros(matrix.shape[0])[entries.row].inc(entries.data * vector[entries.col])


def _scale_variable(name: str, scale: Scale) -> Any:
    """Data for a fixed scale, or PyMC's distribution of the prior's name."""
    if not scale.learned:
        return pm.Data(variable_name(name), np.array(scale.value))
    return getattr(pm, type(scale.given).__name__)(variable_name(name), *map(np.array, vars(scale.given).values()))
