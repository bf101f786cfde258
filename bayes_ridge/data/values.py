"""The user's arrays as real numbers of the right shape, or an error that says what they are."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from bayes_ridge.arguments import require_room
from bayes_ridge.arrays import Array
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.sparse import SparseRows
from bayes_ridge.data.table import Table, is_frame, is_pandas
from bayes_ridge.errors import InputError


def _numbers(name: str, value: Any) -> Array:
    if hasattr(value, "toarray"):
        require_room(math.prod(value.shape), f"This needs {name} as a dense array, which", "use fewer rows or columns")
        value = value.toarray()
    try:
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        array = np.asarray(value)
        if array.dtype.kind in "OUS" or (array.itemsize > 8 and array.dtype.kind == "f") or not array.dtype.isnative:
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a rectangular array of numbers with none missing ({error}). "
            "For categories, give X as a data frame."
        ) from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, but its type is {array.dtype}. Convert it to float.")
    return array


def as_matrix(X: Any, keep_sparse: bool) -> Any:
    if keep_sparse and hasattr(X, "tocsr") and X.ndim == 2 and X.dtype.kind in "fiub":
        return SparseRows.of(X)
    matrix = _numbers("X", X)
    if matrix.ndim not in (1, 2):
        raise InputError(f"X must have shape (rows, columns), got {matrix.shape}.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def as_vector(name: str, value: Any, X: Any, n: int) -> Array:
    vector = _numbers(name, value).astype(float, copy=False)
    if vector.shape not in ((n,), (n, 1)):
        raise InputError(f"{name} must have one value for each of X's {n:,} rows, but its shape is {vector.shape}.")
    _require_paired(name, value, X)
    vector = vector.ravel()
    if not (finite := np.isfinite(vector)).all():
        raise not_finite(name, vector[finite.argmin()], f"row {finite.argmin() + 1}")
    return vector


def row_count(X: Any) -> int:
    """Of an X that has not been checked yet."""
    return X.shape[0] if getattr(X, "shape", ()) else len(X) if isinstance(X, list | tuple | range) else 1


def as_responses(Y: Any, X: Any) -> tuple[list[Hashable], list[str], Array]:
    """For each column of Y: what the user calls it, its name as text, and its values."""
    (Y,) = in_memory(Y)
    _require_paired("Y", Y, X)
    if isinstance(Y, Mapping):
        import pandas as pd

        Y = pd.DataFrame(Y)
    Y = Y.to_frame() if is_pandas(Y, "Series") else Y
    if is_frame(Y):
        names = (table := Table.of(Y)).names
        keys, values = list(Y.columns) if is_pandas(Y) else list(names), table.numbers(names)
    else:
        values = _numbers("Y", Y).astype(float, copy=False)
        values = values[:, None] if values.ndim == 1 else values
        keys = list(range(values.shape[-1] if values.ndim else 0))
        names = [f"y{k}" for k in keys]
    if values.ndim != 2 or not keys or len(values) != row_count(X):
        raise InputError(f"Y must have X's rows and a column for each response, but its shape is {values.shape}.")
    if not (finite := np.isfinite(values)).all():
        row, j = np.argwhere(~finite)[0]
        raise not_finite(f"Y's column {keys[j]!r}", values[row, j], f"row {row + 1}")
    return keys, names, values


def _require_paired(name: str, value: Any, X: Any) -> None:
    labelled = all(is_pandas(item) or is_pandas(item, "Series") for item in (X, value))
    if labelled and len(X) == len(value) and _labels_conflict(X.index, value.index):
        raise InputError(
            f"X and {name} have row labels in different orders, or only partly in common. Give {name}.loc[X.index] "
            f"to pair them by label, or {name}.to_numpy() to pair them by position."
        )


def _labels_conflict(first: Any, second: Any) -> bool:
    """Whether pairing by label and by position disagree. Labels 0, 1, 2, … may never have been chosen."""
    if first.equals(second):
        return False
    first, second = first.to_flat_index(), second.to_flat_index()
    common = first.isin(second)
    return common.all() or (common.any() and not any(list(i) == list(range(len(i))) for i in (first, second)))


def not_finite(what: str, value: float, where: str) -> InputError:
    kind = "a missing value (NaN)" if np.isnan(value) else "an infinite value"
    return InputError(f"{what} has {kind} in {where} (counting from 1). Drop that row, or fill it in.")
