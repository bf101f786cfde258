"""The singular value decomposition of the reduced design, after which every λ costs O(rank)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.algebra.directions import Directions, by_cross_products, by_svd
from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.scatter import Scatter
from bayes_ridge.model.model import Basis

_MOST_REMEMBERED = 8
_CANCELLED = 1e-4  # a difference of squares below this share has lost four digits
_NOTHING_LEFT = 1e-24  # a remainder below this share of a squared length is rounding


@dataclass(frozen=True)
class Spectrum:
    """Z = U diag(s) Vᵀ, where Z is X as the prior sees it: centred if there is an intercept, over `unit`.

    Attributes
    ----------
    n, dof : float
        The rows' total weight; and their number as counted, less one for the intercept.
    origin, offset : (p + 1,)
        Their sum is the point that was subtracted from [X y]: the mean, or zero without an intercept.
    norms : (p + 1,)
        The lengths of the columns of [X y] about that point.
    unit : (p,)
        The prior is on w · unit.
    s, directions, c : (r,), (p, r), (r,)
        The singular values that are not zero, largest first; their directions; and Uᵀy.
    rss : float
        The residual sum of squares of least squares; exactly 0 if it is no more than rounding.
    """

    n: float
    dof: float
    intercept: bool
    origin: Array
    offset: Array
    norms: Array
    unit: Array
    s: Array
    directions: Directions
    c: Array
    rss: float

    @property
    def V(self) -> Array:
        return self.directions.V

    @property
    def p(self) -> int:
        return len(self.unit)

    @property
    def rank(self) -> int:
        return len(self.s)

    @property
    def centre(self) -> Array:
        return self.origin + self.offset

    @property
    def intercept_variance(self) -> float:
        """The variance of the fitted value at the mean row, in units of σ²."""
        return 1 / self.n if self.intercept else 0.0

    def centred(self, X: Array) -> Array:
        """Rows of X as rows of Z."""
        Z = X - self.origin[:-1]
        Z -= self.offset[:-1]
        Z /= self.unit
        return Z

    def along(self, X: Array) -> Array:
        """Rows of X as rows of ZV."""
        found = self._per_unit.T @ (X - self.origin[:-1]).T
        found -= (self.offset[:-1] @ self._per_unit)[:, None]
        return found.T

    @cached_property
    def _per_unit(self) -> Array:
        return self.V / self.unit[:, None]

    def centred_response(self, y: Array) -> Array:
        return (y - self.origin[-1]) - self.offset[-1]

    def precision(self, lam: Array | float) -> Array:
        """s² + λ, with the directions along a new last axis."""
        return self.s**2 + np.asarray(lam)[..., None]

    def at_least_tiny(self, lam: Array) -> Array:
        """λ, with 0 raised just enough that a ratio which is 0/0 there takes its limit."""
        return np.maximum(lam, 1e-50 * (self.s[-1] ** 2 if self.rank else 1))

    def solution(self, lam: Array | float) -> Array:
        """The ridge solution in the basis V: s c / (s² + λ)."""
        return self.s * self.c / self.precision(lam)

    def coef(self, lam: Array | float) -> Array:
        """The ridge solution in the units of X."""
        return self.directions.expand(self.solution(lam)) / self.unit

    def intercept_for(self, coef: Array) -> Array:
        return self.centre[-1] - coef @ self.centre[:-1]

    def degrees_of_freedom(self, lam: Array | float) -> Array:
        """Σ s² / (s² + λ), which leaves out the intercept."""
        return (self.s**2 / self.precision(lam)).sum(axis=-1)

    def residual_squares(self, lam: Array | float) -> Array:
        """‖y − Xw‖² at the ridge solution."""
        return self.rss + squared_norms(self.c * (np.asarray(lam)[..., None] / self.precision(lam)))

    def outside(self, Z: Any, A: Array) -> Array:
        """The squared length of each row of Z, dense or sparse, outside the span of V, given A = ZV."""
        if self.rank == self.p:
            return np.zeros(len(A))
        is_dense = isinstance(Z, np.ndarray)
        whole = squared_norms(Z) if is_dense else (Z * Z).sum(axis=1)
        rest = whole - squared_norms(A)
        close = np.flatnonzero(rest < _CANCELLED * whole)  # the subtraction has cancelled: measure the remainder itself
        for part in blocks(len(close), self.p, cells=2**22):
            rows = close[part]
            rest[rows] = squared_norms((Z[rows] if is_dense else Z.tocsr()[rows].toarray()) - A[rows] @ self.V.T)
        return np.where(rest > _NOTHING_LEFT * whole, rest, 0.0)

    def untouched(self) -> Array:
        """For each coefficient, the share of its direction that the data say nothing about."""
        if self.rank == self.p:
            return np.zeros(self.p)
        rest = 1 - squared_norms(self.V)
        close = np.flatnonzero(rest < _CANCELLED)
        for part in blocks(len(close), self.p, cells=2**22):
            columns = close[part]
            rest[columns] = self.outside(1.0 * (columns[:, None] == np.arange(self.p)), self.V[columns])
        return rest


def spectrum_of(reduction: Reduction, basis: Basis, intercept: bool, unit: Array, own: Array | None = None) -> Spectrum:
    """The spectrum of the coordinates' columns, or of those that are `own`."""
    own = None if own is None or own.all() else own
    key = basis, intercept, unit.tobytes(), None if own is None else own.tobytes()
    if key not in reduction.memo:
        if len(reduction.memo) > _MOST_REMEMBERED:
            reduction.memo.clear()
        part, unit = (basis, unit) if own is None else (basis.only(own), unit[own])
        scatter, responses = reduction.all_under(part)
        reduction.memo[key] = _decompose(scatter, responses, intercept, unit, reduction.cases)
    return reduction.memo[key][reduction.place]


