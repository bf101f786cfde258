"""A table of text, from a CSV file or a workbook, as typed batches."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayes_ridge.arrays import Array, one_ahead
from bayes_ridge.data.roles import is_named_like_labels
from bayes_ridge.data.table import Table
from bayes_ridge.files.cells import Cells, without_totals
from bayes_ridge.files.numbers import BLANK, MARKS
from bayes_ridge.files.source import Dialect, Source
from bayes_ridge.files.survey import Survey, marked_numbers


class Misjudged(Exception):
    """The top of a file led to a reading that the rest does not bear out."""


@dataclass(frozen=True)
class Piece:
    """A batch with its columns typed, and as the file has them."""

    table: Table
    raw: pl.DataFrame
    progress: float


@dataclass(frozen=True)
class _Reading:
    """For each column to read: 'text', 'empty', 'whole', or the decimal mark of its numbers."""

    types: dict[str, str]
    missing_marks: set[str]


class TextTable:
    """The first batch decides how each column is read, until `survey_all` has seen the rest."""

    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.names, self.unnamed, self.notes = source.head.frame.columns, source.unnamed, source.notes
        self.place = source.place
        self._plain = frozenset[str]()
        self._survey = self._surveyed(1)
        # Whole numbers stay text, since only the text can show that they are codes.
        plain = (self._survey.count["fraction"] > 0) & (self._survey.lean > 0) & self._survey.numeric
        regular = (j for j in np.flatnonzero(plain).tolist() if not self._survey.marks[j] and not self._survey.signs[j])
        self._plain = frozenset(self.names[j] for j in regular)

    @property
    def decimal_comma(self) -> bool:
        return bool((self._survey.lean < 0).any())

    def survey_all(self) -> None:
        self._plain = frozenset()
        self._survey = self._surveyed(None)

    def _surveyed(self, batches: int | None) -> Survey:
        survey = Survey(self.source, self.dialect)
        for cells in itertools.islice(self._cells(self._plain), batches):
            survey.add(cells)
        return survey

    def _cells(self, plain: Collection[str]) -> Iterator[Cells]:
        batches = itertools.chain([self.source.head], one_ahead(iter(self.source.rest(plain))))
        cells = (Cells.of(batch, self.source.point_is_usual) for batch in batches)
        return cells if self.dialect.predicting else without_totals(cells, self.source)

    def pieces(
        self, names: Collection[str], numbers: Collection[str], texts: Collection[str], used: Collection[str] = ()
    ) -> Iterator[Piece]:
        """The columns `names`, of which `numbers` and `texts` have their type given. Doubts stop those `used`."""
        reading, survey = self._reading(self._survey, names, numbers, texts), Survey(self.source, self.dialect)
        plain = {name for name in self._plain if reading.types.get(name) == "."}
        for cells in self._cells(plain):
            survey.add(cells)
            if self.dialect.predicting:  # predictions are written as they come, so each batch must be clear by itself
                reading = self._reading(survey, names, numbers, texts)
            if used and (self.dialect.predicting or cells.batch.progress == 1):
                if self._reading(survey, names, numbers, texts) != reading:
                    raise Misjudged
                as_text = {name for name in used if reading.types[name] == "text"}
                survey.require_clear({*used} - as_text, as_text)
            typed = Table.of(self._typed(cells, reading), cells.batch.lines, self.place)
            yield Piece(typed, cells.batch.frame, cells.batch.progress)

    def _reading(
        self, survey: Survey, names: Collection[str], numbers: Collection[str], texts: Collection[str]
    ) -> _Reading:
        types, numeric, lean, count, wanted = {}, survey.numeric, survey.lean, survey.count, set(names)
        for j, name in enumerate(self.names):
            if name not in wanted:
                continue
            if name in texts or not (name in numbers or numeric[j]):
                is_filled = count["word"][j] or count["number"][j] or not count["gap"][j]
                types[name] = "text" if name in texts or is_filled else "empty"
            elif name not in numbers and not count["fraction"][j] and is_named_like_labels(name):
                types[name] = "whole"
            else:
                types[name] = "," if lean[j] < 0 else "."
        marks = {*MARKS} - {*self.dialect.not_missing} if self.dialect.predicting else survey.missing_marks
        return _Reading(types, marks if "text" in types.values() else set())

    def _typed(self, cells: Cells, reading: _Reading) -> pl.DataFrame:
        columns, codes = [], marked_numbers(self.dialect.missing)
        for j, name in enumerate(self.names):
            type_ = reading.types.get(name)
            if type_ == "text":
                columns.append(self._text(cells.batch.frame[:, j].alias(""), reading).alias(name))
            elif type_ == "empty":
                columns.append(pl.Series(name, [None], pl.String).new_from_index(0, len(cells.batch.lines)))
            elif type_:
                values: Array = cells.comma[j] if type_ == "," else cells.point[j]
                column = pl.Series(name, np.where(np.isin(values, codes), np.nan, values) if len(codes) else values)
                columns.append(column.cast(pl.Int64, strict=False) if type_ == "whole" else column)
        return pl.DataFrame(columns)

    def _text(self, cells: pl.Series, reading: _Reading) -> pl.Series:
        """Labels with no stray spaces, in one Unicode spelling, and null where they are missing."""
        text = cells.str.normalize("NFC").str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
        missing = text.is_in([*BLANK, *reading.missing_marks]) | text.str.contains(r"^[\s,;]+$")
        if self.dialect.missing:
            missing |= text.str.to_lowercase().is_in(self.dialect.missing) & ~text.is_in(list(self.dialect.not_missing))
        return text.set(missing.fill_null(False), None).str.replace(r"^(-?\d+)\.0$", "$1")
