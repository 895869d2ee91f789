"""scikit-learn estimators and pipelines, and anything else with their `predict`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from core.errors import HardsightError
from core.models.own import pipelines
from core.models.own.boosters import booster_of
from core.models.own.parts import (
    CategorySplit,
    Dense,
    Forest,
    NotConvertibleError,
    Parts,
    logit_forest,
)
from core.models.own.predictor import Answer, Predictor, Wants, as_answer, from_logits
from core.models.sklearn_trees import boosted_trees, staged_trees, voting_trees
from core.records import Array

_VOTING = (
    "DecisionTreeClassifier",
    "ExtraTreeClassifier",
    "ExtraTreesClassifier",
    "RandomForestClassifier",
)
_HISTOGRAM = "HistGradientBoostingClassifier"


def estimator_predictor(model: Any) -> Predictor:
    *preprocessing, last = steps = pipelines.steps_of(model)
    role = _checked_role(last)
    booster = booster_of(last)
    alone = None if preprocessing else booster
    names = alone.columns if alone else tuple(getattr(steps[0], "feature_names_in_", ()))
    columns = names if alone else pipelines.columns_read(steps[0])
    width = None if names else getattr(steps[0], "n_features_in_", None)
    inner = getattr(last, "_preprocessor", None)  # histogram boosting's own encoder
    known = pipelines.known_categories(preprocessing or [inner])
    wants = {place: Wants("any", categories) for place, categories in known.items()}
    if alone:
        wants = alone.categorical
    elif names:
        by_name = {names[place]: each for place, each in wants.items()}
        if booster and booster.columns:
            by_name |= {booster.columns[place]: each for place, each in booster.categorical.items()}
        wants = {place: by_name[name] for place, name in enumerate(columns) if name in by_name}
    is_known = booster is not None or pipelines.kind_of(last) in (*_VOTING, _HISTOGRAM)

    def table(frame: Any) -> Any:
        return frame.to_numpy() if width else frame

    def predict(frame: Any) -> Answer:
        if role == "outlier_detector":
            return Answer(labels=model.predict(table(frame)) < 0)
        return _answer(model, table(frame), has_own_verdict=not is_known)

    def parts() -> Parts:
        for step in preprocessing:
            pipelines.check_monotone(step)
        read, head = (booster.matrix, booster.forest()) if booster else _head(last)

        def matrix(frame: Any) -> Array:
            values = table(frame)
            for step in preprocessing:
                values = step.transform(values)
            return read(values)

        return Parts(matrix, head)

    # Another estimator alone may hold pipelines of its own, as a voting ensemble does.
    takes_numbers = not preprocessing and (is_known or hasattr(last, "coef_"))
    library = booster.library if booster else "scikit-learn" if role else "Python"
    usually = Wants("number" if takes_numbers else "any")
    return Predictor(library, predict, columns, width, wants, usually, parts=parts)


def _checked_role(last: Any) -> str | None:
    """What scikit-learn calls the estimator's type; None for another kind of object."""
    if not hasattr(last, "__sklearn_tags__"):
        return None
    role = last.__sklearn_tags__().estimator_type
    if role in ("regressor", "clusterer"):
        raise HardsightError(f"{type(last).__name__} is a {role}, and not a classifier.")
    if role == "classifier" and not hasattr(last, "classes_"):
        raise HardsightError(f"The {type(last).__name__} has not been fitted.")
    return role


def _answer(model: Any, table: Any, has_own_verdict: bool) -> Answer:
    """With `has_own_verdict`, `predict` may differ from the likeliest class, and is asked too."""
    if hasattr(model, "predict_proba"):
        probabilities = np.asarray(model.predict_proba(table))
    elif hasattr(model, "decision_function"):
        probabilities = from_logits(model.decision_function(table))
    else:
        return as_answer(model.predict(table))
    asks = has_own_verdict and hasattr(model, "predict")
    labels = np.asarray(model.predict(table)) if asks else None
    return Answer(probabilities, labels, tuple(map(str, getattr(model, "classes_", ()))))


def _head(last: Any) -> tuple[Callable[[Any], Array], Forest | Dense]:
    """How the estimator reads its input, and what it computes from it."""
    kind = pipelines.kind_of(last)
    if kind in _VOTING:
        count = len(last.classes_)
        members = getattr(last, "estimators_", [last])
        trees = [t for each in members for n in range(count) for t in voting_trees(each, n, n)]
        return _single, Forest(trees, np.eye(count), np.zeros(count), voters=len(members))
    if kind == "GradientBoostingClassifier" and last.init in (None, "zero"):
        base = last._raw_predict_init(np.zeros((1, last.n_features_in_)))[0]
        scale = 2.0 if last.loss == "exponential" else 1.0
        return _single, logit_forest(list(staged_trees(last)), base, {}, scale)
    if kind == _HISTOGRAM:
        base = last._baseline_prediction.ravel()
        forest = logit_forest(list(boosted_trees(last)), base, _category_splits(last))
        return lambda values: last._preprocess_X(values, reset=False), forest
    if kind == "MLPClassifier" and last.activation == "relu":
        return _double, Dense(list(zip(last.coefs_, last.intercepts_, strict=True)))
    if "LinearClassifierMixin" in [each.__name__ for each in type(last).__mro__]:
        weights = np.atleast_2d(_double(last.coef_)).T
        return _double, Dense([(weights, np.zeros(weights.shape[1]) + last.intercept_)])
    raise NotConvertibleError(f"{kind} is not trees, a linear model or a ReLU network")


def _category_splits(model: Any) -> dict[int, dict[int, CategorySplit]]:
    predictors = [each for iteration in model._predictors for each in iteration]
    found: dict[int, dict[int, CategorySplit]] = {}
    for index, predictor in enumerate(predictors):
        nodes = predictor.nodes
        for node in np.flatnonzero(nodes["is_categorical"]).tolist():
            words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
            left = np.flatnonzero((words[:, None] >> np.arange(32)) & 1)
            found.setdefault(index, {})[node] = CategorySplit(left, listed_go_left=True)
    return found


def _double(values: Any) -> Array:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, float)


def _single(values: Any) -> Array:
    return _double(values).astype(np.float32).astype(float)
