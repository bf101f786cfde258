"""A batch of text with every cell read as a number, under both decimal marks; and the totals among its rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayes_ridge.arrays import Array
from bayes_ridge.files.numbers import COMMA_STYLE, read_numbers
from bayes_ridge.files.source import Batch, Source

_TOTAL = (
    r"(?i)(^|\s)((sub|sous)-?)?(totals?|totale|totaal|sum|summe|zwischensumme|gesamt|suma|итого|всего)([\s:(]|$)"
    r"|^\s*(合計|合计|总计|總計|小計|小计|합계)\s*$"
)
_STATISTIC = r"(?i)^\s*(mean|average|avg|overall|s\.?d|se|std|stdev|median|min(imum)?|max(imum)?|count|n)\.?\s*:?\s*$"
_ROUNDING = 1e-3  # of a total as it is printed in a report


@dataclass(frozen=True)
class Cells:
    """`point` and `comma` are (columns, rows), and NaN where a cell is no number under that decimal mark.

    `text` holds end to end the columns that the reader did not parse, whose positions are `unparsed`.
    """

    batch: Batch
    point: Array
    comma: Array
    unparsed: Array
    text: pl.Series

    @classmethod
    def of(cls, batch: Batch, point_is_usual: bool) -> "Cells":
        columns = batch.frame.get_columns()
        unparsed = np.array([j for j, column in enumerate(columns) if column.dtype == pl.String], int)
        text = pl.concat([pl.Series([], dtype=pl.String), *(columns[j] for j in unparsed)], rechunk=True)
        text, shape = text.fill_null("").str.strip_chars(), (len(unparsed), len(batch.lines))
        point = np.empty((len(columns), len(batch.lines)))
        for j, column in enumerate(columns):
            if column.dtype != pl.String:
                point[j] = column.to_numpy()
        point[unparsed] = read_numbers(text, ".").reshape(shape)
        if point_is_usual and not text.str.contains(COMMA_STYLE).any():
            return cls(batch, point, point, unparsed, text)
        comma = point.copy()
        comma[unparsed] = read_numbers(text, ",").reshape(shape)
        return cls(batch, point, comma, unparsed, text)

    def where(self, found: pl.Series | Array) -> Array:
        """A test of `text`, as (columns, rows)."""
        mask = np.zeros(self.point.shape, bool)
        mask[self.unparsed] = np.asarray(found).reshape(len(self.unparsed), self.point.shape[1])
        return mask

    def cell(self, column: int, row: int) -> str:
        return str(self.batch.frame[int(row), int(column)]).strip()


def without_totals(batches: Iterable[Cells], source: Source) -> Iterator[Cells]:
    """The batches less their totals, subtotals and closing statistics, each of which is noted."""
    width = source.head.frame.width
    overall, section = np.zeros((2, 2, width))  # sums under each decimal mark: of all rows, and since the last total
    seen: set[str] = set()
    for cells in batches:
        readings, batch = (cells.point, cells.comma), cells.batch
        labelled = cells.where(cells.text.str.contains(_TOTAL))
        labels = {row: cells.cell(column, row) for column, row in np.argwhere(labelled)}
        totals, start, sums = [], 0, np.zeros((2, width))
        for row in sorted(labels) if len(labels) < max(10, len(batch.lines) / 3) else ():
            sums = np.array([np.nansum(values[:, start:row], axis=1) for values in readings])
            here = np.array([values[:, row] for values in readings])
            if _is_sum(here, section + sums) or _is_sum(here, overall + sums):
                totals.append(row)
                overall, section, start = overall + sums, 0 * section, row + 1
        sums = np.array(
            [np.nansum(values[:, start:], axis=1) for values in readings[: 1 + (cells.comma is not cells.point)]]
        )
        overall, section = overall + sums, section + sums
        if data := {label for row, label in labels.items() if row not in totals and row < len(batch.lines) - 1}:
            seen |= data  # a label that data carry is a level, and its rows add up only by chance
            totals = [row for row in totals if labels[row] not in seen]
        if batch.progress == 1:
            totals += _closing_rows(
                cells, seen, overall - np.array([values[:, -1:].sum(axis=1) for values in readings])
            )
        if totals:
            keep = ~np.isin(np.arange(len(batch.lines)), totals)
            source.notes.extend(f"Skipped {source.place} {line} as a total." for line in batch.lines[~keep])
            cells = Cells.of(Batch(batch.frame.filter(keep), batch.lines[keep], batch.progress), source.point_is_usual)
        yield cells


def _is_sum(row: Array, sums: Array, least: int = 1) -> bool:
    """Whether, under either decimal mark, at least half of a row's figures are the sums of their columns."""
    given = np.isfinite(row) & (row != 0)
    agree = (given & (np.abs(np.where(given, row, 0) - sums) <= _ROUNDING * np.abs(row))).sum(axis=1)
    return bool(((2 * agree >= given.sum(axis=1)) & (agree >= least)).any())


def _closing_rows(cells: Cells, levels: set[str], sums_above: Array) -> list[int]:
    """The last rows, if they are labelled as a total or as statistics, or are plainly the sums of the rest."""
    frame, lines, n = cells.batch.frame, cells.batch.lines, len(cells.batch.lines)
    values = np.where(np.isnan(cells.point), cells.comma, cells.point)
    is_numeric = np.isfinite(values).sum(axis=1) > n / 2
    labelled, first = cells.where(cells.text.str.contains(f"{_TOTAL}|{_STATISTIC}")), n
    for row in range(n - 1, max(1, n - 10), -1):
        if not labelled[:, row].any():
            break
        column = int(labelled[:, row].argmax())
        label = cells.cell(column, row)
        if label in levels or (frame[:row, column].str.strip_chars() == label).any():
            break
        # 'Max' or 'average' may be a name or a level, unless something more sets the row apart.
        is_mean = _is_sum(values[None, :, row], np.nansum(values[:, :row], axis=1) / row, least=2)
        if re.search(_TOTAL, label) or is_numeric[column] or lines[row] > lines[row - 1] + 1 or is_mean:
            first = row
    if first == n > 4:  # small counts often add up by chance, but not to three times the largest
        last = np.array([cells.point[:, -1], cells.comma[:, -1]])
        large = np.abs(last) / 3 > np.abs(np.nan_to_num(values[:, :-1])).max(axis=1)
        if _is_sum(last, np.where(large, sums_above, np.nan), least=2):
            first = n - 1
    return list(range(first, n))
