"""Rows that are ready to fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array, blocks
from bayes_ridge.data.rows import Matrix, Rows, dense_part, take_rows
from bayes_ridge.model.design import Design

PER_ROW = ("y", "counts", "precision", "lines", "original")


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
    original: Array | None = None
    """The response in the user's units, if y is a transform of it."""

    @property
    def observed(self) -> Array:
        return self.y if self.original is None else self.original

    @cached_property
    def log_jacobian(self) -> Array | float:
        """What turns each row's log density of y into that of the observed value."""
        return self.design.transform.log_jacobian(self.observed) if self.design.transform else 0.0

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
        own: dict[str, Any] = {name: values[rows] for name in PER_ROW if (values := getattr(self, name)) is not None}
        own["lines"] = self.row_lines[rows]
        return replace(self, X=take_rows(self.X, rows), **own)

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
