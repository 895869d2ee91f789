"""Stored feature importances, and how far their ranks move: between regimes, seeds and methods."""

from itertools import combinations

import numpy as np

from core.explain.ranks import agreement, ranks
from core.explain.shapley import Shapley
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.pieces import kinds
from core.studies.store import Study


def importances(
    study: Study, regime: str, label: int | None = None, attacked: bool = False
) -> Array:
    """Importances of shape (seeds, features), on all rows or on those of the class `label`."""
    pieces = study.read_seeds(kinds.ATTACKED_IMPORTANCE if attacked else kinds.IMPORTANCE, regime)
    return np.array([each.overall if label is None else each.by_class[label] for each in pieces])


def leading_features(study: Study, regime: str, count: int, label: int | None = None) -> list[str]:
    """The features of ranks 1 to `count`, in that order; fewer if fewer have any effect."""
    places = ranks(importances(study, regime, label).mean(0))
    return [study.encoder.features[index] for index in np.argsort(places) if places[index] <= count]


def agreement_with_baseline(study: Study, regime: str) -> Array:
    """Rank correlations with the baseline, one a seed.

    Each seed meets the baseline's next one, since a regime shares its starting weights with the
    baseline of its own seed. So the baseline's own entry is the agreement that chance leaves.
    """
    base = importances(study, BASELINE)
    if regime == BASELINE and len(base) < 3:
        return np.array([agreement(*pair) for pair in combinations(base, 2)])
    own = importances(study, regime)
    return np.array(
        [agreement(each, base[(seed + 1) % len(base)]) for seed, each in enumerate(own)]
    )


def stability_under_attack(study: Study, regime: str) -> Array:
    """Rank correlations between clean and attacked rows, one a seed; none without gradients."""
    if not study.has(kinds.ATTACKED_IMPORTANCE, regime, 0):
        return np.array([])
    pairs = zip(importances(study, regime), importances(study, regime, attacked=True), strict=True)
    return np.array([agreement(*pair) for pair in pairs])


def agreement_with_shap(study: Study, regime: str) -> Array:
    """The rank correlation of SHAP and DALEX, for the first seed."""
    sizes = shapley(study, regime).mean_size()
    return np.array([agreement(sizes, importances(study, regime)[0])])


def shapley(study: Study, regime: str) -> Shapley:
    """The first seed's SHAP values."""
    return study.read(kinds.SHAP, regime, 0)


def participation(study: Study, attack: str) -> Array:
    """The share of rows in which an attack on the baseline moves each column: (seeds, columns)."""
    pieces = study.read_seeds(kinds.TRANSFER, BASELINE)
    return np.array([piece.perturbations[attack].participation for piece in pieces])
