"""Dense rows as their weight, their means and a factor of their scatter."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from bayes_ridge.arrays import EPS, Array, blocks, in_threads, squared_norms, thread_count

TRUSTED_EIGENVALUE = 1e-4
"""Cross-products lose log10(1 / eigenvalue) digits, so they are used only above this one."""

_ROUNDOFF = 1e-12  # a difference such as 300.1 − 300 is wrong from its twelfth digit or so
_NEGLIGIBLE = 1e-6  # but a count or a clock may really vary in its twelfth digit, by more than this
_SMALL = 2_000_000  # n·p² below which QR is as quick as cross-products


@dataclass(frozen=True)
class Scatter:
    """The sufficient statistics of the rows of [X y].

    Attributes
    ----------
    n : float
        The rows' total weight.
    origin, offset : (p + 1,)
        Their sum is the mean row. Kept apart, they hold a mean of 1e9 to the digits of the spread.
    factor : (k, p + 1), k ≤ 2(p + 1)
        FᵀF is the weighted scatter of the rows about their mean.
    """

    n: float
    origin: Array
    offset: Array
    factor: Array

    @property
    def mean(self) -> Array:
        return self.origin + self.offset

    @cached_property
    def norms(self) -> Array:
        """The length of each centred column."""
        return np.sqrt(squared_norms(self.factor.T))

    @property
    def constant(self) -> Array:
        """Which columns vary by no more than rounding: their own, or that of the subtraction that made them."""
        sd, size = self.norms / np.sqrt(self.n), np.abs(self.mean)
        return (sd <= 2 * EPS * size) | (sd < np.minimum(_ROUNDOFF * size, _NEGLIGIBLE))

    def lengths(self, centred: bool) -> Array:
        """The length of each column about its mean or about zero; 0 if it is no more than rounding."""
        if not centred:
            return np.hypot(self.norms, np.sqrt(self.n) * self.mean)
        return np.where(self.norms > 2 * EPS * np.sqrt(self.n) * np.abs(self.mean), self.norms, 0.0)

    def mapped(self, change: Callable[[Array], Array]) -> "Scatter":
        """The scatter after a linear change of X's columns, which is given rows (k, p)."""

        def both(rows: Array) -> Array:
            return np.column_stack([change(rows[:, :-1]), rows[:, -1]])

        origin, offset = both(np.array([self.origin, self.offset]))
        return Scatter(self.n, origin, offset, both(self.factor))

    def factor_about(self, centred: bool) -> Array:
        """A factor of the rows' scatter about their mean or, if not `centred`, about zero."""
        return self.factor if centred else np.vstack([self.factor, np.sqrt(self.n) * self.mean])


def reduce_rows(X: Array, y: Array, weights: Array | None = None) -> Scatter:
    """Reduce X (n, p) and y (n,), under positive `weights`. Values that are not finite stay so."""
    n, p = X.shape
    with np.errstate(all="ignore"):
        if n <= p + 1:
            return _reflect(X, y, weights)
        origin = typical_row(X, y)
        R = trusted_cholesky(cross_products(X, y, weights, origin)) if n * p * p > _SMALL else None
        if R is None:
            R = _blocked_qr(X, y, weights, origin)
        # R is the triangle of [1 X y]: its first row holds the means, and the rest is centred.
        total = float(n if weights is None else weights.sum())
        return Scatter(total, origin, R[0, 1:] / R[0, 0], R[1:, 1:])


def merge(a: Scatter, b: Scatter) -> Scatter:
    """The scatter of both sets of rows together."""
    n = a.n + b.n
    gap = (b.origin - a.origin) + (b.offset - a.offset)
    factor = np.vstack([a.factor, b.factor, np.sqrt(a.n * b.n / n) * gap])
    if len(factor) > 2 * len(gap):  # many small batches then share the cost of one QR
        factor = compress(factor)
    return Scatter(n, a.origin, a.offset + gap * (b.n / n), factor)


def typical_row(X: Array, y: Array) -> Array:
    """A point near the mean of [X y] that matches a constant column exactly."""
    step = max(1, len(y) // 64)
    sample = np.concatenate([X[::step], y[::step, None]], axis=1, dtype=float)
    return sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)


