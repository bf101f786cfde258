"""Numbers as people write them: decimal commas, thousands separators, currency, and marks for 'missing'."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from bayes_ridge.arrays import Array

BLANK = ("", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NA", "<NA>", "\\N")
"""Never a value."""
MARKS = ("NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NULL", "null", "?")
"""Among text, these could be either missing or a level."""
MISSING_NUMBER = (*map(str.lower, BLANK + MARKS), ".", "-", "--", "–", "—", "none", "missing", "nat")
"""Missing among numbers, in any letter case."""

COMMA_STYLE = r"\d,|,\d|\.\d{3}\."
"""Text that may be a number whose decimal mark is the comma, such as 1,5 or 1.234.567."""

_WIDE_DIGITS = {chr(ord(character) + 0xFEE0): character for character in "0123456789.,-+%"}
_SPACES = " '’\u00a0\u202f\u2009"


def is_missing(cells: pl.Series, marks: Iterable[str]) -> Array:
    return cells.str.strip_chars(" \t\n\u00a0,;").str.to_lowercase().is_in(list(marks)).fill_null(True).to_numpy()


def read_numbers(cells: pl.Series, decimal: str) -> Array:
    """The value of each cell of text, given the decimal mark; NaN where it is not a number."""
    group = "," if decimal == "." else "."
    swapped = cells if decimal == "." else cells.str.replace_many([",", "."], [".", ","])
    values = swapped.cast(pl.Float64, strict=False).to_numpy(writable=True)
    odd = np.flatnonzero(np.isnan(values) & cells.str.contains(r"\d").fill_null(False).to_numpy())
    if len(odd):
        text = (
            cells.gather(odd)
            .str.replace_many(_WIDE_DIGITS)
            .str.replace_all(r"\s*\p{Sc}\s*", "")
            .str.strip_chars(" \t\u00a0'=\"")
            .str.replace(r"^[−–]", "-")
            .str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
        )
        percent = text.str.ends_with("%").fill_null(False).to_numpy()
        text, marks = text.str.strip_suffix("%").str.strip_chars(), f"[{group}{_SPACES}]"
        grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({marks}\d\d)*({marks}\d{{3}})+([{decimal}]\d*)?$")
        text = text.str.replace_all(marks, "").zip_with(grouped.fill_null(False), text)
        text = text.str.replace(group, "x", literal=True).str.replace(",", ".", literal=True)
        values[odd] = text.cast(pl.Float64, strict=False).to_numpy() / np.where(percent, 100, 1)
    return values
