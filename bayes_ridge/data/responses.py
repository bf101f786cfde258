"""Several responses on the same rows, reduced together so that they share all that depends on X alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array, blocks, squared_norms
from bayes_ridge.data.dataset import Dataset
from bayes_ridge.data.inputs import reduce_dataset
from bayes_ridge.data.reduction import Reduction
from bayes_ridge.data.rows import Matrix, Rows
from bayes_ridge.data.scatter import Scatter, compress
from bayes_ridge.data.sparse import SparseRows
from bayes_ridge.model.design import Numbers
from bayes_ridge.model.model import Basis


@dataclass(frozen=True, eq=False)
class _OneOf(Reduction):
    """One of the `count` responses that are the last columns of `whole`."""

    whole: Any = None
    count: int = 1
    place: int = 0

    @cached_property
    def memo(self) -> dict[Any, Any]:
        return self.whole.memo

    def all_under(self, basis: Basis) -> tuple[Scatter, int]:
        if basis.matrix is not None and self.count > 1:
            from scipy import sparse

            basis = Basis(sparse.block_diag([basis.matrix, sparse.eye_array(self.count - 1)], format="csr"))
        return self.whole.under(basis), self.count


class _Column(Scatter):
    """The scatter of X and one response. Its factor would copy X's, so it is put together only if it is asked for."""

    def __init__(self, whole: Scatter, columns: Array) -> None:
        own = {name: getattr(whole, name)[columns] for name in ("origin", "offset", "norms")}
        vars(self).update(own, n=whole.n, _whole=whole, _columns=columns)

    @cached_property
    def factor(self) -> Array:
        whole, columns = vars(self)["_whole"].factor, vars(self)["_columns"]
        F = whole[: len(columns), columns]
        if len(whole) > len(columns):  # it is then a triangle, and the rows below X's have the residual alone
            F[-1, -1] = np.sqrt(squared_norms(whole[len(columns) - 1 :, columns[-1]]))
        return F


def reduce_responses(data: Dataset, Y: Array, names: Sequence[str]) -> Iterator[Reduction]:
    """The reduction of the dataset's rows with each column of Y for its y."""
    # Responses are reduced as further predictors, at a cost that grows with the square of their number.
    for part in blocks(len(names), 1, cells=max(256, 2 * data.X.shape[1]) if data.X.shape[1] < 2_000 else 2_000):
        *others, last = names[part]
        design = replace(data.design, terms=(*data.design.terms, Numbers(tuple(others))))
        X, y = _beside(data.X, Y[:, part][:, :-1]), Y[:, part.stop - 1]
        whole, count = reduce_dataset(replace(data, design=design, X=X, y=y, target=last), len(others)), len(others) + 1
        F = whole.scatter.factor
        width = F.shape[1] - count
        if width + 1 < len(F) < F.shape[1]:
            triangle = compress(np.vstack([F, np.zeros((F.shape[1] - len(F), F.shape[1]))]))
            whole = replace(whole, scatter=replace(whole.scatter, factor=triangle))
        shared = {f.name: getattr(whole, f.name) for f in fields(whole)} | {"two_values": whole.two_values[:, :width]}
        for place in range(count):
            columns, t = np.append(np.arange(width), width + place), whole.tally
            tally = replace(t, is_dense=data.design.is_numeric, products=t.products[:, columns]) if t else None
            own: dict[str, Any] = shared | {"scatter": _Column(whole.scatter, columns), "tally": tally}
            yield _OneOf(**own, whole=whole, count=count, place=place)


def _beside(X: Matrix, columns: Array) -> Matrix:
    if isinstance(X, SparseRows):
        from scipy import sparse

        return SparseRows(sparse.hstack([X.matrix, sparse.csr_array(columns)], format="csr"))
    if isinstance(X, Rows):
        return replace(
            X, dense=np.hstack([X.dense, columns]), is_dense=np.append(X.is_dense, [True] * columns.shape[1]) > 0
        )
    return np.hstack([X, columns])
