"""Tables that open safely in a spreadsheet: text stays text, and no formula runs."""

from collections.abc import Iterable

import pandas as pd

# A leading sign is harmless in a plain number, or alone, as in Zeek's "-".
_FORMULA = r"^(?![+-]?$|[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)(?=[\t\r]|\s*[=+\-@])"


def defused(values: Iterable[object]) -> pd.Series:
    """The values as text, with an apostrophe before any that a spreadsheet would evaluate."""
    return pd.Series(list(values), dtype=object).astype(str).str.replace(_FORMULA, "'", regex=True)


def to_csv(table: pd.DataFrame) -> str:
    safe = table.reset_index(drop=True)
    for place, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            codes, distinct = pd.factorize(safe.iloc[:, place])
            safe.isetitem(place, defused(distinct).reindex(codes).to_numpy())
    return safe.to_csv(index=False, header=list(defused(table.columns)), lineterminator="\n")


def free_name(name: str, taken: Iterable[str]) -> str:
    """`name`, with as many underscores after it as make it unlike the `taken` ones."""
    names = set(taken)
    while name in names:
        name += "_"
    return name
