"""Open a CSV, TSV, Parquet or Excel file as a table."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.errors import InputError, quoted
from bayes_ridge.tables.delimited import open_delimited
from bayes_ridge.tables.design import fold
from bayes_ridge.tables.grid import Row, find_layout, table_rows, to_batch
from bayes_ridge.tables.numbers import COMMA_STYLE
from bayes_ridge.tables.source import Batch, Dialect, Source

_PARQUET_CELLS = 2**20


def open_table(path: Path, dialect: Dialect) -> Source:
    """The table in a file, whose kind is told by its first bytes and not by its name."""
    if path.exists() and not path.is_file():
        raise InputError(f"{str(path)!r} is not an ordinary file. Give the path of a saved table.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from error
    if magic == b"PAR1":
        return _open_parquet(path, dialect)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _open_workbook(path, dialect)
    return open_delimited(path, dialect)


def _open_parquet(path: Path, dialect: Dialect) -> Source:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def read(columns: Sequence[str] | None, skip: int) -> Iterator[Batch]:
        try:
            with pq.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
                size, done = max(2_000, _PARQUET_CELLS // max(1, len(file.schema_arrow))), 0
                for k, batch in enumerate(file.iter_batches(size, columns=columns)):
                    lines, done = np.arange(done, done + len(batch)) + 1, done + len(batch)
                    if k >= skip:
                        yield Batch(pl.DataFrame(batch), lines, done / file.metadata.num_rows)
        except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The Parquet file is damaged or cut short ({error}). Save it again.") from error

    head = next(read(None, 0), None)
    if head is None:
        raise InputError("The Parquet file has no rows.")
    index = frozenset(name for name in head.frame.columns if name.startswith("__index_level_"))
    return Source(head, lambda needed, _: read(list(needed), 1), dialect, unnamed=index)


def _open_workbook(path: Path, dialect: Dialect) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
                    raise InputError(
                        f"The workbook unpacks to more than the limit of {limits.WORKBOOK_BYTES / 1e9:g} GB. "
                        "Save it as CSV or Parquet, which are streamed."
                    )
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [name for name in book.sheet_names if fold(name) == fold(dialect.sheet or name)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"The file is not a workbook that can be read ({error}). Save it again.") from error
    if not sheets:
        raise InputError(f"There is no sheet {dialect.sheet!r}. The sheets are {quoted(book.sheet_names)}.")
    tables = [name for name, grid in sheets.items() if _holds_table(grid)] or [names[0]]
    if len(tables) > 1:
        raise InputError(f"The workbook has tables on the sheets {quoted(tables)}. Choose one with --sheet.")
    grid = sheets[tables[0]]
    commas = dialect.decimal == "," or any(
        isinstance(c, str) and re.search(COMMA_STYLE, c) for row in grid for c in row
    )
    rows: list[Row] = [(line, [_cell_text(cell, commas) for cell in cells]) for line, cells in enumerate(grid, 1)]
    layout = find_layout(rows, dialect)
    notes = [f"Read the sheet {tables[0]!r}; --sheet chooses another."] * (sum(map(bool, sheets.values())) > 1)
    notes += layout.notes
    head = to_batch(table_rows(rows, layout, dialect, notes, "row"), layout, "row")
    return Source(head, dialect=dialect, unnamed=layout.unnamed, notes=notes)


def _holds_table(grid: Sequence[Sequence[object]]) -> bool:
    """Whether a sheet has rows of figures, as a page of remarks does not."""
    figures = (any(isinstance(c, float | int) for c in row) and sum(c != "" for c in row) > 1 for row in grid[:200])
    return sum(figures) >= 3


def _cell_text(cell: object, commas: bool) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # Beside decimal commas, 1.234 could pass for thousands.
    return text + "0" if commas and text[-4:-3] == "." and "e" not in text else text
