"""Columns that must not be features: identifiers, times and second labels."""

import re

import numpy as np

from core.data.importing.gathering import Column
from core.data.reading import limits, names
from core.data.reading.usual_names import IDENTIFIERS, LABEL
from core.records import Array

_LOOKS_LIKE = {
    "an address": r"(\d{1,3}\.){3}\d{1,3}([:/]\d+)?|([0-9a-f]{0,4}:){3,7}[0-9a-f]{0,4}",
    "a timestamp": r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ t,]+\d{1,2}:\d\d.*)?",
}


def identifier(column: Column) -> str | None:
    """What kind of identifier the column is, by its name or by its values, if it is one."""
    for what, pattern in IDENTIFIERS.items():
        if pattern.fullmatch(names.key(column.name)):
            return what
    if column.is_numeric:
        values = column.numbers()
        if len(values) >= 20 and (np.diff(values) == 1).mean() > 0.95:
            return "an id"
        least, most = np.nanmin(values), np.nanmax(values)
        for unit in (1, 1e3, 1e6, 1e9):  # seconds since 1970, or finer, all within three years
            if least > 9e8 * unit and most < min(4e9 * unit, least + 1e8 * unit):
                return "a timestamp"
        return None
    cells = [cell.strip().lower() for cell in column.sample()]
    for what, look in _LOOKS_LIKE.items():
        if np.mean([bool(re.fullmatch(look, cell)) for cell in cells]) > 0.8:
            return what
    return "an id" if len(cells) >= 20 and len(set(cells)) > 0.95 * len(cells) else None


def gives_label_away(name: str, values: Array, is_category: bool, y: Array, benign: int) -> bool:
    """Whether the column is a second label: by its name, or because it restates the label."""
    if LABEL.fullmatch(names.key(name)):
        return True
    if len(np.unique(values[:2000])) > limits.CLASSES:
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > min(limits.CLASSES, len(y) / 5):
        return False
    met = np.zeros((len(distinct), y.max() + 1), bool)
    met[codes, y] = True
    tells_attacks = not (met[:, benign] & np.delete(met, benign, 1).any(1)).any()
    follows_label = (met.sum(0) <= 1).all()
    return bool(tells_attacks and (follows_label or (is_category and (met.sum(1) == 1).all())))


def predictive_power(values: Array, y: Array) -> float:
    """The accuracy that this feature alone reaches on one half of the rows, learnt on the other."""
    edges = np.unique(values)
    if len(edges) > 256:
        edges = np.unique(np.quantile(values, np.linspace(0, 1, 257), method="lower"))
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    counts = np.tile(np.bincount(y) / (len(y) + 1), (bins.max() + 1, 1))  # breaks ties
    np.add.at(counts, (bins[::2], y[::2]), 1)
    return float(np.mean(counts.argmax(1)[bins[1::2]] == y[1::2]))
