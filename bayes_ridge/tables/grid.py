"""Find the table in a grid of text: its header, and what stands above, below and among its rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayes_ridge.errors import InputError
from bayes_ridge.tables.design import fold, tidy
from bayes_ridge.tables.numbers import MISSING_NUMBER, is_missing, read_numbers
from bayes_ridge.tables.source import Batch, Dialect, require_distinct

type Row = tuple[int, Sequence[str]]
"""A line number and its cells."""

_FILLED = re.compile(r"[^\s,;`]")  # a file saved again under another separator leaves runs of the old one
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average|avg|overall|summe|gesamt)( *:| *\(.*\))?")
_STATISTIC = re.compile(r"(s\.?d|se|std|stdev|median|min|minimum|max|maximum|count|n)\.?( *:)?")
_ROWS_SEEN = 200


@dataclass(frozen=True)
class Layout:
    """`above` is the last line before the data, and `header` the header's cells as they stand."""

    names: tuple[str, ...]
    unnamed: frozenset[str]
    header: tuple[str, ...]
    above: int
    notes: tuple[str, ...]


def has_content(cells: Sequence[str]) -> bool:
    return any(map(_FILLED.search, cells))


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((k for k in range(len(cells), 0, -1) if _FILLED.search(cells[k - 1])), 0)


def find_layout(rows: Sequence[Row], dialect: Dialect) -> Layout:
    rows = [row for row in rows if has_content(row[1])]
    if not rows:
        raise InputError("The file is empty. Give a table with a row for each observation.")
    seen = [cells for _, cells in rows[:_ROWS_SEEN]]
    if dialect.header is None:
        at, first = _find_header(seen, [line for line, _ in rows[:_ROWS_SEEN]], dialect)
    elif dialect.header == 0:
        at, first = None, 0
    else:
        at = next((k for k, (line, _) in enumerate(rows) if line == dialect.header), None)
        if at is None:
            raise InputError(f"--header names line {dialect.header}, which is empty or beyond the file's top.")
        first = at + 1
    body = [cells for _, cells in rows[first : first + _ROWS_SEEN]]
    if not body:
        raise InputError("The file has a header but no rows of data.")
    header = [] if at is None else [tidy(cell) if _FILLED.search(cell) else "" for cell in rows[at][1]]
    usual = Counter(map(len, body)).most_common(1)[0][0]
    labels = header
    if header and len(header) == usual - 1 and any(_extent(cells) == usual for cells in body):
        labels = ["", *header]  # R leaves the row names' column out of the header
        if len({cells[0] for cells in body}) < len(body):
            raise InputError(
                f"The header has {len(header)} names but the rows have {usual} values, and the first column "
                "is not row names. Add the missing name, or give --separator if a value was split."
            )
    labels = labels + [""] * (usual - len(labels))
    names = [label or f"column{k + 1}" for k, label in enumerate(labels)]
    require_distinct(names)
    notes = []
    if at is None and dialect.header is None:
        notes.append(f"No header was found, so the columns are called column1 to column{len(names)}.")
    if dialect.header is None and (above := first if at is None else at):
        notes.append(f"Skipped {above} line{'s' * (above > 1)} of text above the table.")
    if at is not None and first > at + 1:
        notes.append(f"Skipped line {rows[at + 1][0]}, under the header, which has no numbers and was taken for units.")
    unnamed = frozenset(name for name, label in zip(names, labels, strict=True) if header and not label)
    return Layout(tuple(names), unnamed, tuple(header), rows[first - 1][0] if first else rows[0][0] - 1, tuple(notes))


