"""Check the user's arrays and frames once, and turn them into a dataset."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arrays import Array, blocks
from bayes_ridge.errors import InputError
from bayes_ridge.exact.reduction import Reduction, reduce_rows
from bayes_ridge.tables.design import Dataset, Design, weight_notes
from bayes_ridge.tables.frames import complete_values, float_matrix, frame_source, is_frame, is_pandas, materialised


def prepare(X: Any, y: Any, sample_weight: Any = None, like: Design | None = None) -> Dataset:
    """X, y and the weights as a dataset, less any rows of weight 0. `like` says how to read X's columns.

    An array X is not searched for NaN here: `reduce_dataset` finds out at no cost.
    """
    X = materialised(X)
    table: Any = X if is_frame(X) else _matrix(X)
    if 0 in table.shape:
        raise InputError(f"X is empty: its shape is {table.shape}. Give at least one row and one column.")
    response = _vector("y", y, X, len(table))
    weights = None if sample_weight is None else _vector("sample_weight", sample_weight, X, len(table))
    lines = None
    if weights is not None:
        if weights.min() < 0 or not weights.any():
            raise InputError("sample_weight counts rows, so it must not be negative, nor all zero.")
        if not (keep := weights > 0).all():
            table = table.filter(keep) if is_frame(table) and not is_pandas(table) else table[keep]
            response, weights, lines = response[keep], weights[keep], np.flatnonzero(keep) + 1
    if is_frame(table):
        design, matrix, notes = _from_frame(table, like)
    else:
        design, matrix, notes = like or Design.unnamed(table.shape[1]), _conform(table, like), ()
    if weights is not None and like is None:
        notes = (*notes, *weight_notes(weights.sum(), len(weights)))
    name = y.columns[0] if is_frame(y) else getattr(y, "name", None)
    target = name if isinstance(name, str) and name else "y"
    return Dataset(design, matrix, response, weights, target, notes, lines)


def new_rows(X: Any, design: Design) -> Array:
    """X as rows of `design`. A frame's columns are matched by name."""
    X = materialised(X)
    by_label = design.named and is_pandas(X, "Series") and X.index.dtype.kind == "O"
    if by_label and set(design.names) & set(map(str, X.index)):
        X = X.to_frame().T.infer_objects()  # one row of a frame
    if not is_frame(X):
        matrix = _matrix(X)
        matrix = _conform(matrix.T if np.ndim(X) == 1 and design.width > 1 else matrix, design)
    elif found := float_matrix(X, design):
        matrix = _conform(found[1], design)
    else:
        from bayes_ridge.tables.schema import match_columns

        source = frame_source(X)
        schema = match_columns(source, design)
        matrix = schema.matrix(complete_values(schema, source), design)
    require_finite(matrix, design)
    return matrix


def _from_frame(frame: Any, like: Design | None) -> tuple[Design, Array, tuple[str, ...]]:
    if found := float_matrix(frame, like):
        return found[0], _conform(found[1], like), ()
    from bayes_ridge.tables.scan import left_out_notes, merged_level_notes
    from bayes_ridge.tables.schema import Selection, choose_columns, match_columns

    source = frame_source(frame)
    schema = match_columns(source, like) if like else choose_columns(source, Selection())
    values = complete_values(schema, source)
    design = schema.design(values)
    matrix = schema.matrix(values, design)
    if like:
        name = dict(zip(design.names, like.names, strict=True))
        return replace(like, factors={name[key]: f for key, f in design.factors.items()}), matrix, ()
    notes = (*left_out_notes(schema), *merged_level_notes(schema, values))
    if notes:
        advice = "To use a column as it stands, give it the type float or category."
        warnings.warn(" ".join([*notes, advice]), UserWarning, stacklevel=4)
    return design, matrix, notes


def _numbers(name: str, value: Any) -> Array:
    if hasattr(value, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Give {name}.toarray(), or its rows in batches to fit_batches.")
    try:
        if isinstance(value, np.ma.MaskedArray):
            value = np.ma.filled(value.astype(float), np.nan)
        array = np.asarray(value)
        if array.dtype.kind in "OUS":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a rectangular array of numbers with none missing ({error}). "
            "For categories, give X as a data frame."
        ) from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, but its type is {array.dtype}. Convert it to float.")
    return array


def _matrix(X: Any) -> Array:
    matrix = _numbers("X", X)
    if matrix.ndim not in (1, 2):
        raise InputError(f"X must have shape (rows, columns), got {matrix.shape}.")
    return matrix[:, None] if matrix.ndim == 1 else matrix


