"""The trees of fitted scikit-learn models."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from core.ensemble import Tree
from core.records import Array


def voting_trees(model: Any, label: int, output: int) -> Iterator[Tree]:
    """Of a decision tree or a forest: they add up to the probability of its `label`-th class."""
    members = getattr(model, "estimators_", [model])
    for member in members:
        yield _tree(member.tree_, output, member.tree_.value[:, 0, label] / len(members))


def staged_trees(model: Any) -> Iterator[Tree]:
    """Of gradient boosting: one output for two classes, and else one a class."""
    for stage in model.estimators_:
        for output, member in enumerate(stage):
            yield _tree(member.tree_, output, model.learning_rate * member.tree_.value[:, 0, 0])


def boosted_trees(model: Any, first_output: int = 0) -> Iterator[Tree]:
    """Of histogram boosting: one output for two classes, and else one a class."""
    for iteration in model._predictors:
        for output, predictor in enumerate(iteration, first_output):
            nodes = predictor.nodes
            yield Tree(
                output,
                left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
                right=nodes["right"].astype(int),
                column=nodes["feature_idx"],
                threshold=nodes["num_threshold"],
                missing_right=nodes["missing_go_to_left"] == 0,
                value=nodes["value"],
            )


def _tree(tree: Any, output: int, value: Array) -> Tree:
    return Tree(
        output,
        left=tree.children_left,
        right=tree.children_right,
        column=tree.feature,
        threshold=tree.threshold,
        missing_right=tree.missing_go_to_left == 0,
        value=value,
    )
