"""Decide what each column of a table is: numbers, categories, or something that must not be a predictor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.tables.design import fold
from bayes_ridge.tables.numbers import COMMA_STYLE, MISSING, MISSING_NUMBER, is_missing, read_numbers, stacked
from bayes_ridge.tables.source import Batch, Source

NUMBER, CATEGORY = "numbers", "categories"
EMPTY, ROW_NAMES, IDENTIFIER = "empty", "unnamed, like row names", "an identifier"
FREE_TEXT, DATE, NESTED = "free text or labels of rows", "a date or time", "neither numbers nor text"

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^\s*([a-z]{3,9},? )?(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T].*)?|\d{1,2}:\d\d.*"
    r"|(19|20)\d\d[-/ ]?[qwm]\d{1,2}|(19|20)\d\d[-/][01]\d|[01]?\d/(19|20)\d\d"
    rf"|(\d{{1,2}}(st|nd|rd|th)?\.?[- /]?)?{_MONTH}[- /,]*\d.*|\d{{1,4}}[- ]{_MONTH})\s*$"
)
_WITH_UNIT = r"^\s*[-+<>]?\d[\d.,]*\s*([^\d\s.,][^\d]{0,9})$"
_ENTITY = "(patient|customer|client|user|subject|student|employee|person|order|invoice|account|record|sample|product)"
# These match a name as `_words` spells it.
_ID_NAME = re.compile(rf"\b(id|uuid|guid|zip|zipcode|postcode|{_ENTITY} ?(id|no|nr|number))\.?$|^id\W")
_COUNTER_NAME = re.compile(r"^(#|unnamed: \d+|\.\.\.1)$|\b(index|idx|rows?|rownames|obs|case|no|nr|number)\.?$")
_DATE_NAME = re.compile(r"^(?!.*\b(to|since|from|until)\b).*\b(date|datetime|timestamp)$|^(date|timestamp)\W")


@dataclass(frozen=True)
class Kind:
    """What a column is, and how it could be read if the user insists: as numbers if `decimal` is set."""

    role: str
    decimal: str | None = None
    exact: bool = False
    doubt: str | None = None
    """Why its numbers cannot be read without the user's help."""
    suspect: str = ""
    """Until some cell has decided the decimal mark, the marks that could be either."""
    kept: tuple[str, ...] = ()
    """Levels that would otherwise be taken as missing."""


def find_kinds(source: Source, names: Sequence[str]) -> dict[str, Kind]:
    """The kind of each named column, judged by the table's first batch."""
    frame, types = source.head.frame, source.head.frame.schema
    texts = [name for name in frame.columns if types[name] == pl.String]
    numbers = _numeric_texts(source, texts)
    kinds = {}
    for name in names:
        dtype = types[name]
        if name in numbers:
            kinds[name] = numbers[name]
        elif frame[name].null_count() == len(frame):
            kinds[name] = Kind(EMPTY, ".")
        elif dtype.is_numeric():
            role = _numeric_role(name, frame[name].drop_nulls().to_numpy(), dtype.is_integer())
            kinds[name] = Kind(role, ".")
        elif dtype == pl.String:
            kinds[name] = _text_kind(name, source.head.column(name), source)
        elif dtype in (pl.Boolean, pl.Categorical, pl.Enum):
            kinds[name] = Kind(CATEGORY, exact=dtype != pl.Boolean)
        else:
            kinds[name] = Kind(DATE if dtype.is_temporal() else NESTED)
        if name in source.unnamed and kinds[name].role != EMPTY:
            kinds[name] = replace(kinds[name], role=ROW_NAMES)
    return kinds


def _words(name: str) -> str:
    """'OrderDate' or 'order_date' as 'order date'."""
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _numeric_role(name: str, values: Array, whole: bool) -> str:
    if not whole:
        return NUMBER
    if _DATE_NAME.search(words := _words(name)):
        return DATE
    if _ID_NAME.search(words):
        return IDENTIFIER
    if not _COUNTER_NAME.search(words):
        return NUMBER
    dense = len(np.unique(values)) == len(values) > 2 and np.ptp(values) < 2 * len(values)
    return IDENTIFIER if dense or words.startswith("unnamed") else NUMBER


