"""SHAP values of class probabilities over raw features, by one explainer for every detector."""

from dataclasses import dataclass

import numpy as np

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.data.splits import stratified_sample
from core.detector import Detector, affordable, expected
from core.explain.mixing import Mixer
from core.process import global_random
from core.records import Array, Record

BACKGROUND = 32
_ROWS_A_CLASS = 100


@dataclass(frozen=True, eq=False)
class Shapley(Record):
    """Some rows of each class, each explained for the probability of its own class."""

    y: Array  # (rows,)
    values: Array  # (rows, features), in `Encoder.features` order
    percentiles: Array  # (rows, features): where the value lies among training rows, 0 to 100
    base: Array  # (classes,): the mean probabilities on the background rows

    def mean_size(self, label: int | None = None) -> Array:
        """Mean absolute value a feature, for one class or for all rows."""
        return np.abs(self.values if label is None else self.values[self.y == label]).mean(0)


def background_of(train: Flows) -> Array:
    return train.raw[stratified_sample(train.y, BACKGROUND)]


def shap_values(
    model: Detector, encoder: Encoder, background: Array, raw: Array, orders: int, seed: int = 0
) -> tuple[Array, Array]:
    """Values (rows, features, classes) and the base (classes,). They sum to the probabilities.

    Each of `orders` random orders of the features is walked forward and back.
    """
    import shap

    mixer = Mixer(model, encoder, encoder.inputs(np.concatenate([background, raw])))
    usual, explained = np.split(mixer.donors(), [len(background)])
    calls = orders * (2 * len(encoder.features) + 1)
    with global_random():
        masker = shap.maskers.Independent(usual, len(usual))
        explainer = shap.PermutationExplainer(mixer, masker, seed=seed)
        found = explainer(explained, max_evals=calls, batch_size=calls, silent=True)
    return found.values, found.base_values[0]


def class_shapley(model: Detector, encoder: Encoder, train: Flows, seed: int) -> Shapley:
    each = affordable(model, _ROWS_A_CLASS, 20) * 5 // max(5, len(encoder.schema.classes))
    size = max(each, 5) * len(np.unique(train.y))
    rows = train[stratified_sample(train.y, size, at_least=size, seed=seed)]
    values, base = shap_values(model, encoder, background_of(train), rows.raw, 1, seed)
    population = train.raw[stratified_sample(train.y, 20_000)]
    percentiles = []
    for name in encoder.features:
        index = encoder.schema.position[name]
        ordered = np.sort(population[:, index])
        below, up_to = (np.searchsorted(ordered, rows.raw[:, index], s) for s in ("left", "right"))
        percentiles.append(50 * (below + up_to) / len(ordered))
    own = values[np.arange(len(rows)), :, expected(model, rows.y)].astype(np.float32)
    return Shapley(
        rows.y,
        own,
        np.column_stack(percentiles).round().astype(np.uint8),
        base[expected(model, np.arange(len(base)))],
    )
