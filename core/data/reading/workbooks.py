"""The tables in an Excel workbook."""

import csv
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from typing import IO
from xml.etree.ElementTree import ParseError

from core.data.reading import limits
from core.data.reading.names import key
from core.data.reading.table import Table
from core.data.reading.text import read_text
from core.errors import HardsightError


def read_sheets(
    file: IO[bytes], source: str, decimal: str | None, columns: Sequence[str] | None
) -> Iterator[Table]:
    """The largest visible sheet, and those that share most of its columns, in the book's order.

    The others are covers, notes or summaries.
    """
    import openpyxl

    with ExitStack() as spools:
        sheets = []
        try:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    text = spools.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))
                    sheet.reset_dimensions()  # the stored ones are often wrong
                    cells = _spool(sheet.iter_rows(values_only=True), text, decimal or ".", source)
                    sheets.append((cells, text, f"sheet {sheet.title} of {source}"))
        except (KeyError, ValueError, ParseError) as error:
            raise HardsightError(f"{source} is a damaged Excel file: {error}") from error
        if not sheets:
            raise HardsightError(f"{source} holds no table.")
        _, largest, name = max(sheets, key=lambda each: each[0])
        main = read_text(largest, name, decimal, columns)
        wanted = {key(each) for each in main.names}
        for _, text, name in sheets:
            if text is largest:
                yield main
            elif _shares_columns(text, wanted, columns):
                yield read_text(text, name, decimal, columns)


def _shares_columns(text: IO[str], wanted: set[str], columns: Sequence[str] | None) -> bool:
    try:
        found = {key(name) for name in read_text(text, "", ".", columns).names}
    except HardsightError:
        return False
    text.seek(0)
    return 2 * len(found & wanted) > len(wanted)


def _spool(rows: Iterator[tuple], text: IO[str], decimal: str, source: str) -> int:
    """Write a sheet's rows as CSV, and count its filled cells.

    Excel stores no trailing empty cell, so rows are filled up. Its numbers get the decimal mark
    that the user gave for those stored as text, so that both are read alike.
    """
    writer = csv.writer(text, lineterminator="\n")
    width = 0
    filled = 0
    size = 0
    for row in rows:
        width = max(width, len(row))
        filled = filled + len(row) - row.count(None)
        cells = [c.total_seconds() if isinstance(c, timedelta) else c for c in row]
        cells = [repr(c).replace(".", decimal) if isinstance(c, float) else c for c in cells]
        size += writer.writerow([*cells, *[None] * (width - len(row))])
        limits.check(size, limits.BYTES, "bytes when unpacked", source)
    text.seek(0)
    return filled
