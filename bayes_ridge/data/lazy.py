"""Dask's collections and Polars' lazy frames, computed so that X, y and the weights stay paired."""

from typing import Any

import numpy as np

from bayes_ridge.data.table import is_frame, is_pandas
from bayes_ridge.errors import InputError


def is_dask(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__") and hasattr(type(value), "to_delayed")


def in_memory(X: Any, *vectors: Any) -> list[Any]:
    """X and its vectors, any of which may be None, computed together if they are lazy."""
    if hasattr(type(X), "collect_schema") and not is_frame(X):
        X = X.collect()
    if not any(map(is_dask, (X, *vectors))):
        return [X, *vectors]
    import dask

    if not all(_is_labelled(item) for item in (X, *vectors) if item is not None):
        _require_fixed_order(X, *vectors)
        return list(dask.compute(X, *vectors))
    import pandas as pd

    (blocks,) = dask.compute(row_blocks(X, *vectors))
    return [None if parts[0] is None else pd.concat(parts) for parts in zip(*blocks, strict=True)]


def row_blocks(X: Any, *vectors: Any) -> list[tuple[Any, ...]]:
    """For each block of a Dask X: its rows and those of each vector, as delayed values."""
    given = [item for item in (X, *vectors) if item is not None]
    if _is_labelled(X):
        if not all(_is_labelled(item) and item.npartitions == X.npartitions for item in given):
            raise InputError("With a Dask data frame, y and the weights must be columns of the same frame.")
        # Optimised apart, X and y would each get a shuffle of their own, which orders ties as it pleases.
        parts = [item.to_delayed(optimize_graph=False) for item in given]
    else:
        _require_fixed_order(*given)
        parts = _array_blocks(given)
    remaining = iter(parts)
    columns = [[None] * len(parts[0]) if item is None else next(remaining) for item in (X, *vectors)]
    return list(zip(*columns, strict=True))


def _is_labelled(value: Any) -> bool:
    return is_dask(value) and hasattr(type(value), "divisions")


def _require_fixed_order(*items: Any) -> None:
    """Rows that have been through a shuffle come out in a new order each time, so position cannot pair them."""
    from dask.utils import key_split

    given = [item for item in items if item is not None]
    for item in filter(is_dask, given) if len(given) > 1 else ():
        steps = {key_split(key) for key in (item.optimize() if _is_labelled(item) else item).__dask_graph__()}
        if any("shuffle" in step or "p2p" in step for step in steps):
            raise InputError(
                "These rows come from a shuffled Dask frame (set_index, sort_values or a merge), whose order is not "
                "fixed, so they cannot be paired by position. Give X and y as columns of that frame, not as arrays."
            )


def _array_blocks(items: list[Any]) -> list[Any]:
    import dask.array as da

    arrays = [
        a.to_dask_array() if _is_labelled(a) else da.asarray(a.to_numpy() if is_pandas(a, "Series") else a)
        for a in items
    ]
    arrays = [a[...].compute_chunk_sizes() if np.isnan(a.shape[0]) else a for a in arrays]
    if len({len(a) for a in arrays}) > 1:
        raise InputError(f"X, y and the weights must have the same rows, got shapes {[a.shape for a in arrays]}.")
    rows = arrays[0].chunks[0]
    return [a.rechunk((rows, *[-1] * (a.ndim - 1))).to_delayed().ravel() for a in arrays]
