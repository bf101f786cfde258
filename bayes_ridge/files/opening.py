"""Open a file as a table, whose kind is told by its first bytes and not by its name."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_ridge.errors import InputError
from bayes_ridge.files.source import Dialect
from bayes_ridge.files.text_table import TextTable

if TYPE_CHECKING:
    from bayes_ridge.files.parquet import ParquetTable

type TableFile = TextTable | ParquetTable


def open_table(path: Path, dialect: Dialect, after_decimal_commas: bool = False) -> TableFile:
    """After a fit to decimal commas, 1.250 in a text file is not assumed to be a fraction."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{str(path)!r} is not an ordinary file. Give the path of a saved table.")
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from error
    if magic == b"PAR1":
        from bayes_ridge.files.parquet import ParquetTable

        return ParquetTable(path, dialect)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from bayes_ridge.files.workbook import open_workbook

        return TextTable(open_workbook(path, dialect), dialect)
    from bayes_ridge.files.delimited import open_delimited

    source = open_delimited(path, dialect)
    return TextTable(replace(source, point_is_usual=False) if after_decimal_commas else source, dialect)
