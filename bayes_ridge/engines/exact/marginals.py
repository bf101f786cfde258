"""Linear functions of the exact posterior, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.engines.exact.mixture import Linear, Mixture


@dataclass(frozen=True)
class Mixed:
    """`shift` + `linear` / `unit`. A `refined` mean takes the place of the mixture's own."""

    mixture: Mixture
    linear: Linear
    unit: Array | float = 1.0
    shift: Array | float = 0.0
    refined: Array | None = None

    def with_noise(self, noise: Array | float) -> "Mixed":
        found = replace(self, linear=replace(self.linear, noise=self.linear.noise + noise))
        vars(found).update(_mean=self._mean, _variance=self._variance + self.mixture.noise_variance(noise))
        return found

    @cached_property
    def _mean(self) -> Array:
        return self.mixture.mean(self.linear)

    @cached_property
    def _variance(self) -> Array:
        return self.mixture.variance(self.linear)

    @cached_property
    def mean(self) -> Array:
        return self.shift + self._mean / self.unit if self.refined is None else self.refined

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(self._variance) / self.unit

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        return self.shift + self.mixture.quantiles(self.linear, probabilities, self._mean, self._variance) / self.unit

    def cdf(self, x: Array) -> Array:
        return self.mixture.cdf(self.linear, (x - self.shift) * self.unit)
