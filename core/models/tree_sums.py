"""The compiled walk of rows through trees. Importing this loads numba."""

import numba
import numpy as np

from core.ensemble import Nodes
from core.records import Array

_TOGETHER = 32


@numba.njit(nogil=True, cache=True)
def leaf_sums(nodes: Nodes, values: Array, outputs: int) -> Array:
    """The sums of the leaves that each row reaches, shape (rows, outputs).

    Some rows go down a tree together and without branching, so that the processor overlaps them.
    """
    sums = np.zeros((len(values), outputs))
    at = np.empty(_TOGETHER, np.uint32)
    for start in range(0, len(values), _TOGETHER):
        rows = values[start : start + _TOGETHER]
        for tree in range(len(nodes.roots)):
            at[:] = nodes.roots[tree]
            moving = True
            while moving:
                moving = False
                for row in range(len(rows)):
                    node = at[row]
                    is_split = nodes.column[node] >= 0
                    value = rows[row, np.uint32(max(nodes.column[node], 0))]
                    right = (value > nodes.number[node]) | (
                        np.isnan(value) & nodes.missing_right[node]
                    )
                    at[row] = node + is_split * (nodes.child[node] + right - node)
                    moving |= is_split
            for row in range(len(rows)):
                sums[start + row, nodes.outputs[tree]] += nodes.number[at[row]]
    return sums
