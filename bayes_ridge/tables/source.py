"""What a reader hands on: named columns, in batches, with the line that each row came from."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted

if TYPE_CHECKING:
    import polars as pl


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
    frame: "pl.DataFrame"
    lines: Array
    progress: float = 1.0
    """The share of the file that has been read."""

    def column(self, name: str) -> "pl.Series":
        """The column, without its name: Polars would take one such as * or ^a$ for a pattern."""
        return self.frame[name].alias("")


@dataclass(frozen=True)
class Source:
    """A table whose first batch has been read.

    Attributes
    ----------
    rest : callable
        Yields the other batches. It is told the columns that are needed, and which of them are numbers
        with a decimal point, so that it may parse those itself.
    place : str
        What to call a position: 'line' in a text file, 'row' elsewhere.
    point_is_usual : bool
        Whether 1.234 is a fraction when nothing in the table says otherwise.
    """

    head: Batch
    rest: Callable[[Sequence[str], Sequence[str]], Iterable[Batch]] = lambda needed, numeric: ()
    dialect: Dialect = field(default_factory=Dialect)
    place: str = "row"
    point_is_usual: bool = True
    unnamed: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)

    def batches(self, needed: Sequence[str], numeric: Sequence[str]) -> Iterator[Batch]:
        yield self.head
        yield from self.rest(needed, numeric)


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"More than one column is called {quoted(twice)}. Give each column its own name.")
