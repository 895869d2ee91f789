"""Permutation importance through dalex, with each one-hot group permuted as one feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.blocks import GLOBAL_RANDOM
from core.data.encoding import Encoder
from core.detector import Detector
from core.metrics import share
from core.records import Array, Record

_FLOOR = 1e-7  # the least probability that the loss counts, as in Keras


@dataclass(frozen=True, eq=False)
class Importance(Record):
    """The rise in cross-entropy when a feature is shuffled, in `Encoder.features` order."""

    rounds: Array  # (rounds, features)
    by_class: Array  # (classes, features): the same on the rows of one class, over all rounds

    @property
    def overall(self) -> Array:
        return self.rounds.mean(0)


def permutation_importance(
    model: Detector, encoder: Encoder, x: Array, y: Array, *, rounds: int = 10, seed: int = 0
) -> Importance:
    """Uses every row given: pass a stratified sample, since dalex's own loses rare classes."""
    import dalex
    import pandas as pd

    classes = len(encoder.schema.classes)
    # dalex keeps one number a shuffle. Noting the per-class losses under that number gets every
    # class's table out of the same pass.
    per_class: dict[float, Array] = {}

    def loss(observed: Array, predicted: Array) -> float:
        each = -np.log(np.maximum(predicted[np.arange(len(observed)), observed], _FLOOR))
        total = float(each.mean())
        counts = np.bincount(observed, minlength=classes)
        per_class[total] = share(np.bincount(observed, each, classes), counts)
        return total

    unshuffled, by_column = model.probabilities(x), np.asfortranarray(x)  # as pandas holds it

    def predict(_: Any, frame: Any) -> Array:
        # Many features are 0 in most flows, so a shuffle leaves most rows as they were.
        shuffled, found = np.asarray(frame, np.float32), unshuffled.copy()
        changed = np.flatnonzero((shuffled != by_column).any(1))
        found[changed] = model.probabilities(shuffled[changed])
        return found

    # Positions, not names: a user's column may be called anything, dalex's own labels included.
    frame = pd.DataFrame(by_column, columns=[f"c{i}" for i in range(x.shape[1])])
    groups = {f"f{i}": list(frame.columns[g]) for i, g in enumerate(encoder.groups.values())}
    names = list(groups)
    with GLOBAL_RANDOM:
        explainer = dalex.Explainer(
            model, frame, y, predict, model_type="classification", precalculate=False, verbose=False
        )
        parts = explainer.model_parts(
            loss, N=None, B=rounds, variable_groups=groups, random_state=seed
        )
    shuffled, whole = parts.permutation[names].to_numpy(), parts.permutation["_full_model_"].iloc[0]
    by_class = np.mean([[per_class[total] for total in row] for row in shuffled], 0)
    return Importance(shuffled - whole, (by_class - per_class[whole]).T)
