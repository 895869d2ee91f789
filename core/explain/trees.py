"""Shapley values of trees: exact on their scores, and carried over to the probability."""

import numpy as np

from core.blocks import stack_blocks
from core.data.encoding import Encoder, Inputs
from core.models.trees import TreeEnsemble
from core.records import Array

_STRETCHES = 32
_LEAST_CHANGE = 1e-6  # of a score, so that one which ends where it began still has a slope
_PAIRS = 512


def features_read(trees: TreeEnsemble, encoder: Encoder) -> Array | None:
    """The place in `Encoder.features` of each column that they read. None if one has no place."""
    if trees.reads is None:
        return encoder.feature_of
    places = {encoder.schema.position[name]: place for place, name in enumerate(encoder.features)}
    found = [places.get(column.feature) for column in trees.reads.columns]
    return None if None in found else np.array(found)


def exact_values(
    trees: TreeEnsemble, encoder: Encoder, pool: Inputs, starts: Array, ends: Array, labels: Array
) -> Array:
    """Each feature's share of the rise in the probability of `labels` from the rows `starts` of
    the pool to the rows `ends`, shape (pairs, features)."""
    from core.explain.tree_paths import path_values

    scores = trees.linear_scores(pool)
    columns = pool.x.astype(float) if trees.reads is None else trees.reads.values(pool.raw)
    feature_of = features_read(trees, encoder)
    assert feature_of is not None

    def block(part: slice) -> Array:
        start = starts[part]
        end = ends[part]
        weights = _mean_slopes(trees, scores[start], scores[end], labels[part]) @ trees.mix
        return path_values(
            trees.ensemble.nodes,
            feature_of,
            columns[start],
            columns[end],
            weights,
            len(encoder.features),
        )

    return stack_blocks(block, len(starts), _PAIRS)


def _mean_slopes(trees: TreeEnsemble, start: Array, end: Array, labels: Array) -> Array:
    """How the probability follows each class's score on the line from `start` to `end`.

    The line is taken in stairs, one class at a time, so the slopes account for the whole rise.
    """
    each = np.arange(len(labels))
    change = np.where(np.abs(end - start) < _LEAST_CHANGE, _LEAST_CHANGE, end - start)
    rises = np.zeros(start.shape)
    scores = start.copy()
    before = trees.probabilities_of(scores)[each, labels]
    for stretch in range(_STRETCHES):
        for column in range(start.shape[1])[:: -1 if stretch % 2 else 1]:
            scores[:, column] += change[:, column] / _STRETCHES
            after = trees.probabilities_of(scores)[each, labels]
            rises[:, column] += after - before
            before = after
    return rises / change
