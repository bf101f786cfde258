"""Draw charts with Matplotlib, in the page's colours."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_ridge.display import plain
from bayes_ridge.reporting.charts import Axis, Chart

_BLUE, _ORANGE, _GREY = "#1f5fa8", "#d55e00", "#7c8b9c"
_STYLES: dict[str, dict[str, Any]] = {
    "band": {"color": _BLUE, "alpha": 0.16, "linewidth": 0},
    "grey": {"color": _GREY, "alpha": 0.45, "linewidth": 0},
    "rule": {"color": _GREY, "linewidth": 1, "linestyle": "--"},
    "faint": {"color": _GREY, "alpha": 0.5, "linewidth": 0.8},
    "model": {"color": _BLUE},
    "data": {"color": _ORANGE},
    **{f"series{k}": {"color": c} for k, c in enumerate([_BLUE, _ORANGE, "#009e73", "#b0559b", "#c99700"])},
}
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a column's name may hold $, _ or \
_WIDTH, _HEIGHT = 6.4, 4.4  # of one chart, in inches
_LINE, _NAME = 64, 32  # the characters that fit in a caption's line, and in a name's
_FEW_DOTS = 50  # more than this overlap, and are drawn small and faint


def draw(*charts: Chart) -> Figure:
    """The charts side by side."""
    figure, row = plt.subplots(
        1, len(charts), figsize=(_WIDTH * len(charts), _HEIGHT), layout="constrained", squeeze=False
    )
    for axes, chart in zip(row[0], charts, strict=True):
        _draw_chart(axes, chart)
    return figure


def draw_forest(rows: Sequence[tuple[str, float, float, float, bool]], axis: Axis, caption: str) -> Figure:
    """A row is a name, a mean, the ends of its interval, and whether that excludes zero."""
    names = [_wrapped(row[0], _NAME, most_lines=2) for row in rows]
    figure, axes = plt.subplots(figsize=(_WIDTH + 1, 1.5 + 0.36 * len(rows)), layout="constrained")
    axes.axvline(axis.shown(0), **_STYLES["rule"])
    for k, (_, mean, lower, upper, clear) in enumerate(rows):
        colour = _BLUE if clear else _GREY
        axes.plot(axis.shown([lower, upper]), [k, k], color=colour)
        axes.plot(axis.shown(mean), k, "o", color=colour, markerfacecolor=colour if clear else axes.get_facecolor())
    axes.set_yticks(range(len(rows)), names, **_LITERAL)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    _frame(axes, caption, x=axis)
    return figure


def _draw_chart(axes: Axes, chart: Chart) -> None:
    drawn: dict[str, Artist] = {}
    for mark in chart.marks:
        paint = axes.fill if mark.filled else axes.plot
        style = _STYLES.get(mark.style, _STYLES["band" if mark.filled else "model"])
        drawn[mark.style] = paint(chart.x.shown(mark.x), chart.y.shown(mark.y), **style)[0]
    if chart.scatter:
        x, y = np.transpose(chart.scatter)
        size, alpha = (28, 0.8) if len(x) <= _FEW_DOTS else (14, 0.4)
        axes.scatter(chart.x.shown(x), chart.y.shown(y), size, plt.rcParams["text.color"], alpha=alpha, linewidths=0)
    _frame(axes, chart.caption, x=chart.x, y=chart.y)
    if key := [(drawn[style], _wrapped(text, _NAME, most_lines=2)) for style, text in chart.key if style in drawn]:
        _legend(axes, key)


def _legend(axes: Axes, key: list[tuple[Artist, str]]) -> None:
    """Under the chart, where it hides nothing."""
    legend = axes.legend(
        [artist for artist, _ in key],
        [""] * len(key),  # set below, since Matplotlib may drop a label that starts with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, -0.18),
        ncols=2,
        frameon=False,
        fontsize="small",
    )
    for label, (_, text) in zip(legend.get_texts(), key, strict=True):
        label.set(text=text, **_LITERAL)


def _frame(axes: Axes, caption: str, **sides: Axis) -> None:
    for side, axis in sides.items():
        axes.set(**{f"{side}scale": "log"} if axis.log else {})
        axes.set(**{f"{side}lim": axis.shown([axis.lo, axis.hi])})
        getattr(axes, f"set_{side}label")(_wrapped(axis.label, _LINE), **_LITERAL)
    axes.set_title(_wrapped(caption, _LINE), loc="left", fontsize="medium", **_LITERAL)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    axes.set_axisbelow(True)


def _wrapped(text: str, width: int, most_lines: int | None = None) -> str:
    return textwrap.fill(plain(text), width, max_lines=most_lines, placeholder="…")