def _numeric_texts(source: Source, names: list[str]) -> dict[str, Kind]:
    """The kinds of the text columns that are mostly numbers."""
    frame, dialect = source.head.frame, source.dialect
    cells, shape = stacked(frame, names), (len(names), len(frame))
    blank = (
        is_missing(cells, (*MISSING_NUMBER, *dialect.missing))
        | cells.str.contains(r"^[\s,;]+$").fill_null(False).to_numpy()
    )
    point = read_numbers(cells, ".").reshape(shape)
    commas = not source.point_is_usual or cells.str.contains(COMMA_STYLE).any()
    comma = read_numbers(cells, ",").reshape(shape) if commas else np.where(point == np.floor(point), point, np.nan)
    with_point, with_comma, present = ~np.isnan(point), ~np.isnan(comma), ~blank.reshape(shape)
    numeric = 2 * ((with_point | with_comma) & present).sum(axis=1) >= present.sum(axis=1)
    # A cell that reads in only one way votes for that decimal mark.
    votes = ((with_point & ~with_comma).sum(axis=1) - (with_comma & ~with_point).sum(axis=1)) * numeric
    either = with_point & with_comma & (point != comma)
    marked = cells.str.contains(r"[%\p{Sc}]").fill_null(False).to_numpy().reshape(shape).any(axis=1)
    found = {}
    for j in np.flatnonzero(numeric):
        name, lean = names[j], votes[j] or (votes.sum() if votes.min() * votes.max() >= 0 else 0)
        decimal = dialect.decimal or ("," if lean < 0 else ".")
        suspect = "" if dialect.decimal or lean else "," if source.point_is_usual else ",."
        values = (point if decimal == "." else comma)[j]
        doubt = decimal_doubt(name, source.head, suspect, source.place) if suspect and either[j].any() else None
        doubt = doubt or (_mixed_units(name, source.head.column(name), values) if marked[j] else None)
        values = values[present[j] & ~np.isnan(values)]
        role = _numeric_role(name, values, bool((values == np.round(values)).all())) if len(values) else EMPTY
        found[name] = Kind(role, decimal, doubt=doubt, suspect=suspect)
    return found


def decimal_doubt(name: str, batch: Batch, suspect: str, place: str) -> str | None:
    """A message about the column's first number that has one of the `suspect` marks and reads with a decimal comma."""
    cells = batch.column(name)
    rows = np.flatnonzero(cells.str.contains(f"[{suspect}]").fill_null(False).to_numpy())
    if not len(rows) or np.isnan(comma := read_numbers(cells.gather(rows), ",")).all():
        return None
    row = int(rows[np.isnan(comma).argmin()])
    return (
        f"Column {name!r} has {cells[row]!r} on {place} {batch.lines[row]}, and nothing near the top of the table "
        "shows whether the decimal mark is a point or a comma. Say which with --decimal . or --decimal ,"
    )


def _mixed_units(name: str, cells: pl.Series, values: Array) -> str | None:
    signs = cells.str.extract(r"([%\p{Sc}])")
    found = signs.drop_nulls().unique(maintain_order=True).to_list()
    if len(found) > 1:
        return f"Column {name!r} mixes {quoted(found)}. Put its values in one unit."
    if found == ["%"] and (np.abs(values[signs.is_null().to_numpy()]) > 1).any():
        return f"Column {name!r} has some values with % and some without. Write them all one way."
    return None


def _text_kind(name: str, cells: pl.Series, source: Source) -> Kind:
    cells = cells.filter(~is_missing(cells, (*MISSING, *source.dialect.missing)))
    if cells.str.contains(_DATE).sum() >= 0.8 * len(cells):
        return Kind(DATE)
    distinct = cells.unique()
    count = len({fold(label) for label in distinct}) if len(distinct) <= 4 * limits.LEVELS else len(distinct)
    units = cells.str.extract(_WITH_UNIT).drop_nulls()
    if count > 5 and len(units) >= 0.8 * len(cells) and units.n_unique() <= 2:
        doubt = f"Column {name!r} holds numbers with a unit, such as {cells[0]!r}. Remove the unit, or drop it."
        return Kind(NUMBER, ".", doubt=doubt)
    if _ID_NAME.search(_words(name)):
        return Kind(IDENTIFIER)
    wordy = distinct.str.count_matches(r"\S+").to_numpy().mean() > 6
    if wordy or count == len(cells) > 3 or count > min(max(10, len(cells) / 2), limits.LEVELS):
        return Kind(FREE_TEXT)
    return Kind(CATEGORY)


def require_readable(name: str, kind: Kind) -> None:
    if kind.doubt:
        raise InputError(kind.doubt)
