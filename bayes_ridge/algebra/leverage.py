"""Residuals and leverages of the fitted rows at any λ, with no cancellation in 1 − leverage."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import EPS, Array, blocks, in_threads, squared_norms
from bayes_ridge.data.rows import Derived

_MOST_HELD = 50_000_000  # numbers of U; a larger one is worked out again for each use
_CANCELLED = 1e-4  # a slack below this has lost four digits to its subtraction


@dataclass(frozen=True)
class Projected:
    """The fitted rows in the spectral basis.

    Attributes
    ----------
    U : (n, r)
        ZV / s.
    precision : (n,)
        The weight that leaving one case out removes.
    residual, slack, unshrunk : (n,)
        The residual and 1 − precision · leverage under least squares, to which ridge only adds terms; and the
        leverage that comes from the intercept and any other flat columns.
    """

    spectrum: Spectrum
    U: Any
    precision: Array
    residual: Array
    slack: Array
    unshrunk: Array

    def at(self, lam: Array, rows: Array | slice) -> tuple[Array, Array, Array]:
        """Residual, leverage and slack at unit precision, each (len(lam), rows)."""
        S, U, own = self.spectrum, self.U[rows], self.precision[rows]
        precision, squares = S.precision(lam), (U * U).T
        shrunk = lam[:, None] / precision
        return (
            np.sqrt(own) * (self.residual[rows] + (shrunk * S.c) @ U.T),
            own * (self.unshrunk[rows] + (S.s**2 / precision) @ squares),
            self.slack[rows] + own * (shrunk @ squares),
        )

    def left_out_residuals(self, lam: Array) -> Array:
        """y minus its ridge prediction from the other rows, at unit precision, (len(lam), n)."""
        found, lam = np.empty((len(lam), len(self.slack))), self.spectrum.at_least_tiny(lam)
        for part in blocks(len(self.slack), len(lam) + self.spectrum.rank, at_least=256):
            residual, _, slack = self.at(lam, part)
            found[:, part] = residual / slack
        return found


def project_rows(X: Any, y: Array, S: Spectrum, counts: Array, precision: Array, flat: Any = None) -> Projected:
    """`flat` has the rows' orthonormal coordinates in any columns that were projected out of X and y."""
    n, w = len(y), counts * precision
    lazy = Derived(X, lambda rows: S.along(rows) / S.s, S.rank)
    U: Any = np.empty(lazy.shape, order="F") if n * S.rank <= _MOST_HELD else lazy
    flat = np.empty((n, 0)) if flat is None else flat
    residual, unshrunk, hat = S.centred_response(y), np.empty(n), np.empty(n)
    parts = list(blocks(n, X.shape[1] + flat.shape[1], cells=2**17, at_least=256))

    def fill(rows: slice) -> None:
        block = lazy[rows]
        if U is not lazy:
            U[rows] = block
        residual[rows] -= block @ S.c
        unshrunk[rows] = S.intercept_variance + squared_norms(flat[rows])
        hat[rows] = w[rows] * (unshrunk[rows] + squared_norms(block))

    in_threads(fill, parts)
    free = 1 - hat
    if S.rank + S.intercept + flat.shape[1] >= n:
        free[:], residual[:] = 0, 0
    else:
        noise = (100 * EPS * (S.s[0] / S.s[-1] if S.rank else 1)) ** 2
        close = np.flatnonzero(free < _CANCELLED)
        for part in blocks(len(close), n, cells=2**22):
            # H is a projection, so H_ii (1 − H_ii) = Σ H_ij² and H_ii e_i = −Σ H_ij e_j, over j ≠ i.
            i = close[part]
            H = S.intercept_variance + np.hstack([U[i] @ U[rows].T + flat[i] @ flat[rows].T for rows in parts])
            H[np.arange(len(i)), i] = 0
            rest = w[i] * (H**2 @ w) / hat[i]
            real = rest > min(noise, 1e-16)
            residual[i] = np.where(real, -w[i] * (H @ (w * residual)) / hat[i], 0)
            free[i] = np.where(real, rest, 0)
    return Projected(S, U, precision, residual, (1 - 1 / counts) + free / counts, unshrunk)
