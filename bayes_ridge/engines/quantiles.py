"""Quantiles of mixtures of Normals, many at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_ridge.arrays import Array, blocks, in_threads

ACCURACY = 1e-7
"""The error allowed in a quantile, in sds of the mixture's heaviest component."""

_NEAR = 1e-3  # within this share of the tail's mass, and this bend, Halley's cubic error estimate holds
_COLLAPSED = 1e-12  # a bracket this narrow, in sds, is the answer whatever the density does inside it
_HALLEY_STEPS, _MOST_STEPS = 20, 200  # after the first, only bisection is trusted; it needs under 180 for any floats


@dataclass(frozen=True)
class Normals:
    """`Marginals` of b mixtures, from k weights and the components' `means` and `sds`, each (k, b)."""

    weight: Array
    means: Array
    sds: Array

    @cached_property
    def mean(self) -> Array:
        return self.weight @ self.means

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(self.weight @ (self.sds**2 + (self.means - self.mean) ** 2))

    def quantiles(self, probabilities: Sequence[float]) -> Array:
        live, unit = self.weight > 0, np.where(self.sd > 0, self.sd, 1)

        def standard(part: slice) -> Array:
            means, sds = (self.means[live, part] - self.mean[part]) / unit[part], self.sds[live, part] / unit[part]
            starts = ndtri(probabilities)[:, None] * np.ones(means.shape[1])
            components = self.weight[live], means, np.maximum(sds, _COLLAPSED)
            return np.array([mixture_quantile(q, *components, x) for q, x in zip(probabilities, starts, strict=True)])

        parts = in_threads(standard, list(blocks(len(unit), len(self.weight), at_least=8)))
        return self.mean + self.sd * np.concatenate([np.empty((len(probabilities), 0)), *parts], axis=1)

    def cdf(self, x: Array) -> Array:
        return self.weight @ ndtr((x - self.means) / np.maximum(self.sds, 1e-150))


def mixture_quantile(q: float, weight: Array, mean: Array, sd: Array, start: Array | None = None) -> Array:
    """Solve Σ weight · Φ((x − mean) / sd) = q for each of b mixtures of k components.

    `weight` is (k,), `mean` and `sd` are (k, b), and `start` is a guess (b,), NaN where there is none.
    """
    if q > 0.5:  # the lower tail is the one that floats hold well
        return -mixture_quantile(1 - q, weight, -mean, sd, None if start is None else -start)
    normal, inverse = ndtri(q), 1 / sd
    own = mean + normal * sd  # the mixture's quantile lies among those of its components
    if len(weight) == 1:
        return own[0]
    # Where the components nearly coincide, a second-order expansion about them is already the answer.
    height = weight @ inverse
    x = weight @ (own * inverse) / height
    apart = np.abs(x - own) * inverse
    square = apart * apart
    if ((1 + normal**2) * (weight @ (square * apart)) < ACCURACY).all():
        return x + 0.5 * normal * (weight @ square) / height
    guess = weight @ own if start is None else np.where(np.isnan(start), weight @ own, start)
    return _search(q, weight, mean, inverse, own, guess)


def _search(q: float, weight: Array, mean: Array, inverse: Array, own: Array, guess: Array) -> Array:
    """Halley's steps inside a bracket that closes in."""
    lo, hi = own.min(axis=0), own.max(axis=0)
    centre, spread = own[weight.argmax()], 1 / inverse[weight.argmax()]
    x = guess.clip(lo, hi)
    found, todo = np.empty(len(x)), np.arange(len(x))
    for attempt in range(_MOST_STEPS):
        z = (x - mean) * inverse
        kernel = np.exp(-0.5 * z * z) * inverse
        gap = weight @ ndtr(z) - q
        density = weight @ kernel
        lo, hi = np.where(gap < 0, x, lo), np.where(gap < 0, hi, x)
        with np.errstate(all="ignore"):
            newton = -gap * np.sqrt(2 * np.pi) / density
            bend = -0.5 * newton * (weight @ (kernel * z * inverse)) / density
            step = newton / (1 + bend.clip(-0.5, 0.5))
            done = (np.abs(gap) < _NEAR * q) & (np.abs(bend) < _NEAR) & (np.abs(bend * newton) < ACCURACY * spread)
        found[todo] = np.where(done, x + step, x)
        done |= hi - lo <= _COLLAPSED * spread + 4 * np.spacing(np.abs(x))
        if done.all():
            return found
        x = x + step
        # Bisect where Halley strays, on a scale that crosses a heavy tail in a few steps.
        middle = (np.arcsinh((lo - centre) / spread) + np.arcsinh((hi - centre) / spread)) / 2
        x = np.where((lo < x) & (x < hi) & (attempt < _HALLEY_STEPS), x, centre + spread * np.sinh(middle))
        todo, x, lo, hi, centre, spread = (a[~done] for a in (todo, x, lo, hi, centre, spread))
        mean, inverse = mean[:, ~done], inverse[:, ~done]
    raise ArithmeticError("a quantile of the posterior did not converge")
