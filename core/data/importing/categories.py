"""A limit on the categories of one feature."""

from dataclasses import replace

import numpy as np

from core.data.reading import limits
from core.data.reading.cells import OTHER
from core.data.schema import Feature
from core.records import Array

_RARE_NAMES = 2000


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


def with_rare_names(
    feature: Feature, merged: Array, categories: list[str], codes: Array
) -> tuple[Feature, Array]:
    """The feature and its codes, with the commonest of what `capped` merged as trailing categories.

    `categories` and `codes` are what `capped` was given, and `merged` the codes that it returned.
    """
    counts = np.bincount(codes, minlength=len(categories))
    counts[np.isin(categories, feature.categories)] = 0
    rare = np.sort(np.argsort(-counts, kind="stable")[: min(_RARE_NAMES, np.count_nonzero(counts))])
    place = np.full(len(categories), -1)
    place[rare] = len(feature.categories) + np.arange(len(rare))
    names = (*feature.categories, *(categories[index] for index in rare))
    named = np.where(place[codes] < 0, merged, place[codes])
    return replace(feature, categories=names, rare=len(rare)), named
