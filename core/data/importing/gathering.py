"""Read files into memory, column by column, before anything is decided about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from core.blocks import map_stream
from core.data.reading import limits
from core.data.reading.cells import category_key, category_name, read_numbers
from core.data.reading.files import Source, checksum_of, name_of, open_tables, reading
from core.data.reading.names import key
from core.data.reading.table import TOTAL, Chunk, Table
from core.errors import HardsightError
from core.records import Array

_MOSTLY = 0.9  # of a column's filled cells must be numbers for it to be numeric


@dataclass(eq=False)
class _Part:
    values: Array | None  # None where no cell is a number
    unreadable: Array | None
    cells: pa.Array | None  # kept where some cell is not a plain number
    rows: int


@dataclass(eq=False)
class Column:
    name: str
    parts: list[_Part] = field(default_factory=list)

    def numbers(self) -> Array:
        """NaN where a cell is empty or unreadable."""
        return np.concatenate(
            [np.full(p.rows, np.nan) if p.values is None else p.values for p in self.parts]
        )

    def unreadable(self) -> Array:
        return np.concatenate(
            [np.zeros(p.rows, bool) if p.unreadable is None else p.unreadable for p in self.parts]
        )

    @cached_property
    def counts(self) -> tuple[int, int]:
        """How many cells are numbers, and how many are other text."""
        numbers = sum(int((~np.isnan(p.values)).sum()) for p in self.parts if p.values is not None)
        return numbers, sum(int(p.unreadable.sum()) for p in self.parts if p.unreadable is not None)

    @property
    def is_empty(self) -> bool:
        return not sum(self.counts)

    @property
    def is_numeric(self) -> bool:
        return self.counts[0] >= _MOSTLY * sum(self.counts)

    def sample(self, count: int = 1000) -> list[str]:
        """Some cells that are not numbers."""
        found: list[str] = []
        for part in self.parts:
            if part.cells is not None and part.unreadable is not None and len(found) < count:
                found += part.cells.filter(part.unreadable)[:count].to_pylist()
        return found[:count]

    def texts(self) -> pa.Array:
        """Every cell as text, dictionary-encoded."""
        parts = [pa.array(p.values) if p.cells is None else p.cells for p in self.parts]
        whole = pa.chunked_array([part.cast(pa.large_string()) for part in parts])
        return whole.dictionary_encode().combine_chunks()

    def categories(self) -> tuple[list[str], Array]:
        """The distinct values in order, in their commonest spellings, and each cell's position."""
        coded = self.texts()
        texts = [" ".join(text.split()) for text in coded.dictionary.to_pylist()]
        keys = [category_key(text, self.name) for text in texts]
        codes = coded.indices.to_numpy()
        spellings: dict[str, str] = {}
        for index in np.argsort(-np.bincount(codes), kind="stable").tolist():
            spellings.setdefault(keys[index], texts[index])
        place = {each: index for index, each in enumerate(sorted(spellings))}
        placed = np.array([place[each] for each in keys], np.int32)
        return [category_name(spellings[each]) for each in place], placed[codes]


@dataclass(eq=False)
class Gathered:
    columns: dict[str, Column] = field(default_factory=dict)
    ends: list[int] = field(default_factory=list)  # the row count after each file
    malformed: list[int] = field(default_factory=list)  # rows with too few cells, or too many
    totals: list[int] = field(default_factory=list)  # rows that sum up the others
    repeated_headers: int = 0
    repeated_names: list[str] = field(default_factory=list)
    renamed: bool = False
    headerless: bool = False
    checksums: dict[str, str] = field(default_factory=dict)
    rows: int = 0


def gather(sources: Sequence[Source], decimal: str | None = None) -> Gathered:
    """The rows of all the files or frames, which must have the same columns, in any order."""
    found = Gathered()
    for source in sources:
        with reading(source):
            before = found.rows
            for table in open_tables(source, decimal, limits.ROWS):
                _add_table(found, table)
        if found.rows == before:
            raise HardsightError(f"{name_of(source)} holds no rows.")
        found.ends.append(found.rows)
        name = name_of(source)
        if name in found.checksums:  # as with each day's conn.log
            name += f" (file {len(found.ends)})"
        found.checksums[name] = checksum_of(source)
    return found


def _add_table(found: Gathered, table: Table) -> None:
    if not found.columns:
        found.columns = {name: Column(name) for name in table.names}
        keys = [key(name) for name in table.header]
        found.repeated_names = [
            n for i, n in enumerate(table.names) if keys[i] and keys[i] in keys[:i]
        ]
        found.renamed = any(
            key(n) != k
            for n, k in zip(table.names, keys, strict=True)
            if k and n not in found.repeated_names
        )
    found.headerless |= table.headerless
    places = {key(name): place for place, name in enumerate(table.names)}
    known = {key(name) for name in found.columns}
    odd = [n for n in found.columns if key(n) not in places] or [
        n for n in table.names if key(n) not in known
    ]
    if odd:
        raise HardsightError(
            f"{table.source} and the first file differ in their columns: {', '.join(odd[:10])}."
        )
    for chunk, parts in map_stream(partial(_read, table.decimal), table.parts):
        for row, why in chunk.problems.items():
            (found.totals if why == TOTAL else found.malformed).append(found.rows + row)
        found.repeated_headers += chunk.repeated_headers
        found.rows += len(chunk)
        limits.check(found.rows, limits.ROWS, "rows", "The data")
        limits.check(found.rows * len(places), limits.CELLS, "cells", "The data")
        if len(chunk):
            for name, column in found.columns.items():
                column.parts.append(parts[places[key(name)]])


def _read(decimal: str, parse: Callable[[], Chunk]) -> tuple[Chunk, list[_Part]]:
    chunk = parse()
    parts = []
    for cells in chunk.columns:
        read = read_numbers(cells, decimal)
        values = (
            None if read.unreadable is not None and np.isnan(read.values).all() else read.values
        )
        parts.append(
            _Part(values, read.unreadable, None if read.unreadable is None else cells, len(cells))
        )
    return chunk, parts
