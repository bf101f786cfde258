"""The singular value decomposition of the reduced design, after which every λ costs O(rank)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack

from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.scatter import TRUSTED_EIGENVALUE, Scatter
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
    s, V, c : (r,), (p, r), (r,)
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
    V: Array
    c: Array
    rss: float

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
        return self.solution(lam) @ self.V.T / self.unit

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
        reduction.memo[key] = decompose(reduction.under(part), intercept, unit, reduction.cases)
    return reduction.memo[key]


def decompose(scatter: Scatter, intercept: bool, unit: Array | None = None, cases: float | None = None) -> Spectrum:
    """The spectrum of a scatter, with each column over its `unit`. `cases` are the rows, if not their weight."""
    n, F, norms = scatter.n, scatter.factor_about(intercept), scatter.lengths(intercept)
    origin, offset = (scatter.origin, scatter.offset) if intercept else np.zeros((2, len(norms)))
    unit = np.ones(len(norms) - 1) if unit is None else unit
    rounding = EPS * np.sqrt(n) * np.abs(origin + offset)  # storing a value moves it by up to EPS times its size
    varies = norms > 0

    used = varies[:-1]
    columns = slice(None, -1) if used.all() else np.flatnonzero(used)
    Z, y = F[:, columns] / unit[used], F[:, -1] if varies[-1] else np.zeros(len(F))
    s, V, c = _svd(Z, y, norms[columns] / unit[used], rounding[columns] / norms[columns])
    theta = V @ (c / s)
    residual = float(np.linalg.norm(y - Z @ theta))
    noise = 32 * EPS * norms + rounding
    floor = noise[-1] + np.linalg.norm(theta / unit[used] * noise[columns])
    rss = residual**2 if residual > floor and len(s) < len(F) else 0.0
    if not used.all():
        V, varying = np.zeros((len(used), len(s))), V
        V[used] = varying
    return Spectrum(
        n,
        (n if cases is None else cases) - intercept,
        intercept,
        origin,
        offset,
        norms,
        unit,
        s,
        np.asfortranarray(V),
        c,
        rss,
    )


def _svd(Z: Array, y: Array, lengths: Array, noise: Array) -> tuple[Array, Array, Array]:
    """s, V and Uᵀy, by the cheapest method that keeps the digits.

    `lengths` are those of Z's columns, and `noise` is their relative error as stored.
    """
    if Z.size == 0:
        return np.empty(0), np.empty((Z.shape[1], 0)), np.empty(0)
    if Z.size > 1000 and noise.max() < 1e-4 and (found := _from_cross_products(Z, y)):
        return found
    # The rank must not depend on units, so it is judged with the columns at equal length.
    U, s, Vt = np.linalg.svd(Z / lengths, full_matrices=False)
    keep = s > EPS * max(64, 4 * min(Z.shape)) * s[0] + np.sqrt(squared_norms(Vt * noise))
    U, s, Vt = U[:, keep], s[keep], Vt[keep]
    spread = lengths.max() / lengths.min()
    if spread < 1 + 1e-14 or not keep.any():
        return s * lengths.mean(), Vt.T, y @ U
    core = (s[:, None] * Vt * lengths).T
    if spread < 100:
        V, s, Wt = np.linalg.svd(core, full_matrices=False)
    else:  # one-sided Jacobi keeps the small singular values of a badly scaled matrix
        s, V, W, work, _, info = lapack.dgejsv(core, joba=2, jobu=0, jobv=0, jobr=0, jobp=1)
        if info:
            raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
        s, Wt = s * (work[0] / work[1]), W.T
    return s, V, Wt @ (y @ U)


def _from_cross_products(Z: Array, y: Array) -> tuple[Array, Array, Array] | None:
    """The decomposition from the eigenvectors of ZᵀZ or ZZᵀ, if Z is well conditioned."""
    tall = Z.shape[0] >= Z.shape[1]
    values, vectors = np.linalg.eigh((Z.T @ Z if tall else Z @ Z.T).T)
    if values[0] <= 0.1 * TRUSTED_EIGENVALUE * values[-1]:
        return None
    s, vectors = np.sqrt(values[::-1]), np.asfortranarray(vectors[:, ::-1])
    return (s, vectors, y @ Z @ vectors / s) if tall else (s, ((vectors / s).T @ Z).T, y @ vectors)
