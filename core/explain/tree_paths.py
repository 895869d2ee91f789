"""Exact Shapley values of trees between two rows (Lundberg et al., 2020). This loads numba."""

import numba
import numpy as np

from core.ensemble import Nodes
from core.records import Array


@numba.njit(nogil=True, cache=True)
def path_values(
    nodes: Nodes, feature_of: Array, starts: Array, ends: Array, weights: Array, features: int
) -> Array:
    """Each feature's share of the rise of `weights @ sums` from each start row to its end row.

    `feature_of` gives each column's feature. A leaf is reached by the mixtures that take some
    features from the end and some others from the start, and only those share in its value.
    """
    values = np.zeros((len(starts), features))
    path = np.empty(features, np.int64)  # the features that have been settled
    takes_end = np.empty(features, np.bool_)
    forks = np.empty((features, 2), np.int64)  # where the start's side goes, and the path's length
    for pair in range(len(starts)):
        for tree in range(len(nodes.roots)):
            node = int(nodes.roots[tree])
            length = 0
            left = 0
            while True:
                column = nodes.column[node]
                if column >= 0:
                    by_start = _child(nodes, node, starts[pair, column])
                    node = _child(nodes, node, ends[pair, column])
                    if node == by_start:
                        continue
                    place = 0
                    while place < length and path[place] != feature_of[column]:
                        place += 1
                    if place == length:
                        path[place] = feature_of[column]
                        takes_end[place] = True
                        length += 1
                        forks[left, 0] = by_start
                        forks[left, 1] = length
                        left += 1
                    elif not takes_end[place]:
                        node = by_start
                    continue
                worth = nodes.number[node] * weights[pair, nodes.outputs[tree]]
                _share_out(worth, path, takes_end, length, values[pair])
                if not left:
                    break
                left -= 1
                node = forks[left, 0]
                length = forks[left, 1]
                takes_end[length - 1] = False
    return values


@numba.njit(inline="always")
def _child(nodes: Nodes, node: int, value: float) -> int:
    right = (value > nodes.number[node]) | (np.isnan(value) & nodes.missing_right[node])
    return int(nodes.child[node] + right)


@numba.njit(inline="always")
def _share_out(worth: float, path: Array, takes_end: Array, length: int, values: Array) -> None:
    """Of the orders of the path's features, one in (length choose taken) reaches the leaf."""
    taken = 0
    for place in range(length):
        taken += takes_end[place]
    for count in range(taken):
        worth *= (count + 1) / (length - count)
    for place in range(length):
        values[path[place]] += worth / taken if takes_end[place] else -worth / (length - taken)
