"""What every study shares: a page to write, and claims that must hold."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from textwrap import dedent

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

type Array = NDArray[np.float64]

BLUE, ORANGE, GREEN, PURPLE, GREY = "#1f5fa8", "#d55e00", "#009e73", "#b0559b", "#7c8b9c"

matplotlib.use("agg")
matplotlib.rcParams.update({
    "axes.prop_cycle": matplotlib.cycler(color=[BLUE, ORANGE, GREEN, PURPLE, GREY]),
    "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 11, "axes.titlelocation": "left",
    "axes.titleweight": "bold", "legend.frameon": False, "legend.fontsize": 9,
})  # fmt: skip


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, [":--", *["--:"] * (len(header) - 1)], *rows]
    cells = ([f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


class Page:
    """A Markdown page. With `small`, a study cuts its replications and tests the same claims."""

    def __init__(self, name: str, folder: Path, small: bool) -> None:
        self.name, self.folder, self.small = name, folder, small
        self.parts: list[str] = []
        self.broken: list[str] = []

    def text(self, markdown: str) -> None:
        self.parts.append(dedent(markdown).strip("\n"))

    def claim(self, holds: object, statement: str) -> None:
        self.parts.append(f"> **{'Holds' if holds else 'DOES NOT HOLD'}.** {statement}")
        if not holds:
            self.broken.append(statement)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.parts.append(markdown_table(header, rows))

    def figure(self, figure: Figure, description: str, suffix: str = "") -> None:
        name = f"{self.name}{suffix}.png"
        figure.savefig(self.folder / name, dpi=110, bbox_inches="tight", metadata={"Software": None})
        self.parts.append(f"![{description}]({name})")


def panels(columns: int, rows: int = 1) -> tuple[Figure, list]:
    figure = Figure(figsize=(4.6 * columns, 3.6 * rows), layout="constrained")
    return figure, list(np.ravel(figure.subplots(rows, columns)))


def run(*studies: Callable[[Page], None]) -> None:
    """Write each study's page, and exit with 1 if a claim does not hold."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--small", action="store_true", help="fewer replications")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "pages")
    arguments, broken = parser.parse_args(), []
    arguments.out.mkdir(parents=True, exist_ok=True)
    for study in studies:
        page = Page(Path(study.__code__.co_filename).stem, arguments.out, arguments.small)
        study(page)
        page.text(f"Every number here is written by [`analyses/{page.name}.py`](../{page.name}.py).")
        (page.folder / f"{page.name}.md").write_text("\n\n".join(page.parts) + "\n", encoding="utf-8")
        print(f"{page.name}: {'FAILED' if page.broken else 'all claims hold'}", *page.broken, sep="\n  ", flush=True)
        broken += page.broken
    sys.exit(1 if broken else 0)


def relative_error(found: Array, expected: Array) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
