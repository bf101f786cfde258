"""Residuals and leverages of the fitted rows at any λ, with no cancellation in 1 − leverage."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import EPS, Array, blocks, squared_norms


@dataclass(frozen=True)
class Rows:
    """The fitted rows in the spectral basis.

    Attributes
    ----------
    U : (n, r)
        ZV / s.
    share : (n,)
        The weight that leaving a row out removes: one count, or all of a lighter row.
    residual, slack : (n,)
        The residual and 1 − share · leverage, under least squares. Ridge only adds terms to them.
    """

    spectrum: Spectrum
    U: Array
    share: Array
    residual: Array
    slack: Array

    def at(self, lam: Array, rows: Array | slice) -> tuple[Array, Array, Array]:
        """Residual, leverage and slack, each (len(lam), rows)."""
        S, U = self.spectrum, self.U[rows]
        precision, squares = S.precision(lam), (U * U).T
        shrunk = lam[:, None] / precision
        return (
            self.residual[rows] + (shrunk * S.c) @ U.T,
            S.intercept_variance + (S.s**2 / precision) @ squares,
            self.slack[rows] + self.share[rows] * (shrunk @ squares),
        )

    def left_out_residuals(self, lam: Array, rows: slice = slice(None)) -> Array:
        """y minus its ridge prediction from the other rows, (len(lam), rows)."""
        residual, _, slack = self.at(self.spectrum.at_least_tiny(lam), rows)
        return residual / slack


def project_rows(X: Array, y: Array, weights: Array | None, S: Spectrum) -> Rows:
    w = np.ones(len(y)) if weights is None else weights
    U, basis = np.empty((len(y), S.rank)), S.V / S.s
    for rows in blocks(len(X), X.shape[1], at_least=256):
        U[rows] = S.centred(X[rows]) @ basis
    residual = S.centred_response(y) - U @ S.c
    hat = w * (S.intercept_variance + squared_norms(U))
    free = 1 - hat
    if S.rank + S.intercept >= len(y):
        free[:], residual[:] = 0, 0
    else:
        noise = (100 * EPS * (S.s[0] / S.s[-1] if S.rank else 1)) ** 2
        close = np.flatnonzero(free < 1e-4)
        for part in blocks(len(close), len(y), cells=2**22):
            # H is a projection, so H_ii (1 − H_ii) = Σ H_ij² and H_ii e_i = −Σ H_ij e_j, over j ≠ i.
            i = close[part]
            H = S.intercept_variance + U[i] @ U.T
            H[np.arange(len(i)), i] = 0
            rest = w[i] * (H**2 @ w) / hat[i]
            real = rest > min(noise, 1e-16)
            free[i], residual[i] = rest * real, -w[i] * (H @ (w * residual)) / hat[i] * real
    share = np.minimum(w, 1)
    return Rows(S, U, share, residual, (1 - share / w) + share / w * free)
