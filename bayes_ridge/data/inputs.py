"""Check the user's arrays and frames once, and turn them into a dataset."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_ridge import limits
from bayes_ridge.arguments import require_room
from bayes_ridge.arrays import Array, blocks, in_threads
from bayes_ridge.data.coding import code_rows, response
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.lazy import in_memory
from bayes_ridge.data.planning import Plan
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.roles import Census, Roles, left_out_notes
from bayes_ridge.data.rows import Matrix, dense_part, take_rows
from bayes_ridge.data.sparse import SparseRows
from bayes_ridge.data.table import Table, is_frame, is_pandas
from bayes_ridge.data.values import as_matrix, as_vector, not_finite
from bayes_ridge.errors import InputError, warn
from bayes_ridge.formulas.terms import Formula
from bayes_ridge.model.design import Design
from bayes_ridge.names import find_columns


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    precision: Any = None,
    like: Design | None = None,
    plan: Plan | None = None,
    sigma_by: str | None = None,
    keep_sparse: bool = False,
) -> Dataset:
    """The rows as a dataset, less any of weight 0. A formula and a table may stand for X and y.

    `like` or `plan` say how to read the columns. X's numbers are not searched for NaN here: `reduce_dataset` finds
    out at no cost. A sparse X is made dense unless the caller can `keep_sparse`.
    """
    text, X, y = (X, y, None) if isinstance(X, str) else ("", X, y)
    has_formula = bool(text or (like and like.response) or (plan and plan.formula))
    X = as_frame(X) if has_formula else X
    given = {"y": y, "sample_weight": sample_weight, "precision": precision}
    X, *values = in_memory(X, *(None if isinstance(value, str) else value for value in given.values()))
    X = X if is_frame(X) else as_matrix(X, keep_sparse and not (like and like.spread))
    if 0 in X.shape:
        raise InputError(f"X is empty: its shape is {X.shape}. Give at least one row and one column.")
    is_array = not is_frame(X)
    X = _as_named(X) if is_array and (sigma_by or (like and like.spread)) else X
    table, vectors = Table.of(X) if is_frame(X) else None, {}
    for (name, value), computed in zip(given.items(), values, strict=True):
        if isinstance(value, str) and table and (has_formula or like):
            computed = table.numbers(find_columns([value], table.names))
        if value is not None or (name == "y" and not has_formula):
            vectors[name] = as_vector(name, computed, X, len(X))
    keep = np.ones(1, bool)
    for name in vectors.keys() - {"y"}:
        keep = keep & (vectors[name] != 0)
    if not keep.any():
        raise InputError(f"{' and '.join(sorted(vectors.keys() - {'y'}))} must not be all zero: no row would be left.")
    if not keep.all():
        vectors = {name: values[keep] for name, values in vectors.items()}
    name = Table.of(y).names[0] if is_frame(y) else getattr(y, "name", "")
    target, weights = (
        name if isinstance(name, str) and name else "y",
        (vectors.get("sample_weight"), vectors.get("precision")),
    )
    if not table:
        lines = None if keep.all() else np.flatnonzero(keep) + 1
        design, X = like or Design.unnamed(X.shape[1]), _conform(X if lines is None else take_rows(X, keep), like)
        return _checked(Dataset(design, X, vectors["y"], *weights, target, lines=lines))
    table = table.take(keep)
    if not (like or plan):
        formula = Formula.of(text, table.names) if text else None
        census = Census.of(table, columns_to_judge(table.names, formula, given.values()))
        spread = Formula.of(sigma_by, table.names, has_response=False) if sigma_by else None
        plan = replace(plan_for(census, formula), sigma_by=spread).learned_from(table, weights[0])
        warn_of_left_out(plan.roles)
    data = from_table(table, like or plan, vectors.get("y"), *weights, target)
    return replace(data, design=replace(data.design, named=False)) if is_array and not like else data


def _as_named(X: Array) -> Any:
    """An array as a frame, for a formula to name its columns."""
    import pandas as pd

    return pd.DataFrame(X, columns=Design.unnamed(X.shape[1]).names, dtype=float)


def as_frame(table: Any) -> Any:
    """The table that goes with a formula."""
    if isinstance(table, Mapping):
        import pandas as pd

        return pd.DataFrame(table)
    if not (is_frame(table) or hasattr(table, "columns")):
        raise InputError(f"A formula needs a data frame, as in fit('y ~ x', table); got a {type(table).__name__}.")
    return table


def columns_to_judge(names: Sequence[str], formula: Formula | None, weights: Iterable[object] = ()) -> list[str]:
    if not formula:
        return list(names)
    taken = {
        *(formula.response.columns if formula.response else ()),
        *(name for name in weights if isinstance(name, str)),
    }
    return list(
        dict.fromkeys([*(name for name in names if formula.has_dot and name not in taken), *formula.right.columns])
    )


def plan_for(census: Census, formula: Formula | None) -> Plan:
    return Plan(census.roles(formula.right.columns if formula else ()), formula)


def from_table(
    table: Table, how: Plan | Design | None, y: Array | None, counts: Array | None, precision: Array | None, target: str
) -> Dataset:
    """A formula has its own response. A `y` given beside it must be the same, in the user's units."""
    assert how
    design, notes = (how.design(table), tuple(left_out_notes(how.roles))) if isinstance(how, Plan) else (how, ())
    original = None
    if design.response:
        if y is not None and not set(design.response.node.columns) <= set(table.names):
            table = table.with_numbers(design.response.node.columns[0], y)
        given, (y, original), target = y, response(table, design), str(design.response)
        if given is not None and not np.array_equal(given, y if original is None else original):
            raise InputError(f"y is not the response of the formula, {target}.")
    assert y is not None
    X = code_rows(table, design)
    return _checked(Dataset(design, X, y, counts, precision, target, notes, table.lines, table.place, original))


