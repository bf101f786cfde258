"""A scale, σ or σ₀, is fixed, flat or learned. Densities are of u = log scale, in which all are log-concave."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from bayes_ridge.arguments import positive
from bayes_ridge.arrays import Array
from bayes_ridge.model.priors import PRIORS, HalfCauchy, HalfFlat, HalfStudentT, Prior


@dataclass(frozen=True)
class Fixed:
    value: float
    learned, flat, proper, tail = False, False, True, math.inf

    @property
    def given(self) -> float:
        """The scale as a user would give it."""
        return self.value

    @property
    def landmark(self) -> float | None:
        """The size that the scale is expected to have, if any."""
        return self.value

    def log_density(self, u: Array) -> float:
        return 0.0

    def slope(self, u: Array) -> float:
        return 0.0

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.full(size, self.value)

    def times(self, factor: float) -> "Scale":
        return replace(self, value=self.value * factor)

    def describe(self, symbol: str) -> str:
        return f"{symbol} = {self.value:.6g}"


@dataclass(frozen=True)
class Flat(Fixed):
    """An infinite σ₀: the coefficients are not shrunk."""

    value: float = math.inf
    flat, proper = True, False


@dataclass(frozen=True)
class Learned:
    prior: Prior
    learned, flat, value = True, False, math.nan

    @property
    def given(self) -> Prior:
        return self.prior

    @property
    def proper(self) -> bool:
        return self.landmark is not None

    @property
    def landmark(self) -> float | None:
        return None if isinstance(self.prior, HalfFlat) else self.prior.scale

    @property
    def tail(self) -> float:
        """The order at which moments stop existing: a half-t's degrees of freedom."""
        if isinstance(self.prior, HalfStudentT):
            return self.prior.nu
        return {HalfCauchy: 1.0, HalfFlat: -1.0}.get(type(self.prior), math.inf)

    def log_density(self, u: Array) -> Array:
        if self.landmark is None:
            return u
        nu, z = self.tail, u - math.log(self.landmark)
        if nu == math.inf:
            return 0.5 * math.log(2 / math.pi) + z - 0.5 * np.exp(2 * z)
        constant = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) + 0.5 * math.log(4 / (nu * math.pi))
        power = 2 * z - math.log(nu)
        softplus = np.maximum(power, np.log1p(np.exp(np.minimum(power, 40))))
        return constant + z - (nu + 1) / 2 * softplus

    def slope(self, u: Array) -> Array:
        """The derivative of `log_density`."""
        if self.landmark is None:
            return np.ones_like(u)
        if self.tail == math.inf:
            return 1 - np.exp(2 * u) / self.landmark**2
        return 1 - (self.tail + 1) / (1 + self.tail * self.landmark**2 * np.exp(-2 * u))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        assert self.landmark is not None
        return self.landmark * np.abs(
            rng.standard_normal(size) if self.tail == math.inf else rng.standard_t(self.tail, size)
        )

    def times(self, factor: float) -> "Scale":
        return (
            self if isinstance(self.prior, HalfFlat) else Learned(replace(self.prior, scale=self.prior.scale * factor))
        )

    def describe(self, symbol: str) -> str:
        """For example 'σ ~ HalfStudentT(3, 77.01)'."""
        return f"{symbol} ~ {type(self.prior).__name__}({', '.join(f'{v:.4g}' for v in vars(self.prior).values())})"


type Scale = Fixed | Flat | Learned


def as_scale(name: str, value: object, may_be_flat: bool = False) -> Scale | None:
    """A user's number or prior as a scale. None, which asks for the default prior, stays None."""
    if value is None:
        return None
    if isinstance(value, PRIORS):
        return Learned(value)
    if may_be_flat and isinstance(value, Real) and float(value) == math.inf:
        return Flat()
    return Fixed(positive(name, value, "To learn it from the data, leave it out or give a prior such as HalfNormal."))