def _conform(matrix: Array, design: Design | None) -> Array:
    if design and design.factors:
        raise InputError("The fit has categories, so X must be a data frame with the same column names.")
    if design and matrix.shape[1] != design.width:
        raise InputError(f"X has {matrix.shape[1]} column(s), but {design.width} are needed, as in the first rows.")
    return matrix


def _vector(name: str, value: Any, X: Any, n: int) -> Array:
    vector = _numbers(name, value).astype(float, copy=False)
    if vector.shape not in ((n,), (n, 1)):
        raise InputError(f"{name} must have one value for each of X's {n:,} rows, but its shape is {vector.shape}.")
    labelled = all(is_pandas(item) or is_pandas(item, "Series") for item in (X, value))
    if labelled and _labels_conflict(X.index, value.index):
        raise InputError(
            f"X and {name} have row labels in different orders, or only partly in common. Give {name}.loc[X.index] "
            f"to pair them by label, or {name}.to_numpy() to pair them by position."
        )
    vector = vector.ravel()
    if not (finite := np.isfinite(vector)).all():
        raise _not_finite(name, vector[finite.argmin()], int(finite.argmin()))
    return vector


def _labels_conflict(first: Any, second: Any) -> bool:
    """Whether pairing by label and by position disagree. Labels 0, 1, 2, … may never have been chosen."""
    if first.equals(second):
        return False
    common = first.isin(second)
    return common.all() or (common.any() and not any(list(i) == list(range(len(i))) for i in (first, second)))


def require_finite(X: Array, design: Design, lines: Array | None = None) -> None:
    for rows in blocks(len(X), X.shape[1]):
        if not (finite := np.isfinite(X[rows])).all():
            i, j = np.argwhere(~finite)[0]
            row = rows.start + i if lines is None else lines[rows.start + i] - 1
            raise _not_finite(f"X's column {_column_name(design, j)!r}", X[rows][i, j], row)


def _not_finite(what: str, value: float, row: int) -> InputError:
    kind = "a missing value (NaN)" if np.isnan(value) else "an infinite value"
    return InputError(f"{what} has {kind} in row {row + 1} (counting from 1). Drop that row, or fill it in.")


def _column_name(design: Design, column: int) -> str:
    return next(name for name, _, columns, _ in design.spans() if column < columns.stop)


def require_size(n_rows: int, width: int) -> None:
    if min(n_rows, width) > limits.SHORT_SIDE or min(n_rows, width) * width > limits.CELLS:
        raise InputError(
            f"A design of {n_rows:,} rows by {width:,} columns is past the limits: either the rows or the "
            f"columns must number at most {limits.SHORT_SIDE:,}, and a design wider than it is tall can hold "
            f"{limits.CELLS:,} numbers. Use fewer columns."
        )


def reduce_dataset(data: Dataset) -> Reduction:
    """The reduction of a dataset, provided that its values are finite and of a size that floats can square."""
    require_size(*data.X.shape)
    reduction = reduce_rows(data.X, data.y, data.weights)
    with np.errstate(all="ignore"):
        size = reduction.norms / np.sqrt(reduction.n) + np.abs(reduction.origin) + np.abs(reduction.offset)
    usable = (size <= limits.LARGEST) & ((size == 0) | (size >= limits.SMALLEST))
    if not usable.all():
        require_finite(data.X, data.design, data.lines)
        j = int(usable.argmin())
        name = data.target if j == data.design.width else _column_name(data.design, j)
        raise InputError(
            f"The values of {name!r} are too large or too small: their size must lie between "
            f"{limits.SMALLEST:g} and {limits.LARGEST:g}. Change their unit."
        )
    return reduction


def penalty(lam: object) -> float:
    if isinstance(lam, bool) or not isinstance(lam, Real) or not 0 <= float(lam) <= limits.LARGEST**4:
        raise InputError(f"lam must be a finite number, 0 or more; got {lam!r}.")
    return float(lam)


def tail_probabilities(prob: object) -> tuple[float, float]:
    """The probabilities at the two ends of an equal-tailed interval."""
    if not isinstance(prob, Real) or not 0 < float(prob) <= 0.999999:
        raise InputError(f"prob must lie above 0 and be at most 0.999999, such as 0.95; got {prob!r}.")
    return (1 - float(prob)) / 2, (1 + float(prob)) / 2


def count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number, 1 or more; got {value!r}.")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"seed must be a whole number that is 0 or more, a Generator or None; got {seed!r}."
        ) from error
