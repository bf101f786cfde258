"""Read a sheet of an Excel workbook as a grid of text."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from bayes_ridge import limits
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.files.grid import Row, find_layout, to_batch
from bayes_ridge.files.numbers import COMMA_STYLE
from bayes_ridge.files.source import Dialect, Source
from bayes_ridge.files.survey import UNCALCULATED
from bayes_ridge.names import fold

type Grid = list[list[Any]]

_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>)?')


def open_workbook(path: Path, dialect: Dialect) -> Source:
    notes: list[str] = []
    try:
        if zipfile.is_zipfile(path):
            _require_small(path)
        with path.open("rb") as file:
            name, grid = _choose_sheet(CalamineWorkbook.from_filelike(file), dialect.sheet, notes)
        for row, column in _uncalculated(path, name):
            _put(grid, row, column, UNCALCULATED)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"The file is not a workbook that can be read ({error}). Save it again.") from error
    commas = dialect.decimal == "," or any(isinstance(c, str) and re.search(COMMA_STYLE, c) for r in grid for c in r)
    rows: list[Row] = [(line, [_cell_text(cell, commas) for cell in cells]) for line, cells in enumerate(grid, 1)]
    layout = find_layout(rows, dialect, "row", notes)
    return Source(to_batch(rows, layout), unnamed=layout.unnamed, notes=notes)


def _require_small(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                f"The workbook unpacks to more than the limit of {limits.WORKBOOK_BYTES / 1e9:g} GB. "
                "Save it as CSV or Parquet, which are streamed."
            )


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, notes: list[str]) -> tuple[str, Grid]:
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    names = [name for name in book.sheet_names if fold(name) == fold(wanted)] if wanted else visible
    if not names:
        raise InputError(f"There is no sheet {wanted!r}. The sheets are {quoted(book.sheet_names)}.")
    sheets = {name: book.get_sheet_by_name(name) for name in names}
    grids = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    name, *others = [name for name, grid in grids.items() if _holds_table(grid)] or names[:1]
    if others:
        raise InputError(f"The workbook has tables on the sheets {quoted([name, *others])}. Choose one with --sheet.")
    if sum(map(bool, grids.values())) > 1:
        notes.append(f"Read the sheet {name!r}; --sheet chooses another.")
    _fill_merged(grids[name], sheets[name].merged_cell_ranges or [])
    return name, grids[name]


def _holds_table(grid: Grid) -> bool:
    """Whether a sheet has rows of figures, as a page of remarks does not."""
    figures = (any(isinstance(c, float | int) for c in row) and sum(c != "" for c in row) > 1 for row in grid[:200])
    return sum(figures) >= 3


def _fill_merged(grid: Grid, ranges: Sequence[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A merged cell's value fills its range, unless it stands alone in its row, as a title or a footnote does."""
    for (top, left), (bottom, right) in ranges:
        if top < len(grid) and left < len(grid[top]) and sum(cell != "" for cell in grid[top]) > 1:
            for row in grid[top : bottom + 1]:
                row[left : right + 1] = [grid[top][left]] * len(row[left : right + 1])


def _uncalculated(path: Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and column of each formula that no spreadsheet program has calculated.

    Libraries that write formulas store nothing for them, or store 0 and ask for a full calculation on loading.
    """
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        target = next(link.attrib["Target"] for link in links if link.get("Id") in entry.attrib.values())
        formulas = _FORMULA.findall(archive.read(target[1:] if target.startswith("/") else f"xl/{target}"))
    placeholders = book.find("{*}calcPr[@fullCalcOnLoad]") is not None and all(f[3] in (b"", b"0") for f in formulas)
    for letters, row, attributes, value in formulas:
        if placeholders or (not value and b't="str"' not in attributes):
            yield int(row) - 1, sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters))) - 1


def _put(grid: Grid, row: int, column: int, value: str) -> None:
    if row < len(grid) and column < len(grid[row]):
        grid[row][column] = value


def _cell_text(cell: object, commas: bool) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # Beside decimal commas, 1.234 could pass for thousands.
    return text + "0" if commas and text[-4:-3] == "." and "e" not in text else text
