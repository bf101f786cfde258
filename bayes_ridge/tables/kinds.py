"""Decide what each column of a table is: numbers, categories, or something that must not be a predictor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError
from bayes_ridge.tables.design import fold
from bayes_ridge.tables.numbers import MISSING, MISSING_NUMBER, is_missing, read_numbers, stacked
from bayes_ridge.tables.source import Source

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
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|zip|zipcode|postcode)$|^id[\W_])|[a-z](Id|ID)$")
_COUNTER_NAME = re.compile(
    r"(?i)^(#|unnamed: \d+|\.\.\.1|(.*[\W_])?(index|idx|rows?|rownames|obs|case|no|nr|number)\.?)$"
)
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|timestamp)$|^(date|timestamp)[\W_]")


@dataclass(frozen=True)
class Kind:
    """What a column is, and how it could be read if the user insists: as numbers if `decimal` is set."""

    role: str
    decimal: str | None = None
    exact: bool = False
    doubt: str | None = None
    """Why its numbers cannot be read without the user's help."""


def find_kinds(source: Source, names: Sequence[str]) -> dict[str, Kind]:
    """The kind of each named column, judged by the table's first batch."""
    frame, types = source.head.frame, source.head.frame.schema
    texts = [name for name in frame.columns if types[name] == pl.String]
    numbers = _numeric_texts(source, texts)
    kinds = {}
    for name in names:
        dtype = types[name]
        if name in numbers:
            values, decimal, doubt = numbers[name]
            whole = bool((values == np.round(values)).all())
            kinds[name] = Kind(_numeric_role(name, values, whole) if len(values) else EMPTY, decimal, doubt=doubt)
        elif frame[name].null_count() == len(frame):
            kinds[name] = Kind(EMPTY, ".")
        elif dtype.is_numeric():
            role = _numeric_role(name, frame[name].drop_nulls().to_numpy(), dtype.is_integer())
            kinds[name] = Kind(role, ".")
        elif dtype == pl.String:
            kinds[name] = _text_kind(name, frame[name], source)
        elif dtype in (pl.Boolean, pl.Categorical, pl.Enum):
            kinds[name] = Kind(CATEGORY, exact=dtype != pl.Boolean)
        else:
            kinds[name] = Kind(DATE if dtype.is_temporal() else NESTED)
        if name in source.unnamed and kinds[name].role != EMPTY:
            kinds[name] = Kind(ROW_NAMES, kinds[name].decimal)
    return kinds


def could_be_left_out(name: str) -> bool:
    """Whether a column of whole numbers with this name needs a closer look."""
    return bool(_ID_NAME.search(name) or _COUNTER_NAME.match(name) or _DATE_NAME.search(name))


def _numeric_role(name: str, values: Array, whole: bool) -> str:
    if not (whole and could_be_left_out(name)):
        return NUMBER
    if _DATE_NAME.search(name):
        return DATE
    if _ID_NAME.search(name):
        return IDENTIFIER
    dense = len(np.unique(values)) == len(values) > 2 and np.ptp(values) < 2 * len(values)
    return IDENTIFIER if dense or name.lower().startswith("unnamed") else NUMBER


def _numeric_texts(source: Source, names: list[str]) -> dict[str, tuple[Array, str, str | None]]:
    """For the text columns that are mostly numbers: those numbers, their decimal mark, and any doubt."""
    frame, dialect = source.head.frame, source.dialect
    cells, shape = stacked(frame, names), (len(names), len(frame))
    blank = (
        is_missing(cells, (*MISSING_NUMBER, *dialect.missing))
        | cells.str.contains(r"^[\s,;]+$").fill_null(False).to_numpy()
    )
    point = read_numbers(cells, ".").reshape(shape)
    commas = not source.point_is_usual or cells.str.contains(",", literal=True).any()
    comma = read_numbers(cells, ",").reshape(shape) if commas else np.where(point == np.floor(point), point, np.nan)
    with_point, with_comma, present = ~np.isnan(point), ~np.isnan(comma), ~blank.reshape(shape)
    numeric = 2 * ((with_point | with_comma) & present).sum(axis=1) >= present.sum(axis=1)
    # A cell that reads in only one way votes for that decimal mark.
    votes = ((with_point & ~with_comma).sum(axis=1) - (with_comma & ~with_point).sum(axis=1)) * numeric
    found = {}
    for j in np.flatnonzero(numeric):
        lean = votes[j] or (votes.sum() if votes.min() * votes.max() >= 0 else 0)
        decimal, doubt = dialect.decimal or ("," if lean < 0 else "."), None
        either = np.flatnonzero(with_point[j] & with_comma[j] & (point[j] != comma[j]))
        if not (dialect.decimal or lean) and len(either):
            cell = frame[names[j]][int(either[0])]
            if "," in cell or not source.point_is_usual:
                doubt = (
                    f"Column {names[j]!r} has {cell!r} on {source.place} {source.head.lines[either[0]]}, which "
                    f"is {point[j, either[0]]:g} with a decimal point and {comma[j, either[0]]:g} with a "
                    "decimal comma. Say which with --decimal . or --decimal ,"
                )
        values = (point if decimal == "." else comma)[j][present[j]]
        found[names[j]] = values[~np.isnan(values)], decimal, doubt
    return found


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
    if _ID_NAME.search(name):
        return Kind(IDENTIFIER)
    wordy = distinct.str.count_matches(r"\S+").to_numpy().mean() > 6
    if wordy or count == len(cells) > 3 or count > min(max(10, len(cells) / 2), limits.LEVELS):
        return Kind(FREE_TEXT)
    return Kind(CATEGORY)


def require_readable(name: str, kind: Kind) -> None:
    if kind.doubt:
        raise InputError(kind.doubt)
