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
        if counts is None:
            pm.Normal("y", mu, sd, observed=np.array(y), dims="row")
        else:
            pm.Potential("y", np.array(counts) * pm.logp(pm.Normal.dist(mu, sd), np.array(y)))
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
    if isinstance(X, np.ndarray):
        return pm.Data("X", np.array(X, float), dims=("row", "feature")) @ w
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
