"""Rows that are ready to fit."""

from dataclasses import dataclass

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.model.design import Design


@dataclass(frozen=True)
class Dataset:
    """X has a column for each feature. `notes` say what was left out on the way, and why."""

    design: Design
    X: Array
    y: Array
    weights: Array | None = None
    target: str = "y"
    notes: tuple[str, ...] = ()
    lines: Array | None = None
    """Where each row stood in the user's table, if not at its own position."""
    place: str = "row"

    @property
    def counts(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def where(self, row: int | np.integer) -> str:
        return f"{self.place} {row + 1 if self.lines is None else self.lines[row]}"
