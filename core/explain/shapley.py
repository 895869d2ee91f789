"""SHAP values of class probabilities over raw features, against some background rows."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.data.splits import stratified_sample
from core.detector import Detector, affordable, expected
from core.explain.mixing import Mixer
from core.explain.trees import exact_values, features_read
from core.explain.walks import sampled_values
from core.models.trees import TreeEnsemble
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
    model: Detector,
    encoder: Encoder,
    background: Array,
    raw: Array,
    labels: Array,
    orders: int = 1,
    seed: int = 0,
) -> tuple[Array, Array]:
    """Values (rows, features) for the probability of each row's label, and the base (classes,).

    A row's values and its label's base sum to that probability. Trees are explained exactly. For
    any other detector, `orders` orders of the features are drawn for each background row.
    """
    pool = encoder.inputs(np.concatenate([background, raw]))
    is_exact = isinstance(model, TreeEnsemble) and features_read(model, encoder) is not None
    usual = np.tile(np.arange(len(background)), 1 if is_exact else orders)
    starts = np.tile(usual, len(raw))
    row = np.repeat(np.arange(len(raw)), len(usual))
    ends = len(background) + row
    if is_exact:
        values = exact_values(cast(TreeEnsemble, model), encoder, pool, starts, ends, labels[row])
    else:
        values = sampled_values(Mixer(model, encoder, pool), starts, ends, labels[row], seed)
    base = model.probabilities(pool)[: len(background)].mean(0)
    return values.reshape(len(raw), len(usual), -1).mean(1), base


def class_shapley(model: Detector, encoder: Encoder, train: Flows, seed: int) -> Shapley:
    each = affordable(model, _ROWS_A_CLASS, 20) * 5 // max(5, len(encoder.schema.classes))
    size = max(each, 5) * len(np.unique(train.y))
    rows = train[stratified_sample(train.y, size, at_least=size, seed=seed)]
    labels = expected(model, rows.y)
    values, base = shap_values(model, encoder, background_of(train), rows.raw, labels, seed=seed)
    population = train.raw[stratified_sample(train.y, 20_000)]
    percentiles = []
    for name in encoder.features:
        index = encoder.schema.position[name]
        ordered = np.sort(population[:, index])
        below, up_to = (np.searchsorted(ordered, rows.raw[:, index], s) for s in ("left", "right"))
        percentiles.append(50 * (below + up_to) / len(ordered))
    return Shapley(
        rows.y,
        values.astype(np.float32),
        np.column_stack(percentiles).round().astype(np.uint8),
        base[expected(model, np.arange(len(base)))],
    )
