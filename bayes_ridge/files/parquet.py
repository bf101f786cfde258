"""A Parquet file, whose columns are taken at their type."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bayes_ridge.data.table import Table, require_distinct
from bayes_ridge.errors import InputError
from bayes_ridge.files.source import Dialect
from bayes_ridge.files.survey import marked_numbers
from bayes_ridge.files.text_table import Piece

BATCH_CELLS = 2**20


class ParquetTable:
    """Like `TextTable`, with nothing to guess. What pandas noted of its index and categories is honoured."""

    place, decimal_comma = "row", False

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self.notes: list[str] = []
        with self._open() as file:
            self.names, pandas = file.schema_arrow.names, file.schema_arrow.pandas_metadata or {}
            if not file.metadata.num_rows:
                raise InputError("The Parquet file has no rows.")
        require_distinct(self.names)
        self.unnamed = frozenset(name for name in pandas.get("index_columns", ()) if isinstance(name, str))
        self._categories = {c["field_name"] for c in pandas.get("columns", ()) if c["pandas_type"] == "categorical"}

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with pq.ParquetFile(self.path, pre_buffer=False, buffer_size=2**16) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"The Parquet file is damaged or cut short ({error}). Save it again.") from error

    def survey_all(self) -> None:
        """The file states its types."""

    def pieces(
        self, names: Collection[str], numbers: Collection[str], texts: Collection[str], used: Collection[str] = ()
    ) -> Iterator[Piece]:
        with self._open() as file:
            size, done = max(2_000, BATCH_CELLS // len(self.names)), 0
            for batch in file.iter_batches(size, columns=None if self.dialect.predicting else list(names)):
                lines, done = np.arange(done, done + len(batch)) + 1, done + len(batch)
                table = Table.of(pa.table({name: self._typed(name, batch[name]) for name in names}), lines)
                others = [name for name in batch.schema.names if name not in names]
                raw = pl.DataFrame({name: shown for name in others if (shown := _shown(batch[name])) is not None})
                yield Piece(table, raw, done / file.metadata.num_rows)

    def _typed(self, name: str, column: pa.Array) -> pa.Array:
        if self.dialect.missing and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            marked = np.isin(column.to_numpy(zero_copy_only=False), marked_numbers(self.dialect.missing))
            column = pc.if_else(marked, None, column)
        elif self.dialect.missing and column.type in (pa.string(), pa.large_string()):
            column = pc.if_else(
                pc.is_in(pc.utf8_lower(column), pa.array(self.dialect.missing, column.type)), None, column
            )
        return column.dictionary_encode() if name in self._categories else column


def _shown(column: pa.Array) -> pl.Series | None:
    """A column as it can stand beside predictions in a CSV file, if it can."""
    if (
        pa.types.is_binary(column.type)
        or pa.types.is_large_binary(column.type)
        or pa.types.is_fixed_size_binary(column.type)
    ):
        return None
    with suppress(pa.ArrowNotImplementedError):  # lists and structures have no text
        return pl.Series(column.cast(pa.string()))
    return None
