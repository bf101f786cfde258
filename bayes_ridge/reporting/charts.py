"""Charts as marks in the data's coordinates, which the page draws as SVG and `drawing` with Matplotlib.

The page takes them in percentages of the frame. The browser then sets every label itself, at its normal size on any
screen and in any script.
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

    def value_at(self, places: Any) -> Array:
        """The inverse of `place`, to a ten-thousandth of the axis."""
        return self.lo + np.asarray(places) / 100 * (self.hi - self.lo)

    def shown(self, values: Any) -> Any:
        """The values as a reader knows them, which on a log axis is not as they are held."""
        return 10.0 ** np.asarray(values) if self.log else np.asarray(values)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.hi - self.lo) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = max(unit * next(k for k in (1, 2, 5, 10) if k * unit >= rough), float(self.log))
        values = step * np.arange(math.ceil(self.lo / step), math.floor(self.hi / step) + 1)
        return [(self.place(v), number(10.0**v, 1) if self.log else number(v, 1, 10 * step)) for v in values]


@dataclass(frozen=True)
class Mark:
    """A line through the points, or the area inside it if `filled`."""

    x: Array
    y: Array
    style: str
    filled: bool = False


@dataclass(frozen=True)
class Chart:
    """`key` pairs the style of a mark with its meaning."""

    x: Axis
    y: Axis
    caption: str
    key: list[tuple[str, str]] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    scatter: list[tuple[float, float]] = field(default_factory=list)

    def line(self, x: Any, y: Any, style: str) -> None:
        self.marks.append(Mark(np.array(x), np.array(y), style))

    def band(self, x: Any, lower: Any, upper: Any, style: str) -> None:
        self.marks.append(Mark(np.append(x, x[::-1]), np.append(lower, upper[::-1]), style, filled=True))

    def points(self, x: Array, y: Array) -> None:
        self.scatter.extend(zip(x, y, strict=True))

    @property
    def shapes(self) -> list[tuple[str, str, str]]:
        """For the page: each mark's SVG element, style and points."""
        return [("polygon" if mark.filled else "polyline", mark.style, self._path(mark)) for mark in self.marks]

    @property
    def dots(self) -> list[tuple[float, float]]:
        """For the page: each point's distance from the left and from the top."""
        x, y = np.reshape(self.scatter, (-1, 2)).T
        return [(a, round(100 - b, 2)) for a, b in zip(self.x.place(x), self.y.place(y), strict=True)]

    def _path(self, mark: Mark) -> str:
        return " ".join(f"{a},{100 - b:.2f}" for a, b in zip(self.x.place(mark.x), self.y.place(mark.y), strict=True))


def some_rows(n: int) -> tuple[Array, str]:
    """The rows to draw, and a sentence that says so if they are not all."""
    if n <= MOST_POINTS:
        return np.arange(n), ""
    rows = np.random.default_rng(0).choice(n, MOST_POINTS, replace=False)
    return rows, f" A random {MOST_POINTS:,} of the {n:,} rows are drawn."
