"""Split imported rows so that identical ones stay on one side."""

import numpy as np

from core.data.splits import VALIDATION_SHARE
from core.records import Array

TEST_SHARE = 0.2
_NEVER_HUGE = 5  # identical rows


def held_out(groups: Array, y: Array, share: float, spare_huge: bool = False) -> Array:
    """Mark about `share` of each class, whole groups of identical rows at a time.

    `groups` are hashes, so their order is as good as random. A class with two groups or more
    ends up on both sides, and a group too large for the marked side stays unmarked if a smaller
    one can be had. With `spare_huge`, one of over twice that side's share of any class stays
    unmarked even so, unless nothing at all would be marked.
    """
    distinct, member = np.unique(groups, return_inverse=True)
    marked = np.zeros(len(distinct), bool)
    decided = _huge_groups(member, y, share) if spare_huge else np.zeros(len(distinct), bool)
    labels, counts = np.unique(y, return_counts=True)
    for label in labels[np.argsort(counts, kind="stable")]:  # rare classes choose first
        own, sizes = np.unique(member[y == label], return_counts=True)
        wanted = share * sizes.sum() - sizes[marked[own]].sum()
        has_marked = marked[own].any()
        has_unmarked = (decided[own] & ~marked[own]).any()
        free = own[~decided[own]]
        sizes = sizes[~decided[own]]
        decided[own] = True
        if not has_unmarked and len(free):  # the largest group is for training
            free = np.delete(free, sizes.argmax())
            sizes = np.delete(sizes, sizes.argmax())
        small = sizes <= max(1, wanted / 2)
        chosen = free[small][np.cumsum(sizes[small]) <= wanted + 0.5][
            : int(np.ceil(1.5 * share * len(own)))
        ]
        if not len(chosen) and not has_marked and len(free):
            chosen = free[[sizes.argmin()]]
        marked[chosen] = True
    if spare_huge and not marked.any():
        return held_out(groups, y, share)
    return marked[member]


def _huge_groups(member: Array, y: Array, share: float) -> Array:
    huge = np.zeros(member.max(initial=-1) + 1, bool)
    for label in np.unique(y):
        own, sizes = np.unique(member[y == label], return_counts=True)
        huge[own[sizes > max(_NEVER_HUGE, 2 * share * sizes.sum())]] = True
    return huge


def split(
    groups: Array, y: Array, test: Array | None, spare_huge: bool = False
) -> tuple[Array, Array, Array]:
    """Positions of the training, validation and test rows. `test` is a mask, if already chosen."""
    test = held_out(groups, y, TEST_SHARE, spare_huge) if test is None else test
    rest = np.flatnonzero(~test)
    # Other bits of the hash, so that validation does not just take the groups after the test's.
    validation = held_out(
        groups[rest] * np.uint64(0x9E3779B97F4A7C15), y[rest], VALIDATION_SHARE, spare_huge
    )
    return rest[~validation], rest[validation], np.flatnonzero(test)


def latest(times: Array) -> Array:
    """Mark the last fifth of the rows. Rows of one moment stay together."""
    cut = np.quantile(times, 1 - TEST_SHARE, method="lower")
    return times > cut if cut < times.max() else times >= cut


def whole_values(codes: Array) -> Array:
    """Mark all rows of some values, such as hosts, as near to a fifth of the rows as they come."""
    sizes = np.bincount(codes)
    order = np.random.RandomState(0).permutation(np.flatnonzero(sizes))
    chosen = []
    room = TEST_SHARE * len(codes)
    for value in order:
        if sizes[value] < 2 * room:
            chosen.append(value)
            room -= int(sizes[value])
    return np.isin(codes, chosen or order[[sizes[order].argmin()]])
