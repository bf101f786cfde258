"""The posterior of any linear function of w and the intercept: a mixture of Normals over the scales."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.engines.exact.expansion import Expansion
from bayes_ridge.engines.exact.lattice import Lattice, Rule
from bayes_ridge.engines.exact.rules import AGREEMENT, Ladder
from bayes_ridge.engines.exact.table import Table
from bayes_ridge.engines.quantiles import mixture_quantile

_MANY_ROWS = 200  # fewer do not repay an expansion or a table
_WEIGHTLESS = 1e-11  # a node below this share of a tail's mass cannot move its quantile


@dataclass(frozen=True)
class Linear:
    """b linear functions of the parameters, each z·(w · unit) plus independent Normal noise.

    Attributes
    ----------
    A, squares : (b, r)
        zV, the part of z that the data inform; and its entries' squares.
    outside : (b,)
        The squared length of the rest of z, which keeps its prior variance.
    noise : float or (b,)
        The variance of the noise, in units of σ²: 1/n for the mean response, and 1 more for a new row.
    """

    A: Array
    squares: Array
    outside: Array
    noise: Array | float = 0.0

    @classmethod
    def of(cls, S: Spectrum, Z: Any, noise: Array | float = 0.0) -> "Linear":
        A = S.directions.project(Z)
        return cls(A, A * A, S.outside(Z, A), noise)

    @classmethod
    def of_rows(cls, S: Spectrum, X: Array) -> "Linear":
        """The mean response at rows of X, less that at the mean row."""
        if S.rank < S.p or len(X) < S.p:
            return cls.of(S, S.centred(X), S.intercept_variance)
        A = S.along(X)
        return cls(A, A * A, np.zeros(len(A)), S.intercept_variance)

    def given(self, S: Spectrum, lam: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """At each λ, the means (l, b) and the variances in units of σ²."""
        if isinstance(rows, np.ndarray) and 4 * len(rows) > np.ptp(rows) + 1 > len(rows) > 8:
            # Copying so many rows out would cost more than working on those between them too.
            mean, variance = self.given(S, lam, slice(rows[0], rows[-1] + 1))
            return mean[:, rows - rows[0]], variance[:, rows - rows[0]]
        A, outside = self.A[rows], self.outside[rows]
        variance = (1 / S.precision(lam)) @ self.squares[rows].T
        variance += np.broadcast_to(self.noise, len(self.A))[rows]
        if outside.any():
            variance += outside / lam[:, None]
        return S.solution(lam) @ A.T, variance


@dataclass(frozen=True)
class Mixture:
    spectrum: Spectrum
    lattice: Lattice
    _expansions: dict[object, Expansion | None] = field(default_factory=dict)
    _tables: dict[Rule, Table | None] = field(default_factory=dict)

    @cached_property
    def solution(self) -> Array:
        """The mean in the basis V."""
        return self.lattice.rule.weight.sum(axis=1) @ self.spectrum.solution(self.lattice.rule.lam)

    @cached_property
    def _within(self) -> Array:
        """The mean conditional variance in the basis V."""
        rule = self.lattice.rule
        return squared_norms(np.sqrt(rule.weight) * rule.sigma) @ (1 / self.spectrum.precision(rule.lam))

    def _between(self) -> Array:
        """A factor (r, l) of the rest of the covariance."""
        rule = self.lattice.rule
        return (self.spectrum.solution(rule.lam) - self.solution).T * np.sqrt(rule.weight.sum(axis=1))

    @cached_property
    def _thin_between(self) -> Array:
        """The same factor with fewer columns: a smooth curve in λ spans only a few directions."""
        between = self._between()
        relative = between / np.sqrt(self._within)[:, None]
        values, vectors = np.linalg.eigh(relative.T @ relative)
        return between @ vectors[:, values > 1e-13]

    def mean(self, f: Linear) -> Array:
        return f.A @ self.solution

    def variance(self, f: Linear) -> Array:
        """The variance of each function; inf where it does not exist."""
        between = self._thin_between if f.A.size > 10 * len(self.lattice.t) ** 2 else self._between()
        variance = f.squares @ self._within + squared_norms((between.T @ f.A.T).T)
        if self.lattice.tails.both <= 2:
            variance[variance > 0] = np.inf
        if (prior := f.outside > 0).any():
            variance[prior] += f.outside[prior] * self.lattice.mean_square_sigma0
        return variance + self.noise_variance(f.noise)

    def noise_variance(self, noise: Array | float) -> Array:
        return noise * np.where(np.greater(noise, 0), self.lattice.mean_square_sigma, 0)

    def covariance(self) -> Array:
        """The covariance of w · unit, (p, p), supposing that it is finite."""
        S = self.spectrum
        root = np.hstack([S.V * np.sqrt(self._within), S.V @ self._between()])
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

    def quantiles(self, f: Linear, probabilities: Sequence[float], mean: Array, variance: Array) -> Array:
        """Quantiles (len(probabilities), b), given the functions' own `mean` and `variance`."""
        found, rows = np.empty((len(probabilities), len(mean))), np.arange(len(mean))
        if len(rows) >= _MANY_ROWS and (expansion := self._expansion(tuple(probabilities), bool(f.outside.any()))):
            rule = self.ladder.gauss(3)
            means, variances = f.given(self.spectrum, rule.lam)
            found, holds = expansion.quantiles(rule, means - mean, variances, variance)
            found, rows = mean + found, rows[~holds]
        is_median = np.equal(probabilities, 0.5)
        for wanted in (is_median, ~is_median):  # a median can need far more nodes than the ends of an interval
            if wanted.any() and len(rows):
                own = np.compress(wanted, probabilities)
                guess = mean + ndtri(own)[:, None] * np.sqrt(np.where(np.isfinite(variance), variance, 0))
                improve = partial(self._improve_quantiles, f, own, guess)
                found[np.ix_(wanted, rows)] = self.ladder.settle(improve, len(own), rows, self.ladder.compact, False)[0]
        found[:, variance == 0] = 0
        return found

    def _expansion(self, probabilities: tuple[float, ...], has_outside: bool) -> Expansion | None:
        if (key := (probabilities, has_outside)) not in self._expansions:
            self._expansions[key] = Expansion.of(self.spectrum, self.lattice.rule, np.array(probabilities), has_outside)
        return self._expansions[key]

    def _improve_quantiles(
        self, f: Linear, probabilities: Array, guess: Array, rule: Rule, rows: Array | slice, old: Array
    ) -> tuple[Array, Array]:
        mean, variance = f.given(self.spectrum, rule.lam, rows)
        root, starts = np.sqrt(np.maximum(variance, 1e-300)), np.where(np.isnan(old), guess[:, rows], old)
        table = self._table(rule) if len(f.A) >= _MANY_ROWS else None
        new = np.array([_quantile(rule, table, q, mean, root, x) for q, x in zip(probabilities, starts, strict=True)])
        spread = np.exp((rule.weight * np.log(rule.sigma)).sum()) * root[rule.weight.sum(axis=1).argmax()]
        return new, (np.abs(new - old) <= AGREEMENT * spread + 4 * EPS * np.abs(old)).all(axis=0)

    def _table(self, rule: Rule) -> Table | None:
        if rule not in self._tables:
            self._tables[rule] = Table.of(rule)
        return self._tables[rule]

    def cdf(self, f: Linear, x: Array) -> Array:
        """The probability that each function lies below its x."""

        def improve(rule: Rule, rows: Array | slice, old: Array) -> tuple[Array, Array]:
            mean, variance = f.given(self.spectrum, rule.lam, rows)
            z = (x[rows] - mean) / np.sqrt(np.maximum(variance, 1e-300))
            new = np.tensordot(rule.weight, ndtr(z[:, None] / rule.sigma[..., None]))
            return new[None], np.abs(new - old[0]) <= AGREEMENT

        return self.ladder.settle(improve, 1, np.arange(len(x)), self.ladder.compact)[0][0]


def _quantile(rule: Rule, table: Table | None, q: float, mean: Array, root: Array, start: Array) -> Array:
    """Under one rule: from its table, and for any rows that are left by a search that cannot fail."""
    x, left = table.quantile(q, mean, root, start) if table else (start.copy(), np.arange(len(start)))
    at_lam, at_sigma = np.nonzero(rule.weight > _WEIGHTLESS * min(q, 1 - q))
    for part in blocks(len(left), len(at_lam), at_least=32):
        rows = left[part]
        means, sds = mean[:, rows][at_lam], root[:, rows][at_lam] * rule.sigma[at_lam, at_sigma, None]
        x[rows] = mixture_quantile(q, rule.weight[at_lam, at_sigma], means, sds, start[rows])
    return x
