"""Columns that restate the label, alone or as a group of one-hot copies."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from core.data.reading import limits, names
from core.data.reading.cells import EMPTY
from core.data.reading.usual_names import LABEL
from core.data.schema import Feature
from core.records import Array

_SAMPLE = 20_000
_ENOUGH = 10  # rows of one side, to say what a column never holds for it
_PLACEHOLDER = re.compile(rf"\W*|0|-1|none|null|n/?a|{re.escape(EMPTY)}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Truth:
    labels: Array  # (rows,) codes of the labels as given, before any were merged
    is_attack: Array  # (rows,) bool


def is_named_as_label(name: str) -> bool:
    return bool(LABEL.fullmatch(names.key(name)))


def restates_label(feature: Feature, values: Array, truth: Truth) -> bool:
    """Whether the column tells every attack from every benign flow, in the way of a label."""
    step = 1 + len(values) // _SAMPLE
    sample = values[::step]
    attacks = truth.is_attack[::step]
    if attacks.any() and np.isin(sample[attacks], sample[~attacks]).mean() > 0.02:
        return False
    return _is_filled_for_attacks(feature, values, truth) or _renames_labels(feature, values, truth)


def one_hot_copies(binary: Mapping[str, Array], truth: Truth) -> set[str]:
    """Those of the yes-or-no columns that are one-hot copies of this label, or of a finer one."""
    sizes = np.bincount(truth.labels)
    copies: set[str] = set()
    indicators: dict[str, int] = {}
    for side in (truth.is_attack, ~truth.is_attack):
        own = {name: on for name, on in binary.items() if on.any() and side[on].all()}
        copies |= _adding_up_to(side, own)
        copies |= {name for name in own if _has_label_prefix(name)}
        for name, on in own.items():
            labels = truth.labels[on]
            if labels.min() == labels.max() and len(labels) == sizes[labels[0]]:
                indicators[name] = labels[0]
    # A real flag may mark one class exactly. Here nearly every class has a flag of its own.
    if len(set(indicators.values())) >= max(2, int(np.count_nonzero(sizes)) - 1):
        copies |= set(indicators)
    return copies


def predictive_power(values: Array, y: Array) -> float:
    """The accuracy that this feature alone reaches on one half of the rows, learnt on the other."""
    edges = np.unique(values)
    if len(edges) > 256:
        edges = np.unique(np.quantile(values, np.linspace(0, 1, 257), method="lower"))
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    counts = np.tile(np.bincount(y) / (len(y) + 1), (bins.max() + 1, 1))  # breaks ties
    np.add.at(counts, (bins[::2], y[::2]), 1)
    return float(np.mean(counts.argmax(1)[bins[1::2]] == y[1::2]))


def _is_filled_for_attacks(feature: Feature, values: Array, truth: Truth) -> bool:
    if feature.categories:
        is_blank = np.array([bool(_PLACEHOLDER.fullmatch(each)) for each in feature.categories])
        blank = is_blank[values.astype(np.intp)]
        least = 0.99  # a few rows may have been labelled anew
    else:
        blank = (values == 0) | (values == -1)
        least = 1.0
    benign = blank[~truth.is_attack]
    filled = ~blank[truth.is_attack]
    return bool(len(benign) >= _ENOUGH and benign.mean() >= least and filled.mean() >= least)


def _renames_labels(feature: Feature, values: Array, truth: Truth) -> bool:
    """Whether its values are coarser labels, or, for a category, finer ones."""
    if len(np.unique(values[:2000])) > limits.CLASSES:
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > min(limits.CLASSES, len(values) / 5):
        return False
    sides = np.zeros((len(distinct), 2), bool)
    sides[codes, truth.is_attack.astype(np.intp)] = True
    if sides.all(1).any():
        return False
    met = np.zeros((len(distinct), truth.labels.max() + 1), bool)
    met[codes, truth.labels] = True
    is_coarser = (met.sum(0) <= 1).all()
    is_finer = (met.sum(1) == 1).all()
    # A handful of attacks may well have a service to themselves.
    return bool(
        is_coarser or (feature.categories and is_finer and truth.is_attack.sum() >= _ENOUGH)
    )


def _adding_up_to(side: Array, columns: Mapping[str, Array]) -> set[str]:
    """The columns of which exactly one is on in each row of the side, if there are such."""
    if not columns or not np.array_equal(np.logical_or.reduce(list(columns.values())), side):
        return set()
    some_of_each = [np.flatnonzero(on)[:50] for on in columns.values()]
    rows = np.flatnonzero(side)
    rows = np.concatenate([rows[:: 1 + len(rows) // _SAMPLE], *some_of_each])
    patterns = np.unique(np.column_stack([on[rows] for on in columns.values()]), axis=0)
    weights = np.linalg.lstsq(patterns.astype(float), np.ones(len(patterns)), rcond=None)[0]
    if not np.allclose(patterns @ weights, 1):
        return set()
    return {name for name, weight in zip(columns, weights, strict=True) if weight > 1e-6}


def _has_label_prefix(name: str) -> bool:
    """As in `attack_cat_DoS`."""
    return any(is_named_as_label(name[: gap.start()]) for gap in re.finditer("[ _=.:]", name))
