"""Iterative refinement on the original rows, which recovers the digits that conditioning takes.

The gradient is a difference of large terms, so it is formed to about 90 bits. Each factor is cut into
slices so short that BLAS multiplies and adds them without rounding (Ozaki's scheme).
"""

from typing import Any

import numpy as np

from bayes_ridge.algebra.spectrum import Spectrum
from bayes_ridge.arrays import EPS, Array, blocks


def refine(
    X: Any, y: Array, weights: Array | None, spectrum: Spectrum, lam: float, shrunk: Array | None = None
) -> tuple[Array, float]:
    """The ridge solution and its intercept, refined unless the problem is both large and easy.

    A coordinate that is not `shrunk` has no penalty, though the spectrum gives it a slight one.
    """
    S = spectrum
    coef = S.coef(lam)
    intercept = float(S.intercept_for(coef))
    if S.rank == 0:
        return coef, intercept
    penalty = lam if shrunk is None or not lam else np.where(shrunk, lam, 0)
    easy = S.s[0] ** 2 + lam < 1e5 * (S.s[-1] ** 2 + lam) and np.all(penalty == lam)
    if easy and len(X) * X.shape[1] > 20_000:
        return coef, intercept
    previous = np.inf
    for _ in range(1 if easy else 8):  # on an easy problem, one step leaves nothing
        gradient = _gradient(X, y, weights, coef, intercept)
        pull = (gradient[1:] - gradient[0] * S.centre[:-1]) / S.unit - penalty * S.unit * coef
        step = S.V @ (pull @ S.V / S.precision(lam)) / S.unit
        if S.rank < S.p and np.any(penalty != lam):
            step += (pull - S.V @ (pull @ S.V)) / lam / S.unit
        size = np.linalg.norm(step * S.norms[:-1])
        if not size < previous:  # rounding has the upper hand
            break
        coef = coef + step
        intercept += S.intercept * (gradient[0] / S.n - step @ S.centre[:-1])
        if size <= 4 * EPS * np.linalg.norm(coef * S.norms[:-1]):
            break
        previous = size
    return coef, float(intercept)


def _gradient(X: Array, y: Array, weights: Array | None, coef: Array, intercept: float) -> Array:
    """[1 X]ᵀW(y − intercept − X coef), rounded once."""
    solution = np.concatenate([[-intercept], -coef, [1.0]])
    high, low = np.zeros(len(solution)), np.zeros(len(solution))
    for rows in blocks(len(y), max(len(solution), 16), at_least=32):
        A = np.column_stack([np.ones(len(y[rows])), X[rows], y[rows]])
        unit = _power_of_two(np.abs(A).max(axis=0))
        bits = (52 - max(A.shape).bit_length()) // 2
        parts = _slices(A / unit, bits)
        residual, remainder = _product(parts, solution * unit, bits)
        if weights is not None:
            residual, remainder = residual * weights[rows], remainder * weights[rows]
        large, small = _product([part.T for part in parts], residual, bits)
        high, error = _two_sum(high, large * unit)
        low += error + small * unit + remainder @ A
    return (high + low)[:-1]


def _product(parts: list[Array], vector: Array, bits: int) -> tuple[Array, Array]:
    """sum(parts) @ vector, as a rounded value and what the rounding left out."""
    unit = _power_of_two(np.abs(vector).max())
    pieces = np.array(_slices(vector / unit, bits))
    first, second, third = (pieces @ part.T for part in parts)
    high, error = _two_sum(first[0], first[1])
    high, further = _two_sum(high, second[0])
    small = first[2] + second[1] + second[2] + third.sum(axis=0)  # these lie 2 · bits down, where rounding is harmless
    return _two_sum(high * unit, (error + further + small) * unit)


def _slices(values: Array, bits: int) -> list[Array]:
    """Three arrays that sum to `values` (at most 1 in size), the first two with `bits` bits each."""
    slices = []
    for kept in (bits, 2 * bits):
        pivot = 1.5 * 2.0 ** (52 - kept)
        slices.append((values + pivot) - pivot)
        values = values - slices[-1]
    return [*slices, values]


def _power_of_two(size: Array) -> Array:
    return np.ldexp(1.0, np.frexp(size)[1])


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)
