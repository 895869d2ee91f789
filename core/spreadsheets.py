"""CSV that opens safely in a spreadsheet: text stays text, and no formula runs."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^([\t\r]|\s*[=+\-@])"
# A leading sign is harmless in a plain number, or alone, as in Zeek's "-".
_HARMLESS = r"^ *[+-]?([\d.,]+([eE][+-]?\d+)?|inf|Infinity)? *$"
ESCAPE = r"^'(\s|\s*[=+\-@])"  # the start of text that `csv_rows` has made safe


def csv_rows(columns: Sequence[pa.Array], numbers: Collection[int] = ()) -> bytes:
    """Rows without a header. Text that a spreadsheet would evaluate gets an apostrophe before it.

    `numbers` are the positions of text columns that are known to hold numbers only.
    """
    safe = [
        column if place in numbers else _defused(column) for place, column in enumerate(columns)
    ]
    table = pa.table(safe, names=[str(place) for place in range(len(safe))])
    special = (
        pc.match_substring_regex(c, '[",\r\n]')
        for i, c in enumerate(safe)
        if i not in numbers and _is_text(c)
    )
    quoting = "needed" if any(pc.any(found).as_py() for found in special) else "none"
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(
        table, sink, pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    )
    return sink.getvalue().to_pybytes()


def to_csv(table: "pd.DataFrame") -> bytes:
    header = [pa.array([str(name)]) for name in table.columns]
    return csv_rows(header) + csv_rows(arrow_columns(table))


def unescaped(text: str) -> str:
    """The text without the apostrophe that `csv_rows` puts before a formula."""
    return text[1:].lstrip() if text.startswith("'") and re.match(ESCAPE, text) else text


def arrow_columns(table: "pd.DataFrame") -> list[pa.Array]:
    """A column of Python objects, which may be of any mix of types, becomes text."""
    return [
        pa.array(
            column.map(str, na_action="ignore") if column.dtype == object else column,
            from_pandas=True,
        )
        for _, column in table.items()
    ]


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, with as many underscores after it as make it unlike the `taken` ones."""
    names = set(taken)
    while name in names:
        name += "_"
    return name


def _is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def _defused(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if not _is_text(column):
        return column
    risky = pc.match_substring_regex(column, _FORMULA)
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
