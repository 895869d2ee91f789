"""A chart's table as it is read, for print."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dashboard.figures.base import (
    Chart,
)

_LOWER_IS_BETTER = re.compile(r"false alarms|evasion", re.IGNORECASE)
_HIGHER_IS_BETTER = re.compile(
    r"\b(accuracy|f1|precision|recall|detection|caught|overall)\b", re.IGNORECASE
)


def better_side(chart: Chart, column: str) -> int:
    """1 if higher is better in the column, -1 if lower is, and 0 if neither."""
    if _LOWER_IS_BETTER.search(column):
        return -1
    if _HIGHER_IS_BETTER.search(column):
        return 1
    return chart.better if column in chart.formats else 0


def as_shown(chart: Chart) -> pd.DataFrame:
    """The chart's table as text, with each mean and its interval in one cell."""
    table = chart.table if chart.display is None else chart.display
    margins = {f"{name} ±" for name in table} & set(table)
    names = []
    columns = []
    for name, values in table.items():
        if name in margins:
            continue
        say = chart.formats.get(str(name)) or _even_decimals(values)
        spread = table[f"{name} ±"] if f"{name} ±" in margins else [np.nan] * len(table)
        names.append(name)
        columns.append([_cell_text(*pair, say) for pair in zip(values, spread, strict=True)])
    return pd.DataFrame(list(zip(*columns, strict=True)), columns=names, dtype=object)


def _cell_text(value: Any, margin: float, say: Callable[[float], str]) -> str:
    if pd.isna(value):
        return "–"
    if not _is_number(value):
        return str(value)
    if pd.isna(margin):
        return say(value)
    return f"{say(value)} ± {say(margin).strip('+%')}"


def _is_number(value: object) -> bool:
    return pd.api.types.is_float(value) or pd.api.types.is_integer(value)


def _even_decimals(values: pd.Series) -> Callable[[float], str]:
    """One number of decimals for a column: three, more for small values, fewer if they do."""
    numbers = np.array([value for value in values if _is_number(value)], dtype=float)
    numbers = numbers[np.isfinite(numbers)]
    largest = np.abs(numbers).max(initial=0) or 1
    most = 0 if largest >= 100 else int(np.clip(1 - np.floor(np.log10(largest)), 3, 9))
    decimals = next((n for n in range(most) if (numbers.round(n) == numbers).all()), most)
    return lambda value: f"{value:,.{decimals}f}"
