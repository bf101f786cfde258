"""Ridge at a single λ by one Cholesky solve: the short cut for large, well-conditioned problems."""

import numpy as np
from scipy.linalg import cho_solve

from bayes_ridge.arrays import Array
from bayes_ridge.data.scatter import cross_products, reduce_rows, trusted_cholesky, typical_row


def solve_directly(X: Array, y: Array, lam: float, intercept: bool) -> tuple[Array, float] | None:
    """The coefficients and the intercept, or None where the spectrum is the better or the only way."""
    n, p = X.shape
    if X.size <= 20_000 or lam == 0:
        return None
    with np.errstate(all="ignore"):
        found = _dual(X, y, lam, intercept) if n <= p + 1 else _primal(X, y, lam, intercept)
    return found if found and np.isfinite(np.append(*found)).all() else None


def _primal(X: Array, y: Array, lam: float, intercept: bool) -> tuple[Array, float] | None:
    """Solve (AᵀA + λI) w = Aᵀy for A = [1 X], with no penalty on the first column."""
    origin = typical_row(X, y) * intercept
    G = cross_products(X, y, None, origin)
    penalised = np.arange(1, len(G) - 1)
    G[penalised, penalised] += lam
    unknown = slice(0 if intercept else 1, -1)
    solution = _solve(G[unknown, unknown], G[unknown, -1])
    if solution is None:
        return None
    coef = solution[-X.shape[1] :]
    return coef, float(origin[-1] + solution[0] - coef @ origin[:-1]) if intercept else 0.0


def _dual(X: Array, y: Array, lam: float, intercept: bool) -> tuple[Array, float] | None:
    """w = Zᵀ(ZZᵀ + λI)⁻¹y, which needs nothing of size p × p."""
    Z, centre = np.asarray(X, float), np.zeros(X.shape[1] + 1)
    if intercept:
        reduction = reduce_rows(X, y)
        Z, y, centre = reduction.factor[:, :-1], reduction.factor[:, -1], reduction.mean
    solution = _solve(Z @ Z.T + lam * np.eye(len(Z)), y) if len(Z) else None
    if solution is None:
        return None
    coef = solution @ Z
    return coef, float(centre[-1] - coef @ centre[:-1])


def _solve(G: Array, b: Array) -> Array | None:
    R = trusted_cholesky(G)
    return None if R is None else cho_solve((R, False), b, check_finite=False)
