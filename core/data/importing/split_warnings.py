"""What a user must know of a split before trusting its scores."""

import numpy as np

from core.data.dataset import Dataset
from core.data.importing.second_labels import predictive_power
from core.records import Array

_SAMPLE = 50_000
_NEARLY = 0.97  # one feature's accuracy from which it is said to give the label
_FEW_ROWS = 5
_FEW_SHARE = 0.02  # of the class's rows
_PLENTY = 100  # rows, whatever their share


def split_warnings(dataset: Dataset, groups: Array, y: Array, overlap: int) -> list[str]:
    """`groups` and `y` are the hash and the class of every row, before the split."""
    found = _thin_classes(dataset)
    _, first, member = np.unique(groups, return_index=True, return_inverse=True)
    if twins := int(np.isin(member, member[y != y[first][member]]).sum()):
        found.append(
            f"{twins:,} rows have an identical twin with another label, "
            "so no model can get them all right."
        )
    if overlap:
        found.append(
            f"{overlap:,} rows of the test file also occur in training, which flatters the scores."
        )
    return found + _shortcut(dataset)


def _thin_classes(dataset: Dataset) -> list[str]:
    classes = dataset.schema.classes
    by_side = dataset.class_counts()
    totals = np.sum(list(by_side.values()), axis=0)
    found = []
    for side, counts in by_side.items():
        if absent := [name for name, count in zip(classes, counts, strict=True) if not count]:
            found.append(
                f"No {side} rows of: {', '.join(absent)}. "
                "Too few distinct rows, or the chosen split has none there."
            )
        few = [
            f"{name} ({count} of {total:,})"
            for name, count, total in zip(classes, counts, totals, strict=True)
            if 0 < count < np.clip(_FEW_SHARE * total, _FEW_ROWS, _PLENTY)
        ]
        if few and side != "train":
            found.append(
                f"Almost no {side} rows of: {', '.join(few)}. What is measured on them says little."
            )
    return found


def _shortcut(dataset: Dataset) -> list[str]:
    sample = dataset.train[np.random.RandomState(0).permutation(len(dataset.train))[:_SAMPLE]]
    commonest = np.bincount(sample.y).max() / len(sample)
    powers = {
        feature.name: predictive_power(sample.raw[:, index], sample.y)
        for index, feature in enumerate(dataset.schema.features)
        if feature.modelled
    }
    best = max(powers, key=lambda name: powers[name])
    if powers[best] < _NEARLY or 1 - powers[best] >= (1 - commonest) / 4:
        return []
    return [
        f"'{best}' alone gives the label of {powers[best]:.1%} of rows. "
        "A model may learn little else."
    ]
