"""What a reader of text or of a workbook hands on: named columns, in batches, with the line of each row."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import polars as pl

from bayes_ridge.arrays import Array


@dataclass(frozen=True)
class Dialect:
    """The user's answers about a file. Whatever is None is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    predicting: tuple[str, ...] = ()
    """A fit's predictors, if the rows are to be predicted. Then no row of the table may be skipped."""


@dataclass(frozen=True)
class Batch:
    frame: pl.DataFrame
    lines: Array
    progress: float = 1.0
    """The share of the file that has been read. It is 1 for the last batch alone."""


@dataclass(frozen=True)
class Source:
    """A table of text whose first batch has been read.

    Attributes
    ----------
    rest : callable
        Reads the other batches. It is told which columns are plain numbers, so that it may parse those itself.
    place : str
        What to call a position: 'line' in a text file, 'row' elsewhere.
    point_is_usual : bool
        Whether 1.234 is a fraction when nothing in the table says otherwise.
    """

    head: Batch
    rest: Callable[[Collection[str]], Iterable[Batch]] = lambda plain: ()
    place: str = "row"
    point_is_usual: bool = True
    unnamed: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
