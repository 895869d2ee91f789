"""Feature ranks, and how far two rankings agree."""

import numpy as np

from core.records import Array

TOP = 20


def ranks(importance: Array) -> Array:
    """Ranks along the last axis: 1 is the most important, and a feature of no effect has NaN."""
    places = np.argsort(np.argsort(-importance, axis=-1, kind="stable"), axis=-1) + 1
    return np.where(importance > 0, places, np.nan)


def agreement(first: Array, second: Array) -> float:
    """Spearman's correlation of two importance vectors; 0 if either ranks nothing."""
    if not np.ptp(first) or not np.ptp(second):
        return 0.0
    return float(np.corrcoef(_shared_ranks(first), _shared_ranks(second))[0, 1])


def _shared_ranks(values: Array) -> Array:
    """Ranks in which ties take their mean. Importing scipy.stats would slow the first page."""
    ordered = np.sort(values)
    return np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
