"""Permutation importance through dalex, with each one-hot group permuted as one feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.data.encoding import Encoder, Inputs
from core.detector import Detector, expected
from core.explain.mixing import Mixer
from core.metrics import share
from core.process import global_random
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
    model: Detector, encoder: Encoder, rows: Inputs, y: Array, *, rounds: int = 10, seed: int = 0
) -> Importance:
    """Uses every row given: pass a stratified sample, since dalex's own loses rare classes."""
    import dalex
    import pandas as pd

    classes = len(encoder.schema.classes)
    # dalex keeps one number a shuffle. Noting the per-class losses under that number gets every
    # class's table out of the same pass.
    per_class: dict[float, Array] = {}

    def loss(observed: Array, predicted: Array) -> float:
        each = -np.log(
            np.maximum(predicted[np.arange(len(observed)), expected(model, observed)], _FLOOR)
        )
        total = float(each.mean())
        counts = np.bincount(observed, minlength=classes)
        per_class[total] = share(np.bincount(observed, each, classes), counts)
        return total

    mixer = Mixer(model, encoder, rows)
    unshuffled = model.probabilities(rows)
    own = np.arange(len(y))
    # Positions, not names: a user's column may be called anything, dalex's own labels included.
    names = [f"f{place}" for place in range(len(encoder.features))]
    frame = pd.DataFrame(dict.fromkeys(names, own))
    values = [
        np.column_stack([rows.raw[:, encoder.schema.position[name]], rows.x[:, columns]])
        for name, columns in encoder.groups.items()
    ]

    def predict(_: Any, shuffled: Any) -> Array:
        # Many features are 0 in most flows, so a shuffle leaves most rows as they were.
        donors = np.asarray(shuffled)
        changed = np.zeros(len(own), bool)
        for place in np.flatnonzero((donors != own[:, None]).any(0)):
            changed |= (values[place][donors[:, place]] != values[place]).any(1)
        found = unshuffled.copy()
        found[changed] = mixer(donors[changed])
        return found

    groups = {name: [name] for name in names}
    with global_random():
        explainer = dalex.Explainer(
            model, frame, y, predict, model_type="classification", precalculate=False, verbose=False
        )
        parts = explainer.model_parts(
            loss, N=None, B=rounds, variable_groups=groups, random_state=seed
        )
    shuffled = parts.permutation[names].to_numpy()
    whole = parts.permutation["_full_model_"].iloc[0]
    by_class = np.mean([[per_class[total] for total in row] for row in shuffled], 0)
    return Importance(shuffled - whole, (by_class - per_class[whole]).T)
