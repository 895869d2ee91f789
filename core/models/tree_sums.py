"""The compiled walk of rows through trees. Importing this loads numba."""

import numba
import numpy as np

from core.ensemble import Nodes
from core.records import Array

_TOGETHER = 128  # rows
_SMALL = 160  # nodes; in a larger tree, a row's own path is quicker than every split
_compiled = numba.njit(nogil=True, cache=True)


@_compiled
def leaf_sums(nodes: Nodes, values: Array, outputs: int) -> Array:
    """The sums of the leaves that each row reaches, shape (rows, outputs)."""
    sums = np.empty((len(values), outputs))
    for start in range(0, len(values), _TOGETHER):
        columns = values[start : start + _TOGETHER].T.copy()
        at = np.empty(columns.shape[1], np.int64)
        found = np.zeros((outputs, len(at)))
        for tree, root in enumerate(nodes.roots):
            end = nodes.roots[tree + 1] if tree + 1 < len(nodes.roots) else len(nodes.column)
            at[:] = root
            if end - root <= _SMALL:
                _through_every_split(nodes, root, end, columns, at)
            else:
                _down_own_paths(nodes, columns, at)
            output = nodes.outputs[tree]
            for row in range(len(at)):
                found[output, row] += nodes.number[np.uint64(at[row])]
        for row in range(len(at)):
            for output in range(outputs):
                sums[start + row, output] = found[output, row]
    return sums


@numba.njit(inline="always")
def _through_every_split(nodes: Nodes, root: int, end: int, columns: Array, at: Array) -> None:
    """Each split moves on the rows that are `at` it. The processor does many rows in one step."""
    for node in range(root, end):
        if nodes.column[node] < 0:
            continue
        column = np.uint64(nodes.column[node])
        threshold = nodes.number[node]
        missing_right = nodes.missing_right[node]
        left = np.int64(nodes.child[node])
        for row in range(len(at)):
            child = left + _goes_right(columns[column, row], threshold, missing_right)
            at[row] = child if at[row] == node else at[row]


@numba.njit(inline="always")
def _down_own_paths(nodes: Nodes, columns: Array, at: Array) -> None:
    """The rows go down together and without branching, so that the processor overlaps them."""
    moving = True
    while moving:
        moving = False
        for row in range(len(at)):
            node = np.uint32(at[row])
            is_split = nodes.column[node] >= 0
            value = columns[np.uint32(max(nodes.column[node], 0)), row]
            right = _goes_right(value, nodes.number[node], nodes.missing_right[node])
            at[row] = node + is_split * (nodes.child[node] + right - node)
            moving |= is_split


@numba.njit(inline="always")
def _goes_right(value: float, threshold: float, missing_right: bool) -> bool:
    return bool((value > threshold) | (np.isnan(value) & missing_right))
