"""Charts as lists of marks in percentages of the frame, which the template draws as SVG.

The browser then sets every label itself, at its normal size on any screen and in any script.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayes_ridge.arrays import Array
from bayes_ridge.display import number

MOST_POINTS = 1_200


@dataclass(frozen=True)
class Axis:
    """On a `log` axis the values are base-10 logarithms."""

    label: str
    lo: float
    hi: float
    log: bool = False

    @classmethod
    def around(cls, label: str, *values: Any, log: bool = False) -> "Axis":
        flat = np.concatenate([np.ravel(value) for value in values])
        lo, hi = float(flat.min()), float(flat.max())
        margin = 0.04 * (hi - lo) or abs(lo) / 10 or 1.0
        return cls(label, lo - margin, hi + margin, log)

    def place(self, values: Any) -> Any:
        return np.round(100 * np.clip((np.asarray(values) - self.lo) / (self.hi - self.lo), 0, 1), 2).tolist()

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.hi - self.lo) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = max(unit * next(k for k in (1, 2, 5, 10) if k * unit >= rough), float(self.log))
        values = step * np.arange(math.ceil(self.lo / step), math.floor(self.hi / step) + 1)
        return [(self.place(v), number(10.0**v, 1) if self.log else number(v, 1, 10 * step)) for v in values]


@dataclass(frozen=True)
class Chart:
    """`key` pairs the style of a mark with its meaning."""

    x: Axis
    y: Axis
    caption: str
    key: list[tuple[str, str]] = field(default_factory=list)
    shapes: list[tuple[str, str, str]] = field(default_factory=list)
    dots: list[tuple[float, float]] = field(default_factory=list)

    def line(self, x: Any, y: Any, style: str) -> None:
        self.shapes.append(("polyline", style, self._path(x, y)))

    def band(self, x: Any, lower: Any, upper: Any, style: str) -> None:
        self.shapes.append(("polygon", style, self._path(np.append(x, x[::-1]), np.append(lower, upper[::-1]))))

    def points(self, x: Array, y: Array) -> None:
        self.dots.extend((a, round(100 - b, 2)) for a, b in zip(self.x.place(x), self.y.place(y), strict=True))

    def _path(self, x: Any, y: Any) -> str:
        return " ".join(f"{a},{100 - b:.2f}" for a, b in zip(self.x.place(x), self.y.place(y), strict=True))


def some_rows(n: int) -> tuple[Array, str]:
    """The rows to draw, and a sentence that says so if they are not all."""
    if n <= MOST_POINTS:
        return np.arange(n), ""
    rows = np.random.default_rng(0).choice(n, MOST_POINTS, replace=False)
    return rows, f" A random {MOST_POINTS:,} of the {n:,} rows are drawn."
