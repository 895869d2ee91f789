"""A file of JSON lines as a table.

A key may first appear on the last line, so the columns are known only when all is parsed. Parsed
blocks wait in a temporary file until then, which keeps memory level and parses nothing twice.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import IO

import pyarrow as pa

from core.blocks import map_stream
from core.data.reading import limits
from core.data.reading.json_blocks import fields_of, parse_block
from core.data.reading.json_logs import JsonLog, log_of
from core.data.reading.table import Chunk, Table
from core.errors import HardsightError

_SAMPLE_LINES = 2000


@dataclass(eq=False)
class _Block:
    skipped_events: Counter[str]
    names: list[str] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)
    size: int = 0  # bytes in the temporary file; 0 if the block has no flows


def read_json_lines(head: str, rest: Iterator[str], source: str) -> Table:
    log = _recognised(head, source)
    spool = tempfile.TemporaryFile()  # noqa: SIM115  the table's parts close it
    header = dict.fromkeys(log.fields)
    skipped: Counter[str] = Counter()
    blocks = []
    try:
        for block, packed in map_stream(partial(_pack, log, source), chain([head], rest)):
            header.update(dict.fromkeys(name for name in block.names if name))
            limits.check(len(header), limits.COLUMNS, "columns", source)
            skipped += block.skipped_events
            spool.write(packed)
            blocks.append(block)
        if not header:
            raise _no_flows(source, skipped)
    except BaseException:
        spool.close()
        raise
    names = list(header)
    return Table(
        source,
        names,
        _parts(spool, blocks, names, log.unset),
        nominal=frozenset(place for place, name in enumerate(names) if name in log.nominal),
        optional=log.optional,
        unset=log.unset,
        skipped_events=skipped,
    )


def _recognised(head: str, source: str) -> JsonLog:
    lines = head.lstrip().split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    records = [fields_of(line) for line in lines if line.strip()]
    if head.lstrip().startswith("[") or 2 * records.count(None) > len(records):
        raise HardsightError(
            f"{source} is JSON, but not one object a line. Write each flow on a line of its own."
        )
    keys = {name for record in records for name in record or ()}
    log = log_of(keys)
    if type(log) is JsonLog:  # before pyarrow makes a column of each
        limits.check(len(keys), limits.COLUMNS, "columns", source)
    return log


def _no_flows(source: str, skipped: Counter[str]) -> HardsightError:
    if not skipped:
        return HardsightError(f"{source} holds no rows.")
    return HardsightError(
        f"{source} holds no events of type flow, only {', '.join(sorted(skipped))}. "
        "Add flow to the types of eve-log in suricata.yaml."
    )


def _pack(log: JsonLog, source: str, text: str) -> tuple[_Block, bytes]:
    text, skipped = log.flows(text)
    if not text or text.isspace():
        return _Block(skipped), b""
    columns, problems = parse_block(text, source)
    table = pa.table({name: log.cells(name, values) for name, values in columns.items()})
    if not len(table):
        return _Block(skipped), b""
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    packed = sink.getvalue().to_pybytes()
    return _Block(skipped, list(columns), problems, len(packed)), packed


def _parts(
    spool: IO[bytes], blocks: list[_Block], header: list[str], unset: str
) -> Iterator[Callable[[], Chunk]]:
    def unpack(block: _Block, packed: bytes) -> Chunk:
        options = pa.ipc.IpcReadOptions(use_threads=False)
        table = pa.ipc.open_stream(packed, options=options).read_all()
        absent = pa.repeat(unset, len(table))
        columns = [table[n].combine_chunks() if n in block.names else absent for n in header]
        return Chunk(columns, block.problems)

    with spool:
        spool.seek(0)
        for block in blocks:
            if block.size:
                yield partial(unpack, block, spool.read(block.size))
