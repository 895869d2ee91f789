"""Decision trees as plain arrays. Scoring and proofs both build on these."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.caching import cached_property
from core.errors import HardsightError
from core.records import Array, Record

LARGEST = 1e300  # stands for infinity, in thresholds and in values


class Tree(NamedTuple):
    """One tree as libraries hold it: one entry a node, the root first."""

    output: int  # the sum that it adds to
    left: Array  # the children's positions; below 0 at a leaf
    right: Array
    column: Array
    threshold: Array  # a value up to this one goes left
    missing_right: Array  # whether NaN goes right
    value: Array


class Nodes(NamedTuple):
    """All trees' nodes, as compiled code walks them."""

    roots: Array
    outputs: Array
    column: Array  # below 0 at a leaf
    number: Array  # a split's threshold, or a leaf's value
    missing_right: Array
    child: Array  # the left one; the right one follows it


@dataclass(frozen=True, eq=False)
class Ensemble(Record):
    """Trees whose leaves add up to one sum an output.

    Each tree's nodes are stored level by level, so its n-th split has the children 2n + 1 and
    2n + 2.
    """

    sizes: Array  # (trees,): how many nodes each has
    outputs: Array  # (trees,)
    column: Array  # (nodes,)
    number: Array  # (nodes,)
    missing_right: Array  # (nodes,)

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Ensemble":
        outputs, columns, numbers, missing = zip(*map(_by_level, trees), strict=True)
        return cls(
            np.array([len(each) for each in columns], np.int32),
            np.array(outputs, np.int32),
            np.concatenate(columns).astype(np.int32),
            np.concatenate(numbers).astype(float),
            np.concatenate(missing).astype(bool),
        )

    @cached_property
    def nodes(self) -> Nodes:
        """Raises if the arrays are no trees: compiled code would read outside them."""
        if not self._has_its_shapes():
            raise HardsightError("The stored trees are damaged.")
        ends = np.cumsum(self.sizes)
        roots = ends - self.sizes
        splits = self.column >= 0
        before: Array = np.cumsum(splits) - splits
        child = np.repeat(roots - 2 * before[roots], self.sizes) + 2 * before + 1
        inside = (child > np.arange(len(child))) & (child + 1 < np.repeat(ends, self.sizes))
        if not inside[splits].all() or self.outputs.min() < 0:
            raise HardsightError("The stored trees are damaged.")
        roots, child = (each.astype(np.int32) for each in (roots, child))
        return Nodes(roots, self.outputs, self.column, self.number, self.missing_right, child)

    def check_fits(self, columns: int, outputs: int) -> None:
        if self._columns_read > columns or self.outputs.max() >= outputs:
            raise HardsightError("The stored trees do not fit the study's features and classes.")

    @cached_property
    def _columns_read(self) -> int:
        return int(self.nodes.column.max()) + 1

    def _has_its_shapes(self) -> bool:
        by_node = (self.column, self.number, self.missing_right)
        kinds = "".join(each.dtype.kind for each in (self.sizes, self.outputs, *by_node))
        return (
            kinds == "iiifb"
            and self.sizes.shape == self.outputs.shape == (self.sizes.size,)
            and {each.shape for each in by_node} == {(self.sizes.sum(),)}
            and self.sizes.size > 0
            and self.sizes.min() > 0
            and bool(np.isfinite(self.number).all())
        )


def _by_level(tree: Tree) -> tuple[int, Array, Array, Array]:
    """The tree's output and its nodes. A subtree whose leaves are all equal becomes one leaf."""
    is_split = tree.left >= 0
    value = np.where(is_split, np.nan, tree.value)
    for level in _levels(tree, is_split)[::-1]:
        splits = level[is_split[level]]
        left, right = value[tree.left[splits]], value[tree.right[splits]]
        value[splits] = np.where(left == right, left, np.nan)
    is_split = is_split & np.isnan(value)
    order = np.concatenate(_levels(tree, is_split))
    threshold = np.clip(tree.threshold, -LARGEST, LARGEST)
    return (
        tree.output,
        np.where(is_split, tree.column, -1)[order],
        np.where(is_split, threshold, value)[order],
        (is_split & tree.missing_right)[order],
    )


def _levels(tree: Tree, is_split: Array) -> list[Array]:
    levels = [np.zeros(1, int)]
    while len(splits := levels[-1][is_split[levels[-1]]]):
        levels.append(np.column_stack([tree.left[splits], tree.right[splits]]).ravel())
    return levels