def decompose(scatter: Scatter, intercept: bool, unit: Array | None = None, cases: float | None = None) -> Spectrum:
    """The spectrum of a scatter, with each column over its `unit`. `cases` are the rows, if not their weight."""
    unit = np.ones(len(scatter.origin) - 1) if unit is None else unit
    return _decompose(scatter, 1, intercept, unit, scatter.n if cases is None else cases)[0]


def _decompose(scatter: Scatter, responses: int, intercept: bool, unit: Array, cases: float) -> list[Spectrum]:
    """A spectrum for each of the last columns."""
    n, F, norms, p = scatter.n, scatter.factor_about(intercept), scatter.lengths(intercept), len(unit)
    origin, offset = (scatter.origin, scatter.offset) if intercept else np.zeros((2, len(norms)))
    rounding = EPS * np.sqrt(n) * np.abs(origin + offset)  # storing a value moves it by up to EPS times its size
    used, X, Y = norms[:p] > 0, F[:, :p], np.where(norms[p:] > 0, F[:, p:], 0).T
    noise = rounding[:p][used] / norms[:p][used]

    is_worth_trying = len(F) * len(noise) > 1000 and noise.max() < 1e-4
    found = by_cross_products(X, unit, used, Y) if is_worth_trying else None
    s, directions, C = found or by_svd(X[:, used] / unit[used], Y, (norms[:p] / unit)[used], noise, used)
    rss = np.zeros(responses)
    if len(s) < len(F):
        coef, error = directions.expand(C / s) / unit, 32 * EPS * norms + rounding
        residual = np.sqrt(squared_norms(Y - coef @ X.T))
        rss = np.where(residual > error[p:] + np.sqrt(squared_norms(coef * error[:p])), residual**2, 0)

    def of(k: int) -> Spectrum:
        own = np.append(np.arange(p), p + k) if k else slice(p + 1)
        return Spectrum(
            n,
            cases - intercept,
            intercept,
            origin[own],
            offset[own],
            norms[own],
            unit,
            s,
            directions,
            C[k],
            float(rss[k]),
        )

    return [of(k) for k in range(responses)]
