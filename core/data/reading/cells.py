"""Cells as numbers or as categories, the same way for importing and for scoring."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.errors import HardsightError
from core.records import Array
from core.spreadsheets import ESCAPE, unescaped

EMPTY = "(empty)"
OTHER = "(other)"
_MISSING = ("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", EMPTY, "–", "—")
_CASE_MATTERS = ("history",)  # Zeek tells the two directions apart by case
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_DASH = re.compile("[‐-―−\x96\ufffd]|ï¿½")  # also as the copies of CICIDS2017 mangle it
_HEX = r"0[xX][0-9a-fA-F]{1,13}"  # any longer would not fit a float
_SCALED = r"\d+[.,]\d+ [MGT]"  # as nfdump writes a million and more; 5G is no such number
_EXPONENTS = {"M": 6, "G": 9, "T": 12}
_CLOCK = r"(?:(\d{1,6}) ?d(?:ays?)?,? +)?(\d{1,6}):([0-5]\d):([0-5]\d)(?:[.,](\d{1,12}))?"
_SPACES = "[ \u00a0\u202f'’]"


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array  # NaN where a cell is empty or unreadable; infinities are kept
    unreadable: Array | None = None  # None if every cell is a plain number, or blank
    clocks: Array | None = None  # cells such as 01:30:00, which were read as seconds


def read_numbers(column: pa.Array, decimal: str) -> Numbers:
    if not pa.types.is_string(column.type):
        return Numbers(_floats(column))
    # Under a decimal comma, 1.234 is a thousand and more: it must not take the short way.
    if decimal == "." or not pc.any(pc.match_substring(column, ".")).as_py():
        with suppress(pa.ArrowInvalid):
            _floats(_nulled(column[:16]))  # a cast that fails is slow: let a text column fail early
            return Numbers(_floats(_nulled(column)))
    coded = column.dictionary_encode()
    cells = pc.replace_substring_regex(coded.dictionary, ESCAPE, r"\1")
    cells = pc.utf8_trim_whitespace(cells)
    text = pc.utf8_lower(cells)
    missing = pc.is_in(text, pa.array(_MISSING)).to_numpy(zero_copy_only=False)
    percent = pc.ends_with(text, "%").to_numpy(zero_copy_only=False)
    for old, new in (("−", "-"), ("∞", "inf")):
        text = pc.replace_substring(text, old, new)
    text = pc.utf8_rtrim(text, "% \u00a0")
    group = "[.]" if decimal == "," else ","
    grouped = pc.match_substring_regex(
        text, rf"^[+-]?[1-9]\d{{0,2}}(({group}|{_SPACES})\d{{3}})+([{decimal}]\d*)?$"
    )
    if pc.any(pc.match_substring_regex(text, other_mark(decimal))).as_py():
        # Next to 1,5 the cell 1,500 is no longer surely a thousand and a half.
        grouped = pc.and_not(grouped, pc.match_substring_regex(text, rf"^[+-]?\d+{group}\d{{3}}$"))
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"{group}|{_SPACES}", ""), text)
    text = pc.replace_substring(text, decimal, ".")
    values = _floats(pc.if_else(pc.match_substring_regex(text, _NUMBER), text, "nan"))
    values = np.where(percent, values / 100, values)
    clocks = _matches(cells, _CLOCK)
    special = clocks | _matches(cells, f"{_HEX}|{_SCALED}")
    values[special] = [_special_number(cell) for cell in cells.filter(special).to_pylist()]
    codes = coded.indices.to_numpy()
    unreadable = np.isnan(values) & ~missing
    return Numbers(values[codes], unreadable[codes], clocks[codes] if clocks.any() else None)


def other_mark(decimal: str) -> str:
    """A pattern for numbers that only the other decimal mark explains."""
    mark = "[.]" if decimal == "," else ","
    return rf"^\s*[+-]?(\d+{mark}(\d\d?|\d{{4,}})|(0|\d{{4,}}){mark}\d+)\s*$"


def read_texts(column: pa.Array) -> tuple[list[str], Array]:
    """The distinct cells, trimmed, and each cell's position among them."""
    coded = pc.fill_null(column.cast(pa.string()), "").dictionary_encode()
    return [
        " ".join(text.split()) for text in coded.dictionary.to_pylist()
    ], coded.indices.to_numpy()


def category_name(text: str) -> str:
    """Whole numbers in one spelling, so that 6 and 6.0 are one category."""
    text = unescaped(text)
    whole = re.fullmatch(r"(-?\d+)[.,]0+", text)
    return whole[1] if whole else EMPTY if text.lower() in ("", "nan", "?") else text


def category_key(text: str, column: str = "") -> str:
    """Equal for values that differ only in case, kind of dash, a final stop or Unicode form."""
    text = unicodedata.normalize("NFKC", _DASH.sub("-", category_name(text)))
    if len(text) < 16 and re.fullmatch(r"-?\d+([.,]\d+)?", text):  # 06 is 6, and 0,50 is 0.5
        return f"{float(text.replace(',', '.')):.15g}"
    text = text.removesuffix(".") or text
    return text if column.lower() in _CASE_MATTERS else text.casefold()


def decimal_mark(cells: Iterable[str], separator: str, source: str) -> str:
    """Whether a sample of cells writes one and a half as 1.5 or as 1,5."""
    votes: Counter[str] = Counter()
    doubtful = None
    for cell in cells:
        text = re.sub(_SPACES, "", cell).lstrip("+-−").rstrip("%")
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            # In a comma-separated file, 1.234 has no other reading.
            doubtful = doubtful if separator != ";" and "." in text else cell
        elif found := re.fullmatch(
            r"(?:\d*|[1-9]\d{0,2}(?:([.,])\d{3})+)([.,])\d+(?:[eE][+-]?\d+)?", text
        ):
            if found[1] != found[2]:
                votes[found[2]] += 1
            elif found[1] == ",":  # 1,234,567; with points, it could be an address
                votes["."] += 1
    if doubtful and not votes:
        raise HardsightError(
            f"In {source}, '{doubtful}' could have a decimal mark or a thousands separator, and no "
            "other number settles it. Say which the decimal mark is.",
            options=("decimal",),
        )
    return "," if votes[","] > votes["."] else "."


def _matches(cells: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def _special_number(cell: str) -> float:
    """The value of a cell in hex, with a scale, or written as a clock."""
    if clock := re.fullmatch(_CLOCK, cell):
        days, hours, minutes, seconds = map(int, clock.groups("0")[:4])
        whole = ((24 * days + hours) * 60 + minutes) * 60 + seconds
        return float(f"{whole}.{clock[5] or 0}")
    if cell[-1] in _EXPONENTS:
        return float(f"{cell[:-2].replace(',', '.')}e{_EXPONENTS[cell[-1]]}")
    return int(cell, 16)


def _nulled(column: pa.Array) -> pa.Array:
    blank = pc.equal(pc.binary_length(column), 0)
    return pc.if_else(blank, None, column) if pc.any(blank).as_py() else column


def _floats(column: pa.Array) -> Array:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
