"""Find the table in a grid of text: its header, and the titles and footnotes around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayes_ridge.data.table import require_distinct
from bayes_ridge.display import counted
from bayes_ridge.errors import InputError
from bayes_ridge.files.numbers import MISSING_NUMBER, is_missing, read_numbers
from bayes_ridge.files.source import Batch, Dialect
from bayes_ridge.names import fold, tidy

type Row = tuple[int, Sequence[str]]
"""A line number and its cells."""

_FILLED = re.compile(r"[^\s,;`]")  # a file saved again under another separator leaves runs of the old one
_ROWS_SEEN = 200


@dataclass(frozen=True)
class Layout:
    """`above` is the last line before the data, and `header` the header's cells. `notes` hear what is skipped."""

    names: tuple[str, ...]
    unnamed: frozenset[str]
    header: tuple[str, ...]
    above: int
    place: str
    keeps_empty_rows: bool
    notes: list[str]


def _filled(cells: Sequence[str]) -> list[str]:
    return list(filter(_FILLED.search, cells))


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((k for k in range(len(cells), 0, -1) if _FILLED.search(cells[k - 1])), 0)


def find_layout(rows: Sequence[Row], dialect: Dialect, place: str, notes: list[str]) -> Layout:
    rows = [row for row in rows[: (dialect.header or 0) + 50 * _ROWS_SEEN] if _extent(row[1])]
    if not rows:
        raise InputError("The file is empty. Give a table with a row for each observation.")
    if dialect.header is None:
        at, first = _find_header(rows[:_ROWS_SEEN], dialect)
        if at is None:
            notes.append("No header was found, so the columns are called column1, column2 and so on.")
        elif first > at + 1:
            notes.append(f"Skipped {place} {rows[at + 1][0]}, which has words under the names of numbers, as units.")
        if above := first if at is None else at:
            notes.append(f"Skipped the text above the table, down to {place} {rows[above - 1][0]}.")
    else:
        at = next((k for k, (line, _) in enumerate(rows) if line == dialect.header), None)
        if at is None and dialect.header:
            raise InputError(f"--header names line {dialect.header}, which is empty or beyond the file's top.")
        first = 0 if at is None else at + 1
    body = [cells for _, cells in rows[first : first + _ROWS_SEEN]]
    if not body:
        raise InputError("The file has a header but no rows of data.")
    header = labels = [] if at is None else [tidy(cell) if _FILLED.search(cell) else "" for cell in rows[at][1]]
    usual = Counter(map(len, body)).most_common(1)[0][0]
    if header and len(header) == usual - 1 and any(_extent(cells) == usual for cells in body):
        labels = ["", *header]  # R leaves the row names' column out of the header
        if len({cells[0] for cells in body}) < len(body):
            raise InputError(
                f"The header has {len(header)} names but the rows have {usual} values, and the first column "
                "is not row names. Add the missing name, or give --separator if a value was split."
            )
    labels = labels + [""] * (usual - len(labels))
    names = tuple(label or f"column{k + 1}" for k, label in enumerate(labels))
    require_distinct(names)
    unnamed = frozenset(name for name, label in zip(names, labels, strict=True) if header and not label)
    above = rows[first - 1][0] if first else 0
    return Layout(names, unnamed, tuple(header), above, place, bool(dialect.predicting), notes)


