"""The normal equations of a model, arranged so that each value of the scales costs one small Cholesky factorisation.

The largest category is the *pivot*. Its indicators are orthogonal, so they are eliminated by formula. What is left are
the *coupled* unknowns β: the intercept, each group's dense columns along their singular directions, and other levels.
With d the levels' weights and M the means of the coupled columns and y within each level, β's equations at λ are

    within + Mᵀ diag(d λ / (d + λ)) M + diag(λ).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayes_ridge import limits
from bayes_ridge.algebra.spectrum import Spectrum, spectrum_of
from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.errors import InputError
from bayes_ridge.model.model import Model

_FEWEST_PIVOT_LEVELS = 24  # fewer are as quick to keep among the coupled unknowns
_SPARSE_SHARE = 0.05  # SciPy's sparse products are about twenty times slower for each number than dense ones
_MOST_STACKED = 10_000_000


@dataclass(frozen=True)
class Pivot:
    """`weight` and `means` are d and M, for the `features` of one category. Without a pivot, they are empty."""

    features: slice
    group: int
    unit: float
    sums_to_zero: bool
    weight: Array
    means: Any
    distinct: Array
    repeats: Array
    stack: Any
    """Σ MᵀM over the levels of each distinct weight, as a row each, where those are few. It is sparse if M is."""

    def between(self, share: Array) -> Array:
        """Mᵀ diag(ω) M for each row of ω, which `share` gives at the distinct weights."""
        if self.stack is not None:
            return (share @ self.stack).reshape(len(share), self.means.shape[1], -1)
        by_level = share[:, np.searchsorted(self.distinct, self.weight)]
        return np.array([_dense(self.means.T @ (self.means * own[:, None])) for own in by_level])


@dataclass(frozen=True)
class Unspanned:
    """A group's dense coordinates where the data leave some directions to the prior. `basis` takes features to them."""

    group: int
    basis: Any
    spectrum: Spectrum


@dataclass(frozen=True)
class System:
    """β is ordered as the intercept, the dense directions, and the coded ones. `within` has y in its last row.

    Attributes
    ----------
    dense, coded : (features, directions)
        The coefficients that each direction gives: an array for the dense features, a sparse matrix for all.
    group : (q,)
        Each unknown's group, or −1 for the intercept.
    """

    model: Model
    reduction: Reduction
    within: Array
    dense: Array
    coded: Any
    group: Array
    pivot: Pivot
    unspanned: list[Unspanned]

    @property
    def size(self) -> int:
        return len(self.group)

    @cached_property
    def to_features(self) -> Any:
        """(features + 1, q): what β gives to each feature outside the pivot, and to the fit at the mean dense row."""
        is_dense, first = self.reduction.is_dense, int(self.model.intercept)
        dense = sparse.eye_array(len(is_dense), format="csc")[:, is_dense] @ sparse.csr_array(self.dense)
        parts = [[None, dense, self.coded], [sparse.csr_array(np.ones((1, first))), None, None]]
        matrix = sparse.block_array(parts, format="csr")
        return matrix.toarray() if matrix.nnz > _SPARSE_SHARE * np.prod(matrix.shape) else matrix

    @property
    def intercept_is_absorbed(self) -> bool:
        """Whether a flat pivot leaves the intercept undetermined. Any prior on it then gives the same results."""
        return self.pivot.sums_to_zero and self.model.scales[self.model.sigma0_names[self.pivot.group]].flat

    @property
    def dof(self) -> float:
        return self.reduction.cases - self.model.intercept - int(self.model.is_flat.sum())

    @property
    def cost(self) -> float:
        """Roughly the floating-point operations for one value of the scales."""
        q, pivot = self.size + 1, self.pivot
        if sparse.issparse(pivot.means):
            between = 40 * pivot.means.nnz**2 / len(pivot.weight)
        else:
            between = 2 * pivot.means.size * q if pivot.stack is None else pivot.stack.size
        return q**3 / 3 + 40 * q**2 + between + 200 * len(pivot.distinct) + 10_000


