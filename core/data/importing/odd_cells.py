"""Warnings about cells that are used as they stand, but were probably not meant so."""

import re

import numpy as np

from core.data.importing.gathering import Column, Gathered
from core.records import Array

_DRESSED = re.compile(r"\([\d.,]+\)|-?\d[\d.,]*\s*(-|[^\W\d]{1,7}(/s)?)")  # (1), 1- or 12 ms
_ABSURD = 1000  # times the next largest value
_ENOUGH = 20  # other values, to say what is usual


def numbers_as_text(column: Column) -> str | None:
    cells = [] if column.is_numeric else column.sample()
    dressed = sum(bool(_DRESSED.fullmatch(cell.strip())) for cell in cells)
    if not cells or (column.counts[0] <= column.counts[1] and 2 * dressed <= len(cells)):
        return None
    return (
        f"'{column.name}' looks numeric, but is read as categories, since "
        f"{column.counts[1]:,} cells are text such as '{cells[0]}'. To use it as a number, "
        "make those cells plain numbers, or empty."
    )


def absurd_values(found: Gathered, name: str, values: Array, rows: Array) -> str | None:
    """Names the largest of a few values that dwarf all others. `values` are those of `rows`."""
    sizes = np.abs(values)
    sizes[np.isinf(sizes)] = 0
    filled = sizes[sizes > 0]
    few = max(3, len(filled) // 1000)
    if len(filled) < few + _ENOUGH:
        return None
    top = np.sort(np.partition(filled, -few - 1)[-few - 1 :])
    gaps = np.flatnonzero(top[1:] / _ABSURD >= top[:-1])
    if not len(gaps):
        return None
    usual = top[gaps[0]]
    others = int((top > usual).sum()) - 1
    worst = sizes.argmax()
    file = int(np.searchsorted(found.ends, rows[worst], "right"))
    row = rows[worst] - [0, *found.ends][file] + 1
    more = f", and has {others:,} more such" if others else ""
    return (
        f"'{name}' holds {values[worst]:.6g} in data row {row:,} of {list(found.checksums)[file]}"
        f"{more}. Its other values reach only {usual:.6g}, so this can set the feature's scale. "
        "If a counter overflowed, correct or empty the cell."
    )
