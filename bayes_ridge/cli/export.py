"""Write predictions as CSV that is safe to open in a spreadsheet or print to a terminal."""

from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import polars as pl

from bayes_ridge.api.posterior import Posterior
from bayes_ridge.api.prediction import COLUMNS, predict_rows
from bayes_ridge.tables.design import fold
from bayes_ridge.tables.scan import rows_to_predict
from bayes_ridge.tables.source import Source

_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"


def write_predictions(
    posterior: Posterior,
    source: Source,
    ends: tuple[float, float],
    file: BinaryIO,
    show: Callable[[float], None],
) -> int:
    """One row for each of the source's: its columns that the fit does not use, then the predictions.

    Returns the number of rows that lacked a value, whose predictions are empty.
    """
    used, incomplete, first = set(map(fold, posterior.design.names)), 0, source.head.frame
    kept = [name for name, dtype in first.schema.items() if fold(name) not in used and not dtype.is_nested()]
    kept = [
        name
        for name in kept
        if name not in source.unnamed or source.head.column(name).cast(str).str.contains(r"\w").any()
    ]
    header: list[str] = []
    for name in _inert(pl.Series(kept, dtype=pl.String)):
        while name in (*COLUMNS, *header):
            name = f"input_{name}"
        header.append(name)
    for batch, complete, X in rows_to_predict(source, posterior.design, kept):
        columns = {name: _inert(batch.column(own)) for name, own in zip(header, kept, strict=True)}
        for name, values in predict_rows(posterior.mixture, X, ends).items():
            full = np.full(len(complete), np.nan)
            full[complete] = values
            columns[name] = pl.Series(full, nan_to_null=True)
        file.write(pl.DataFrame(columns).write_csv(include_header=batch is source.head).encode())
        incomplete += int((~complete).sum())
        show(batch.progress)
    return incomplete


def _inert(cells: pl.Series) -> pl.Series:
    """Text with no control characters, and an apostrophe before whatever a spreadsheet would run."""
    if cells.dtype.is_numeric():
        return cells
    text = cells.cast(pl.String, strict=False).str.replace_all(r"[\p{Cc}&&[^\n]]", " ")
    formula = text.str.contains(r"^\s*[-+=@＝＋－＠]") & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(formula.fill_null(False), text).replace("", None)
