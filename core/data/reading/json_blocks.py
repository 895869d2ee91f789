"""A block of JSON lines as flat columns. Nested keys are joined with dots."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from core.data.reading import limits

Columns = dict[str, pa.Array]  # null where a line lacks the key
_MOST_BRACKETS = 200  # in a line for pyarrow, which deep nesting crashes


def parse_block(block: str, source: str) -> tuple[Columns, dict[int, str]]:
    """The columns, of numbers, booleans or text, and why some rows cannot be trusted."""
    data = block.encode()
    if _most_brackets(data) <= _MOST_BRACKETS:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return _regular(data), {}
    return _irregular(block, source)


def fields_of(line: str) -> dict[str, Any] | None:
    """One line's values under their flat keys; None if it is not a JSON object."""
    try:
        record = json.loads(line)
        return dict(_flat_items(record)) if isinstance(record, dict) else None
    except (ValueError, RecursionError):
        return None


def _most_brackets(data: bytes) -> int:
    """The most objects and lists that any one line opens."""
    codes = np.frombuffer(data, np.uint8)
    opening = np.flatnonzero((codes == ord("{")) | (codes == ord("[")))
    before_line_ends = np.searchsorted(opening, np.flatnonzero(codes == ord("\n")))
    return int(np.diff(before_line_ends, prepend=0, append=len(opening)).max())


def _regular(data: bytes) -> Columns:
    def read(schema: pa.Schema | None) -> pa.Table:
        return pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema),
        )

    table = read(None)
    inferred = pa.struct(table.schema)
    if _without_times(inferred) != inferred:  # pyarrow would rewrite some times, and not others
        table = read(pa.schema(_without_times(inferred)))
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    if len(set(table.column_names)) < table.num_columns:
        raise pa.ArrowInvalid("a key is nested in some lines, and has a dot in others")
    return {
        name: _joined(column.combine_chunks())
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def _without_times(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_times(field.type)) for field in kind])
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _joined(column: pa.Array) -> pa.Array:
    """Lists as text, with commas between their items."""
    if not pa.types.is_list(column.type):
        return column
    return pc.binary_join(column.cast(pa.list_(pa.string())), ",")


def _irregular(block: str, source: str) -> tuple[Columns, dict[int, str]]:
    """The slow way, for a broken line, or a key whose values are of several types."""
    records = [fields_of(line) for line in block.split("\n") if line.strip()]
    problems = {
        row: "the line is not a whole JSON object"
        for row, record in enumerate(records)
        if record is None
    }
    names = dict.fromkeys(name for record in records for name in record or ())
    limits.check(len(names), limits.COLUMNS, "columns", source)
    columns = {name: _column([(record or {}).get(name) for record in records]) for name in names}
    return columns or {"": pa.nulls(len(records))}, problems


def _flat_items(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat_items(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, ",".join(map(_text, value))
        else:
            yield prefix + name, value


def _column(values: list[Any]) -> pa.Array:
    if all(value is None or isinstance(value, bool) for value in values):
        return pa.array(values, pa.bool_())
    texts = [None if value is None else _text(value).encode(errors="replace") for value in values]
    return pa.array(texts, pa.string())


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
