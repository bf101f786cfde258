"""A data frame of any library, as named columns that are taken at their type."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted

if TYPE_CHECKING:
    import narwhals as nw


class Kind(Enum):
    """What a column's type says it holds."""

    FLOAT = "numbers"
    WHOLE = "whole numbers"
    TEXT = "text"
    CATEGORY = "categories"
    DATE = "a date or time"
    OTHER = "neither numbers nor text"
    EMPTY = "empty"


@dataclass(frozen=True)
class Labels:
    """A column as its distinct labels, and each row's position among them: −1 where it is missing."""

    labels: list[str]
    codes: Array

    def counts(self) -> Counter[str]:
        rows = np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]
        return +Counter(dict(zip(self.labels, rows.tolist(), strict=True)))


@dataclass(frozen=True)
class Table:
    """`lines` say where each row stood in the user's table, counting from 1, and `place` what they count."""

    frame: "nw.DataFrame[Any]"
    lines: Array
    place: str = "row"
    _labels: dict[str, Labels] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: Any, lines: Array | None = None, place: str = "row") -> "Table":
        import narwhals as nw

        try:
            wrapped = nw.from_native(_in_plain_types(frame) if is_pandas(frame) else frame, eager_only=True)
        except nw.exceptions.DuplicateError as error:
            raise InputError(f"Give each column its own name. {error}") from error
        return cls(wrapped, np.arange(1, len(wrapped) + 1) if lines is None else lines, place)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self._schema)

    @cached_property
    def _schema(self) -> dict[str, Any]:
        return dict(self.frame.schema)

    def kind(self, name: str) -> Kind:
        import narwhals as nw

        dtype = self._schema[name]
        if dtype.is_float():  # floats are always numbers, so that a column of NaN is an error and not a loss
            return Kind.FLOAT
        if self.frame.get_column(name).null_count() == len(self):
            return Kind.EMPTY
        if dtype.is_numeric():
            return Kind.WHOLE if dtype.is_integer() else Kind.FLOAT
        if dtype in (nw.Boolean, nw.Categorical, nw.Enum):
            return Kind.CATEGORY
        if dtype == nw.String:
            return Kind.TEXT
        return Kind.DATE if dtype.is_temporal() else Kind.OTHER

    def numbers(self, names: Sequence[str]) -> Array:
        """The named columns as floats, (rows, len(names)), with NaN where a value is missing."""
        import narwhals as nw

        if len(set(names)) == len(names) > 1 and all(self._schema[name] == nw.Float64 for name in names):
            return np.asarray(self.frame[:, list(names)].to_numpy(), float)  # pandas can often do this with no copy
        values = np.empty((len(self), len(names)), order="F")
        for j, name in enumerate(names):
            if self._schema[name] == nw.Float64:
                values[:, j] = self.frame.get_column(name).to_numpy()
            elif self._schema[name].is_numeric() or self._schema[name] == nw.Boolean:
                values[:, j] = self.frame.get_column(name).cast(nw.Float64).to_numpy()
            elif (kind := self.kind(name)) != Kind.EMPTY:
                raise InputError(f"Column {name!r} must hold numbers, but its type says that it is {kind.value}.")
            else:
                values[:, j] = np.nan
        return values

    def labels(self, name: str) -> Labels:
        """The named column as categories, whatever its type."""
        if name not in self._labels:
            self._labels[name] = self._encode(name)
        return self._labels[name]

    def _encode(self, name: str) -> Labels:
        import pyarrow as pa

        if (kind := self.kind(name)) in (Kind.DATE, Kind.OTHER):
            raise InputError(f"Column {name!r} is {kind.value}. Turn it into numbers, or into text for categories.")
        if kind == Kind.EMPTY:
            return Labels([], np.full(len(self), -1))
        column = self.frame.get_column(name)
        if is_pandas(column.to_native(), "Series"):  # its categories, such as intervals, need not be Arrow's types
            codes, values = column.to_native().factorize()
            return labelled(list(values), codes)
        encoded = pa.chunked_array(column.to_arrow()).combine_chunks().dictionary_encode()
        codes = encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return labelled(encoded.dictionary.to_pylist(), codes)

    def gaps(self, names: Sequence[str]) -> dict[str, Array]:
        """For each of the named columns that lacks any value, the rows that lack it."""
        found = {}
        for name in names:
            column = self.frame.get_column(name)
            gap = np.isnan(self.numbers([name])[:, 0]) if self._schema[name].is_float() else column.is_null().to_numpy()
            if gap.any():
                found[name] = gap
        return found

    def with_numbers(self, name: str, values: Array) -> "Table":
        import narwhals as nw

        column = nw.new_series(name, values, backend=self.frame.implementation)
        return Table(self.frame.with_columns(column), self.lines, self.place)

    def take(self, keep: Array) -> "Table":
        """The rows where `keep` is true."""
        return self if keep.all() else Table(self.frame[np.flatnonzero(keep)], self.lines[keep], self.place)


