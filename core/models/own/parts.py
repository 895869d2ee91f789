"""What a model that can be converted is made of, before it is fitted to a study's raw rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.ensemble import Tree
from core.records import Array

if TYPE_CHECKING:
    import pandas as pd


class NotConvertibleError(Exception):
    """The model stays a black box. The message is a clause that says why."""


class CategorySplit(NamedTuple):
    listed: Array  # values of the column
    listed_go_left: bool


@dataclass(frozen=True, eq=False)
class Forest:
    """Its classes score `sums @ mix + base`, where each tree adds to one of the sums."""

    trees: list[Tree]
    mix: Array
    base: Array
    voters: int = 0  # if the scores are votes, and not logits, how many trees cast them
    splits: dict[int, dict[int, CategorySplit]] = field(default_factory=dict)  # by tree and node


@dataclass(frozen=True, eq=False)
class Dense:
    """Affine layers with a ReLU between each, ending in one logit a class, or one for two."""

    layers: list[tuple[Array, Array]]


class Parts(NamedTuple):
    # The preprocessing, down to the precision in which `head` reads it. Each column must be a
    # function of one feature, and monotone in it if that is a number.
    matrix: Callable[["pd.DataFrame"], Array]
    head: Forest | Dense


def logit_forest(
    trees: list[Tree], base: Array, splits: dict[int, dict[int, CategorySplit]], scale: float = 1.0
) -> Forest:
    """Boosted trees with one sum a class, or one for the second of two."""
    mix = scale * (np.eye(len(base)) if len(base) > 1 else np.array([[0.0, 1.0]]))
    return Forest(trees, mix, np.asarray(base, float) @ mix, splits=splits)
