"""Read files into memory, column by column, before anything is decided about them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.blocks import map_stream
from core.caching import cached_property
from core.data.reading import limits
from core.data.reading.cells import category_key, category_name, read_numbers
from core.data.reading.files import Source, checksum_of, name_of, open_tables, reading
from core.data.reading.names import key
from core.data.reading.table import TOTAL, Chunk, Table
from core.errors import HardsightError
from core.records import Array
from core.spreadsheets import unescaped

_MOSTLY = 0.9  # of a column's filled cells must be numbers for it to be numeric
_DURATION = re.compile(r"duration|elapsed|(^|[\W_])(dur|td|age|rtt|iat)($|[\W_])", re.I)
_SHORT = 600  # seconds; most flows end sooner, and few logs keep so close to midnight
_DAY = 86_400


@dataclass(eq=False)
class _Part:
    values: Array | None  # None where no cell is a number
    unreadable: Array | None
    cells: pa.Array | None  # kept where some cell is not a plain number
    rows: int
    clocks: Array | None = None  # cells such as 01:30:00, whose values are seconds


@dataclass(eq=False)
class Column:
    name: str
    parts: list[_Part] = field(default_factory=list)
    nominal: bool = False  # its file declares it to be categories, whatever they look like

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
        return not self.nominal and self.counts[0] >= _MOSTLY * sum(self.counts)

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
    lacking: dict[str, str] = field(default_factory=dict)  # column -> a file that lacks it
    skipped_events: Counter[str] = field(default_factory=Counter)  # type -> events, not flows


def gather(
    sources: Sequence[Source], decimal: str | None = None, columns: Sequence[str] | None = None
) -> Gathered:
    """The rows of all the files or frames. `columns` are the names for a file without a header.

    A column that some file lacks is empty in that file's rows: see `check_complete`.
    """
    found = Gathered()
    tables: list[tuple[Table, int]] = []  # each with its number of rows
    for source in sources:
        with reading(source):
            before = found.rows
            for table in open_tables(source, decimal, limits.ROWS, columns):
                _add_columns(found, table, tables)
                tables.append((table, _add_rows(found, table)))
        if found.rows == before:
            raise HardsightError(f"{name_of(source)} holds no rows.")
        found.ends.append(found.rows)
        name = name_of(source)
        if name in found.checksums:  # as with each day's conn.log
            name += f" (file {len(found.ends)})"
        found.checksums[name] = checksum_of(source)
    for column in found.columns.values():
        _keep_times_of_day_as_text(column)
    return found


def check_complete(found: Gathered, used_columns: Iterable[str]) -> None:
    """Refuse features, a label or a column to split by that some of the files lack."""
    missing = [name for name in used_columns if name in found.lacking]
    if missing:
        source = found.lacking[missing[0]]
        listed = ", ".join([name for name in missing if found.lacking[name] == source][:10])
        raise HardsightError(
            f"{source} lacks columns that another file has: {listed}. Add them to it, or leave "
            "them out.",
            options=("drop",),
        )


def _add_columns(found: Gathered, table: Table, earlier: list[tuple[Table, int]]) -> None:
    """Add the table's new columns, with unset cells for the rows of the `earlier` tables."""
    known = {key(name) for name in found.columns}
    if known and known.isdisjoint(map(key, table.names)):
        raise HardsightError(f"{table.source} and the first file have no column in common.")
    written = [key(name) for name in table.header]
    for place, name in enumerate(table.names):
        if key(name) in known:
            continue
        found.columns[name] = column = Column(name)
        for other, rows in earlier:
            _add_unset(found, column, other, rows)
        if written[place] and written[place] in written[:place]:
            found.repeated_names.append(name)
        elif written[place] and key(name) != key(unescaped(table.header[place])):
            found.renamed = True
    limits.check(len(found.columns), limits.COLUMNS, "columns", "The data")


def _add_rows(found: Gathered, table: Table) -> int:
    before = found.rows
    by_key = {key(name): column for name, column in found.columns.items()}
    columns = [by_key.pop(key(name)) for name in table.names]
    found.headerless |= table.headerless
    found.skipped_events += table.skipped_events
    for place in table.nominal:
        columns[place].nominal = True
    for chunk, parts in map_stream(partial(_read, table), table.parts):
        for row, why in chunk.problems.items():
            (found.totals if why == TOTAL else found.malformed).append(found.rows + row)
        found.repeated_headers += chunk.repeated_headers
        found.rows += len(chunk)
        limits.check(found.rows, limits.ROWS, "rows", "The data")
        limits.check(found.rows * len(found.columns), limits.CELLS, "cells", "The data")
        if len(chunk):
            for column, part in zip(columns, parts, strict=True):
                column.parts.append(part)
    for column in by_key.values():
        _add_unset(found, column, table, found.rows - before)
    return found.rows - before


def _add_unset(found: Gathered, column: Column, table: Table, rows: int) -> None:
    """Stand in for the rows of a table that lacks the column."""
    if not rows:
        return
    column.parts.append(_Part(None, None, pa.repeat(table.unset, rows), rows))
    if not table.may_omit(column.name):
        found.lacking.setdefault(column.name, table.source)


def _read(table: Table, parse: Callable[[], Chunk]) -> tuple[Chunk, list[_Part]]:
    chunk = parse()
    parts = [
        _nominal_part(cells) if place in table.nominal else _part(cells, table.decimal)
        for place, cells in enumerate(chunk.columns)
    ]
    return chunk, parts


def _part(cells: pa.Array, decimal: str) -> _Part:
    read = read_numbers(cells, decimal)
    if read.unreadable is None:
        return _Part(read.values, None, None, len(cells))
    values = None if np.isnan(read.values).all() else read.values
    return _Part(values, read.unreadable, cells, len(cells), read.clocks)


def _nominal_part(cells: pa.Array) -> _Part:
    cells = cells.cast(pa.string()).fill_null("")
    unset = pc.is_in(cells, pa.array(["", "?"])).to_numpy(zero_copy_only=False)
    return _Part(None, ~unset, cells, len(cells))


def _keep_times_of_day_as_text(column: Column) -> None:
    """Cells such as 00:01:30 were read as seconds, which is right only for a duration."""
    if all(part.clocks is None for part in column.parts) or _is_duration(column):
        return
    for part in column.parts:
        if part.clocks is not None and part.values is not None:
            part.values[part.clocks] = np.nan
            part.unreadable = part.unreadable | part.clocks


def _is_duration(column: Column) -> bool:
    """By its name, or because its values are in no order, and too short or long for a clock."""
    if _DURATION.search(column.name):
        return True
    seconds = column.numbers()
    seconds = seconds[np.isfinite(seconds)]
    steps = np.sign(np.diff(seconds))
    unordered = 2 * abs(steps.sum()) < np.count_nonzero(steps)
    return bool(unordered and (np.median(seconds) < _SHORT or seconds.max() > _DAY))
