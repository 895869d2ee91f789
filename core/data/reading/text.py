"""A stream of text as a table, whether it holds JSON lines or separated cells."""

import re
from collections.abc import Iterator, Sequence
from typing import IO

from core.data.reading import limits
from core.data.reading.delimited import read_delimited
from core.data.reading.json_lines import read_json_lines
from core.data.reading.table import Table
from core.errors import HardsightError

_BLOCK = 2 << 20  # characters


def read_text(
    stream: IO[str], source: str, decimal: str | None, columns: Sequence[str] | None = None
) -> Table:
    """`columns` are the names for separated cells that have no header."""
    blocks = _blocks(stream, source)
    head = next(blocks, "").lstrip("\ufeff")
    if "\0" in head:
        raise HardsightError(f"{source} is not a table that Hardsight can read: it is not text.")
    if re.match(r'\s*(\[\s*)?\{\s*"', head):
        return read_json_lines(head, blocks, source)
    return read_delimited(head, blocks, source, decimal, columns)


def _blocks(stream: IO[str], source: str) -> Iterator[str]:
    """Whole lines, and no block ends inside a quoted cell."""
    while block := stream.read(_BLOCK):
        lines = [stream.readline(limits.LINE + 1)]
        limits.check(len(lines[0]), limits.LINE, "characters in a line", source)
        quotes = block.count('"') + lines[0].count('"')
        while quotes % 2 and len(lines) < 1000 and lines[-1]:
            lines.append(stream.readline(limits.LINE))
            quotes += lines[-1].count('"')
        yield block + "".join(lines)
