"""Write predictions as CSV that is safe to open in a spreadsheet or print to a terminal."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import polars as pl

from bayes_ridge.cli.reading import rows_to_predict
from bayes_ridge.data.inputs import new_noise
from bayes_ridge.display import counted
from bayes_ridge.files.opening import TableFile
from bayes_ridge.files.scan import one_column
from bayes_ridge.results.fit import MEDIANS, PREDICTIONS, Fit, unseen_notes

_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"


def write_predictions(
    fit: Fit,
    source: TableFile,
    prob: float,
    precision: str | None,
    file: BinaryIO,
    show: Callable[[float], None],
) -> list[str]:
    """One row for each of the source's: its columns that the fit does not use, then the predictions.

    Returns notes on the rows that lacked a value, and on levels that the fit has not seen.
    """
    also = [one_column("--precision", precision, source.names)] if precision else []
    incomplete, header = 0, None
    notes: list[str] = []
    for piece, complete, X in rows_to_predict(source, fit.model.design, also):
        is_first = header is None
        header = _header(piece.raw, piece.table.names, source.unnamed) if header is None else header
        columns = {name: _inert(piece.raw[own].alias("")) for name, own in header.items()}
        noise = new_noise(piece.table.numbers(also)[complete] if also else None, None, len(X))
        notes = notes or unseen_notes(X)
        for name, values in fit.predict_observed(X, prob, noise).items():
            full = np.full(len(complete), np.nan)
            full[complete] = values
            columns[name] = pl.Series(full, nan_to_null=True)
        file.write(pl.DataFrame(columns).write_csv(include_header=is_first).encode())
        incomplete += int((~complete).sum())
        show(piece.progress)
    if incomplete:
        notes.append(f"No prediction for {counted(incomplete, 'row')} with a missing value; the cells are empty.")
    return notes


def _header(first: pl.DataFrame, used: list[str], unnamed: frozenset[str]) -> dict[str, str]:
    """The columns to pass on, by their name in the output."""
    header: dict[str, str] = {}
    for own in first.columns:
        if own in used or (own in unnamed and not first[own].alias("").str.contains(r"\w").any()):
            continue
        name = _inert(pl.Series([own]))[0]
        while name in (*PREDICTIONS, *MEDIANS, *header):
            name = f"input_{name}"
        header[name] = own
    return header


def _inert(cells: pl.Series) -> pl.Series:
    """Text with no control characters, and an apostrophe before whatever a spreadsheet would run."""
    text = cells.str.replace_all(r"[\p{Cc}&&[^\n]]", " ")
    formula = text.str.contains(r"^\s*[-+=@＝＋－＠]") & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(formula.fill_null(False), text).replace("", None)
