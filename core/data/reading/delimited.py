"""Tables in text: CSV and its relatives, Zeek logs, ARFF, and NSL-KDD without a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core.data.formats import nsl_kdd
from core.data.reading import arff, limits, names, usual_names
from core.data.reading.cells import decimal_mark
from core.data.reading.table import TOTAL, Chunk, Table
from core.errors import HardsightError

_SAMPLE_LINES = 200
_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*")
# A line, with any line breaks inside its quoted cells.
_RECORD = re.compile(r'(?:(?<![^,;\t|\n ])"(?:[^"]++|"")*+"(?![^,;\t|\n])|[^\n])*+\n?')
_NFDUMP_SUMMARY = re.compile(r'^"?Summary\W*\n"?flows\W+bytes\W+packets\W+avg_bps.*\n.*\n?', re.M)
_FIELDS = re.compile(r"^#fields\t(.*)$", re.M)
_TOTALS = ("total", "totals", "grand total", "sum")
csv.field_size_limit(limits.LINE)


@dataclass(frozen=True)
class _Layout:
    header: list[str]
    body: str  # the rest of the first block
    separator: str = ","
    quote: str | None = '"'
    tidy: Callable[[str], str] = str  # applied to each block before it is parsed
    headerless: bool = False
    decimal: str | None = None  # where the format fixes it
    nominal: frozenset[int] = frozenset()


def read_delimited(
    head: str, rest: Iterator[str], source: str, decimal: str | None, columns: Sequence[str] | None
) -> Table:
    """The table in blocks of whole lines. `columns` are its names, if it has no header."""
    layout = _zeek(head, source) or _arff(head, source) or _delimited(head, source, columns)
    decimal = layout.decimal or decimal or _decimal(layout, source)
    parts = (partial(_parse, block, layout, source) for block in chain([layout.body], rest))
    return Table(source, layout.header, parts, decimal, layout.headerless, layout.nominal)


def _decimal(layout: _Layout, source: str) -> str:
    """Judged on the lines that can tell, since fractions may be rare in a file of counts."""
    marks = ".,".replace(layout.separator, "")
    telling = re.compile(rf"(?<![\d.])\d+[{marks}]\d+(?![\d.])|\d,\d+\"|\d\.\d{{3}},\d")
    lines = layout.body.split("\n")
    sample = lines[:: 1 + len(lines) // _SAMPLE_LINES]
    sample += islice(filter(telling.search, lines), _SAMPLE_LINES)
    rows = (next(_rows(line, layout.separator, layout.quote), []) for line in sample)
    return decimal_mark(chain.from_iterable(rows), layout.separator, source)


def _rows(text: str, separator: str, quote: str | None) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=True,
    )


def _zeek(head: str, source: str) -> _Layout | None:
    found = _FIELDS.search(head)
    if not found:
        return None
    spaced = "   " in found[1]  # IoT-23 appends its labels after three spaces

    def tidy(block: str) -> str:
        if "#" in block:
            if any(fields != found[1] for fields in _FIELDS.findall(block)):
                raise HardsightError(f"{source} joins logs with different #fields. Split it there.")
            block = re.sub(r"^#.*\n?", "", block, flags=re.M)
        return block.replace("   ", "\t") if spaced else block

    return _Layout(tidy(found[1]).split("\t"), head[found.end() :], "\t", None, tidy, decimal=".")


def _arff(head: str, source: str) -> _Layout | None:
    start = arff.DATA.search(head)
    if not start:
        return None
    header, nominal = arff.attributes(head[: start.start()])
    if not header:
        return None
    body = head[start.end() :]
    if re.search(r"^[ \t]*\{", body, re.M):
        raise HardsightError(f"{source} is a sparse ARFF file. Save it in Weka's dense form.")
    return _Layout(header, body, tidy=arff.as_csv, decimal=".", nominal=nominal)


def _delimited(head: str, source: str, columns: Sequence[str] | None) -> _Layout:
    """The separator is the one that gives the most rows of one width under a header that fits."""
    head = _without_summary(head)
    lines = [record[0] for record in islice(_RECORD.finditer(head), _SAMPLE_LINES)]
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
    if columns and any(_NUMBER.fullmatch(cell) for cell in first):
        if len(columns) not in (width, width - (not first[-1])):
            raise HardsightError(
                f"The rows of {source} have {width} cells, but {len(columns)} names were given.",
                options=("columns",),
            )
        return _Layout(list(columns), head, separator, tidy=_without_summary)
    start = sum(map(len, lines[:at]))
    if len(first) - len(nsl_kdd.NAMES) in (0, 1, 2) and first[1].strip().lower() in (
        "tcp",
        "udp",
        "icmp",
    ):
        header = [*nsl_kdd.NAMES, "label", "difficulty"][: len(first)]
        return _Layout(header, head[start:], separator, headerless=True)
    if not is_header:
        raise HardsightError(
            f"{source} has no header line. Add one, or give the names of its {width} columns.",
            options=("columns",),
        )
    if len(first) < width:
        rows = [next(_rows(line, separator, '"'), []) for line in lines[at + 1 :]]
        first = _widened(first, [row for row in rows if len(row) == width], source)
    return _Layout(first, head[start + len(lines[at]) :], separator, tidy=_without_summary)


def _without_summary(block: str) -> str:
    """nfdump ends its CSV with a small table of totals."""
    return _NFDUMP_SUMMARY.sub("", block) if "avg_bps" in block else block


def _widened(header: list[str], rows: list[list[str]], source: str) -> list[str]:
    """For rows one cell wider than the header: they end with a separator, or start with an index.

    A wrong guess would put every value under its neighbour's name.
    """
    if not any(row[-1].strip() for row in rows):
        return [*header, ""]
    starts = [int(row[0]) if row[0].strip().isdecimal() else -1 for row in rows]
    counts_up = starts[0] >= 0 and starts == sorted(set(starts))
    named = any(each.fullmatch(names.key(header[0])) for each in usual_names.IDENTIFIERS.values())
    by_one = starts[-1] - starts[0] == len(starts) - 1
    if counts_up and (not named or (by_one and not names.key(header[0]).endswith("id"))):
        return ["", *header]
    raise HardsightError(
        f"The header of {source} names {len(header)} columns, but its rows have {len(header) + 1} "
        f"cells, from '{rows[0][0]}' to '{rows[0][-1]}'. Add the missing name to the header."
    )


def _parse(block: str, layout: _Layout, source: str) -> Chunk:
    block = layout.tidy(block)
    chunk = _regular(block, layout) or _irregular(block, layout)
    if layout.quote and layout.quote in block and block.count("\n") > len(chunk):
        _check_quotes(chunk, layout, source)
    return _without_filler(chunk, layout.header, source)


def _regular(block: str, layout: _Layout) -> Chunk | None:
    """None if some row has too few cells or too many, or a space before a quoted cell."""
    if layout.quote and layout.quote in block and f"{layout.separator} {layout.quote}" in block:
        return None
    places = [str(place) for place in range(len(layout.header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.encode()),
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=1 << 26),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quote or False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    return Chunk([column.combine_chunks() for column in table.columns])


def _irregular(block: str, layout: _Layout) -> Chunk:
    """The slow way, which keeps a row of the wrong width and says so."""
    rows = [row for row in _rows(block, layout.separator, layout.quote) if any(map(str.strip, row))]
    width = len(layout.header)
    least = max((place + 1 for place, name in enumerate(layout.header) if name), default=0)
    problems = {
        place: f"the row has {len(row)} cells, not {width}"
        for place, row in enumerate(rows)
        if len(row) < least or any(row[width:])
    }
    columns = [
        pa.array([row[i] if i < len(row) else "" for row in rows], pa.string())
        for i in range(width)
    ]
    return Chunk(columns, problems)


def _check_quotes(chunk: Chunk, layout: _Layout, source: str) -> None:
    """A quote that is never closed would swallow the rows after it without a trace."""
    for column in chunk.columns:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            start, rest = cell.split("\n", 1)
            if rest.count(layout.separator) >= max(3, len(layout.header) - 1):
                raise HardsightError(
                    f"In {source}, the quote before '{start[:40]}' is not closed, so the next "
                    "rows would be read as one cell. Close the quote, or remove it."
                )


def _without_filler(chunk: Chunk, header: list[str], source: str) -> Chunk:
    """Drop rows of empty cells, and header lines repeated where files were joined."""
    columns = chunk.columns
    problems = dict(chunk.problems)
    titles = [name.strip().lower() for name in header]
    first = _bare(columns[next((i for i, title in enumerate(titles) if title), 0)])
    last = first[-1].as_py() if len(first) else ""
    if last.rstrip(":") in _TOTALS and pc.index(first, last).as_py() == len(first) - 1:
        problems[len(first) - 1] = TOTAL
    suspects = pc.indices_nonzero(pc.is_in(first, pa.array(["", *titles])))
    if not len(suspects):
        return Chunk(columns, problems)
    words = pa.array([title for title in titles if not _NUMBER.fullmatch(title)], pa.string())
    empty = repeated = only_titles = pa.array([True] * len(suspects))
    for column, title in zip(columns, titles, strict=True):
        cells = _bare(column.take(suspects))
        empty = pc.and_(empty, pc.equal(cells, ""))
        repeated = pc.and_(repeated, pc.equal(cells, title))
        only_titles = pc.and_(only_titles, pc.is_in(cells, words))
    filler = pc.or_(empty, repeated)
    if pc.any(pc.and_not(only_titles, filler)).as_py():
        raise HardsightError(
            f"{source} repeats its header with the columns in another order. "
            "Split it there into two files."
        )
    gone = set(suspects.filter(filler).to_pylist())
    kept = [row for row in range(len(first)) if row not in gone]
    problems = {new: problems[old] for new, old in enumerate(kept) if old in problems}
    rows = pa.array(kept, pa.int64())
    return Chunk([column.take(rows) for column in columns], problems, pc.sum(repeated).as_py())


def _bare(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim(cells, ' \t\ufeff"'))
