"""The steps of a scikit-learn pipeline: which columns they read, and whether they are monotone."""

from typing import Any

import numpy as np

from core.models.own.parts import NotConvertibleError
from core.models.own.predictor import Value, plain

# Each maps every column alone, and numbers in order. An encoder that is given a numeric feature
# does not, which probing finds.
_MONOTONE = (
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "SimpleImputer",
    "StandardScaler",
    "TargetEncoder",
)
_MONOTONE_FUNCTIONS = (None, np.log1p, np.log, np.log2, np.log10, np.sqrt, np.cbrt, np.arcsinh)


def kind_of(step: Any) -> str:
    """The name of one of scikit-learn's own classes. Any other's is given with its package."""
    package = type(step).__module__.split(".")[0]
    return type(step).__name__ if package == "sklearn" else f"{package}.{type(step).__name__}"


def steps_of(model: Any) -> list[Any]:
    """What scores a row, in order, with inner pipelines and searches opened."""
    if model is None or isinstance(model, str) or hasattr(model, "fit_resample"):
        return []
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if hasattr(model, "named_steps"):
        return [each for _, step in model.steps for each in steps_of(step)]
    return [model]


def check_monotone(step: Any) -> None:
    from sklearn.feature_selection import SelectorMixin

    kind = kind_of(step)
    if kind in ("ColumnTransformer", "FeatureUnion"):
        for entry in getattr(step, "transformers_", None) or step.transformer_list:
            for inner in steps_of(entry[1]):
                check_monotone(inner)
    elif not (
        kind in _MONOTONE
        or isinstance(step, SelectorMixin)
        or (kind == "KBinsDiscretizer" and step.encode == "ordinal")
        or (kind == "FunctionTransformer" and step.func in _MONOTONE_FUNCTIONS)
    ):
        raise NotConvertibleError(f"its step {kind} is not known to be monotone in each column")


def columns_read(first: Any) -> tuple[str, ...]:
    """The names that the first step was fitted with, less those that it drops."""
    names = tuple(map(str, getattr(first, "feature_names_in_", ())))
    if not names or kind_of(first) != "ColumnTransformer":
        return names
    used = {place for _, places in _branches(first) for place in places}
    return tuple(name for place, name in enumerate(names) if place in used)


def known_categories(steps: list[Any]) -> dict[int, tuple[Value, ...]]:
    """By the first step's input position, the categories of the encoder that reads it."""
    for step in steps:
        if kind_of(step) == "ColumnTransformer":
            return {
                places[place]: categories
                for branch, places in _branches(step)
                for place, categories in known_categories(steps_of(branch)).items()
            }
        if hasattr(step, "categories_"):
            return dict(enumerate(map(plain, step.categories_)))
        if kind_of(step) != "SimpleImputer" or step.add_indicator:
            break
    return {}


def _branches(transformer: Any) -> list[tuple[Any, list[int]]]:
    places = transformer._transformer_to_input_indices
    return [
        (branch, places[name])
        for name, branch, _ in transformer.transformers_
        if branch != "drop" and len(places[name])
    ]
