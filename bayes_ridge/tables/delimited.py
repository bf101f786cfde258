"""Read CSV, TSV and space-separated text, a few megabytes at a time.

The csv module reads the first and last lines and any piece that is irregular. Polars reads the rest.
"""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import charset_normalizer
import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.errors import InputError
from bayes_ridge.tables.design import fold
from bayes_ridge.tables.grid import Layout, Row, find_layout, table_rows, to_batch
from bayes_ridge.tables.source import Batch, Dialect, Source

HEAD_CHARACTERS = 2**20
PIECE_CHARACTERS = 2**21  # larger ones fall out of the processor's cache
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may be a decimal mark, so the others come first
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def open_delimited(path: Path, dialect: Dialect) -> Source:
    notes: list[str] = []
    pieces = _pieces(path, dialect.encoding or _encoding(path, notes))
    text, progress, last = next(pieces)
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to name it
        text = text[declared.end() - 1 :]
    alone = [fold(text.partition("\n")[0].strip('"'))] == list(map(fold, dialect.predicting))  # nothing to separate
    separator = dialect.separator or (declared[1] if declared else ";" if alone else _find_separator(text))
    rows = _rows(text, separator, 0)
    layout = find_layout(rows, dialect)
    notes += layout.notes

    def regular(rows: list[Row], progress: float, last: bool) -> Batch:
        rows = table_rows(rows, layout, dialect, notes if last else None, "line")
        if dialect.header is None or layout.header:
            _refuse_short_rows(rows, layout)
        return to_batch(rows, layout, "line", progress)

    def rest(needed: Sequence[str], numeric: Sequence[str], line: int = text.count("\n")) -> Iterator[Batch]:
        for piece, progress, last in pieces:
            frame = None if last else _read_quickly(piece, separator, layout, numeric)
            if frame is None:
                yield regular(_rows(piece, separator, line), progress, last)
                line += piece.count("\n")
            else:
                yield Batch(frame, np.arange(line + 1, line + 1 + len(frame)), progress)
                line += len(frame)

    head = regular(rows, progress, last)
    return Source(head, rest, dialect, "line", separator not in ";\t", layout.unnamed, notes)


def _encoding(path: Path, notes: list[str]) -> str:
    with path.open("rb") as file:
        sample = file.read(HEAD_CHARACTERS)
    if len(sample) == HEAD_CHARACTERS:  # end on a whole character
        sample = sample[: sample.rfind(b"\n") // 4 * 4].rstrip(bytes(range(128, 256)))
    guess = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1).best()
    if guess and guess.encoding == "cp1252":
        notes.append("The file is not UTF-8, and was read as Windows-1252. If names look wrong, give --encoding.")
    return guess.encoding if guess else "utf_8"


def _pieces(path: Path, encoding: str) -> Iterator[tuple[str, float, bool]]:
    """Whole records of the file's text, the share read so far, and whether the piece is the last."""
    try:
        with path.open(encoding=encoding) as file:
            total = max(1, os.fstat(file.fileno()).st_size)
            text = _read_records(file, HEAD_CHARACTERS)
            while text.count("\n") < 50 and (more := _read_records(file, HEAD_CHARACTERS)):
                text += more
            if "\0" in text:
                raise UnicodeError
            line_length = len(text) // (1 + text.count("\n"))
            head, size = True, PIECE_CHARACTERS * min(1 + line_length // 500, 16)  # each column has a cost per piece
            while following := _read_records(file, size):
                if len(following) < 2**16:  # too short to stand alone, so the footer is sought in both
                    text += following
                    continue
                yield text, os.lseek(file.fileno(), 0, os.SEEK_CUR) / total, False
                text, head = following, False
            cut = text.find("\n", max(0, len(text) - 2**16)) + 1
            if not head and 0 < cut < len(text) - 2**15 and not text.count('"', 0, cut) % 2:
                yield text[:cut], 1.0, False
                text = text[cut:]
            yield text, 1.0, True
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding} text. Give its --encoding (such as cp1252), or use a CSV, Parquet "
            "or Excel file."
        ) from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding. Try utf-8 or cp1252.") from error


