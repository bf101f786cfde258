"""Checks of single arguments, each of which names the argument, the value received and what would do."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.errors import InputError


def positive(name: str, value: object, remedy: str = "") -> float:
    """`value` as a float, provided that it is a positive number within the limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number, got {value!r}. {remedy}".strip())
    if not limits.SMALLEST <= float(value) <= limits.LARGEST:
        raise InputError(
            f"{name} must lie between {limits.SMALLEST:g} and {limits.LARGEST:g}, got {value!r}. "
            "Change the units of the data."
        )
    return float(value)


def penalty(lam: object) -> float:
    if isinstance(lam, bool) or not isinstance(lam, Real) or not 0 <= float(lam) <= limits.LARGEST**4:
        raise InputError(f"lam must be a finite number, 0 or more; got {lam!r}.")
    return float(lam)


def tail_probabilities(prob: object) -> tuple[float, float]:
    """The probabilities at the two ends of an equal-tailed interval."""
    if not isinstance(prob, Real) or not 0 < float(prob) <= 0.999999:
        raise InputError(f"prob must lie above 0 and be at most 0.999999, such as 0.95; got {prob!r}.")
    return (1 - float(prob)) / 2, (1 + float(prob)) / 2


def count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number, 1 or more; got {value!r}.")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"seed must be a whole number that is 0 or more, a Generator or None; got {seed!r}."
        ) from error


def require_room(cells: int, what: str, remedy: str) -> None:
    if cells > limits.CELLS:
        raise InputError(f"{what} would take {cells:,} numbers, past the limit of {limits.CELLS:,}; {remedy}.")
