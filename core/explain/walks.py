"""Shapley values by sampling: walk from a background row to the explained one, feature by feature.

Each pair of rows draws its own order of the features in which the two differ, and walks it in
both directions, which makes the estimate exact for effects of up to two features together.
"""

from typing import Protocol

import numpy as np

from core.blocks import map_blocks
from core.explain.mixing import Mixer
from core.models.network import Network, softmax
from core.records import Array

_PAIRS = 512  # a block; a network's first layer then stays in the cache


class Walkers(Protocol):
    def take(self, features: Array, ends: Array) -> Array:
        """The first walkers each take one feature from their end row. Their probabilities."""


def sampled_values(mixer: Mixer, starts: Array, ends: Array, labels: Array, seed: int) -> Array:
    """Each feature's share of the rise in the probability of `labels` from the rows `starts` of
    the mixer's pool to the rows `ends`, shape (pairs, features)."""
    donors = mixer.donors()
    probabilities = mixer.model.probabilities(mixer.pool)
    layer = _FirstLayer(mixer, mixer.model) if isinstance(mixer.model, Network) else None

    def block(part: slice) -> Array:
        differs = donors[starts[part]] != donors[ends[part]]
        draws = np.random.default_rng([seed, part.start]).random(differs.shape, np.float32)
        orders = np.argsort(draws - differs, 1)  # those that differ come first
        # The longest walks come first, so those that are still going are always the first ones.
        pair = np.repeat(np.argsort(-differs.sum(1), kind="stable"), 2)
        lengths = differs.sum(1)[pair]
        is_back = np.arange(len(pair)) % 2 == 1
        start = np.where(is_back, ends[part][pair], starts[part][pair])
        end = np.where(is_back, starts[part][pair], ends[part][pair])
        label = labels[part][pair]
        walkers: Walkers = _Mixed(mixer, start) if layer is None else _Summed(layer, start)
        before = probabilities[start, label]
        gains = np.zeros((len(pair), differs.shape[1]))
        for step in range(lengths.max(initial=0)):
            going = np.flatnonzero(lengths > step)
            features = orders[pair[going], step]
            after = walkers.take(features, end[going])[going, label[going]]
            gains[going, features] = after - before[going]
            before[going] = after
        values = np.empty(differs.shape)
        values[pair[::2]] = (gains[::2] - gains[1::2]) / 2
        return values

    return np.concatenate(map_blocks(block, len(starts), _PAIRS))


class _Mixed:
    """For any detector: each step makes the rows, and scores them."""

    def __init__(self, mixer: Mixer, starts: Array) -> None:
        self.mixer = mixer
        self.donors = np.repeat(starts[:, None], len(mixer.groups), 1)

    def take(self, features: Array, ends: Array) -> Array:
        self.donors[np.arange(len(ends)), features] = ends
        return self.mixer(self.donors[: len(ends)])


class _FirstLayer:
    """A network's first layer, and for each row of the pool and feature its one nonzero column."""

    def __init__(self, mixer: Mixer, network: Network) -> None:
        self.weights, bias = network.layers[0]
        self.rest = Network(network.layers[1:])
        x = mixer.pool.x
        self.sums = x @ self.weights + bias
        self.columns = np.column_stack([group[x[:, group].argmax(1)] for group in mixer.groups])
        self.values = np.take_along_axis(x, self.columns, 1)


class _Summed:
    """For a network: a step changes the first layer's sums by two rows of its weights, which
    spares the largest product."""

    def __init__(self, layer: _FirstLayer, starts: Array) -> None:
        self.layer = layer
        self.starts = starts
        self.sums = layer.sums[starts]

    def take(self, features: Array, ends: Array) -> Array:
        from scipy.sparse import csr_array

        layer = self.layer
        count = len(ends)
        cells = np.column_stack([ends, self.starts[:count]]), features[:, None]
        amounts = layer.values[cells] * np.array([1, -1], np.float32)
        change = csr_array(
            (amounts.ravel(), layer.columns[cells].ravel(), 2 * np.arange(count + 1)),
            shape=(count, len(layer.weights)),
        )
        sums = self.sums[:count]
        sums += change @ layer.weights
        return softmax(layer.rest.logits(np.maximum(sums, 0)) if layer.rest.layers else sums)
