"""Rows that are ready to fit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_ridge.arrays import Array, blocks
from bayes_ridge.data.rows import Matrix, Rows, dense_part
from bayes_ridge.model.design import Design


@dataclass(frozen=True)
class Dataset:
    """X has a column for each feature. `notes` say what was left out on the way, and why.

    Row i stands for `counts[i]` cases, each with the noise variance σ² / `precision[i]`. None means 1 throughout.
    """

    design: Design
    X: Matrix
    y: Array
    counts: Array | None = None
    precision: Array | None = None
    target: str = "y"
    notes: tuple[str, ...] = ()
    lines: Array | None = None
    """Where each row stood in the user's table, if not at its own position."""
    place: str = "row"

    @cached_property
    def weights(self) -> Array | None:
        """Each row's weight in a sum of squares."""
        if self.counts is None or self.precision is None:
            return self.precision if self.counts is None else self.counts
        return self.counts * self.precision

    @property
    def row_counts(self) -> Array:
        return np.ones(len(self.y)) if self.counts is None else self.counts

    @property
    def row_precision(self) -> Array:
        return np.ones(len(self.y)) if self.precision is None else self.precision

    @property
    def row_lines(self) -> Array:
        return np.arange(1, len(self.y) + 1) if self.lines is None else self.lines

    def where(self, row: int | np.integer) -> str:
        return f"{self.place} {self.row_lines[row]}"

    def take(self, rows: Array) -> "Dataset":
        counts, precision = (None if values is None else values[rows] for values in (self.counts, self.precision))
        return replace(
            self, X=self.X[rows], y=self.y[rows], counts=counts, precision=precision, lines=self.row_lines[rows]
        )

    def distinct(self) -> "Dataset":
        """The first of each set of rows that are alike in every value, counted once."""
        first: dict[bytes, int] = {}
        for rows in blocks(len(self.y), self.X.shape[1]):
            X = self.X[rows]
            values = np.column_stack(
                [dense_part(X), self.y[rows], *([X.sparse.toarray()] if isinstance(X, Rows) else [])]
            )
            for k, row in enumerate(values + 0.0, rows.start):
                first.setdefault(row.tobytes(), k)
        return replace(self.take(np.array(list(first.values()))), counts=None)