def _find_header(rows: Sequence[Row], dialect: Dialect) -> tuple[int | None, int]:
    """The positions of the header, if any, and of the first row of data."""
    width = max(len(cells) for _, cells in rows)
    rows = rows[: max(30, 100_000 // width)]
    cells = pl.Series([cell for _, row in rows for cell in [*row, *[""] * (width - len(row))]], dtype=pl.String)
    number = ~(np.isnan(read_numbers(cells, ".")) & np.isnan(read_numbers(cells, ","))).reshape(-1, width)
    text = ~number & ~is_missing(cells, (*MISSING_NUMBER, *dialect.missing)).reshape(-1, width)
    count = np.array([len(_filled(row)) for _, row in rows])
    broad = count >= max(min(2, count.max()), 0.6 * np.percentile(count, 90))
    later = np.flatnonzero(broad)[broad.sum() // 2 :]
    numeric = number[later].sum(axis=0) > text[later].sum(axis=0)
    is_data = broad & number[:, numeric].any(axis=1) & ~text[:, numeric].any(axis=1)
    first = int(is_data.argmax()) if is_data.any() else len(rows)
    if above := [k for k in range(first) if broad[k]]:
        wordy = text[:, numeric].sum(axis=1) >= number[:, numeric].sum(axis=1)
        wordy[above[0]] = True

        def merit(k: int) -> tuple[object, ...]:
            """Mostly words, then the most names, then no gap before the data, then the earliest."""
            return wordy[k], len(set(_filled(rows[k][1]))), rows[k][0] - k if is_data.any() else 0, -k

        at = max(above, key=merit)
        has_units = at + 2 == first < len(rows) and not number[at + 1].any() and text[at + 1, numeric].any()
        return at, at + 2 if has_units and numeric.sum() > 1 else at + 1
    # A header of numbers is either pandas' 0, 1, 2, … or a run of years.
    figures = [cell.strip() for cell, is_number in zip(rows[first][1], number[first], strict=False) if is_number]
    start = int(figures[0]) if figures[0].isdecimal() and len(figures[0]) < 5 else 0
    counting = figures == [str(start + k) for k in range(len(figures))]
    if counting and (1 < len(figures) == count[first] if start == 0 else len(figures) > 2 and start > 1800):
        return first, first + 1
    return None, first


def to_batch(rows: Sequence[Row], layout: Layout, progress: float = 1.0) -> Batch:
    """The rows of data among `rows`, as columns of text."""
    width, lines, body = len(layout.names), [], []
    needed = max(k + 1 for k, name in enumerate(layout.names) if name not in layout.unnamed)
    rows = [row for row in rows if row[0] > layout.above]
    for line, cells in _without_footnotes(rows, layout) if progress == 1 else rows:
        extent = _extent(cells)
        if extent == 0 and not (layout.keeps_empty_rows and len(cells) == width):
            continue
        if layout.header and all(tidy(a) == b for a, b in zip(cells, layout.header, strict=False) if b):
            continue  # files joined end to end repeat the header
        if len(cells) != width and cells[0].lstrip().startswith("#"):
            continue
        if extent > width or len(cells) < needed:
            raise InputError(
                f"{layout.place.capitalize()} {line} has {counted(len(cells), 'value')} but the table has {width}. "
                "Mark each missing value, quote text that holds the separator, or give --separator or --header."
            )
        lines.append(line)
        body.append([*cells[:width], *[""] * (width - len(cells))])
    columns = zip(*body, strict=True) if body else [()] * width
    frame = pl.DataFrame([pl.Series(n, c, pl.String) for n, c in zip(layout.names, columns, strict=True)])
    return Batch(frame, np.array(lines, int), progress)


def _without_footnotes(rows: list[Row], layout: Layout) -> list[Row]:
    """The last rows of a table, less any lines of prose below it."""
    filled = [row for row in rows if _extent(row[1])]
    while len(filled) > 1:
        (line, cells), above = filled[-1], [other for _, other in filled[-_ROWS_SEEN:-1]]
        words = _filled(cells)
        prose = all(re.search(r"[^\W\d]{2}", word) and fold(word) not in MISSING_NUMBER for word in words)
        sparse = 2 * len(words) <= np.median([_extent(other) for other in above])
        if not (prose and sparse) or any(words[0] in other for other in above):
            break
        layout.notes.append(f"Skipped {layout.place} {line}, {tidy(words[0])[:40]!r}, as a footnote.")
        filled.pop()
    return [row for row in rows if filled and row[0] <= filled[-1][0]]
