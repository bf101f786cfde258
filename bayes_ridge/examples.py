"""The data sets that ship with the command line."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bayes_ridge.data.dataset import Dataset
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.model.design import Design, Numbers


@dataclass(frozen=True)
class Example:
    """A dataset, and the scales that `verify` holds fixed on it."""

    data: Dataset
    sigma: float
    sigma0: float
    fit_intercept: bool = True


def _simulated() -> Example:
    """Few rows and a tight prior, so that the penalty matters; neighbouring columns are correlated."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 6))
    X = X[:, 1:] + X[:, :-1]
    y = 3 + X @ rng.normal(0, 0.5, 5) + rng.normal(0, 2, 40)
    return Example(Dataset(Design.unnamed(5), X, y), sigma=2.0, sigma0=0.5)


def _diabetes() -> Example:
    """Efron, Hastie, Johnstone and Tibshirani (2004), as `load_diabetes(scaled=False)` returns it."""
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, scaled=False)
    names = ("age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6")
    return Example(Dataset(Design((Numbers(names),)), X, y, target="progression"), sigma=54.0, sigma0=10.0)


def _ill_conditioned() -> Example:
    A, b = np.array([[400.0, -201.0], [-800.0, 401.0]]), np.array([200.0, -200.0])
    return Example(Dataset(Design.unnamed(2), A, b), sigma=1.0, sigma0=10.0, fit_intercept=False)


_EXAMPLES = {"simulated": _simulated, "diabetes": _diabetes, "ill-conditioned": _ill_conditioned}


@cache
def load_example(name: str) -> Example:
    if name not in _EXAMPLES:
        raise InputError(f"There is no example {name!r}. Choose from {quoted(_EXAMPLES)}.")
    return _EXAMPLES[name]()
