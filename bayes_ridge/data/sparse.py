"""A SciPy matrix of numbers, reduced to the same scatter as its dense form without being made dense."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array, blocks, in_threads, thread_count
from bayes_ridge.data.scatter import TRUSTED_EIGENVALUE, Scatter, compress, reduce_rows, trusted_cholesky

_SPARSE_SHARE = 0.1  # rows that are fuller than this multiply faster as dense ones


@dataclass(frozen=True)
class SparseRows:
    """A CSR matrix of floats, with no repeated entries. Indexing gives dense rows, so it is read a block at a time."""

    matrix: Any

    @classmethod
    def of(cls, X: Any) -> "SparseRows":
        from scipy import sparse

        matrix = sparse.csr_array(X, dtype=float)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()  # the user's own is left as it is
            matrix.sum_duplicates()
        return cls(matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Array:
        return self.matrix[rows].toarray()

    def __matmul__(self, other: Any) -> Array:
        product = self.matrix @ other
        return product if isinstance(product, np.ndarray) else product.toarray()

    def two_values(self) -> Array:
        """Each column's least and greatest value if it has no other, and otherwise NaN."""
        (n, p), values, columns = self.shape, self.matrix.data, self.matrix.indices
        has_zero = np.bincount(columns, minlength=p) < n
        ends = np.where(has_zero, 0, [[np.inf], [-np.inf]])
        np.fmin.at(ends[0], columns, values)
        np.fmax.at(ends[1], columns, values)
        has_third = np.bincount(columns, (values != ends[0, columns]) & (values != ends[1, columns]), p) > 0
        return np.where(has_third | (has_zero & ends.all(axis=0)), np.nan, ends)


def reduce_sparse(X: SparseRows, y: Array, weights: Array | None) -> Scatter:
    n, p = X.shape
    if n <= p + 1:  # the scatter is then as large as the dense rows
        return reduce_rows(X[:], y, weights)
    weights = np.ones(n) if weights is None else weights
    with np.errstate(all="ignore"):
        A, origin = _shifted(X.matrix, y, weights)
        A.data *= np.repeat(np.sqrt(weights), np.diff(A.indptr))
        G = _gram(A)
        R = trusted_cholesky(G) if np.isfinite(G).all() else np.where(np.isfinite(np.diag(G)), np.eye(p + 2), np.nan)
        R = _triangle_from_rows(A, G) if R is None else R
        return Scatter(float(weights.sum()), origin, R[0, 1:] / R[0, 0], R[1:, 1:])


def _shifted(X: Any, y: Array, weights: Array) -> tuple[Any, Array]:
    """[1, [X y] − origin], and the origin. It is 0 in a column that is mostly 0, whose mean is less than its sd."""
    from scipy import sparse

    filled = np.bincount(X.indices, np.repeat(weights, np.diff(X.indptr)), X.shape[1])
    full = np.append(filled > weights.sum() / 2, True)
    A = sparse.hstack([X, sparse.csr_array(y[:, None])], format="csr")
    origin = np.zeros(len(full))
    origin[full] = np.median(A[:: max(1, len(y) // 64)][:, full].toarray(), axis=0)
    ones = sparse.csr_array(np.ones((len(y), 1)))
    return sparse.hstack([ones, A - ones @ sparse.csr_array(origin[None])], format="csr"), origin


def _gram(A: Any) -> Array:
    n, width = A.shape
    if A.nnz > _SPARSE_SHARE * n * width:
        dense = (A[rows].toarray() for rows in blocks(n, width, cells=2**22))
        return sum((block.T @ block for block in dense), np.zeros((width, width)))
    columns = A.T.tocsr()
    parts = blocks(width, 1, cells=-(-width // (4 * thread_count())))
    return np.vstack(in_threads(lambda part: (columns[part] @ A).toarray(), parts))


def _triangle_from_rows(A: Any, G: Array) -> Array:
    """R with RᵀR = AᵀA, where G = AᵀA has lost the digits of some directions. Those are measured again on the rows."""
    lengths = np.sqrt(np.diag(G))
    unit = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(G / np.outer(unit, unit) + np.diag(lengths == 0))
    is_weak = values < TRUSTED_EIGENVALUE
    weak, R = vectors[:, is_weak], np.zeros((is_weak.sum(),) * 2)
    for rows in blocks(A.shape[0], len(R), cells=2**20, at_least=4 * len(R)) if len(R) else ():
        R = compress(np.vstack([R, A[rows] @ (weak / unit[:, None])]))
    strong = vectors[:, ~is_weak] * np.sqrt(values[~is_weak])
    return compress(np.vstack([strong.T, R @ weak.T]) * lengths)
