"""Reduce rows that arrive in pieces, from an iterable or from Dask, and merge the pieces."""

import copy
import itertools
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from bayes_ridge.data.coding import level_mover
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import (
    as_frame,
    columns_to_judge,
    plan_for,
    prepare,
    reduce_dataset,
    require_size,
    warn_of_left_out,
)
from bayes_ridge.data.lazy import in_memory, row_blocks
from bayes_ridge.data.planning import Plan
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.roles import Census, left_out_notes
from bayes_ridge.data.table import Table, is_frame
from bayes_ridge.errors import InputError
from bayes_ridge.formulas.terms import Formula
from bayes_ridge.model.design import Design
from bayes_ridge.names import find_columns

_ROWS_JUDGED = 2_000  # rows of batches that are held back to decide what their columns are


@dataclass(frozen=True)
class Reduced:
    """A reduction, and what its columns mean."""

    design: Design
    reduction: Reduction
    target: str = "y"
    notes: tuple[str, ...] = ()
    census: Census = field(default_factory=lambda: Census({}, {}))

    @classmethod
    def of(cls, data: Dataset) -> "Reduced":
        return cls(data.design, reduce_dataset(data), data.target, data.notes)

    def __add__(self, other: "Reduced") -> "Reduced":
        design = self.design.union(other.design)
        require_size(self.reduction.rows + other.reduction.rows, int(self.reduction.is_dense.sum()))
        reduction = self._under(design) + other._under(design)
        return replace(self, design=design, reduction=reduction, census=self.census + other.census)

    def _under(self, design: Design) -> Reduction:
        """The reduction as it would be had all the levels of `design` been known from the start."""
        if design.terms == self.design.terms:
            return self.reduction
        return self.reduction.widened(level_mover(self.design, design), design.is_numeric)


@dataclass(frozen=True)
class _Piece:
    """A batch. With a formula, X is its table and there is no y."""

    formula: str
    X: Any
    y: Any
    counts: Any = None
    precision: Any = None


def total(parts: Iterable[Reduced | None]) -> Reduced | None:
    whole = None
    for part in filter(None, parts):
        whole = whole + part if whole else part
    return whole


def reduce_batches(batches: Any) -> Reduced:
    pieces = _pieces(batches)
    head: list[_Piece] = []
    for piece in pieces:
        head.append(copy.deepcopy(piece) if is_frame(piece.X) else piece)  # the caller may reuse its buffers
        if not is_frame(piece.X) or sum(len(own.X) for own in head) >= _ROWS_JUDGED:
            break
    text = head[0].formula if head else ""
    formula = Formula.of(text, Table.of(head[0].X).names) if text else None
    plan = plan_for(reduce(operator.add, (_census(piece, formula) for piece in head), Census({}, {})), formula)

    def reduced() -> Iterator[Reduced | None]:
        for number, piece in enumerate(itertools.chain(_drain(head), pieces), 1):
            try:
                if piece.formula != text:
                    raise InputError("Every batch must have the same formula.")
                yield _reduce_piece(plan, piece)
            except InputError as error:
                raise InputError(f"In batch {number}: {error}") from error

    whole = _require_rows(total(reduced()))
    for name, role in plan_for(whole.census, formula).roles.items():
        if role != (first := plan.roles.get(name, "absent")):
            raise InputError(
                f"Column {name!r} was {first} in the first rows, but is {role} in all of them, and batches are read "
                "only once. Drop it, or give it in every batch with the type float or category."
            )
    return _with_notes(whole, plan)


def reduce_dask(X: Any, y: Any, counts: Any, precision: Any) -> Reduced:
    """Reduce each block of rows where it lies, and merge the results in a tree."""
    import dask

    text, X, y = (X, y, None) if isinstance(X, str) else ("", X, y)
    formula, plan = Formula.of(text, list(map(str, X.columns))) if text else None, Plan({})
    named = [own if isinstance(own, str) and text else None for own in (counts, precision)]
    vectors = [None if name else own for name, own in zip(named, (counts, precision), strict=True)]
    pieces = [
        dask.delayed(_Piece)(text, rows, response, named[0] or weights[0], named[1] or weights[1])
        for rows, response, *weights in row_blocks(X, y, *vectors)
    ]
    if hasattr(X, "columns"):
        censuses = dask.compute(
            *(dask.delayed(_census)(piece, dask.delayed(formula, traverse=False)) for piece in pieces)
        )
        plan = plan_for(reduce(operator.add, censuses), formula)
    if needed := list(dict.fromkeys(name for node in plan.stateful for name in node.columns)):
        columns, weights = in_memory(X[needed], X[counts] if named[0] else counts)
        plan = plan.learned_from(Table.of(columns), None if weights is None else np.asarray(weights, float))
    level = [dask.delayed(_reduce_piece)(dask.delayed(plan, traverse=False), piece) for piece in pieces]
    while len(level) > 1:
        level = [dask.delayed(total)(list(group)) for group in itertools.batched(level, 4)]
    return _with_notes(_require_rows(level[0].compute()), plan)


def _drain[T](items: list[T]) -> Iterator[T]:
    while items:
        yield items.pop(0)


def _pieces(batches: Any) -> Iterator[_Piece]:
    for batch in batches if isinstance(batches, Iterable) else [batches]:
        if not isinstance(batch, tuple | list) or len(batch) not in (2, 3, 4):
            raise InputError(
                f"Each batch must be (X, y), then any counts and precisions, but one is a {type(batch).__name__}."
            )
        first, second, *weights = batch
        yield _Piece(first, as_frame(second), None, *weights) if isinstance(first, str) else _Piece("", *batch)


def _census(piece: _Piece, formula: Formula | None) -> Census:
    if not is_frame(piece.X) or not len(piece.X):
        return Census({}, {})
    table = Table.of(piece.X)
    return Census.of(
        table, find_columns(columns_to_judge(table.names, formula, (piece.counts, piece.precision)), table.names)
    )


def _reduce_piece(plan: Plan, piece: _Piece) -> Reduced | None:
    is_empty = np.shape(piece.X)[:1] == (0,) and (piece.y is None or np.shape(piece.y)[:1] == (0,))
    if is_empty or any(np.ndim(own) and not np.asarray(own).any() for own in (piece.counts, piece.precision)):
        return None
    how = plan if plan.roles or plan.formula else None
    data = prepare(piece.X, piece.y, piece.counts, piece.precision, plan=how, keep_sparse=True)
    return replace(Reduced.of(data), census=_census(piece, plan.formula))


def _with_notes(reduced: Reduced, plan: Plan) -> Reduced:
    warn_of_left_out(plan.roles)
    return replace(reduced, notes=tuple(left_out_notes(plan.roles)))


def _require_rows(reduced: Reduced | None) -> Reduced:
    if reduced is None:
        raise InputError("There are no rows to fit. A generator can be read only once; make a new one.")
    return reduced
