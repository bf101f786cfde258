"""The array type that every layer speaks, and the means to walk a large one in pieces."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

EPS = float(np.finfo(float).eps)

_lent = ContextVar("threads", default=0)


def blocks(n_rows: int, width: int, cells: int = 2**16, at_least: int = 1) -> Iterator[slice]:
    """Cut `n_rows` rows of `width` numbers into slices of about `cells` numbers."""
    step = max(at_least, cells // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def as_slice(rows: Array) -> Array | slice:
    """Increasing positions as a slice if they have no gap, since that indexes without copying."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and rows[-1] - rows[0] + 1 == len(rows) else rows


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many threads as BLAS may use, so that whatever limits it limits ours too."""
    return _lent.get() or min([8, *(pool["num_threads"] for pool in _blas().info() or [{"num_threads": 1}])])


@contextmanager
def own_threads(wanted: bool = True) -> Iterator[None]:
    """Take BLAS's threads for `in_threads`. Once woken they spin for a while, on the cores that ours would use."""
    if not wanted:
        yield
        return
    token = _lent.set(thread_count())
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _lent.reset(token)


def in_threads[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map `work` over `items` in threads, with BLAS at one thread in each. Only a few items are drawn ahead."""
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2))
    if len(first) < 2 or (threads := thread_count()) == 1:
        return [work(item) for item in itertools.chain(first, remaining)]
    found: list[R] = []
    running: deque[Future[R]] = deque()
    with own_threads(), ThreadPoolExecutor(threads, initializer=partial(_lent.set, 1)) as pool:
        while first:
            running.append(pool.submit(work, first.pop(0)))
        for item in remaining:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                found.append(running.popleft().result())
        return found + [future.result() for future in running]


def one_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The items, each made in another thread while the one before it is used."""
    if thread_count() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def frozen(values: Array) -> Array:
    """A read-only copy, for a result to hold."""
    copy = np.array(values)
    copy.flags.writeable = False
    return copy


def squared_norms(rows: Array) -> Array:
    """The sum of squares along the last axis, with no temporary array."""
    return np.einsum("...j,...j->...", rows, rows)
