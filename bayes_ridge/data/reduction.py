"""All that a Normal likelihood needs of a dataset. Reductions merge, so arrays, batches, files and Dask share them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.arrays import EPS, Array, blocks, in_threads, squared_norms, thread_count
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.rows import Rows, dense_part
from bayes_ridge.data.scatter import Scatter, merge, reduce_rows
from bayes_ridge.data.sparse import SparseRows, reduce_sparse
from bayes_ridge.model.model import Basis

_SUMS = ("rows", "cases", "log_precision", "variance", "log_jacobian")
_FIRST_ROWS = 16  # enough to clear nearly every column of having only two values


@dataclass(frozen=True)
class Tally:
    """The cross-products of the sparse features Z, which are mostly levels.

    Attributes
    ----------
    gram : sparse (c, c)
        ZᵀWZ.
    totals, products : (c,), (c, d + 1)
        ZᵀW1, and ZᵀW([X y] − origin) for the d dense features and the scatter's origin.
    """

    is_dense: Array
    gram: Any
    totals: Array
    products: Array


@dataclass(frozen=True, eq=False)
class Reduction:
    """`scatter` is that of the dense features and y.

    Attributes
    ----------
    rows, cases
        The number of rows, and their number as counted.
    log_precision, variance, log_jacobian
        Sums over the cases: of the log precision, of its reciprocal, and of a transformed response's log slope.
    two_values : (2, d)
        A dense feature's least and greatest value if it has no other, and otherwise NaN.
    """

    scatter: Scatter
    tally: Tally | None
    rows: int
    cases: float
    log_precision: float
    variance: float
    two_values: Array
    log_jacobian: float = 0.0
    place = 0
    """Its response's position among those of `all_under`."""

    @classmethod
    def of(cls, data: Dataset) -> "Reduction":
        X, rows = data.X, len(data.y)
        if isinstance(X, SparseRows):
            scatter, two_values = reduce_sparse(X, data.y, data.weights), X.two_values()
        else:
            scatter, two_values = reduce_rows(dense_part(X), data.y, data.weights), _two_values(dense_part(X))
        tally = _tally(X, data.y, data.weights, scatter.origin) if isinstance(X, Rows) and X.sparse.shape[1] else None
        cases = float(rows if data.counts is None else data.counts.sum())
        log_precision, variance = 0.0, cases
        if data.precision is not None:
            log_precision, variance = (float(data.row_counts @ f(data.precision)) for f in (np.log, np.reciprocal))
        log_jacobian = 0.0 if data.original is None else float(data.row_counts @ data.log_jacobian)
        return cls(scatter, tally, rows, cases, log_precision, variance, two_values, log_jacobian)

    def __add__(self, other: "Reduction") -> "Reduction":
        a, b, tally = self.tally, other.tally, None
        if a and b:
            moved = b.products + np.outer(b.totals, other.scatter.origin - self.scatter.origin)
            tally = Tally(a.is_dense, a.gram + b.gram, a.totals + b.totals, a.products + moved)
        sums = {name: getattr(self, name) + getattr(other, name) for name in _SUMS}
        values = _two_values(np.vstack([self.two_values, other.two_values]))
        return Reduction(merge(self.scatter, other.scatter), tally, two_values=values, **sums)

    def widened(self, move: Any, is_dense: Array) -> "Reduction":
        """The reduction with more levels, where the sparse matrix `move` puts each old one in its new place."""
        assert self.tally
        t = self.tally
        return replace(self, tally=Tally(is_dense, move.T @ t.gram @ move, t.totals @ move, move.T @ t.products))

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Decompositions, which the default prior, the engine and the report would otherwise each repeat."""
        return {}

    @cached_property
    def is_dense(self) -> Array:
        return self.tally.is_dense if self.tally else np.ones(len(self.scatter.origin) - 1, bool)

    def _by_feature(self, dense: Array, coded: Array) -> Array:
        """Values for the dense features and y, and for the others, in the order of the features and then y."""
        values, at = np.empty(len(dense) + len(coded)), np.append(self.is_dense, True)
        values[at], values[~at] = dense, coded
        return values

    @cached_property
    def mean(self) -> Array:
        """Of each feature, and then of y."""
        return (
            self._by_feature(self.scatter.mean, self.tally.totals / self.scatter.n) if self.tally else self.scatter.mean
        )

    @property
    def constant(self) -> Array:
        """Which features vary by no more than rounding."""
        if not self.tally:
            return self.scatter.constant[:-1]
        return self._by_feature(self.scatter.constant, self.coded_lengths(None, True) == 0)[:-1] > 0

    def lengths(self, centred: bool) -> Array:
        """Of each feature and then of y, about the mean or about zero."""
        if not self.tally:
            return self.scatter.lengths(centred)
        return self._by_feature(self.scatter.lengths(centred), self.coded_lengths(None, centred))

    def coded_lengths(self, B: Any, centred: bool) -> Array:
        """The lengths of the columns of Z B, for a sparse B or None."""
        assert self.tally
        t = self.tally
        squares, sums = (t.gram.diagonal(), t.totals) if B is None else (((t.gram @ B) * B).sum(axis=0), t.totals @ B)
        spread = squares - sums**2 / self.scatter.n if centred else squares
        return np.sqrt(np.where(spread > 64 * EPS * squares, spread, 0))

    def products(self, centred: bool) -> Array:
        """ZᵀW[X y], with [X y] about its mean or about zero."""
        assert self.tally
        return self.tally.products + np.outer(
            self.tally.totals, -self.scatter.offset if centred else self.scatter.origin
        )

    def products_with_y(self, centred: bool) -> Array:
        """Of each feature, and then of y itself."""
        F = self.scatter.factor_about(centred)
        return self._by_feature(F[:, -1] @ F, self.products(centred)[:, -1]) if self.tally else F[:, -1] @ F

    def all_under(self, basis: Basis) -> tuple[Scatter, int]:
        """`under`, with every response that was reduced along with this one as the last columns; and their number."""
        return self.under(basis), 1

    def under(self, basis: Basis) -> Scatter:
        """The scatter of X B and y, all dense."""
        if not self.tally:
            return self.scatter if basis.matrix is None else self.scatter.mapped(basis.rows)
        from scipy import sparse

        B = sparse.eye_array(len(self.is_dense), format="csr") if basis.matrix is None else basis.matrix
        dense = self.scatter.mapped(lambda rows: rows @ B[self.is_dense])
        at = np.flatnonzero(abs(B[~self.is_dense]).sum(axis=0))
        if not len(at):
            return dense
        coded, n = B[~self.is_dense][:, at], self.scatter.n
        sums, whole = self.tally.totals @ coded, (coded.T @ self.tally.gram @ coded).toarray()
        shared, own = _complete(
            self.scatter.factor, coded.T @ self.products(True), whole - np.outer(sums, sums) / n, whole
        )
        factor, offset = np.vstack([dense.factor, np.zeros((len(own), dense.factor.shape[1]))]), dense.offset.copy()
        factor[:, at] += np.where(self.coded_lengths(coded, True) > 0, np.vstack([shared, own]), 0)
        offset[at] += sums / n
        return Scatter(n, dense.origin, offset, factor)


def _complete(F: Array, products: Array, gram: Array, uncentred: Array) -> tuple[Array, Array]:
    """T and R such that [[F, T], [0, R]] has the cross-products FᵀF, FᵀT = `products`ᵀ and TᵀT + RᵀR = `gram`.

    F is kept as it is, so that only the sparse features are known through their squares.
    """
    lengths = np.sqrt(squared_norms(F.T))
    lengths[lengths == 0] = 1
    U, s, Vt = np.linalg.svd(F / lengths, full_matrices=False)
    real = s > 1e-12 * s.max(initial=0)
    T = U[:, real] @ (Vt[real] @ (products / lengths).T / s[real, None])
    size = np.sqrt(np.where(np.diag(uncentred) > 0, np.diag(uncentred), 1))
    values, vectors = np.linalg.eigh((gram - T.T @ T) / np.outer(size, size))
    kept = values > max(64 * EPS * np.sqrt(len(gram)), -2 * values[0])  # a negative one shows the size of rounding
    return T, (vectors[:, kept] * np.sqrt(values[kept])).T * size


def _tally(X: Rows, y: Array, weights: Array | None, origin: Array) -> Tally:
    weighted = X.sparse if weights is None else X.sparse.multiply(weights[:, None]).tocsr()
    cells = max(2**18, 4 * X.sparse.shape[1] * len(origin))
    pieces = list(blocks(len(y), len(origin), cells=cells))

    @np.errstate(all="ignore")
    def accumulate(mine: list[slice]) -> Array:
        products = np.zeros((X.sparse.shape[1], len(origin)))
        for rows in mine:
            levels = weighted[rows].T
            products[:, :-1] += levels @ (X.dense[rows] - origin[:-1])
            products[:, -1] += levels @ (y[rows] - origin[-1])
        return products

    shares = thread_count() if len(pieces) > 4 else 1
    first, *others = in_threads(accumulate, [pieces[k::shares] for k in range(shares)])
    return Tally(X.is_dense, (weighted.T @ X.sparse).tocsr(), weighted.sum(axis=0), sum(others, first))


def _two_values(X: Array) -> Array:
    def ends(rows: Array) -> Array:
        lo, hi = rows.min(axis=0), rows.max(axis=0)
        return np.where(((rows == lo) | (rows == hi)).all(axis=0), [lo, hi], np.nan)

    found = ends(X[:_FIRST_ROWS])
    possible = np.flatnonzero(~np.isnan(found[0]))
    for rows in blocks(len(X), len(possible), at_least=256) if len(possible) and len(X) > _FIRST_ROWS else ():
        found[:, possible] = ends(np.vstack([found[:, possible], X[rows][:, possible]]))
    return found
