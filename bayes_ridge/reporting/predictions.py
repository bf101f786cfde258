"""The section on predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtri

from bayes_ridge.arrays import Array
from bayes_ridge.data.rows import Matrix, dense_part
from bayes_ridge.display import counted, number
from bayes_ridge.reporting.analysis import Analysis, HeldOut, Table
from bayes_ridge.reporting.effects import interval
from bayes_ridge.results.fit import unseen_notes

MOST_ROWS = 100


@dataclass(frozen=True)
class NewRows:
    """Rows to predict. X has those that are `complete`, and `lines` numbers them all."""

    X: Matrix
    lines: Array
    complete: Array


def predictions_section(a: Analysis, held: HeldOut | None, new: NewRows | None) -> dict[str, Any]:
    """For `new` rows, or else for some fitted ones."""
    usual = _distance(a, a.data.X) if held is None else held.distance
    dof = held.degrees_of_freedom - a.fit.model.intercept if held else len(a.fit.model.unit)
    if new is None:
        X, lines, complete = a.data.X, a.lines, np.ones(len(a.lines), bool)
        far = _is_far(dof, usual, usual)
        order = np.argsort(a.fitted)
        spanning = order[np.linspace(0.03 * len(X), 0.97 * len(X), 7).astype(int)]
        rows = np.array(list(dict.fromkeys([*spanning, *np.argsort(-usual)[: min(3, far.sum())]])))
        lead = "No new rows were given, so these are rows of the data, from a low prediction to a high one."
    else:
        X, lines, complete, far = new.X, new.lines, new.complete, np.zeros(len(new.lines), bool)
        far[complete] = _is_far(dof, _distance(a, X), usual) | _is_out_of_range(a, dense_part(X))
        rows = np.sort(np.argsort(~far, kind="stable")[:MOST_ROWS])
        lead = f"Predictions for {counted(len(lines), 'new row')}." + "".join(f" {note}" for note in unseen_notes(X))
        if len(lines) > MOST_ROWS:
            lead += f" The table has {MOST_ROWS} of them; the predict command writes them all."
    shown = rows[complete[rows]]
    found, cells = a.fit.predict(X[(np.cumsum(complete) - 1)[shown]], a.prob), []
    for row in rows:
        values = ["–", "a value is missing", "–"]
        for k in np.flatnonzero(shown == row):
            intervals = (interval(found[f"{kind}lower"][k], found[f"{kind}upper"][k]) for kind in ("mean_", ""))
            values = [number(found["mean"][k], beside=found["mean_sd"][k]), *intervals]
        cells.append([f"{lines[row]:,}" + (" ⚠ far" if far[row] else ""), *values])
    if far.any():
        lead += (
            f" {counted(int(far.sum()), 'row')} of {len(lines):,} {'lies' if far.sum() == 1 else 'lie'} far from the "
            "bulk of the data (marked ⚠). There the intervals hold only if the straight-line pattern carries on."
        )
    else:
        lead += " None lies far from the data."
    header = ["Row", "prediction", f"{a.percent} for the average", f"{a.percent} for one case"]
    return {"lead": lead, "table": Table(header, cells)}


def _distance(a: Analysis, X: Matrix) -> Array:
    """The variance of the mean response at each row, in units of σ²."""
    return (a.fit.predict(X, None)["mean_sd"] / a.sigma) ** 2


def _is_far(dof: float, distance: Array, usual: Array) -> Array:
    """Further from the centre than one row in a thousand would be, were the predictors Normal."""
    dof = max(dof, 1)
    return distance > np.median(usual) * max(3, chdtri(dof, 0.001) / chdtri(dof, 0.5))


def _is_out_of_range(a: Analysis, X: Array) -> Array:
    lo, hi = dense_part(a.data.X).min(axis=0).astype(float), dense_part(a.data.X).max(axis=0).astype(float)
    return (np.abs(X - (lo + hi) / 2) > 0.75 * (hi - lo) + 1e-12 * np.abs(hi)).any(axis=1)
