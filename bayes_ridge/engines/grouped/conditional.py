"""The Normal posterior of the coefficients at each of k values of the scales."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.engines.grouped.system import System

_MOST_ROUNDING = 0.1  # nats; a σ so small that rounding in the misfit passes this is out of reach
_SMALL = 12  # a triangle up to this size is inverted as any matrix


@dataclass(frozen=True)
class Conditional:
    """`scales` is (k, 1 + groups): σ, then each σ₀. Variances are in units of σ²."""

    system: System
    scales: Array

    @classmethod
    def batches(cls, system: System, scales: Array, width: int = 0) -> Iterator["Conditional"]:
        """In parts small enough to hold, with room for `width` numbers for each unknown."""
        size = (system.size + 1) * (system.size + 1 + width) + len(system.pivot.distinct)
        return (cls(system, scales[part]) for part in blocks(len(scales), size, cells=2**20))

    @property
    def sigma(self) -> Array:
        return self.scales[:, 0]

    @cached_property
    def lam(self) -> Array:
        return (self.scales[:, :1] / self.scales[:, 1:]) ** 2

    @cached_property
    def penalty(self) -> Array:
        """On each coupled unknown."""
        on_intercept = self.system.reduction.scatter.n if self.system.intercept_is_absorbed else 0.0
        return np.where(self.system.group < 0, on_intercept, self.lam[:, self.system.group])

    @cached_property
    def pivot_lam(self) -> Array:
        return self.lam[:, self.system.pivot.group, None] * self.system.pivot.unit**2

    @cached_property
    def _factor(self) -> tuple[Array, Array]:
        """The Cholesky factor of the equations, with the whitened right side as its last row; and the misfit."""
        system, d = self.system, self.system.pivot.distinct
        if len(d):
            A = system.pivot.between(d * self.pivot_lam / (d + self.pivot_lam))
            A += system.within
        else:
            A = np.tile(system.within, (len(self.scales), 1, 1))
        unknowns, total = np.arange(system.size), A[:, -1, -1].copy()
        A[:, unknowns, unknowns] += self.penalty
        A[:, -1, -1] = np.finfo(float).max  # so that rounding in the misfit cannot stop the factorisation
        L = _cholesky(A)
        return L, total - squared_norms(L[:, -1, :-1])

    @property
    def misfit(self) -> Array:
        """The least penalised sum of squares; NaN where rounding left the equations with no solution."""
        return self._factor[1]

    @property
    def diagonal(self) -> Array:
        return np.diagonal(self._factor[0], axis1=1, axis2=2)[:, :-1]

    @property
    def log_det(self) -> Array:
        """The log determinant of all the equations, less that of the penalties that are not 0."""
        pivot = self.system.pivot
        prior = np.log(np.where(self.penalty > 0, self.penalty, 1)).sum(axis=1)
        own = np.log((pivot.distinct + self.pivot_lam) / np.where(self.pivot_lam > 0, self.pivot_lam, 1))
        return 2 * np.log(self.diagonal).sum(axis=1) - prior + own @ pivot.repeats

    @property
    def log_likelihood(self) -> Array:
        """log p(y | the scales), with a flat coefficient's density counted as 1; −inf where floats cannot tell."""
        dof, sigma = self.system.dof, self.sigma
        found = -0.5 * (self.log_det + dof * np.log(2 * np.pi * sigma**2) + self.misfit / sigma**2)
        rounding = EPS * self.system.reduction.scatter.lengths(self.system.model.intercept)[-1] ** 2 / sigma**2
        is_known = np.isfinite(found) & ((rounding < _MOST_ROUNDING) | (not self.system.model.learned))
        return np.where(is_known, found + self.system.reduction.log_precision / 2, -np.inf)

    @cached_property
    def root(self) -> Array:
        """R, (k, q, q), with RRᵀ the covariance of β."""
        return _invert(self._factor[0][:, :-1, :-1]).mT

    @cached_property
    def beta(self) -> Array:
        return np.matvec(self.root, self._factor[0][:, -1, :-1])

    @cached_property
    def own_variance(self) -> Array:
        """Of each of the pivot's levels given β, (k, levels)."""
        return 1 / (self.system.pivot.weight + self.pivot_lam)

    def levels(self, beta: Array, with_y: bool) -> Array:
        """The pivot's mean effects given β, (levels, k, m) for β (k, q, m); without y, their change with β."""
        pivot, (k, q, m) = self.system.pivot, beta.shape
        if not len(pivot.weight):
            return np.empty((0, k, m))
        stacked = np.vstack([-beta.transpose(1, 0, 2).reshape(q, k * m), np.full(k * m, float(with_y))])
        found = (pivot.means @ stacked).reshape(len(pivot.weight), k, m)
        found *= (pivot.weight * self.own_variance).T[:, :, None]
        return found

    def features(self, beta: Array, levels: Array) -> Array:
        """Each feature's coefficient and then the fitted value at the mean dense row, less ȳ: (features + 1, k, m)."""
        system, (k, q, m) = self.system, beta.shape
        found = (system.to_features @ beta.transpose(1, 0, 2).reshape(q, k * m)).reshape(-1, k, m)
        found[system.pivot.features] = levels
        if system.pivot.sums_to_zero:
            common = levels.mean(axis=0)
            found[system.pivot.features] -= common
            found[-1] += common
        return found

    @cached_property
    def mean(self) -> Array:
        """Of `features`, (features + 1, k)."""
        beta = self.beta[:, :, None]
        return self.features(beta, self.levels(beta, with_y=True))[:, :, 0]

    @cached_property
    def loadings(self) -> list[Array]:
        """How `features` vary with β's standard Normal errors, (features + 1, k, q), in parts that fit in a cache."""
        k, q = self.root.shape[:2]
        parts = (self.root[:, :, part] for part in blocks(max(q, 1), k * self.system.to_features.shape[0], 2**17, 32))
        return [self.features(part, self.levels(part, with_y=False)) for part in parts]


def _cholesky(A: Array) -> Array:
    """Lower triangles, NaN where there is none."""
    try:
        return np.linalg.cholesky(A.mT)  # the same matrices, in the order that LAPACK reads
    except np.linalg.LinAlgError:
        halves = np.array_split(A, 2)
        return np.concatenate([_cholesky(half) for half in halves]) if len(A) > 1 else np.full(A.shape, np.nan)


def _invert(L: Array) -> Array:
    """The inverses of lower triangles, by halves. SciPy's routine would hold the interpreter's lock, one at a time."""
    size = L.shape[1]
    if size <= _SMALL:
        return np.linalg.inv(L)
    half, inverse = size // 2, np.zeros(L.shape)
    first = inverse[:, :half, :half] = _invert(L[:, :half, :half])
    second = inverse[:, half:, half:] = _invert(L[:, half:, half:])
    inverse[:, half:, :half] = -second @ L[:, half:, :half] @ first
    return inverse
