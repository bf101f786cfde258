"""Reduce rows that arrive in pieces, from an iterable or from Dask, and merge the pieces."""

import copy
import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_ridge.api.inputs import prepare, reduce_dataset, require_size
from bayes_ridge.arrays import Array
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.exact.reduction import Reduction, merge
from bayes_ridge.tables.design import Dataset, Design
from bayes_ridge.tables.frames import frame_source, is_frame, is_pandas

_ROWS_JUDGED = 2_000  # rows of a frame that decide what its columns are


@dataclass(frozen=True)
class Reduced:
    """A reduction, and what its columns mean."""

    design: Design
    reduction: Reduction
    target: str = "y"
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Dataset) -> "Reduced":
        return cls(data.design, reduce_dataset(data), data.target, data.notes)

    def __add__(self, other: "Reduced") -> "Reduced":
        design = self.design.union(other.design)
        require_size(len(self.reduction.factor) + len(other.reduction.factor), design.width)
        return replace(self, design=design, reduction=merge(self._under(design), other._under(design)))

    def _under(self, design: Design) -> Reduction:
        """The reduction as it would be had all the levels of `design` been known from the start."""
        if design == self.design:
            return self.reduction

        def recode(rows: Array, differences: bool) -> Array:
            return np.concatenate([self.design.recode(rows[..., :-1], design, differences), rows[..., -1:]], -1)

        r = self.reduction
        return Reduction(r.n, recode(r.origin, False), recode(r.offset, True), recode(r.factor, True))


@dataclass(frozen=True)
class _Judgement:
    """What the first rows of a frame showed: the predictors, and the columns that held anything."""

    design: Design | None = None
    filled: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()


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
    like = _judge([X for X, *_ in head])

    def reduced() -> Iterator[Reduced | None]:
        for number, piece in enumerate(itertools.chain(_drain(head), pieces), 1):
            try:
                yield _reduce_piece(like, *piece)
            except InputError as error:
                raise InputError(f"In batch {number}: {error}") from error

    return replace(_require_rows(total(reduced())), notes=like.notes)


def _drain[T](items: list[T]) -> Iterator[T]:
    while items:
        yield items.pop(0)


def _pieces(batches: Any) -> Iterator[tuple[Any, ...]]:
    for batch in batches if isinstance(batches, Iterable) else [batches]:
        if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
            raise InputError(f"Each batch must be (X, y) or (X, y, weights), but one is a {type(batch).__name__}.")
        yield tuple(batch)


def _judge(frames: list[Any]) -> _Judgement:
    """Arrays need none."""
    if not (frames := [frame for frame in frames if is_frame(frame) and len(frame)]):
        return _Judgement()
    if is_pandas(frames[0]):
        import pandas as pd

        declared = dict.fromkeys(frames[0].select_dtypes("category"), "category")
        sample = pd.concat(frames, join="inner" if len(frames) == 1 else "outer").astype(declared)
    else:
        import polars as pl

        sample = pl.concat(frames, how="diagonal_relaxed")
    data = prepare(sample, np.zeros(len(sample)))
    return _Judgement(data.design, frozenset([*data.design.names, *_filled(sample, data.design.names)]), data.notes)


def _filled(frame: Any, besides: Collection[str]) -> list[str]:
    """The frame's other columns that hold any value."""
    if not (others := [name for name in frame.columns if str(name) not in besides]):
        return []
    from bayes_ridge.tables.kinds import EMPTY, find_kinds

    kinds = find_kinds(frame_source(frame[others]), [str(name) for name in others])
    return [name for name, kind in kinds.items() if kind.role != EMPTY]


def _reduce_piece(like: _Judgement, X: Any, y: Any, weights: Any = None) -> Reduced | None:
    if np.shape(X)[:1] == np.shape(y)[:1] == (0,) or (weights is not None and not np.asarray(weights).any()):
        return None
    data = prepare(X, y, weights, like.design)
    if like.design and is_frame(X) and (late := _filled(X, like.filled | set(data.design.names))):
        raise InputError(
            f"Column {quoted(late)} was empty or absent in the first rows, but has values later. Drop it, or give "
            "it in every batch with the type float or category."
        )
    return Reduced.of(data)


def _require_rows(reduced: Reduced | None) -> Reduced:
    if reduced is None:
        raise InputError("There are no rows to fit. A generator can be read only once; make a new one.")
    return reduced


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__") and hasattr(value, "to_delayed")


def reduce_dask(X: Any, y: Any, weights: Any) -> Reduced:
    """Reduce each block of rows where it lies, and merge the results in a tree."""
    import dask

    vectors = [y] if weights is None else [y, weights]
    if hasattr(X, "columns"):
        if not all(is_dask(v) and v.npartitions == X.npartitions for v in vectors):
            raise InputError("With a Dask data frame, y and sample_weight must be columns of the same frame.")
        head = X.head(_ROWS_JUDGED, npartitions=-1) if len(X.partitions[0]) < _ROWS_JUDGED else X.head(_ROWS_JUDGED)
        like = _judge([head])
        parts = [item.to_delayed(optimize_graph=False) for item in (X, *vectors)]
    else:
        like, parts = _Judgement(), _row_blocks(X, vectors)
    level = [dask.delayed(_reduce_piece)(dask.delayed(like, traverse=False), *p) for p in zip(*parts, strict=True)]
    while len(level) > 1:
        level = [dask.delayed(total)(list(group)) for group in itertools.batched(level, 4)]
    return replace(_require_rows(level[0].compute()), notes=like.notes)


def _row_blocks(X: Any, vectors: list[Any]) -> list[Any]:
    """The blocks of X, whole rows each, and the matching blocks of each vector."""
    import dask.array as da

    arrays = [a.to_dask_array() if hasattr(a, "to_dask_array") else da.asarray(a) for a in (X, *vectors)]
    arrays = [a[...].compute_chunk_sizes() if np.isnan(a.shape[0]) else a for a in arrays]
    if len({len(a) for a in arrays}) > 1:
        raise InputError(f"X, y and the weights must have the same rows, got shapes {[a.shape for a in arrays]}.")
    rows = arrays[0].chunks[0]
    return [a.rechunk((rows, *[-1] * (a.ndim - 1))).to_delayed().ravel() for a in arrays]
