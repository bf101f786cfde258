"""A `Model` as a textbook writes it in PyMC, on the original rows."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from bayes_ridge.arrays import Array
from bayes_ridge.model.model import Model
from bayes_ridge.model.scales import Scale


def in_double[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run a function with PyTensor at float64, whatever the user's own setting."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with pytensor.config.change_flags(floatX="float64"):
            return function(*args, **kwargs)

    return wrapped


def textbook_model(model: Model, X: Array, y: Array, weights: Array | None) -> pm.Model:
    """Where the features are not the coordinates, the prior is on `w_coded`, and `w` is derived from it."""
    is_coded, sigma0 = model.basis.matrix is not None, model.scales["sigma0"]
    name, dim = ("w_coded", "column") if is_coded else ("w", "feature")
    with pm.Model(coords={"feature": model.design.features}) as textbook:
        x = pm.Data("X", np.array(model.basis.rows(X), float), dims=("row", dim))
        sigma = _scale_variable("sigma", model.sigma)
        if sigma0.flat:
            w = pm.Flat(name, dims=dim)
        else:
            w = pm.Normal(name, 0, _scale_variable("sigma0", sigma0) / model.unit, dims=dim)
        mu = pm.Flat("intercept") + x @ w if model.intercept else x @ w
        if weights is None:
            pm.Normal("y", mu, sigma, observed=np.array(y), dims="row")
        else:
            pm.Potential("y", np.array(weights) * pm.logp(pm.Normal.dist(mu, sigma), np.array(y)))
        if is_coded:
            pm.Deterministic("w", model.basis.matrix.toarray() @ w, dims="feature")
    return textbook


def _scale_variable(name: str, scale: Scale) -> Any:
    """Data for a fixed scale, or PyMC's distribution of the prior's name."""
    if not scale.learned:
        return pm.Data(name, np.array(scale.value))
    return getattr(pm, type(scale.given).__name__)(name, *map(np.array, vars(scale.given).values()))