def cross_products(X: Array, y: Array, weights: Array | None, origin: Array) -> Array:
    """AᵀWA for A = [1, [X y] − origin], formed in cache-sized blocks."""
    n, p = X.shape
    # BLAS shares out a wide product well. Narrow ones are cut into slabs too small to wake its threads, several to a
    # call, and are shared out here.
    narrow = p <= 64
    slab = min(n, 400_000 // max(p, 16) ** 2 if narrow else max(2**16 // p, min(4 * p, 4096)))
    together = max(1, min(2**17 // max(p, 1), 8192, n // 16) // slab) if narrow else 1
    pieces = list(blocks(n, 1, cells=slab * together))
    by_column = X.strides[0] < X.strides[1]
    # Against a full block, the subtraction is one long loop instead of a short one per row.
    shift = origin[:p] if by_column or p > 32 else np.tile(origin[:p], (pieces[0].stop, 1))

    def accumulate(mine: list[slice]) -> Array:
        G = np.zeros((p + 2, p + 2))
        inner, across, outer = G[1:-1, 1:-1], np.zeros((2, p)), np.zeros((2, 2))
        body = np.empty((pieces[0].stop, p), order="F" if by_column else "C")
        ends = np.ones((2, pieces[0].stop))
        with np.errstate(all="ignore"):
            for rows in mine:
                size = rows.stop - rows.start
                B, E = body[:size], ends[:, :size]
                np.subtract(X[rows], shift[:size] if shift.ndim == 2 else shift, out=B)
                np.subtract(y[rows], origin[p], out=E[1])
                if weights is not None:
                    E[0] = np.sqrt(weights[rows])
                    E[1] *= E[0]
                    B *= E[0, :, None]
                whole = size // slab * slab
                for slabs in B[:whole].reshape(-1, slab, p), B[None, whole:]:
                    if slabs.size:
                        products = slabs.mT @ slabs
                        inner += products[0] if len(products) == 1 else products.sum(axis=0)
                across += np.vecmat(E, B) if narrow else E @ B
                outer += np.vecdot(E[:, None], E)
        G[:: p + 1, 1:-1], G[1:-1, :: p + 1], G[:: p + 1, :: p + 1] = across, across.T, outer
        return G

    shares = thread_count() if narrow and len(pieces) >= 32 else 1
    first, *others = in_threads(accumulate, [pieces[k::shares] for k in range(shares)])
    return sum(others, first)


def is_trusted(G: Array) -> bool:
    """Whether G, scaled to a unit diagonal, has no eigenvalue below `TRUSTED_EIGENVALUE`."""
    shifted = G.copy()
    np.fill_diagonal(shifted, np.diag(G) * (1 - TRUSTED_EIGENVALUE))
    try:
        return bool(np.isfinite(np.diag(np.linalg.cholesky(shifted.T))).all())
    except np.linalg.LinAlgError:
        return False


def trusted_cholesky(G: Array) -> Array | None:
    """The upper triangle R with RᵀR = G, or None where forming G has cost too many digits."""
    zero = ~G.any(axis=0)
    if zero.any():  # a constant column is exact: stand 1 in its place, and take it out again
        R = trusted_cholesky(G + np.diag(zero))
        return None if R is None else R * ~zero
    return np.linalg.cholesky(G.T).T if is_trusted(G) else None


def _blocked_qr(X: Array, y: Array, weights: Array | None, origin: Array) -> Array:
    """The triangle of [1, [X y] − origin] by Householder QR, a block of rows at a time."""
    n, p = X.shape
    R = np.empty((0, p + 2))
    for rows in blocks(n, p + 2, cells=2**16, at_least=min(24 * p, max(4096, 2 * p))):
        stack = np.empty((len(R) + rows.stop - rows.start, p + 2), order="F")
        stack[: len(R)], new = R, stack[len(R) :]
        new[:, 0] = 1
        np.subtract(X[rows], origin[:p], out=new[:, 1:-1])
        np.subtract(y[rows], origin[p], out=new[:, -1])
        if weights is not None:
            new *= np.sqrt(weights[rows])[:, None]
        R = compress(stack)
    return R


def compress(stack: Array) -> Array:
    """The triangle with the same cross-products as `stack`, which has at least as many rows as columns."""
    width = stack.shape[1]
    return np.triu(lapack.dgeqrt(min(32, width), stack, overwrite_a=True)[0][:width])


def _reflect(X: Array, y: Array, weights: Array | None) -> Scatter:
    """Centre n ≤ p + 1 rows by the reflection that turns the constant into the first row, and drop that."""
    w = np.ones(len(y)) if weights is None else weights
    n, origin = float(w.sum()), np.append(X[0], y[0]).astype(float)
    factor = np.empty((len(y) - 1, len(origin)))
    np.subtract(X[1:], origin[:-1], out=factor[:, :-1])
    factor[:, -1] = y[1:] - origin[-1]
    offset = w[1:] @ factor / n
    factor -= offset / (1 + np.sqrt(w[0] / n))
    if weights is not None:
        factor *= np.sqrt(w[1:])[:, None]
    return Scatter(n, origin, offset, factor)
