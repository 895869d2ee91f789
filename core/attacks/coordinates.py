"""Coordinate search: try each dial alone, then the best of them together, and go on from there."""

from collections.abc import Callable

import numpy as np

from core.records import Array

Margin = Callable[[Array, Array], Array]  # which rows, and a point for each -> how near its aim
# The round, and which rows -> each option's dial, and its value for each row (rows, options).
Options = Callable[[int, Array], tuple[Array, Array]]


def search_coordinates(
    margin: Margin, index: Array, start: Array, options: Options, rounds: int
) -> tuple[Array, Array]:
    """The best point found for each of the rows `index`, and its margin.

    A row is done once its margin is above 0, or a round has not raised it.
    """
    best = start.copy()
    record = margin(index, best)
    active = np.flatnonzero(record <= 0)
    for turn in range(rounds):
        if not len(active):
            break
        dials, values = options(turn, index[active])
        before = record[active]
        best[active], record[active] = _round(
            margin, index[active], best[active], before, dials, values
        )
        active = active[(record[active] > before) & (record[active] <= 0)]
    return best, record


def _round(
    margin: Margin, index: Array, start: Array, record: Array, dials: Array, values: Array
) -> tuple[Array, Array]:
    rows, options = np.nonzero(values != start[:, dials])
    if not len(rows):
        return start, record
    points = start[rows]
    points[np.arange(len(rows)), dials[options]] = values[rows, options]
    alone = np.full(values.shape, -np.inf)
    alone[rows, options] = margin(index[rows], points)
    order = np.argsort(-alone, axis=1, kind="stable")
    helpful = (alone > record[:, None]).sum(1)

    def joined(rows: Array, counts: Array) -> Array:
        """With each row's leading options. Of two for one dial, the better is set last."""
        points = start[rows]
        for rank in reversed(range(counts.max(initial=0))):
            among = np.flatnonzero(counts > rank)
            chosen = order[rows[among], rank]
            points[among, dials[chosen]] = values[rows[among], chosen]
        return points

    best = joined(np.arange(len(start)), np.minimum(helpful, 1))
    record = np.maximum(record, alone.max(1))
    sizes = 2 ** np.arange(1, int(np.log2(len(dials))) + 2)
    rows, tried = np.nonzero((helpful[:, None] > sizes // 2) & (record <= 0)[:, None])
    if len(rows):
        points = joined(rows, np.minimum(sizes[tried], helpful[rows]))
        margins = margin(index[rows], points)
        rising = np.argsort(margins, kind="stable")  # so that each row's best is written last
        better = rising[margins[rising] > record[rows[rising]]]
        best[rows[better]] = points[better]
        record[rows[better]] = margins[better]
    return best, record
