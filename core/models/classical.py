"""One-vs-rest scikit-learn models with the settings of Sauka et al., as trees or as one layer."""

import warnings
from typing import Any

import numpy as np

from core.blocks import cores
from core.data.encoding import Rows
from core.data.schema import Schema
from core.detector import ABSENT
from core.ensemble import Ensemble
from core.models.network import Network
from core.models.sklearn_trees import voting_trees
from core.models.trees import TreeEnsemble
from core.records import Array

_PAPER_SEED = 42


def fit_classical(name: str, schema: Schema, rows: Rows, seed: int) -> TreeEnsemble | Network:
    fitted = fit_one_vs_rest(name, rows, seed)
    mix, base = class_mix(fitted.classes_, len(schema.classes))
    two_classes = len(fitted.estimators_) == 1
    if two_classes:  # they share one model, and the first gets the opposite score
        mix[fitted.classes_[0]] = -1
    if name == "linear-svm":
        weights = mix @ np.concatenate([each.coef_ for each in fitted.estimators_])
        bias = mix @ np.concatenate([each.intercept_ for each in fitted.estimators_]) + base
        return Network(((np.ascontiguousarray(weights.T, "f4"), bias.astype("f4")),))
    if two_classes:
        base[fitted.classes_[0]] = 1
    members = enumerate(fitted.estimators_)
    trees = (tree for output, each in members for tree in voting_trees(each, 1, output))
    return TreeEnsemble(Ensemble.of(trees), mix, base, schema.benign_index, "votes")


def class_mix(present: Array, classes: int) -> tuple[Array, Array]:
    """The `mix` and `base` of a model with one output for each of the `present` classes, or, if
    those are two, one for the second."""
    mix = np.eye(classes)[:, present[1:] if len(present) == 2 else present]
    return np.ascontiguousarray(mix), np.where(np.isin(np.arange(classes), present), 0.0, ABSENT)


def fit_one_vs_rest(name: str, rows: Rows, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC
    from sklearn.tree import DecisionTreeClassifier

    models = {
        "decision-tree": DecisionTreeClassifier(max_depth=12),
        "random-forest": RandomForestClassifier(
            400, max_depth=70, min_samples_leaf=4, min_samples_split=10, n_jobs=cores()
        ),
        "linear-svm": LinearSVC(C=1, loss="hinge"),
    }
    model = OneVsRestClassifier(models[name].set_params(random_state=_PAPER_SEED + seed))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(rows.x, rows.y)
