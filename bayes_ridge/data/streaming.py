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
from bayes_ridge.data.inputs import prepare, reduce_dataset, require_size, warn_of_left_out
from bayes_ridge.data.lazy import row_blocks
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.roles import Census, Roles, left_out_notes
from bayes_ridge.data.table import Table, is_frame
from bayes_ridge.errors import InputError
from bayes_ridge.model.design import Design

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


def total(parts: Iterable[Reduced | None]) -> Reduced | None:
    whole = None
    for part in filter(None, parts):
        whole = whole + part if whole else part
    return whole


def reduce_batches(batches: Any) -> Reduced:
    pieces = _pieces(batches)
    head: list[tuple[Any, ...]] = []
    for piece in pieces:
        head.append(copy.deepcopy(piece) if is_frame(piece[0]) else piece)  # the caller may reuse its buffers
        if not is_frame(piece[0]) or sum(len(X) for X, *_ in head) >= _ROWS_JUDGED:
            break
    roles = reduce(operator.add, (_census(X) for X, *_ in head), Census({}, {})).roles()

    def reduced() -> Iterator[Reduced | None]:
        for number, piece in enumerate(itertools.chain(_drain(head), pieces), 1):
            try:
                yield _reduce_piece(roles, *piece)
            except InputError as error:
                raise InputError(f"In batch {number}: {error}") from error

    whole = _require_rows(total(reduced()))
    for name, role in whole.census.roles().items():
        if role != (first := roles.get(name, "absent")):
            raise InputError(
                f"Column {name!r} was {first} in the first rows, but is {role} in all of them, and batches are read "
                "only once. Drop it, or give it in every batch with the type float or category."
            )
    return _with_notes(whole, roles)


def reduce_dask(X: Any, y: Any, weights: Any, precision: Any) -> Reduced:
    """Reduce each block of rows where it lies, and merge the results in a tree."""
    import dask

    blocks, roles = row_blocks(X, y, weights, precision), {}
    if hasattr(X, "columns"):
        roles = reduce(operator.add, dask.compute(*(dask.delayed(_census)(block[0]) for block in blocks))).roles()
    level = [dask.delayed(_reduce_piece)(dask.delayed(roles, traverse=False), *block) for block in blocks]
    while len(level) > 1:
        level = [dask.delayed(total)(list(group)) for group in itertools.batched(level, 4)]
    return _with_notes(_require_rows(level[0].compute()), roles)


def _drain[T](items: list[T]) -> Iterator[T]:
    while items:
        yield items.pop(0)


def _pieces(batches: Any) -> Iterator[tuple[Any, ...]]:
    for batch in batches if isinstance(batches, Iterable) else [batches]:
        if not isinstance(batch, tuple | list) or len(batch) not in (2, 3, 4):
            raise InputError(
                f"Each batch must be (X, y), then any counts and precisions, but one is a {type(batch).__name__}."
            )
        yield tuple(batch)


def _census(X: Any) -> Census:
    if not is_frame(X) or not len(X):
        return Census({}, {})
    table = Table.of(X)
    return Census.of(table, table.names)


def _reduce_piece(roles: Roles, X: Any, y: Any, weights: Any = None, precision: Any = None) -> Reduced | None:
    if np.shape(X)[:1] == np.shape(y)[:1] == (0,) or (weights is not None and not np.asarray(weights).any()):
        return None
    return replace(Reduced.of(prepare(X, y, weights, precision, roles=roles or None)), census=_census(X))


def _with_notes(reduced: Reduced, roles: Roles) -> Reduced:
    warn_of_left_out(roles)
    return replace(reduced, notes=tuple(left_out_notes(roles)))


def _require_rows(reduced: Reduced | None) -> Reduced:
    if reduced is None:
        raise InputError("There are no rows to fit. A generator can be read only once; make a new one.")
    return reduced
