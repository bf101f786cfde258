"""Orthogonal polynomials and penalised splines: what each learns from the fitted rows, and its columns at any rows."""

import numpy as np

from bayes_ridge.arrays import Array

_FEWEST_KNOTS, _MOST_KNOTS = 20, 40  # between them, one for every four distinct values (Ruppert, 2002)


def learn_polynomials(x: Array, counts: Array, degree: int) -> Array:
    """The three-term recurrence (2, degree + 1) of the polynomials that are orthonormal over the rows, as R's are."""
    centres, norms = np.zeros(degree + 1), np.full(degree + 1, np.sqrt(counts.sum()))
    before, current = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
    for k in range(degree):
        centres[k] = counts @ (x * current**2)
        following = (x - centres[k]) * current - norms[k] * before
        norms[k + 1] = np.sqrt(counts @ following**2)
        before, current = current, following / norms[k + 1]
    return np.array([centres, norms])


def polynomials(x: Array, state: Array) -> Array:
    centres, norms = state
    found = [np.zeros(len(x)), np.full(len(x), 1 / norms[0])]
    for k in range(len(centres) - 1):
        found.append(((x - centres[k]) * found[-1] - norms[k] * found[-2]) / norms[k + 1])
    return np.column_stack(found[2:])


def learn_spline(x: Array, counts: Array, size: int | None) -> Array:
    """The knots, and beside them the values there of k − 2 natural cubic splines: (k, k − 1).

    Their sum with weights w has ∫ f″² ∝ ‖w‖², so ridge on them is the smoothing spline. Over the rows they are
    orthogonal to a straight line, and their variances add up to 1, so σ₀ is the curve's typical departure from it.
    """
    distinct = np.unique(x)
    size = min(len(distinct), size or int(np.clip(len(distinct) // 4, _FEWEST_KNOTS, _MOST_KNOTS)))
    knots = np.quantile(distinct, np.linspace(0, 1, size))
    t = (knots - knots[0]) / np.ptp(knots)
    h = np.diff(t)
    # A natural spline's second derivative is linear between knots, and its square integrates to γᵀRγ.
    R = np.diag((h[:-1] + h[1:]) / 3) + np.diag(h[1:-1] / 6, 1) + np.diag(h[1:-1] / 6, -1)
    bends = R @ np.linalg.inv(np.linalg.cholesky(R)).T
    slopes = np.vstack([np.zeros(size - 2), np.cumsum(bends, axis=0)])
    values = np.vstack([np.zeros(size - 2), np.cumsum(h[:, None] * slopes, axis=0)])

    rows = slice(None) if len(x) <= 100_000 else np.argsort(x, kind="stable")[:: len(x) // 50_000]
    root = np.sqrt(counts[rows] / counts[rows].sum())[:, None]
    columns = root * spline(x[rows], np.column_stack([knots, values]))
    line = root * np.vander((x[rows] - knots[0]) / np.ptp(knots), 2)
    fitted = np.linalg.lstsq(line, columns)[0]
    return np.column_stack([knots, (values - np.vander(t, 2) @ fitted) / np.linalg.norm(columns - line @ fitted)])


def spline(x: Array, state: Array) -> Array:
    """Beyond the knots, each goes on as a straight line."""
    from scipy.interpolate import CubicSpline

    knots = state[:, 0]
    curves, inside = CubicSpline(knots, state[:, 1:], bc_type="natural"), x.clip(knots[0], knots[-1])
    found, beyond = curves(inside), x != inside
    found[beyond] += (x - inside)[beyond, None] * curves(inside[beyond], 1)
    return found
