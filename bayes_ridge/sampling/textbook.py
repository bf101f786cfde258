"""The model as a textbook writes it, on the original rows."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from bayes_ridge.arrays import Array
from bayes_ridge.priors import Scale


def in_double[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run a function with PyTensor at float64, whatever the user's own setting."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with pytensor.config.change_flags(floatX="float64"):
            return function(*args, **kwargs)

    return wrapped


def textbook_model(
    X: Array,
    y: Array,
    weights: Array | None,
    sigma: Scale,
    sigma0: Scale,
    column_scale: Array,
    intercept: bool,
    features: Sequence[str],
    coding: Array | None = None,
) -> pm.Model:
    """w ~ Normal(0, σ₀²) and y ~ Normal(intercept + Xw, σ²), with σ₀ in units of `column_scale`.

    With categories, the prior is on `w_coded`, the coefficients of X's columns, and w = coding @ w_coded.
    """
    name, dim = ("w", "feature") if coding is None else ("w_coded", "column")
    with pm.Model(coords={"feature": features}) as model:
        x = pm.Data("X", np.array(X, float), dims=("row", dim))
        noise = scale_variable("sigma", sigma)
        if sigma0 == math.inf:
            w = pm.Flat(name, dims=dim)
        else:
            w = pm.Normal(name, 0, scale_variable("sigma0", sigma0) / column_scale, dims=dim)
        mu = pm.Flat("intercept") + x @ w if intercept else x @ w
        if weights is None:
            pm.Normal("y", mu, noise, observed=np.array(y), dims="row")
        else:
            pm.Potential("y", np.array(weights) * pm.logp(pm.Normal.dist(mu, noise), np.array(y)))
        if coding is not None:
            pm.Deterministic("w", coding @ w, dims="feature")
    return model


def scale_variable(name: str, scale: Scale) -> Any:
    """Data for a fixed scale, or PyMC's distribution of the prior's name."""
    if isinstance(scale, float):
        return pm.Data(name, np.array(scale))
    return getattr(pm, type(scale).__name__)(name, *map(np.array, vars(scale).values()))
