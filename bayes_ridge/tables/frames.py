"""Data frames, from pandas or Polars, as tables."""

import sys
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError
from bayes_ridge.tables.design import Dataset, Design, find_columns
from bayes_ridge.tables.source import Batch, Source, require_distinct

if TYPE_CHECKING:
    import polars as pl

    from bayes_ridge.tables.schema import Schema, Values


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def is_frame(value: object) -> bool:
    return is_pandas(value) or ("polars" in sys.modules and isinstance(value, sys.modules["polars"].DataFrame))


def materialised(X: Any) -> Any:
    """A Dask frame, a lazy Polars one or an Arrow table as a data frame, so that its names count."""
    if is_frame(X) or is_pandas(X, "Series"):  # first, since pandas offers its labels as attributes
        return X
    if hasattr(X, "npartitions") and hasattr(X, "columns"):
        return X.compute()
    if hasattr(X, "collect_schema"):
        return X.collect()
    return X.to_pandas() if hasattr(X, "column_names") else X


def float_matrix(frame: Any, design: Design | None = None) -> tuple[Design, Array] | None:
    """A frame of floats as it stands, with no copy; None for any other, which needs a closer look."""
    names = [str(name) for name in frame.columns]
    require_distinct(names)
    if not all(t.kind == "f" if is_pandas(frame) else t.is_float() for t in set(frame.dtypes)):
        return None
    if design and design.factors:
        return None
    X = frame.to_numpy(dtype=float, na_value=np.nan) if is_pandas(frame) else frame.to_numpy()
    if design and (design.named or set(design.names) <= set(names)) and tuple(names) != design.names:
        position = {name: j for j, name in enumerate(names)}
        X = X[:, [position[name] for name in find_columns(design.names, names, " The fit needs it.")]]
    return design or Design(tuple(names)), X


def frame_source(frame: Any) -> Source:
    import polars as pl

    if is_pandas(frame):
        frame = pl.DataFrame([_from_pandas(str(name), column) for name, column in frame.items()])
    return Source(Batch(frame, np.arange(1, len(frame) + 1)))


def dataset_source(data: Dataset) -> Source:
    """A dataset of numbers as a table, to choose columns from."""
    import polars as pl

    return frame_source(
        pl.DataFrame(np.column_stack([data.X, data.y]), [*data.design.names, data.target], orient="row")
    )


def _from_pandas(name: str, column: Any) -> "pl.Series":
    import polars as pl

    if column.dtype.name == "category":
        labels = pl.Series(
            name,
            [str(label).removesuffix(".0" * isinstance(label, Real)) for label in column.cat.categories],
            pl.String,
        )
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return labels.gather(codes).cast(pl.Categorical)
    column = (column.sparse.to_dense() if hasattr(column, "sparse") else column).infer_objects()
    if column.dtype.kind in "Mm":  # only its kind matters, and Polars refuses some time zones
        return pl.Series(name, column.notna().to_numpy()).cast(pl.Int32).cast(pl.Date)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f" and column.dtype != np.float32:
        column = column.astype(float)
    if column.dtype.kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers. Use real ones.")
    if column.dtype.kind == "O":
        column = column.astype("string")
    return pl.Series(name, column.reset_index(drop=True))


def complete_values(schema: "Schema", source: Source) -> "Values":
    """The frame's values, provided that none is missing."""
    values = schema.read(source.head)
    if not (complete := values.complete()).all():
        row = int(complete.argmin())
        names = [name for name, value in zip(schema.numeric, values.numbers[row], strict=True) if np.isnan(value)]
        names += [name for name, (_, codes) in values.labels.items() if codes[row] < 0]
        raise InputError(
            f"X has missing values (NaN) in {(~complete).sum():,} row(s), first in column {names[0]!r}, "
            f"row {row + 1} (counting from 1). Drop or fill those rows."
        )
    return values
