"""The section on predictions."""

from typing import Any

import numpy as np
from scipy.special import chdtri

from bayes_ridge.arrays import Array
from bayes_ridge.display import counted, number
from bayes_ridge.reporting.analysis import Analysis, HeldOut, Table
from bayes_ridge.reporting.effects import interval

MOST_ROWS = 100


def predictions_section(a: Analysis, held: HeldOut | None, new: tuple[Array, Array] | None) -> dict[str, Any]:
    """For `new` rows and their line numbers, in which NaN marks an incomplete row; or for some fitted rows."""
    usual = _distance(a, a.data.X) if held is None else held.distance
    if new is None:
        X, lines = a.data.X, a.lines
        far = _is_far(a, usual, usual)
        order = np.argsort(a.fitted)
        spanning = order[np.linspace(0.03 * len(X), 0.97 * len(X), 7).astype(int)]
        rows = np.array(list(dict.fromkeys([*spanning, *np.argsort(-usual)[: min(3, far.sum())]])))
        lead = "No new rows were given, so these are rows of the data, from a low prediction to a high one."
    else:
        X, lines = new
        far = _is_far(a, _distance(a, np.nan_to_num(X)), usual) | _is_out_of_range(a, X)
        far &= ~np.isnan(X).any(axis=1)
        rows = np.sort(np.argsort(~far, kind="stable")[:MOST_ROWS])
        lead = f"Predictions for {counted(len(X), 'new row')}."
        if len(X) > MOST_ROWS:
            lead += f" The table has {MOST_ROWS} of them; the predict command writes them all."
    found, cells = a.fit.predict(np.nan_to_num(X[rows]), a.prob), []
    for k, row in enumerate(rows):
        intervals = (interval(found[f"{kind}lower"][k], found[f"{kind}upper"][k]) for kind in ("mean_", ""))
        values = [number(found["mean"][k], beside=found["mean_sd"][k]), *intervals]
        if np.isnan(X[row]).any():
            values = ["–", "a value is missing", "–"]
        cells.append([f"{lines[row]:,}" + (" ⚠ far" if far[row] else ""), *values])
    if far.any():
        lead += (
            f" {counted(int(far.sum()), 'row')} of {len(X):,} {'lies' if far.sum() == 1 else 'lie'} far from the "
            "bulk of the data (marked ⚠). There the intervals hold only if the straight-line pattern carries on."
        )
    else:
        lead += " None lies far from the data."
    header = ["Row", "prediction", f"{a.percent} for the average", f"{a.percent} for one case"]
    return {"lead": lead, "table": Table(header, cells)}


def _distance(a: Analysis, X: Array) -> Array:
    """The variance of the mean response at each row, in units of σ²."""
    return (a.fit.predict(X, None)["mean_sd"] / a.ridge.sigma) ** 2


def _is_far(a: Analysis, distance: Array, usual: Array) -> Array:
    """Further from the centre than one row in a thousand would be, were the predictors Normal."""
    dof = max(a.ridge.degrees_of_freedom, 1)
    return distance > np.median(usual) * max(3, chdtri(dof, 0.001) / chdtri(dof, 0.5))


def _is_out_of_range(a: Analysis, X: Array) -> Array:
    lo, hi = a.data.X.min(axis=0).astype(float), a.data.X.max(axis=0).astype(float)
    return (np.abs(X - (lo + hi) / 2) > 0.75 * (hi - lo) + 1e-12 * np.abs(hi)).any(axis=1)
