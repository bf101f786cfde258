"""The posterior of any linear function of w and the intercept: a mixture of Normals over the scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtr

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import Array, blocks, squared_norms
from bayes_ridge.engines.exact.lattice import Lattice, Rule
from bayes_ridge.engines.exact.rules import AGREEMENT, Ladder
from bayes_ridge.engines.quantiles import mixture_quantile

_WEIGHTLESS = 1e-11  # a node below this share of a tail's mass cannot move its quantile


@dataclass(frozen=True)
class Linear:
    """b linear functions of the parameters, each z·(w · unit) plus independent Normal noise.

    Attributes
    ----------
    A : (b, r)
        zV, the part of z that the data inform.
    outside : (b,)
        The squared length of the rest of z, which keeps its prior variance.
    noise : float or (b,)
        The variance of the noise, in units of σ²: 1/n for the mean response, and 1 more for a new row.
    """

    A: Array
    outside: Array
    noise: Array | float = 0.0

    @classmethod
    def of(cls, S: Spectrum, Z: Any, noise: Array | float = 0.0) -> "Linear":
        A = Z @ S.V
        return cls(A, S.outside(Z, A), noise)

    def given(self, S: Spectrum, lam: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """At each λ, the means (l, b) and the variances in units of σ²."""
        A, outside = self.A[rows], self.outside[rows]
        variance = (1 / S.precision(lam)) @ (A * A).T + np.broadcast_to(self.noise, len(self.A))[rows]
        if outside.any():
            variance += outside / lam[:, None]
        return S.solution(lam) @ A.T, variance


@dataclass(frozen=True)
class Mixture:
    spectrum: Spectrum
    lattice: Lattice

    @cached_property
    def _basis_moments(self) -> tuple[Array, Array, Array]:
        """In the basis V: the mean, the mean conditional variance, and a factor of the rest (r, q)."""
        S, rule = self.spectrum, self.lattice.rule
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
        if self.lattice.tails.both <= 2:
            variance[variance > 0] = np.inf
        if (prior := f.outside > 0).any():
            variance[prior] += f.outside[prior] * self.lattice.mean_square_sigma0
        if np.any(f.noise):
            variance += f.noise * np.where(np.greater(f.noise, 0), self.lattice.mean_square_sigma, 0)
        return variance

    def covariance(self) -> Array:
        """The covariance of w · unit, (p, p), supposing that it is finite."""
        S, (_, within, between) = self.spectrum, self._basis_moments
        root = np.hstack([S.V * np.sqrt(within), S.V @ between])
        covariance = root @ root.T
        if S.rank < S.p and np.isfinite(prior := self.lattice.mean_square_sigma0):
            untouched = S.untouched()
            projector = -(S.V @ S.V.T) * np.outer(untouched > 0, untouched > 0)
            np.fill_diagonal(projector, untouched)
            covariance += prior * projector
        return covariance

    @cached_property
    def ladder(self) -> Ladder:
        return Ladder(self.lattice)

    def quantiles(self, f: Linear, probabilities: Sequence[float]) -> Array:
        """Quantiles (len(probabilities), b), each from the smallest rule that has converged for it."""
        found, probabilities = np.empty((len(probabilities), len(f.A))), list(probabilities)
        is_median = np.equal(probabilities, 0.5)
        for wanted in (is_median, ~is_median):  # a median can need far more nodes than the ends of an interval
            if wanted.any():
                improve = partial(self._improve_quantiles, f, np.compress(wanted, probabilities))
                found[wanted] = self.ladder.settle(improve, (wanted.sum(), len(f.A)), self.ladder.compact)[0]
        return np.where(squared_norms(f.A) + f.outside + f.noise > 0, found, 0.0)

    def _improve_quantiles(
        self, f: Linear, probabilities: Array, rule: Rule, rows: Array, old: Array
    ) -> tuple[Array, Array]:
        mean, variance = f.given(self.spectrum, rule.lam, rows)
        root = np.sqrt(np.maximum(variance, 1e-300))
        at_lam, at_sigma = np.nonzero(rule.weight > _WEIGHTLESS * np.minimum(probabilities, 1 - probabilities).min())
        components = rule.weight[at_lam, at_sigma], mean[at_lam], root[at_lam] * rule.sigma[at_lam, at_sigma, None]
        new = np.array([mixture_quantile(q, *components, start) for q, start in zip(probabilities, old, strict=True)])
        spread = np.exp((rule.weight * np.log(rule.sigma)).sum() + rule.weight.sum(axis=1) @ np.log(root))
        return new, (np.abs(new - old) <= AGREEMENT * spread + 4 * np.spacing(np.abs(old))).all(axis=0)

    def cdf(self, f: Linear, x: Array) -> Array:
        """The probability that each function lies below its x."""

        def improve(rule: Rule, rows: Array, old: Array) -> tuple[Array, Array]:
            mean, variance = f.given(self.spectrum, rule.lam, rows)
            z = (x[rows] - mean) / np.sqrt(np.maximum(variance, 1e-300))
            new = np.tensordot(rule.weight, ndtr(z[:, None] / rule.sigma[..., None]))
            return new[None], np.abs(new - old[0]) <= AGREEMENT

        return self.ladder.settle(improve, (1, len(x)), self.ladder.compact)[0][0]