def build_system(model: Model, reduction: Reduction) -> System:
    is_dense, centred = reduction.is_dense, model.intercept
    B = sparse.eye_array(len(is_dense), format="csr") if model.basis.matrix is None else model.basis.matrix
    B, feature = (B / model.unit).tocsc(), model.basis.main_feature(len(is_dense))
    levels, in_pivot = _choose_pivot(model)

    directions, groups, unspanned = [np.empty((is_dense.sum(), 0))], [np.full(int(centred), -1)], []
    for k in np.unique(model.group[is_dense[feature]]).tolist():
        own = is_dense[feature] & (model.group == k)
        S = spectrum_of(reduction, model.basis, centred, model.unit, own)
        directions.append(B[:, own].tocsr()[is_dense] @ S.V)
        groups.append(np.full(S.rank, k))
        if S.rank < S.p:
            unspanned.append(Unspanned(k, B[:, own].tocsr(), S))
    others = ~is_dense[feature] & ~in_pivot
    dense, coded, group = np.hstack(directions), B[:, others].tocsr(), np.concatenate([*groups, model.group[others]])
    if len(group) > limits.COUPLED:
        raise InputError(
            f"Apart from its largest category, the model has {len(group):,} independent columns, past the limit of "
            f"{limits.COUPLED:,} for a model with several scales. Group rare levels, or drop a column."
        )

    F = reduction.scatter.factor_about(centred)
    F = np.column_stack([F[:, :-1] @ dense, F[:, -1]])
    head = int(centred) + dense.shape[1]
    at = np.append(np.arange(int(centred), head), len(group))
    gram = np.zeros((len(group) + 1, len(group) + 1))
    gram[np.ix_(at, at)] = F.T @ F
    gram[: int(centred), : int(centred)] = reduction.scatter.n
    weight, sums = np.empty(0), sparse.csr_array((0, len(gram)))
    if tally := reduction.tally:
        products, own = reduction.products(centred), coded[~is_dense]
        first = np.column_stack([tally.totals[:, None][:, : int(centred)], products[:, :-1] @ dense])
        sums = sparse.hstack(
            [sparse.csr_array(first), tally.gram @ own, sparse.csr_array(products[:, -1:])], format="csr"
        )
        gram[head:-1] = (own.T @ sums).toarray()
        gram[:, head:-1] = gram[head:-1].T.copy()
        rows = (np.cumsum(~is_dense) - 1)[levels]
        weight, sums = tally.totals[rows], sums[rows]
    pivot = _pivot(model, levels, in_pivot, weight, sums)
    within = gram - pivot.between(pivot.distinct[None])[0]
    return System(model, reduction, within, dense, coded, group, pivot, unspanned)


def _choose_pivot(model: Model) -> tuple[slice, Array]:
    """The features of the largest category that no other term's coordinates touch, and its own coordinates."""
    feature = model.basis.main_feature(model.design.width)
    for term, at in sorted(model.design.categories, key=lambda span: span[1].start - span[1].stop):
        own = (at.start <= feature) & (feature < at.stop)
        if at.stop - at.start >= _FEWEST_PIVOT_LEVELS and term.is_plain and not model.basis.matrix[at][:, ~own].nnz:
            return at, own
    return slice(0, 0), np.zeros(len(feature), bool)


def _pivot(model: Model, features: slice, own: Array, weight: Array, sums: Any) -> Pivot:
    means = (sums / np.where(weight > 0, weight, 1)[:, None]).tocsr()
    means = means if means.nnz < _SPARSE_SHARE * np.prod(means.shape) else means.toarray()
    distinct, which, repeats = np.unique(weight, return_inverse=True, return_counts=True)
    stack, q = None, means.shape[1]
    is_sparse = sparse.issparse(means)
    cells = (np.diff(means.indptr).astype(float) ** 2).sum() if is_sparse else len(distinct) * q**2
    if cells <= _MOST_STACKED and len(distinct) <= max(256, len(weight) / 8):
        parts = [(part.T @ part).reshape(1, q * q) for part in (means[which == k] for k in range(len(distinct)))]
        stack = sparse.vstack(parts, format="coo") if is_sparse else np.reshape(parts, (-1, q * q))
    group, unit = (int(model.group[own][0]), float(model.unit[own][0])) if own.any() else (0, 1.0)
    return Pivot(features, group, unit, bool(own.sum() < len(weight)), weight, means, distinct, repeats, stack)


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