def labelled(values: list[Any], codes: Array) -> Labels:
    """Values as text. 1 and 1.0 are one label, and NaN is missing."""
    position: dict[str, int] = {}
    moved = np.full(len(values) + 1, -1)
    for k, value in enumerate(values):
        if isinstance(value, float | np.floating):
            value = None if np.isnan(value) else str(value + 0).removesuffix(".0")
        if value is not None:
            moved[k] = position.setdefault(str(value), len(position))
    return Labels(list(position), moved[codes])


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def is_frame(value: object) -> bool:
    """Whether `value` is a data frame in memory. A library that is not loaded cannot have made it."""
    others = (("polars", "DataFrame"), ("pyarrow", "Table"))
    return is_pandas(value) or any(
        library in sys.modules and isinstance(value, getattr(sys.modules[library], kind)) for library, kind in others
    )


def require_distinct(names: Sequence[str]) -> None:
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"More than one column is called {quoted(twice)}. Give each column its own name.")


def _in_plain_types(frame: Any) -> Any:
    """A pandas frame with names that are text, and with its rarer types turned into ones that narwhals knows."""
    import pandas as pd

    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    require_distinct(list(frame.columns))
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.SparseDtype):
            frame[name] = frame[name].sparse.to_dense()
            dtype = frame[name].dtype
        if isinstance(dtype, pd.PeriodDtype):
            frame[name] = frame[name].dt.to_timestamp()
        elif dtype.kind == "c":
            raise InputError(f"Column {name!r} holds complex numbers. Use real ones.")
        elif not isinstance(dtype, np.dtype):
            continue
        elif dtype.kind == "O":
            frame[name] = _from_objects(name, frame[name])
        elif dtype.kind == "f" and dtype not in (np.float32, np.float64):
            frame[name] = frame[name].to_numpy().astype(float)
        elif not dtype.isnative:
            frame[name] = frame[name].to_numpy().astype(dtype.newbyteorder("="))
    return frame


def _from_objects(name: str, column: Any) -> Any:
    from pandas.api.types import infer_dtype

    held = infer_dtype(column, skipna=True)
    types = {"string": "string", "empty": "string", "boolean": "boolean", "integer": "Int64"}
    if held in ("floating", "mixed-integer-float", "integer-na", "decimal"):
        return column.where(column.notna(), np.nan).astype(float)
    if held in ("date", "time", "datetime", "datetime64", "timedelta"):  # only the kind of such a column matters
        return np.zeros(len(column), "datetime64[s]")
    if held.startswith("mixed") and any(isinstance(value, str) for value in column):
        raise InputError(
            f"Column {name!r} mixes text with other values. Give it one type: pd.to_numeric for numbers, or "
            ".astype(str) for categories."
        )
    return column.astype(types[held]) if held in types else column
