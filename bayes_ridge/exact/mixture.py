"""The posterior of any linear function of w and the intercept: a mixture of Normals over the scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_ridge.arrays import Array, blocks, squared_norms
from bayes_ridge.exact.rules import AGREEMENT, Ladder
from bayes_ridge.exact.scales import Rule, Scales
from bayes_ridge.exact.spectrum import Spectrum


@dataclass(frozen=True)
class Linear:
    """b linear functions of the parameters, each z·(w · scale) plus independent Normal noise.

    Attributes
    ----------
    A : (b, r)
        zV, the part of z that the data inform.
    outside : (b,)
        The squared length of the rest of z, which keeps its prior variance.
    noise : float
        The variance of the noise, in units of σ²: 1/n for the mean response, and 1 more for a new row.
    """

    A: Array
    outside: Array
    noise: float = 0.0

    @classmethod
    def of(cls, S: Spectrum, Z: Array, noise: float = 0.0) -> "Linear":
        A = Z @ S.V
        return cls(A, S.outside(Z, A), noise)

    def given(self, S: Spectrum, lam: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """At each λ, the means (l, b) and the variances in units of σ²."""
        A, outside = self.A[rows], self.outside[rows]
        variance = (1 / S.precision(lam)) @ (A * A).T + self.noise
        if outside.any():
            variance += outside / lam[:, None]
        return S.solution(lam) @ A.T, variance


@dataclass(frozen=True)
class Mixture:
    spectrum: Spectrum
    scales: Scales

    @cached_property
    def _basis_moments(self) -> tuple[Array, Array, Array]:
        """In the basis V: the mean, the mean conditional variance, and a factor of the rest (r, q)."""
        S, rule = self.spectrum, self.scales.lattice
        weight, solutions = rule.weight.sum(axis=1), S.solution(rule.lam)
        mean = weight @ solutions
        within = squared_norms(np.sqrt(rule.weight) * rule.sigma) @ (1 / S.precision(rule.lam))
        return mean, within, (solutions - mean).T * np.sqrt(weight)

    @cached_property
    def _thin_between(self) -> Array:
        """The same factor with fewer columns: a smooth curve in λ spans only a few directions."""
        _, within, between = self._basis_moments
        relative = between / np.sqrt(within)[:, None]
        values, vectors = np.linalg.eigh(relative.T @ relative)
        return between @ vectors[:, values > 1e-13]

    def mean(self, f: Linear) -> Array:
        return f.A @ self._basis_moments[0]

    def variance(self, f: Linear) -> Array:
        """The variance of each function; inf where it does not exist."""
        _, within, between = self._basis_moments
        if f.A.size > 10 * between.shape[1] ** 2:
            between = self._thin_between
        variance = squared_norms(f.A @ between)
        for rows in blocks(len(f.A), len(within), at_least=256):
            variance[rows] += f.A[rows] ** 2 @ within
        if self.scales.tails.both <= 2:
            variance[variance > 0] = np.inf
        if (prior := f.outside > 0).any():
            variance[prior] += f.outside[prior] * self.scales.mean_square_sigma0
        return variance + f.noise * self.scales.mean_square_sigma if f.noise else variance

    def covariance(self) -> Array:
        """The covariance of w · scale, (p, p), supposing that it is finite."""
        S, (_, within, between) = self.spectrum, self._basis_moments
        root = np.hstack([S.V * np.sqrt(within), S.V @ between])
        covariance = root @ root.T
        if S.rank < S.p and np.isfinite(prior := self.scales.mean_square_sigma0):
            untouched = S.untouched()
            projector = -(S.V @ S.V.T) * np.outer(untouched > 0, untouched > 0)
            np.fill_diagonal(projector, untouched)
            covariance += prior * projector
        return covariance

    @cached_property
    def ladder(self) -> Ladder:
        return Ladder(self.scales)

    def quantiles(self, f: Linear, probabilities: Sequence[float]) -> Array:
        """Quantiles (len(probabilities), b), each from the smallest rule that has converged for it."""
        found = np.full((len(probabilities), len(f.A)), np.nan)

        def improve(rule: Rule, rows: Array, wanted: list[int]) -> Array:
            mean, variance = f.given(self.spectrum, rule.lam, rows)
            unit, settled = np.sqrt(np.maximum(variance, 1e-300)), np.ones(len(rows), bool)
            spread = np.exp((rule.weight * np.log(rule.sigma)).sum() + rule.weight.sum(axis=1) @ np.log(unit))
            for k in wanted:
                old = found[k, rows]
                found[k, rows] = new = _quantile(probabilities[k], rule, mean, unit, old)
                settled &= np.abs(new - old) <= AGREEMENT * spread + 1e-15 * np.abs(old)
            return settled

        # A median can need far more nodes than the ends of an interval, so it goes its own way.
        for is_median in {q == 0.5 for q in probabilities}:
            wanted = [k for k, q in enumerate(probabilities) if (q == 0.5) == is_median]
            self.ladder.settle(partial(improve, wanted=wanted), len(f.A), self.ladder.compact)
        return found * ((squared_norms(f.A) + f.outside + f.noise) > 0)

    def cdf(self, f: Linear, x: Array) -> Array:
        """The probability that each function lies below its x."""
        found = np.full(len(x), np.nan)

        def improve(rule: Rule, rows: Array) -> Array:
            mean, variance = f.given(self.spectrum, rule.lam, rows)
            z = (x[rows] - mean) / np.sqrt(np.maximum(variance, 1e-300))
            old, found[rows] = (
                found[rows],
                np.tensordot(rule.weight, ndtr(z[:, None] / rule.sigma[..., None])),
            )
            return np.abs(found[rows] - old) <= AGREEMENT

        self.ladder.settle(improve, len(x), self.ladder.compact)
        return found


def _quantile(q: float, rule: Rule, mean: Array, unit: Array, start: Array) -> Array:
    """Solve Σ weight · Φ((x − mean) / (σ · unit)) = q for each of b columns, by guarded Halley steps."""
    if q > 0.5:  # the lower tail is the one that floats hold well
        return -_quantile(1 - q, rule, -mean, unit, -start)
    at_lam, at_sigma = np.nonzero(rule.weight > 1e-11 * q)
    weight = rule.weight[at_lam, at_sigma]
    mean, sd = mean[at_lam], unit[at_lam] * rule.sigma[at_lam, at_sigma, None]
    normal, inverse = ndtri(q), 1 / sd
    own = mean + normal * sd  # the mixture's quantile lies among those of its components
    if len(weight) == 1:
        return own[0]
    # Where the components nearly coincide, a second-order expansion about them is already the answer.
    height = weight @ inverse
    x = weight @ (own * inverse) / height
    apart = np.abs(x - own) * inverse
    square = apart * apart
    if ((1 + normal**2) * (weight @ (square * apart)) < 1e-7).all():
        return x + 0.5 * normal * (weight @ square) / height
    lo, hi, centre, spread = own.min(axis=0), own.max(axis=0), own[weight.argmax()], sd[weight.argmax()]
    x = np.where(np.isnan(start), weight @ own, start).clip(lo, hi)
    found, todo = np.empty(len(x)), np.arange(len(x))
    for attempt in range(200):
        z = (x - mean) * inverse
        kernel = np.exp(-0.5 * z * z) * inverse
        gap, density = weight @ ndtr(z) - q, weight @ kernel
        lo, hi = np.where(gap < 0, x, lo), np.where(gap < 0, hi, x)
        with np.errstate(all="ignore"):
            newton = -gap * np.sqrt(2 * np.pi) / density
            bend = -0.5 * newton * (weight @ (kernel * z * inverse)) / density
            step = newton / (1 + bend.clip(-0.5, 0.5))
            done = (np.abs(gap) < 1e-3 * q) & (np.abs(bend * newton) < 1e-7 * spread) & (np.abs(bend) < 1e-3)
        found[todo] = np.where(done, x + step, x)
        done |= hi - lo <= 1e-12 * spread + 1e-15 * np.abs(x)
        if done.all():
            return found
        x = x + step
        # Bisect where Halley strays, on a scale that crosses a heavy tail in a few steps.
        middle = (np.arcsinh((lo - centre) / spread) + np.arcsinh((hi - centre) / spread)) / 2
        x = np.where((lo < x) & (x < hi) & (attempt < 20), x, centre + spread * np.sinh(middle))
        todo, x, lo, hi, centre, spread = (a[~done] for a in (todo, x, lo, hi, centre, spread))
        mean, inverse = mean[:, ~done], inverse[:, ~done]
    raise ArithmeticError("a quantile of the posterior did not converge")
