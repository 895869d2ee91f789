"""Tables in text: CSV and its relatives, Zeek logs, ARFF, and NSL-KDD without a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core.data import nsl_kdd
from core.data.reading import limits
from core.data.reading.cells import decimal_mark
from core.data.reading.table import Chunk, Table
from core.errors import HardsightError

_BLOCK = 2 << 20  # characters
_SAMPLE_LINES = 200
_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*")
_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'([^']*)'|"([^"]*)"|(\S+))""", re.I | re.M)
csv.field_size_limit(limits.LINE)


@dataclass(frozen=True)
class _Layout:
    header: list[str]
    body: str  # the rest of the first block
    separator: str = ","
    quote: str | None = '"'
    tidy: Callable[[str], str] = str  # applied to each block before it is parsed
    headerless: bool = False


def read_text(stream: IO[str], source: str, decimal: str | None) -> Table:
    blocks = _blocks(stream, source)
    head = next(blocks, "").lstrip("\ufeff")
    if "\0" in head:
        raise HardsightError(f"{source} is not a table that Hardsight can read: it is not text.")
    layout = _zeek(head) or _arff(head, source) or _delimited(head, source)
    if decimal is None:
        lines = layout.tidy(layout.body).split("\n")
        rows = _rows(
            "\n".join(lines[:: 1 + len(lines) // _SAMPLE_LINES]), layout.separator, layout.quote
        )
        decimal = decimal_mark(chain.from_iterable(rows), layout.separator, source)
    parts = (partial(_parse, block, layout) for block in chain([layout.body], blocks))
    return Table(source, layout.header, parts, decimal, layout.headerless)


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


def _rows(text: str, separator: str, quote: str | None) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=True,
    )


def _zeek(head: str) -> _Layout | None:
    found = re.search(r"^#fields\t(.*)$", head, re.M)
    if not found:
        return None
    spaced = "   " in found[1]  # IoT-23 appends its labels after three spaces

    def tidy(block: str) -> str:
        block = re.sub(r"^#.*\n?", "", block, flags=re.M) if "#" in block else block
        return block.replace("   ", "\t") if spaced else block

    return _Layout(tidy(found[1]).split("\t"), head[found.end() :], "\t", None, tidy)


def _arff(head: str, source: str) -> _Layout | None:
    start = re.search(r"^\s*@data\s*$", head, re.I | re.M)
    names = (
        ["".join(groups) for groups in _ATTRIBUTE.findall(head[: start.start()])] if start else []
    )
    if not start or not names:
        return None
    body = head[start.end() :]
    if body.lstrip().startswith("{"):
        raise HardsightError(f"{source} is a sparse ARFF file. Save it in Weka's dense form.")

    def tidy(block: str) -> str:
        return re.sub(r"^%.*\n?", "", block, flags=re.M).replace(", ", ",")

    return _Layout(names, body, ",", '"' if '"' in body and "'" not in body else "'", tidy)


def _delimited(head: str, source: str) -> _Layout:
    """The separator is the one that gives the most rows of one width under a header that fits."""
    lines = head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    found = []
    for separator in _SEPARATORS:
        rows = [next(_rows(line, separator, '"'), []) for line in lines]
        widths = Counter(len(row) for row in rows if sum(map(bool, row)) > 1)
        for width, count in widths.most_common(1):
            used = max(sum(map(bool, row)) for row in rows if len(row) == width)
            at = next(
                (
                    i
                    for i, row in enumerate(rows)
                    if sum(map(bool, row)) >= max(2, 0.6 * used) and len(row) >= width - 1
                ),
                None,
            )
            if at is not None:
                numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in rows[at])
                found.append((2 * numbers < width, count * width, separator, at, rows[at], width))
    if not found:
        raise HardsightError(f"{source} holds no table: it is empty, or has no separated columns.")
    is_header, _, separator, at, first, width = max(found, key=lambda each: each[:2])
    if len(first) - len(nsl_kdd.NAMES) in (0, 1, 2) and first[1].strip().lower() in (
        "tcp",
        "udp",
        "icmp",
    ):
        names = [*nsl_kdd.NAMES, "label", "difficulty"][: len(first)]
        return _Layout(names, head.split("\n", at)[-1], separator, headerless=True)
    if not is_header:
        raise HardsightError(f"{source} has no header line. Add one that names each column.")
    if len(first) < width:  # every row ends with a separator, or starts with an unnamed index
        ends_empty = all(
            line.rstrip().endswith(separator) for line in lines[at + 1 :] if line.strip()
        )
        first = [*first, ""] if ends_empty else ["", *first]
    return _Layout(first, "".join(head.split("\n", at + 1)[at + 1 :]), separator)


def _parse(block: str, layout: _Layout) -> Chunk:
    block, width, problems = layout.tidy(block), len(layout.header), {}
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 26),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quote or False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        columns = [column.combine_chunks() for column in table.columns]
    except pa.ArrowInvalid:  # some row has too few cells or too many: keep it, and say so
        rows = [
            row for row in _rows(block, layout.separator, layout.quote) if any(map(str.strip, row))
        ]
        for place, row in enumerate(rows):
            if len(row) < sum(map(bool, layout.header)) or any(row[width:]):
                problems[place] = f"the row has {len(row)} cells, not {width}"
        columns = [
            pa.array([row[i] if i < len(row) else "" for row in rows], pa.string())
            for i in range(width)
        ]
    return _without_filler(columns, problems, layout.header)


def _without_filler(columns: list[pa.Array], problems: dict[int, str], header: list[str]) -> Chunk:
    """Drop rows of empty cells, and header lines repeated where files were joined."""
    place = next((i for i, name in enumerate(header) if name.strip()), 0)
    first = pc.utf8_lower(pc.utf8_trim(columns[place], ' \t\ufeff"'))
    suspects = pc.indices_nonzero(pc.is_in(first, pa.array(["", header[place].strip().lower()])))
    if not len(suspects):
        return Chunk(columns, problems)
    empty = repeated = pa.array([True] * len(suspects))
    for column, name in zip(columns, header, strict=True):
        cells = pc.utf8_lower(pc.utf8_trim(column.take(suspects), ' \t\ufeff"'))
        empty = pc.and_(empty, pc.equal(cells, ""))
        repeated = pc.and_(repeated, pc.equal(cells, name.strip().lower()))
    gone = set(suspects.filter(pc.or_(empty, repeated)).to_pylist())
    kept = [row for row in range(len(first)) if row not in gone]
    problems = {new: problems[old] for new, old in enumerate(kept) if old in problems}
    rows = pa.array(kept, pa.int64())
    return Chunk([column.take(rows) for column in columns], problems, pc.sum(repeated).as_py())
