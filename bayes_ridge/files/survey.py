"""What a table of text shows about its columns, gathered over all its rows, and what it leaves in doubt."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.files.cells import Cells
from bayes_ridge.files.numbers import BLANK, MARKS, MISSING_NUMBER, is_missing, read_numbers
from bayes_ridge.files.source import Dialect, Source

UNCALCULATED = "\0uncalculated"
"""Stands for a workbook's formula that has no stored result."""

_CODES = np.array([-9999, -999, -200, -99, 999, 9999, 99999])  # what instruments and surveys write for 'missing'


def marked_numbers(marks: Iterable[str]) -> Array:
    return read_numbers(pl.Series(list(marks), dtype=pl.String), ".")


class Survey:
    """Counts of each sort of cell in each column, with the first of each for messages."""

    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect, self.names = source, dialect, source.head.frame.columns
        width = len(self.names)
        self.count: dict[str, Array] = defaultdict(lambda: np.zeros(width, int))
        self.first: dict[tuple[str, int], str] = {}
        self.marks: dict[int, dict[str, int]] = defaultdict(dict)  # for each column, the first line of each mark
        self.signs: dict[int, set[str]] = defaultdict(set)
        self.lo, self.hi = np.full(width, np.inf), np.full(width, -np.inf)

    def add(self, cells: Cells) -> None:
        text, point, comma = cells.text, ~np.isnan(cells.point), ~np.isnan(cells.comma)
        number, values = point | comma, cells.point if cells.comma is cells.point else np.fmax(cells.point, cells.comma)
        self.count["number"] += number.sum(axis=1)
        self._add_range(cells, values)
        if not len(text):
            return
        word = ~number & cells.where(~is_missing(text, (*MISSING_NUMBER, *self.dialect.missing)))
        has_comma, has_point = (cells.where(text.str.contains(mark, literal=True)) for mark in ",.")
        if cells.comma is cells.point:  # no cell has a comma, so a point is a decimal one
            comma = comma & ~has_point
        either = point & comma & (cells.point != cells.comma)
        signed = cells.where(text.str.contains(r"[%\p{Sc}]")) & number
        sorts = {
            "word": word,
            "gap": cells.where(text.is_in(BLANK + MARKS)),
            "point only": point & ~comma,
            "comma only": comma & ~point,
            "either": either & has_comma if self.source.point_is_usual else either,
            "fraction": number & (values != np.round(values)),
            "code": cells.where(text.str.contains(r"^(0\d+|\d{16,})$")),
            "large and bare": number & ~signed & (np.abs(values) > 1),
            "uncalculated": cells.where(text == UNCALCULATED),
        }
        for sort, mask in sorts.items():
            self._tally(sort, mask, cells)
        for j in np.flatnonzero(signed.any(axis=1)).tolist():
            self.signs[j].update(cells.batch.frame[:, j].str.extract(r"([%\p{Sc}])").drop_nulls().unique())
        for mark in text.filter(text.is_in(MARKS)).unique():
            found = cells.where(text == mark)
            for j in np.flatnonzero(found.any(axis=1)).tolist():
                self.marks[j].setdefault(mark, cells.batch.lines[found[j].argmax()])

    def _tally(self, sort: str, mask: Array, cells: Cells) -> None:
        found = mask.sum(axis=1)
        for j in np.flatnonzero((found > 0) & (self.count[sort] == 0)).tolist():
            row = mask[j].argmax()
            self.first[sort, j] = f"{quoted([cells.cell(j, row)])} on {self.source.place} {cells.batch.lines[row]}"
        self.count[sort] += found

    def _add_range(self, cells: Cells, values: Array) -> None:
        """The least and greatest of each column, apart from any codes for 'missing'."""
        lo, hi = np.fmin.reduce(values, axis=1, initial=np.inf), np.fmax.reduce(values, axis=1, initial=-np.inf)
        if len(self.dialect.missing) or np.isin([lo, hi], _CODES).any():
            for code in _CODES:
                self._tally(str(code), values == code, cells)
            rest = np.where(np.isin(values, [*_CODES, *marked_numbers(self.dialect.missing)]), np.nan, values)
            lo, hi = np.fmin.reduce(rest, axis=1, initial=np.inf), np.fmax.reduce(rest, axis=1, initial=-np.inf)
        self.lo, self.hi = np.minimum(self.lo, lo), np.maximum(self.hi, hi)

    @property
    def numeric(self) -> Array:
        """Which columns are amounts: mostly numbers, and not codes such as 007."""
        c = self.count
        return (c["number"] > 0) & (c["number"] >= c["word"]) & ((c["code"] == 0) | (c["fraction"] > 0))

    @property
    def lean(self) -> Array:
        """Positive for a decimal point and negative for a comma, by the cells that read in only one way."""
        if self.dialect.decimal:
            return np.full(len(self.names), 1 if self.dialect.decimal == "." else -1)
        votes = np.where(self.numeric, self.count["point only"] - self.count["comma only"], 0)
        unanimous = votes.min() >= 0 or votes.max() <= 0
        return np.where((votes == 0) & unanimous, votes.sum(), votes)

    @property
    def missing_marks(self) -> set[str]:
        """The marks that mean 'missing' among text, because the file's numbers use them."""
        numeric = self.numeric
        return {mark for j, marks in self.marks.items() if numeric[j] for mark in marks} - {*self.dialect.not_missing}

    def require_clear(self, numbers: Collection[str], texts: Collection[str]) -> None:
        """Refuse whatever is in doubt about the columns that are used."""
        lean, settled = self.lean, {*self.missing_marks, *self.dialect.not_missing}
        for j, name in enumerate(self.names):
            if name not in numbers and name not in texts:
                continue
            if self.count["uncalculated"][j]:
                raise InputError(
                    f"Column {name!r} has formulas with no stored result. Open the workbook in a spreadsheet "
                    "program and save it, so that they are calculated."
                )
            doubt = self._doubt(j, lean[j]) if name in numbers else self._text_doubt(j, settled)
            if doubt:
                raise InputError(f"Column {name!r} {doubt}")

    def _doubt(self, j: int, lean: int) -> str | None:
        if stray := self.first.get(("word", j)) or self.first.get(("point only" if lean < 0 else "comma only", j)):
            return (
                f"must hold numbers, but has {stray}. Correct it, mark it as missing (--na), or treat a predictor as "
                "categories (--categorical)."
            )
        if not lean and self.count["either"][j]:
            return (
                f"has {self.first['either', j]}, and nothing shows whether the decimal mark is a point or a comma. "
                "Say which with --decimal . or --decimal ,"
            )
        if len(self.signs[j]) > 1:
            return f"mixes {quoted(sorted(self.signs[j]))}. Put its values in one unit."
        if self.signs[j] == {"%"} and self.count["large and bare"][j]:
            return f"has some values with % and some without, such as {self.first['large and bare', j]}. Use one way."
        lo, hi = self.lo[j], self.hi[j]
        for code in _CODES if lo <= hi else ():
            if (str(code), j) not in self.first:
                continue
            far = lo >= 0 or lo - code > hi - lo if code < 0 else code - hi > 3 * (hi - lo)
            if far and code not in marked_numbers(self.dialect.missing + self.dialect.not_missing):
                return (
                    f"has {self.first[str(code), j]}, far from its other values. If that means missing, give "
                    f"--na={code}; if it is a real value, give --not-na={code}."
                )
        return None

    def _text_doubt(self, j: int, settled: Collection[str]) -> str | None:
        for mark, line in self.marks[j].items():
            if mark not in settled and mark.lower() not in self.dialect.missing:
                return (
                    f"has {mark!r} on {self.source.place} {line}, which could be a level or a missing value. "
                    f"Give --not-na '{mark}' to keep those rows, or --na '{mark}' to drop them."
                )
        return None
