"""The section on predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from bayes_ridge.arrays import Array
from bayes_ridge.data.rows import Matrix, dense_part
from bayes_ridge.data.table import is_pandas
from bayes_ridge.display import counted, number
from bayes_ridge.formulas.terms import label
from bayes_ridge.model.noise import AR1
from bayes_ridge.reporting.amounts import interval
from bayes_ridge.reporting.analysis import Analysis, HeldOut, Table
from bayes_ridge.results.fit import unseen_notes

MOST_ROWS = 100

_NUMBERING = {
    "line": "by their line in the file",
    "sheet": "as in the workbook's sheet",
    "position": "from 1",
    "row": "from 1, or as in the sheet if they came from a workbook",
}


@dataclass(frozen=True)
class NewRows:
    """Rows to predict. X has those that are `complete`, and `lines` numbers them all."""

    X: Matrix
    lines: Array
    complete: Array
    place: str = "position"
    """What `lines` count: 'line' in a text file, 'sheet' for a workbook's rows, or 'position'."""
    labels: Sequence[object] = ()
    """What the user calls each row, from the column or index `label_name`."""
    label_name: str = ""

    @classmethod
    def of(cls, X: Matrix, given: Any) -> "NewRows":
        """The rows X that were coded from `given`. A pandas frame's index labels them."""
        rows = cls(X, np.arange(1, len(X) + 1), np.ones(len(X), bool))
        if not is_pandas(given):
            return rows
        return replace(rows, labels=given.index, label_name=str(given.index.name or "index"))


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
    found = _cells(a, X[(np.cumsum(complete) - 1)[shown]])
    by_row, cells = dict(zip(shown, found, strict=True)), []
    for row in rows:
        name = [str(new.labels[row])] if new and new.label_name else []
        values = by_row.get(row, ["–", "a value is missing", "–"])
        cells.append([str(lines[row]) + (" ⚠ far" if far[row] else ""), *name, *values])
    if far.any():
        lead += (
            f" {counted(int(far.sum()), 'row')} of {len(lines):,} {'lies' if far.sum() == 1 else 'lie'} far from the "
            "bulk of the data (marked ⚠). There the intervals hold only if the fitted pattern carries on."
        )
    else:
        lead += " None lies far from the data."
    if isinstance(a.fit.model.noise, AR1):
        lead += " These are not forecasts: they make no use of the errors of neighbouring rows."
    transform = a.data.design.transform
    if transform:
        lead += f" The predictions are medians of {label(transform.base)}, in its own units."
    centre = "median" if transform else "average"
    named = [new.label_name] if new and new.label_name else []
    header = ["Row", *named, "prediction", f"{a.percent} for the {centre}", f"{a.percent} for one case"]
    numbering = _NUMBERING[new.place if new else a.data.place]
    return {"lead": lead, "table": Table(header, cells), "centre": centre, "numbering": numbering}


def _cells(a: Analysis, X: Matrix) -> list[list[str]]:
    """Each row's prediction and its two intervals, in the response's own units."""
    found = a.fit.predict_observed(X, a.prob)
    centre = "median" if "median" in found else "mean"
    columns = (found[name] for name in (centre, f"{centre}_lower", f"{centre}_upper", "lower", "upper"))
    return [
        [number(middle, beside=(high - low) / 4), interval(low, high), interval(lower, upper)]
        for middle, low, high, lower, upper in zip(*columns, strict=True)
    ]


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
