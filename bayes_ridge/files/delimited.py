"""Read CSV, TSV and space-separated text, a few megabytes at a time.

The csv module reads the first and last lines and any piece that is irregular. Polars reads the rest.
"""

import bz2
import csv
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import chardet
import numpy as np
import polars as pl

from bayes_ridge import limits
from bayes_ridge.errors import InputError
from bayes_ridge.files.grid import Layout, Row, find_layout, to_batch
from bayes_ridge.files.source import Batch, Dialect, Source
from bayes_ridge.names import fold

HEAD_CHARACTERS = 2**20
PIECE_CHARACTERS = 2**21  # larger ones fall out of the processor's cache
_TAIL_CHARACTERS = 2**16  # the end of a file, where footnotes are sought
_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1250", "cp1251", "cp1252",
    "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "euc-jp", "cp949", "gb18030", "big5",
)  # fmt: skip


def open_delimited(path: Path, dialect: Dialect) -> Source:
    with _bytes(path) as (file, _):
        sample = file.read(HEAD_CHARACTERS)
    encoding = (
        dialect.encoding or chardet.detect(sample, max_bytes=HEAD_CHARACTERS, include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise InputError("The file is not text. Give its --encoding, or use a CSV, Parquet or Excel file.")
    encoding = "utf-8" if encoding == "ascii" else encoding  # a later line need not be ASCII
    notes = []
    if not dialect.encoding and not encoding.lower().startswith("utf"):
        notes.append(f"The file is not Unicode, and was read as {encoding}. If names look wrong, give --encoding.")

    text, progress = next(_pieces(path, encoding))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to name it
        text = text[declared.end() - 1 :]
    alone = [fold(text.partition("\n")[0].strip('"'))] == list(map(fold, dialect.predicting))  # nothing to separate
    separator = dialect.separator or (declared[1] if declared else ";" if alone else _find_separator(text))
    rows = _rows(text, separator, 0)
    layout = find_layout(rows, dialect, "line", notes)

    def rest(plain: Collection[str]) -> Iterator[Batch]:
        line = text.count("\n")
        for piece, progress in itertools.islice(_pieces(path, encoding), 1, None):
            frame = _read_quickly(piece, separator, layout, plain) if progress < 1 else None
            if frame is None:
                yield to_batch(_rows(piece, separator, line), layout, progress)
                line += piece.count("\n")
            else:
                yield Batch(frame, np.arange(line + 1, line + 1 + len(frame)), progress)
                line += len(frame)

    return Source(to_batch(rows, layout, progress), rest, "line", separator not in ";\t", layout.unnamed, notes)


@contextmanager
def _bytes(path: Path) -> Iterator[tuple[Any, io.BufferedReader]]:
    """The file's content, unpacked if it is compressed, and the file itself."""
    try:
        with path.open("rb") as raw:
            yield _COMPRESSIONS.get(raw.peek(3)[:3], lambda file: file)(raw), raw
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"The file is damaged or cut short ({error}). Save it again.") from error


def _pieces(path: Path, encoding: str) -> Iterator[tuple[str, float]]:
    """Whole records of the file's text, and the share read so far, which is 1 for the last piece alone."""
    try:
        with _bytes(path) as (content, raw), io.TextIOWrapper(content, encoding) as file:
            text, length = _read_records(file, HEAD_CHARACTERS), path.stat().st_size
            while text.count("\n") < 50 and (more := _read_records(file, HEAD_CHARACTERS)):
                text += more
            line_length = len(text) // (1 + text.count("\n"))
            size = PIECE_CHARACTERS * min(1 + line_length // 500, 16)  # each column has a cost per piece
            while following := _read_records(file, size):
                if len(following) < _TAIL_CHARACTERS:
                    text += following
                else:
                    yield text, raw.tell() / (length + 1)
                    text = following
            cut = text.rfind("\n", 0, max(0, len(text) - _TAIL_CHARACTERS)) + 1
            if cut > 1.5 * HEAD_CHARACTERS and not text.count('"', 0, cut) % 2:  # spare the csv module most of it
                yield text[:cut], length / (length + 1)
                text = text[cut:]
            yield text, 1.0
    except UnicodeError as error:
        raise InputError(f"The file is not all {encoding} text. Give its --encoding, such as cp1252.") from error
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not a known text encoding. Try utf-8 or cp1252.") from error


def _read_records(file: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line that is not inside quotes."""
    parts = [file.read(size)]
    quotes = parts[0].count('"')
    for _ in range(100_000):  # a lone quote, as in 5" nail, never closes
        parts.append(file.readline(limits.LINE_CHARACTERS))
        if len(parts[-1]) == limits.LINE_CHARACTERS:
            raise InputError(f"A line is longer than the limit of {limits.LINE_CHARACTERS:,} characters.")
        quotes += parts[-1].count('"')
        if quotes % 2 == 0 or not parts[-1]:
            break
    return "".join(parts).replace("\ufeff", "")  # files joined end to end have a byte-order mark each


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    csv.field_size_limit(limits.LINE_CHARACTERS)
    if separator == " ":
        lines = [line.strip().replace("\t", " ") + "\n" for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(text: str) -> str:
    """Among those that split most lines into the same number of cells, the one that leaves the fewest broken."""
    lines = io.StringIO(text).readlines(HEAD_CHARACTERS)[:400]
    agreement, broken = {}, {}
    for separator in _SEPARATORS:
        rows = [cells for cells in _reader(lines, separator) if cells][:200]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        agreement[separator] = max(widths.values(), default=0) / max(len(rows), 1)
        # A cell is broken if it is half a quotation, or a number with another separator beside it.
        cells = [cell.strip() for cells in rows for cell in cells[:50]]
        pattern = r'"$|\d[\t;|]|[\t;|]-?\d|\d,(\D|$)|\D,-?\d|\d,\d+\.\d+,|\.\d+,\d+\.'
        broken[separator] = sum(bool(re.search(pattern, cell)) for cell in cells)
    best = max(agreement.values())
    if best < 0.4:
        return max(_SEPARATORS[:-1], key=agreement.__getitem__)
    return min((separator for separator in _SEPARATORS if agreement[separator] >= 0.75 * best), key=broken.__getitem__)


def _rows(text: str, separator: str, before: int) -> list[Row]:
    """The rows of `text`. `before` lines of the file came earlier."""
    lines, rows, start = io.StringIO(text).readlines(), [], 0
    reader = _reader(lines, separator)
    try:
        for cells in reader:
            if reader.line_num > start + 1:  # only valid CSV may run over several lines
                next(_reader(lines[start : reader.line_num], separator, strict=True))
                first, last = (
                    [cell.strip() == '"' for cell in lines[k].split(separator)] for k in (start, reader.line_num - 1)
                )
                if first == last and any(first):  # ditto marks, which would swallow a row
                    raise csv.Error
            rows.append((before + start + 1, cells or [""]))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {before + start + 1} opens a quote that is not closed. Close or remove it.") from error
    return rows


def _read_quickly(text: str, separator: str, layout: Layout, plain: Collection[str]) -> pl.DataFrame | None:
    """The piece by Polars, one row per line; or None if anything in it needs a closer look."""
    has_quotes = '"' in text
    if separator == " " or (has_quotes and ' "' in text):
        return None
    data = text.encode()
    for parsed in (plain, ()):
        schema = {name: pl.Float64 if name in parsed else pl.String for name in layout.names}
        try:
            frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
        except pl.exceptions.PolarsError:
            continue
        words = [name for name in layout.names if name not in parsed]
        irregular = (
            (has_quotes and len(frame) != data.count(b"\n"))
            or (frame[:, -1].has_nulls() and data.count(separator.encode()) != len(frame) * (frame.width - 1))
            or (frame[:, 0].has_nulls() and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item())
            or (words and (frame[words[0]].alias("") == words[0]).any())  # the header, repeated
        )
        return None if irregular else frame
    return None
