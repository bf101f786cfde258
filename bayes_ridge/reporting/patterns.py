"""Scores for patterns in the errors. Each is standard Normal or χ² if the errors are independent of the columns."""

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from bayes_ridge.arrays import Array

_WAVES = range(2, 7)  # half-periods across a column's ranks


def ranks(X: Array) -> Array:
    """Each value's place in its column, from 0 to 1."""
    return (rankdata(X, axis=0) - 0.5) / len(X)


def shares(columns: list[Array], z: Array, weights: Array) -> Array:
    """The correlation of z with the part of each (n, p) array that the earlier ones and a constant do not span."""
    w = weights / weights.sum()
    z = z - w @ z
    basis: list[Array] = []
    for column in columns:
        column = column - w @ column
        before = w @ column**2
        for earlier in basis:
            column = column - earlier * (w @ (earlier * column))
        size = w @ column**2
        basis.append(column / np.sqrt(np.where(size > 1e-6 * before, size, np.inf)))  # less is mere rounding
    return np.array([(w * z) @ column for column in basis]) / np.sqrt(w @ z**2 or 1)


def curves(X: Array, z: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Along each column: z's correlation with a parabola, the share that any curve explains, and a p-value for both."""
    u, x, n = ranks(X), X - X.mean(axis=0), weights.sum()
    x /= np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
    found = shares([x, x * x, *(np.cos(k * np.pi * u) for k in _WAVES)], z, weights)[1:]
    share, count = (found**2).sum(axis=0), np.maximum((found != 0).sum(axis=0), 1)
    return found[0], share, 2 * np.minimum(chdtrc(1, n * found[0] ** 2), chdtrc(count, n * share))
