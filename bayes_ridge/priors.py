"""Priors for the scales σ and σ₀, under PyMC's names.

Each is a density on x > 0. The methods work on u = log x, where all four are log-concave.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array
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


@dataclass(frozen=True)
class HalfNormal:
    """The size of a Normal(0, scale²) variable."""

    scale: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", positive("HalfNormal's scale", self.scale))

    @property
    def tail(self) -> float:
        """The order at which moments stop existing."""
        return math.inf

    def log_density(self, u: Array) -> Array:
        """Log density of u = log x."""
        z = u - math.log(self.scale)
        return 0.5 * math.log(2 / math.pi) + z - 0.5 * np.exp(2 * z)

    def slope(self, u: Array) -> Array:
        """Derivative of `log_density`."""
        return 1 - np.exp(2 * u) / self.scale**2

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """Independent draws of x."""
        return self.scale * np.abs(rng.standard_normal(size))


class _HalfT:
    """The formulas that HalfStudentT and HalfCauchy share."""

    nu: float
    scale: float

    @property
    def tail(self) -> float:
        return self.nu

    def log_density(self, u: Array) -> Array:
        nu, z = self.nu, u - math.log(self.scale)
        constant = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) + 0.5 * math.log(4 / (nu * math.pi))
        power = 2 * z - math.log(nu)
        softplus = np.maximum(power, np.log1p(np.exp(np.minimum(power, 40))))
        return constant + z - (nu + 1) / 2 * softplus

    def slope(self, u: Array) -> Array:
        return 1 - (self.nu + 1) / (1 + self.nu * self.scale**2 * np.exp(-2 * u))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.scale * np.abs(rng.standard_t(self.nu, size))


@dataclass(frozen=True)
class HalfStudentT(_HalfT):
    """The size of a Student-t variable with `nu` degrees of freedom, times `scale`."""

    nu: float
    scale: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "nu", positive("HalfStudentT's nu", self.nu))
        object.__setattr__(self, "scale", positive("HalfStudentT's scale", self.scale))


@dataclass(frozen=True)
class HalfCauchy(_HalfT):
    """The size of a Cauchy(0, scale) variable."""

    scale: float
    nu = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "scale", positive("HalfCauchy's scale", self.scale))


@dataclass(frozen=True)
class HalfFlat:
    """The improper density 1 on x > 0."""

    @property
    def tail(self) -> float:
        return -1.0

    def log_density(self, u: Array) -> Array:
        return u

    def slope(self, u: Array) -> Array:
        return np.ones_like(u)


type Prior = HalfNormal | HalfStudentT | HalfCauchy | HalfFlat
type Scale = float | Prior
"""A number is a fixed scale; a prior is a learned one."""

PRIORS = (HalfNormal, HalfStudentT, HalfCauchy, HalfFlat)


def is_proper(scale: Scale) -> bool:
    """Whether the prior that `scale` stands for integrates to 1."""
    return not isinstance(scale, HalfFlat) and scale != math.inf


def describe(name: str, scale: Scale) -> str:
    """For example 'σ = 2' or 'σ ~ HalfStudentT(3, 77.01)'."""
    if isinstance(scale, float):
        return f"{name} = {scale:.6g}"
    return f"{name} ~ {type(scale).__name__}({', '.join(f'{v:.4g}' for v in vars(scale).values())})"
