"""The functions of one value at a time, each with its inverse and its slope."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from bayes_ridge.arrays import Array


@dataclass(frozen=True)
class Function:
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    domain: str = "values for which the result is finite"


def affine(factor: float, shift: float) -> Function:
    return Function(lambda x: factor * x + shift, lambda y: (y - shift) / factor, lambda x: np.full(len(x), factor))


def power(exponent: float) -> Function:
    """Of positive values. Its inverse takes what lies beyond their range to that range's end."""
    return Function(
        lambda x: np.where(x >= 0, x, np.nan) ** exponent,
        lambda y: np.maximum(y, 0) ** (1 / exponent),
        lambda x: exponent * x ** (exponent - 1),
        "values above 0" if exponent < 0 else "values of 0 or more",
    )


ELEMENTWISE = {
    "log": Function(np.log, np.exp, np.reciprocal, "values above 0"),
    "log10": Function(np.log10, lambda y: 10**y, lambda x: 1 / (np.log(10) * x), "values above 0"),
    "log1p": Function(np.log1p, np.expm1, lambda x: 1 / (1 + x), "values above −1"),
    "sqrt": power(0.5),
    "exp": Function(np.exp, lambda y: np.log(np.maximum(y, 0)), np.exp),
    "logit": Function(logit, expit, lambda x: 1 / (x * (1 - x)), "values between 0 and 1"),
}

OPERATORS: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "<": np.less, "<=": np.less_equal,
    ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
