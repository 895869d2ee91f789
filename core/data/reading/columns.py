"""Typed columns, of a Parquet file or a DataFrame, as chunks."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from core.data.reading.table import Chunk, Table
from core.spreadsheets import arrow_columns

if TYPE_CHECKING:
    import pandas as pd

BATCH_ROWS = 32_768


def frame_table(frame: "pd.DataFrame", source: str, decimal: str) -> Table:
    """The frame's columns. Its index is left out."""

    def chunk(start: int) -> Chunk:
        return chunk_of(arrow_columns(frame.iloc[start : start + BATCH_ROWS]))

    parts = (partial(chunk, start) for start in range(0, len(frame), BATCH_ROWS))
    return Table(source, [str(name) for name in frame.columns], parts, decimal)


def chunk_of(columns: Iterable[pa.Array]) -> Chunk:
    return Chunk([_plain_column(column) for column in columns])


def _plain_column(column: pa.Array) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if isinstance(column, pa.ExtensionArray) and pa.types.is_fixed_size_binary(column.storage.type):
        column = column.storage  # a UUID
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    if pa.types.is_decimal(column.type):
        return column.cast(pa.string()).cast(pa.float64())  # a direct cast rounds less well
    if pa.types.is_duration(column.type):  # in seconds, as a sensor's text log has them
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit])
    if pa.types.is_nested(column.type):
        column = pa.array(
            [None if cell is None else str(cell) for cell in column.to_pylist()], pa.string()
        )
    if column.type in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(
        column.type
    ):
        coded = column.dictionary_encode()
        texts = pa.array(map(_binary_text, coded.dictionary.to_pylist()), pa.string())
        column = texts.take(coded.indices)
    return column.cast(pa.string()).fill_null("")


def _binary_text(cell: bytes) -> str:
    """Some writers store text as binary. Other bytes are spelt in hex, so as not to be a number."""
    with suppress(UnicodeDecodeError):
        if (text := cell.decode()).isprintable():
            return text
    return f"\\x{cell.hex()}"
