"""Columns that are already one-hot, as the one category that they are."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from core.data.schema import Feature, Schema
from core.records import Array
from core.spreadsheets import free_name

NONE = "(none)"  # the category of rows in which no column of the group is set


def with_groups_merged(
    schema: Schema, raw: Array, open_to: Collection[str]
) -> tuple[Schema, Array]:
    """Each one-hot group among the features `open_to` it becomes a category in its first place."""
    flags = {
        feature.name: is_set
        for feature, values in zip(schema.features, raw.T, strict=True)
        if feature.name in open_to and (is_set := _as_flag(feature, values)) is not None
    }
    groups = _named_groups(flags)
    taken = {name for group in groups for name in group}
    groups += _adjacent_groups({name: f for name, f in flags.items() if name not in taken}, schema)
    if not groups:
        return schema, raw
    features = dict(enumerate(schema.features))
    for group in groups:
        first, *rest = (schema.position[name] for name in group)
        is_set = np.array([flags[name] for name in group])
        others = [feature.name for place, feature in features.items() if place != first]
        features[first] = _category(group, others, whole=bool(is_set.any(0).all()))
        raw[:, first] = np.where(is_set.any(0), is_set.argmax(0), len(group))
        for place in rest:
            del features[place]
    return replace(schema, features=tuple(features.values())), raw[:, list(features)]


def _as_flag(feature: Feature, values: Array) -> Array | None:
    if feature.kind == "categorical":
        words = [category.lower() for category in feature.categories]
        if not set(words) <= {"true", "false"}:
            return None
        return np.array([word == "true" for word in words])[values.astype(np.intp)]
    return values == 1 if feature.kind == "binary" or not values.any() else None


def _named_groups(flags: dict[str, Array]) -> list[list[str]]:
    """Columns that share a prefix, the shortest that makes a group. One may have been dropped."""
    by_prefix = defaultdict(list)
    for name in flags:
        for separator in re.finditer(r"[=_:.\- ]", name):
            by_prefix[name[: separator.end()]].append(name)
    groups: list[list[str]] = []
    for prefix, names in sorted(by_prefix.items(), key=lambda item: len(item[0])):
        if len(names) < 2 or any(names[0] in group for group in groups):
            continue
        counts = np.sum([flags[name] for name in names], 0)
        is_usual = prefix.endswith("=") or (len(names) > 2 and counts.mean() > 0.2)
        if counts.max() == 1 and (counts.min() == 1 or is_usual):
            groups.append(names)
    return groups


def _adjacent_groups(flags: dict[str, Array], schema: Schema) -> list[list[str]]:
    """Runs of columns, whatever their names, in which every row has exactly one set."""
    groups = []
    names = [name for name in schema.names if name not in flags or flags[name].any()]
    start = 0
    while start < len(names):
        counts: Array | int = 0
        end = start
        while end < len(names) and names[end] in flags and np.max(counts + flags[names[end]]) == 1:
            counts = counts + flags[names[end]]
            end += 1
        is_group = end - start > 1 and np.min(counts) == 1
        if is_group:
            groups.append(names[start:end])
        start = end if is_group else start + 1
    return groups


def _category(group: list[str], taken: list[str], whole: bool) -> Feature:
    prefix = os.path.commonprefix(group)  # noqa: RUF071 (these are names, not paths)
    shared = re.fullmatch(r"(.+)[=_:.\- ].*", prefix, re.S)
    name = shared[1] if shared else f"{group[0]} to {group[-1]}"
    categories = [column[len(name) + 1 :] if shared else column for column in group]
    return Feature(
        free_name(name, taken),
        "categorical",
        categories=(*categories, *([] if whole else [NONE])),
        one_hot=tuple(group),
        about=f"From {len(group)} one-hot columns",
    )
