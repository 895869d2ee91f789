"""A limit on the categories of one feature."""

import numpy as np

from core.data.reading import limits
from core.data.reading.cells import OTHER
from core.records import Array


def capped(
    categories: list[str], codes: Array, counted: Array | slice
) -> tuple[tuple[str, ...], Array]:
    """Keep the categories that are commonest among the `counted` rows; the rest become one."""
    if len(categories) <= limits.CATEGORIES:
        return tuple(categories), codes
    counts = np.bincount(codes[counted], minlength=len(categories))
    kept = np.sort(np.argsort(-counts, kind="stable")[: limits.CATEGORIES - 1])
    place = np.full(len(categories), len(kept))
    place[kept] = np.arange(len(kept))
    return (*(categories[index] for index in kept), OTHER), place[codes]