def _read_records(file: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line that is not inside quotes."""
    parts = [file.read(size)]
    quotes = parts[0].count('"') if '"' in parts[0] else 0
    for _ in range(1000):  # a lone quote, as in 5" nail, never closes
        parts.append(file.readline(limits.LINE_CHARACTERS))
        if len(parts[-1]) == limits.LINE_CHARACTERS:
            raise InputError(f"A line is longer than the limit of {limits.LINE_CHARACTERS:,} characters.")
        quotes += parts[-1].count('"')
        if not (quotes % 2 and parts[-1]):
            break
    return "".join(parts).replace("\ufeff", "")  # files joined end to end have a byte-order mark each


def _reader(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(text: str) -> str:
    """The separator that splits the most lines into the same number of cells, two or more."""
    lines = [line for line in text.split("\n", 200)[:200] if line.strip()][
        : max(10, 10**6 // (1 + text.find("\n") % 10**6))
    ]

    def agreement(separator: str) -> float:
        try:
            widths = Counter(len(cells) for cells in _reader(iter(lines), separator))
        except csv.Error:
            return 0
        if widths[1] > 0.8 * widths.total() or not widths:
            return 0
        return max(count for width, count in widths.items() if width > 1) / widths.total()

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    if best < 0.4 or (scores[" "] == best and scores[","] > 0.5 * best):
        return max(_SEPARATORS[:-1], key=lambda separator: scores[separator])
    return next(separator for separator in _SEPARATORS if scores[separator] >= 0.75 * best)


def _rows(text: str, separator: str, before: int) -> list[Row]:
    """The rows of `text`. `before` lines of the file came earlier."""
    rows: list[Row] = []
    line, width = before + 1, 2
    try:
        for cells in _reader(io.StringIO(text), separator):
            inside = "".join(cells).count("\n")
            if inside and any(_swallowed_rows(cell, separator, max(width, len(cells))) for cell in cells):
                raise csv.Error
            rows.append((line, cells or [""]))
            line, width = line + 1 + inside, len(cells) or width
    except csv.Error as error:
        raise InputError(f"Line {line} opens a quote that is not closed. Close or remove it.") from error
    return rows


def _swallowed_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell holds a whole row, or the end of one and the start of the next, as between ditto marks."""
    lines = cell.split("\n")
    if separator == " " or len(lines) == 1:
        return False
    values = re.split(f"[\n{re.escape(separator)}]", cell)
    ditto = len(values) == width + 1 > 2 and any(re.fullmatch(r"-?\d[\d.,]*", value) for value in values)
    return ditto or any(line.count(separator) >= max(1, width - 1) for line in lines[1:-1])


def _refuse_short_rows(rows: list[Row], layout: Layout) -> None:
    """A row that lacks separators may have lost any of its values, so the rest cannot be placed."""
    width = max(k + 1 for k, name in enumerate(layout.names) if name not in layout.unnamed)
    for line, cells in rows:
        if len(cells) < width and len(cells) != len(layout.header) and not cells[0].lstrip().startswith("#"):
            raise InputError(
                f"Line {line} has {len(cells)} value(s) but the table has {width} columns. "
                "Mark each missing value with NA, or remove the line."
            )


def _read_quickly(text: str, separator: str, layout: Layout, numeric: Sequence[str]) -> pl.DataFrame | None:
    """The piece by Polars, one row per line; or None if anything in it needs a closer look."""
    has_quotes = '"' in text
    if separator == " " or (has_quotes and ' "' in text):
        return None
    data, numbers = text.encode(), set(numeric)
    for parsed in (numbers, set()):
        schema = {name: pl.Float64 if name in parsed else pl.String for name in layout.names}
        nulls = dict.fromkeys(parsed, "NA") if "N" in text else None
        try:
            frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema, null_values=nulls)
        except pl.exceptions.PolarsError:
            continue
        words = [name for name in layout.names if name not in parsed]
        if has_quotes and len(frame) != data.count(b"\n"):
            return None
        if frame[:, -1].has_nulls() and data.count(separator.encode()) != len(frame) * (frame.width - 1):
            return None
        if frame[:, 0].has_nulls() and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return None
        if words and (frame[words[0]].alias("") == words[0]).any():
            return None
        return frame
    return None
