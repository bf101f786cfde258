"""Design matrices that are never held whole as dense arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.data.sparse import SparseRows
from bayes_ridge.model.model import Basis, Model


@dataclass(frozen=True)
class Unseen:
    """A term's levels that a fit has not seen, and for each row: whether it has one, and the term's slopes."""

    labels: list[str]
    values: Array


@dataclass(frozen=True)
class Rows:
    """A matrix whose columns are those of `dense` where `is_dense`, and those of `sparse` elsewhere."""

    dense: Array
    sparse: Any
    is_dense: Array
    unseen: dict[str, Unseen] = field(default_factory=dict)
    spread: Array | None = None
    """The features of `sigma_by`."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), len(self.is_dense)

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Any) -> "Rows":
        unseen = {name: Unseen(u.labels, u.values[rows]) for name, u in self.unseen.items()}
        return Rows(
            self.dense[rows],
            self.sparse[rows],
            self.is_dense,
            unseen,
            None if self.spread is None else self.spread[rows],
        )

    def __matmul__(self, other: Any) -> Array:
        coded = self.sparse @ other[~self.is_dense]
        return self.dense @ other[self.is_dense] + (coded if isinstance(coded, np.ndarray) else coded.toarray())


type Matrix = Array | Rows | SparseRows


def take_rows(X: Matrix, rows: Array) -> Matrix:
    return SparseRows(X.matrix[rows]) if isinstance(X, SparseRows) else X[rows]


def dense_part(X: Matrix) -> Any:
    """The numeric features, whose rows are dense when they are read."""
    return X.dense if isinstance(X, Rows) else X


def stored_width(X: Matrix) -> int:
    """The numbers that a row takes."""
    return X.dense.shape[1] + X.sparse.nnz // max(len(X), 1) if isinstance(X, Rows) else X.shape[1]


def column(X: Matrix, feature: int) -> Array:
    return X @ (np.arange(X.shape[1]) == feature).astype(float) if isinstance(X, Rows) else X[:, feature]


def spread_columns(model: Model, X: Any) -> Array | None:
    """The columns that log σ is linear in, as its prior sees them."""
    return model.spread.columns(X.spread) if model.spread else None


def stack(parts: list[Any]) -> Matrix:
    if not isinstance(parts[0], Rows):
        return np.concatenate(parts)
    from scipy import sparse

    unseen = {}
    for name in {name for part in parts for name in part.unseen}:
        width = next(part.unseen[name].values.shape[1] for part in parts if name in part.unseen)
        own = [part.unseen.get(name, Unseen([], np.zeros((len(part), width)))) for part in parts]
        unseen[name] = Unseen(sorted({x for u in own for x in u.labels}), np.concatenate([u.values for u in own]))
    coded = sparse.vstack([part.sparse for part in parts], format="csr")
    spread = None if parts[0].spread is None else np.concatenate([part.spread for part in parts])
    return Rows(np.concatenate([part.dense for part in parts]), coded, parts[0].is_dense, unseen, spread)


@dataclass(frozen=True)
class Derived:
    """A dense matrix whose rows are worked out from those of `source` when they are asked for."""

    source: Any
    change: Callable[[Any], Array]
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.source), self.width

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Any) -> Array:
        return self.change(self.source[rows])


def in_coordinates(X: Matrix, basis: Basis) -> Any:
    """X B, to be read a block of rows at a time."""
    return dense_part(X) if basis.matrix is None else Derived(X, basis.rows, basis.matrix.shape[1])
