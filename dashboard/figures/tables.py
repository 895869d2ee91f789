"""The tables behind charts: to download, and to read."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from core.metrics import Estimate


def with_margins(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A table in which each `Estimate` is two columns, the second only if any has an interval."""
    flat: list[dict[str, Any]] = []
    for row in rows:
        flat.append({})
        for name, value in row.items():
            is_estimate = isinstance(value, Estimate)
            flat[-1] |= (
                {name: value.mean, f"{name} ±": value.margin} if is_estimate else {name: value}
            )
    table = pd.DataFrame(flat)
    return table.drop(columns=[c for c in table if c.endswith(" ±") and table[c].isna().all()])


def readable(
    rows: Iterable[dict[str, Any]],
    say: Callable[[Estimate], str],
    **others: Callable[[Estimate], str],
) -> pd.DataFrame:
    """The same rows to be read: each `Estimate` through `say`, or its column's own function."""
    return pd.DataFrame(
        {
            name: others.get(name, say)(value) if isinstance(value, Estimate) else value
            for name, value in row.items()
        }
        for row in rows
    )


def written_as(spec: str, *columns: str) -> dict[str, Callable[[float], str]]:
    """A chart's `formats`, for columns that share a format specification."""
    return dict.fromkeys(columns, lambda value: format(value, spec))
