"""Histogram boosting, by scikit-learn."""

from typing import Any

import numpy as np
import threadpoolctl

from core.data.encoding import Rows
from core.data.schema import Schema
from core.ensemble import Ensemble
from core.models.classical import class_mix
from core.models.sklearn_trees import boosted_trees
from core.models.trees import TreeEnsemble
from core.records import Array


def fit_boosted(schema: Schema, rows: Rows, validation: Rows, seed: int) -> TreeEnsemble:
    fitted = boost(rows.x, rows.y, validation.x, validation.y, seed)
    mix, base = class_mix(fitted.classes_, len(schema.classes))
    base += mix @ fitted._baseline_prediction[0]
    return TreeEnsemble(Ensemble.of(boosted_trees(fitted)), mix, base, schema.benign_index)


def boost(x: Array, y: Array, check_x: Array, check_y: Array, seed: int, **settings: Any) -> Any:
    """A fitted classifier. It stops when the loss on the rows to check has stopped falling."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    known = np.isin(check_y, y)
    usual = {
        "max_iter": 100,
        "max_depth": 6,
        "max_features": 0.5,
        "l2_regularization": 1.0,  # without it, a rare class's leaves can diverge
        "min_samples_leaf": int(np.clip(len(y) // 100, 2, 20)),
        "early_stopping": bool(known.any()),
        "tol": 1e-4,
    }
    model = HistGradientBoostingClassifier(random_state=seed, **usual | settings)
    checks = {"X_val": check_x[known], "y_val": check_y[known]} if known.any() else {}
    # One thread, so that the number of cores changes no sum. Pieces run side by side instead.
    with threadpoolctl.threadpool_limits(1, user_api="openmp"):
        return model.fit(x, y, **checks)
