"""Stratified splits and samples.

They draw from `RandomState`, whose stream numpy never changes, so that a stored study finds
the same rows under any later numpy.
"""

import numpy as np

from core.data.dataset import Flows
from core.data.schema import Schema
from core.records import Array

VALIDATION_SHARE = 0.2


def stratified_mask(y: Array, share: float, *, spare: Array | None = None) -> Array:
    """Mark `share` of each class at random, never a class's last row nor a row in `spare`."""
    random = np.random.RandomState(0)
    marked = np.zeros(len(y), bool)
    for label in np.unique(y):
        rows = random.permutation(np.flatnonzero(y == label))
        count = min(max(1, round(share * len(rows))), len(rows) - 1)
        marked[(rows if spare is None else rows[~spare[rows]])[:count]] = True
    return marked


def hold_out_validation(schema: Schema, flows: Flows) -> tuple[Flows, Flows]:
    """Split into training and validation rows. Every category keeps a training row."""
    spare = np.zeros(len(flows), bool)
    for index, feature in enumerate(schema.features):
        if feature.kind == "categorical":
            spare[np.unique(flows.raw[:, index], return_index=True)[1]] = True
    held = stratified_mask(flows.y, VALIDATION_SHARE, spare=spare)
    return flows[~held], flows[held]


def stratified_sample(y: Array, size: int, *, at_least: int = 1, seed: int = 0) -> Array:
    """Sorted positions of `size` rows in the classes' shares, but `at_least` of each class.

    The floor shrinks if `size` is too small to give it to every class.
    """
    if size >= len(y):
        return np.arange(len(y))
    labels, counts = np.unique(y, return_counts=True)
    floors = np.minimum(counts, min(at_least, size // len(labels)))
    spread = np.cumsum(counts - floors) * (size - floors.sum()) // (counts - floors).sum()
    takes = floors + np.diff(spread, prepend=0)
    random = np.random.RandomState(seed)
    picks = [
        random.permutation(np.flatnonzero(y == label))[:take]
        for label, take in zip(labels, takes, strict=True)
    ]
    return np.sort(np.concatenate(picks))
