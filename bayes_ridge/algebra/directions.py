"""Singular values and their directions, by either of two methods."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from bayes_ridge.arrays import EPS, Array, blocks, squared_norms
from bayes_ridge.data.scatter import TRUSTED_EIGENVALUE


@dataclass(frozen=True)
class Directions:
    """Orthonormal columns V, (p, r): `basis` itself or, for wide data, diag(`scale`) `rows`ᵀ `basis`.

    That product is dear, and a mean can do without it, so it waits until it is asked for.
    """

    basis: Array
    rows: Array | None = None
    scale: Array | float = 1.0

    @cached_property
    def V(self) -> Array:
        if self.rows is None:
            return self.basis
        transposed = self.basis.T @ self.rows
        transposed *= self.scale
        return transposed.T

    def expand(self, theta: Array) -> Array:
        """θ Vᵀ."""
        return theta @ self.basis.T if self.rows is None else theta @ self.basis.T @ self.rows * self.scale

    def project(self, Z: Any) -> Array:
        """Z V."""
        if self.rows is None or Z.shape[0] > 1 or not isinstance(Z, np.ndarray):
            return Z @ self.V
        return Z * self.scale @ self.rows.T @ self.basis


def by_svd(Z: Array, Y: Array, lengths: Array, noise: Array, used: Array) -> tuple[Array, Directions, Array]:
    """s, V and YU, for the `used` columns Z. `lengths` are theirs, and `noise` is their relative error as stored."""
    if Z.size == 0:
        return np.empty(0), _padded(np.empty((Z.shape[1], 0)), used), np.empty((len(Y), 0))
    # The rank must not depend on units, so it is judged with the columns at equal length.
    U, s, Vt = np.linalg.svd(Z / lengths, full_matrices=False)
    keep = s > EPS * max(64, 4 * min(Z.shape)) * s[0] + np.sqrt(squared_norms(Vt * noise))
    U, s, Vt = U[:, keep], s[keep], Vt[keep]
    spread = lengths.max() / lengths.min()
    if spread < 1 + 1e-14 or not keep.any():
        return s * lengths.mean(), _padded(Vt.T, used), Y @ U
    core = (s[:, None] * Vt * lengths).T
    if spread < 100:
        V, s, Wt = np.linalg.svd(core, full_matrices=False)
    else:  # one-sided Jacobi keeps the small singular values of a badly scaled matrix
        s, V, W, work, _, info = lapack.dgejsv(core, joba=2, jobu=0, jobv=0, jobr=0, jobp=1)
        if info:
            raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
        s, Wt = s * (work[0] / work[1]), W.T
    return s, _padded(V, used), Y @ U @ Wt.T


def by_cross_products(X: Array, unit: Array, used: Array, Y: Array) -> tuple[Array, Directions, Array] | None:
    """The same from the eigenvectors of ZᵀZ or ZZᵀ, which is cheaper, if Z is well conditioned."""
    scale, is_tall = used / unit, len(X) >= used.sum()
    if is_tall:
        Z = X * scale if used.all() else X[:, used] * scale[used]
        gram = Z.T @ Z
    else:
        gram = np.zeros((len(X), len(X)))
        for columns in blocks(len(unit), len(X), cells=2**20, at_least=2048):
            Z = X[:, columns] * scale[columns]
            gram += Z @ Z.T
    values, vectors = np.linalg.eigh(gram.T)
    if values[0] <= 0.1 * TRUSTED_EIGENVALUE * values[-1]:
        return None
    s, vectors = np.sqrt(values[::-1]), np.asfortranarray(vectors[:, ::-1])
    if is_tall:
        return s, _padded(vectors, used), Y @ Z @ vectors / s
    return s, Directions(vectors / s, X, scale), Y @ vectors


def _padded(V: Array, used: Array) -> Directions:
    """With a row of zeros for each column that was not used."""
    if used.all():
        return Directions(np.asfortranarray(V))
    whole = np.zeros((len(used), V.shape[1]), order="F")
    whole[used] = V
    return Directions(whole)