def _checked(data: Dataset) -> Dataset:
    for name, values in (("sample_weight", data.counts), ("precision", data.precision)):
        if values is not None and (bad := ~((values > 0) & np.isfinite(values))).any():
            raise InputError(
                f"{name} must be finite and not negative, but {data.where(bad.argmax())} has {values[bad][0]:g}."
            )
    if data.counts is not None and (bad := data.counts % 1 != 0).any():
        raise InputError(
            f"Weights (sample_weight) count rows, so they must be whole numbers, but {data.where(bad.argmax())} has "
            f"{data.counts[bad][0]:.17g}. For rows of unequal reliability, such as 1/variance, give precision instead."
        )
    return data


def new_noise(precision: Any, X: Any, n: int) -> Array | None:
    """The noise variance of new rows, in units of σ²."""
    if precision is None:
        return None
    if isinstance(precision, str) and is_frame(X):
        precision = Table.of(X).numbers([*find_columns([precision], Table.of(X).names)])
    values = as_vector("precision", np.full(n, precision) if np.ndim(precision) == 0 else precision, X, n)
    if (values <= 0).any():
        raise InputError(f"precision must be positive, but row {(values <= 0).argmax() + 1} has {values.min():g}.")
    return 1 / values


def warn_of_left_out(roles: Roles) -> None:
    if notes := left_out_notes(roles):
        advice = "To use a column as it stands, give it the type float or category."
        warn(" ".join([*notes, advice]))


def new_rows(X: Any, design: Design, keep_sparse: bool = False) -> Matrix:
    """X as rows of `design`. A frame's columns are matched by name."""
    (X,) = in_memory(as_frame(X) if isinstance(X, Mapping) else X)
    by_label = design.named and is_pandas(X, "Series") and X.index.dtype.kind == "O"
    if by_label and set(design.columns) & set(map(str, X.index)):
        X = X.to_frame().T.infer_objects()  # one row of a frame
    if is_frame(X):
        matrix: Any = code_rows(Table.of(X), design)
    else:
        matrix = as_matrix(X, keep_sparse and not design.spread)
        matrix = _conform(matrix.T if np.ndim(X) == 1 and len(design.names) > 1 else matrix, design)
        matrix = code_rows(Table.of(_as_named(matrix)), design) if design.spread else matrix
    require_finite(matrix, design)
    return matrix


def _conform(matrix: Matrix, design: Design | None) -> Matrix:
    if design and (design.categories or design.formula):
        raise InputError("The fit has categories or a formula, so X must be a data frame with the same column names.")
    if design and matrix.shape[1] != len(design.names):
        raise InputError(f"X has {matrix.shape[1]} column(s), but {len(design.names)} are needed, as in the fit.")
    return matrix


def require_finite(X: Matrix, design: Design, lines: Array | None = None, place: str = "row") -> None:
    if isinstance(X, SparseRows) and np.isfinite(X.matrix.data).all():
        return
    numbers = dense_part(X)

    def check(rows: slice) -> None:
        if not (finite := np.isfinite(numbers[rows])).all():
            i, j = np.argwhere(~finite)[0]
            row = rows.start + i + 1 if lines is None else lines[rows.start + i]
            name = design.predictor_of(np.flatnonzero(design.is_numeric)[j])
            raise not_finite(f"X's column {name!r}", numbers[rows][i, j], f"{place} {row}")

    in_threads(check, blocks(len(numbers), numbers.shape[1], cells=2**21))


def require_size(n_rows: int, width: int) -> None:
    if min(n_rows, width) > limits.SHORT_SIDE or min(n_rows, width) * width > limits.CELLS:
        raise InputError(
            f"A design of {n_rows:,} rows by {width:,} columns is past the limits: either the rows or the "
            f"columns must number at most {limits.SHORT_SIDE:,}, and a design wider than it is tall can hold "
            f"{limits.CELLS:,} numbers. Use fewer columns."
        )


def reduce_dataset(data: Dataset, other_responses: int = 0) -> Reduction:
    """The reduction of a dataset, provided that its values are finite and of a size that floats can square."""
    require_size(len(data.y), dense_part(data.X).shape[1] - other_responses)
    require_room(int((~data.design.is_numeric).sum()) * dense_part(data.X).shape[1], "The levels' sums", "use fewer")
    reduction = Reduction.of(data)
    scatter = reduction.scatter
    with np.errstate(all="ignore"):
        size = scatter.norms / np.sqrt(scatter.n) + np.abs(scatter.origin) + np.abs(scatter.offset)
    usable = (size <= limits.LARGEST) & ((size == 0) | (size >= limits.SMALLEST))
    if not usable.all():
        require_finite(data.X, data.design, data.lines, data.place)
        if not (finite := np.isfinite(data.y)).all():
            raise not_finite(f"Column {data.target!r}", np.inf, data.where(finite.argmin()))
        j = int(usable.argmin())
        name = (
            data.target if j == len(usable) - 1 else data.design.predictor_of(np.flatnonzero(data.design.is_numeric)[j])
        )
        raise InputError(
            f"The values of {name!r} are too large or too small: their size must lie between "
            f"{limits.SMALLEST:g} and {limits.LARGEST:g}. Change their unit."
        )
    return reduction
