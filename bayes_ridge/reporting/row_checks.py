"""Checks on the rows as a set: their order, exact repeats, and outliers that hide each other."""

import numpy as np
from scipy.special import ndtri, pdtrc

from bayes_ridge.arrays import Array
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.display import number
from bayes_ridge.model.noise import AR1
from bayes_ridge.reporting.analysis import FALSE_ALARM, Analysis, Cure, Finding, HeldOut, listed, share

_KEPT, _STEPS, _MOST_ROWS, _MOST_COLUMNS = 0.6, 8, 2_000, 100  # of the resistant fit


def order(h: HeldOut) -> Finding:
    a, title = h.analysis, "Order of the rows"
    if isinstance(a.fit.model.noise, AR1):
        return Finding(title, "The model allows for dependence between neighbouring rows.")
    z = h.z - h.z.mean()
    rho = float(z[1:] @ z[:-1] / (z @ z or 1))
    if rho < max(0.2, -ndtri(FALSE_ALARM) / np.sqrt(len(z))):
        text = "Neighbouring rows do not have like errors. Dependence that the order does not show cannot be seen here."
        return Finding(title, text)
    gist = f"Neighbouring rows have like errors (correlation {rho:.2f}), so the intervals may be too narrow."
    causes = (
        f"Time or groups can cause that. So can a missed curve, or sorting the rows by {a.target}, which is harmless."
    )
    return Finding(title, f"{gist} {causes}", gist, (Cure.AR1, Cure.GROUPS), size=rho)


def repeats(h: HeldOut) -> Finding:
    """Rows that are alike in their predictors can also tie in a rounded response, so ties are set against chance."""
    a, title = h.analysis, "Repeated rows"
    values, y, frequency = np.unique(a.data.y, return_inverse=True, return_counts=True)
    x = np.unique(np.round((a.fitted - a.fitted[0]) / (np.ptp(a.fitted) or 1), 11), return_inverse=True)[1]
    alike = np.unique(x * len(values) + y, return_counts=True)[1]
    step = np.median(np.diff(values)) if len(values) > 1 else 0
    chance = max(step / (2 * np.sqrt(np.pi) * a.sigma), _pairs(frequency) / max(_pairs(np.array([len(y)])), 1))
    expected, extra = chance * _pairs(np.bincount(x)), len(y) - len(alike)
    if extra < 0.1 * len(y) or _pairs(alike) < 3 * expected or pdtrc(extra - 1, expected) > FALSE_ALARM:
        return Finding(title, "Exact repeats are few, or no more than chance would give.")
    gist = f"{share(extra / len(y))} of the rows repeat another exactly."
    return Finding(
        title, f"{gist} Copies count as new evidence, and make the intervals too narrow.", gist, (Cure.DROP_COPIES,)
    )


def _pairs(counts: Array) -> float:
    return float((counts * (counts - 1.0)).sum() / 2)


def clusters(h: HeldOut) -> Finding | None:
    """Several outliers inflate σ and pull the fit, so that none stands out when it is left out alone."""
    a, title = h.analysis, "Groups of outliers"
    width = len(a.fit.model.unit)
    if not a.fit.model.is_gaussian or width > _MOST_COLUMNS or len(h.z) < 10 * (width + 1) or not a.ridge:
        return None
    residual = np.abs(_resistant_residuals(a, h.z)) * np.sqrt(a.data.row_precision)
    far = residual > 6 * np.median(residual) / ndtri(0.75)
    ratio = h.error(residual, ~far) / a.sigma
    if far.sum() < 3 or not 0 < ratio < 1 / 3:
        return Finding(title, "A fit to the best-fitting rows alone shows no group of rows apart.")
    lines = a.lines[np.argsort(-residual, kind="stable")[: far.sum()]]
    gist = f"{far.sum():,} rows ({listed([str(line) for line in lines], 8)}) lie far from the pattern of the others."
    text = (
        f"{gist} Without them the errors would be {number(1 / ratio, 2)} times smaller. Check how they were recorded."
    )
    return Finding(title, text, gist, (Cure.TRANSFORM, Cure.STUDENT), size=1 / ratio)


def _resistant_residuals(a: Analysis, z: Array) -> Array:
    """Least trimmed squares by concentration steps, from the rows that fit best and from those with central y."""
    assert a.ridge
    rows = np.arange(0, len(z), 1 + len(z) // _MOST_ROWS)
    data, kept, found = a.data.take(rows), int(_KEPT * len(rows)), []
    for residual in (z[rows], data.y - np.median(data.y)):
        for _ in range(_STEPS):
            best = data.take(np.argsort(np.abs(residual), kind="stable")[:kept])
            coordinates, intercept = a.ridge.with_penalties(Reduction.of(best), a.ridge.penalties / 100).solve(best)
            coef = a.fit.model.basis.to_features(coordinates)
            residual = (data.y - data.X @ coef - intercept) * np.sqrt(data.row_precision)
        found.append((np.sort(residual**2)[:kept].sum(), coef, intercept))
    _, coef, intercept = min(found, key=lambda fit: fit[0])
    return a.data.y - a.data.X @ coef - intercept