def _find_header(rows: list[Sequence[str]], lines: list[int], dialect: Dialect) -> tuple[int | None, int]:
    """The positions of the header, if any, and of the first row of data."""
    width = max(map(len, rows))
    rows = rows[: max(30, 100_000 // width)]
    cells = pl.Series([cell for row in rows for cell in [*row, *[""] * (width - len(row))]], dtype=pl.String)
    number = ~(np.isnan(read_numbers(cells, ".")) & np.isnan(read_numbers(cells, ","))).reshape(-1, width)
    text = ~number & ~is_missing(cells, (*MISSING_NUMBER, *dialect.missing)).reshape(-1, width)
    filled = cells.str.contains(_FILLED.pattern).to_numpy().reshape(-1, width)
    count = filled.sum(axis=1)
    broad = count >= max(min(2, count.max()), 0.6 * np.percentile(count, 90))
    later = np.flatnonzero(broad)[broad.sum() // 2 :]
    numeric = number[later].sum(axis=0) > text[later].sum(axis=0)
    is_data = broad & number[:, numeric].any(axis=1) & ~text[:, numeric].any(axis=1)
    first = int(is_data.argmax()) if is_data.any() else len(rows)
    above = [k for k in range(first) if broad[k]]
    if above:
        # The header is the fullest line that is mostly words; among equals, the first with no gap before the data.
        wordy = (text[:, numeric].sum(axis=1) >= number[:, numeric].sum(axis=1)) | (np.arange(len(rows)) == above[0])
        at = max(above, key=lambda k: (wordy[k], count[k], is_data.any() * (lines[k] - k), -k))
        under = at + 2 == first < len(rows) and not number[at + 1].any() and text[at + 1, numeric].any()
        return at, at + 1 + int(under and numeric.sum() > 1)  # words under the names of numbers are units
    figures = [cell.strip() for cell, is_number in zip(rows[first], number[first], strict=False) if is_number]
    start = int(figures[0]) if figures[0].isdecimal() and len(figures[0]) < 5 else 0
    counting = figures == [str(start + k) for k in range(len(figures))]
    # pandas' default names, or years
    if counting and (1 < len(figures) == count[first] if start == 0 else len(figures) > 2 and start > 1800):
        return first, first + 1
    return None, first


def table_rows(rows: Sequence[Row], layout: Layout, dialect: Dialect, notes: list[str] | None, place: str) -> list[Row]:
    """The rows of data. If they end the table, give `notes`, which hear of any footer."""
    rows = [row for row in rows if row[0] > layout.above]
    filled = [row for row in rows if has_content(row[1])]
    if notes is not None:
        filled = _without_footer(filled, notes, place, totals=not dialect.predicting)
    if not dialect.predicting:
        return filled
    end = filled[-1][0] if filled and notes is not None else np.inf  # an empty row among them keeps its place
    return [row for row in rows if row[0] <= end and (has_content(row[1]) or len(row[1]) == len(layout.names))]


def to_batch(rows: Sequence[Row], layout: Layout, place: str, progress: float = 1.0) -> Batch:
    """Rows of data as columns of text."""
    width, lines, body = len(layout.names), [], []
    first_name = next((k for k, name in enumerate(layout.header) if name), 0)
    for line, cells in rows:
        alike = layout.header and cells[first_name : first_name + 1] == [layout.header[first_name]]
        if alike and all(tidy(a) == b for a, b in zip(cells, layout.header, strict=False) if b):
            continue  # files joined end to end repeat the header
        if len(cells) != width:
            if _extent(cells) > width:
                raise InputError(
                    f"{place.capitalize()} {line} has {_extent(cells)} values but the table has {width} columns. "
                    "Put quotes around text that holds the separator, or give --separator or --header."
                )
            if cells[0].lstrip().startswith("#"):
                continue
            cells = [*cells[:width], *[""] * (width - len(cells))]
        lines.append(line)
        body.append(cells)
    columns = zip(*body, strict=True) if body else [()] * width
    frame = pl.DataFrame([pl.Series(n, c, pl.String) for n, c in zip(layout.names, columns, strict=True)])
    return Batch(frame, np.array(lines, int), progress)


def _without_footer(rows: list[Row], notes: list[str], place: str, totals: bool) -> list[Row]:
    """The last rows of a table, less any footnotes and, if asked, totals."""
    kept = len(rows)
    for end in range(len(rows), max(2, len(rows) - 10), -1):
        line, cells = rows[end - 1]
        k, label = next((k, cell) for k, cell in enumerate(cells) if _FILLED.search(cell))
        others = [row for _, row in rows[max(0, len(rows) - _ROWS_SEEN) : end - 1] if len(row) > k]
        words = [cell for cell in cells if _FILLED.search(cell)]
        prose = all(re.search(r"[^\W\d]{2}", cell) and fold(cell) not in MISSING_NUMBER for cell in words)
        sparse = 2 * len(words) <= np.median([_extent(row) for row in others] or [0])
        gap = line > rows[end - 2][0] + 1
        remark = sparse and prose and (gap or " " in label.strip() or end < len(rows))
        statistic = totals and _STATISTIC.fullmatch(fold(label))  # SD or Max may be a name, unless under a total
        certain = remark or (totals and _TOTAL.fullmatch(fold(label))) or (statistic and gap)
        if not (certain or statistic) or any(row[k] == label for row in others):
            break
        kept = end - 1 if certain else kept
    for line, cells in rows[kept:]:
        label = tidy(next(cell for cell in cells if _FILLED.search(cell)))
        notes.append(f"Skipped {place} {line}, {label[:40]!r}, as a total or a footnote.")
    return rows[:kept]
