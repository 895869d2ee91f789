"""How a study's detectors were trained, and on which rows."""

import numpy as np

from core.explain.projection import Projection
from core.metrics import share
from core.models.regimes import ADDITIONS, NETWORK, regime_of
from core.models.training import History
from core.models.tuning import Trial
from core.records import Array
from core.studies.pieces import kinds
from core.studies.pieces.additions import AddedSummary as AddedSummary
from core.studies.store import Study


def histories(study: Study) -> dict[str, History]:
    """The first seed's losses, for each regime that is trained in epochs."""
    networks = [name for name in study.regimes if study.manifest.family(name) == NETWORK]
    models = {regime: study.read(kinds.MODEL, regime, 0) for regime in networks}
    return {regime: model.history for regime, model in models.items() if model.history}


def trials(study: Study) -> list[Trial]:
    return [study.read(kinds.TRIAL, number) for number in range(study.recipe.tune)]


def training_counts(study: Study, regime: str) -> Array:
    """The rows that the regime was trained on, added ones included, shape (seeds, classes)."""
    return np.array([model.class_counts for model in study.read_seeds(kinds.MODEL, regime)])


def projection(study: Study) -> Projection:
    return study.read(kinds.PROJECTION)


def added_summaries(study: Study) -> dict[str, list[AddedSummary]]:
    """For each kind of added row, its summary for each seed."""
    seeds = {
        kind: max(
            (n for name, n in study.regimes.items() if kind in regime_of(name).adds), default=0
        )
        for kind in ADDITIONS
    }
    return {
        kind: [study.read(kinds.ADDED_SUMMARY, kind, seed) for seed in range(count)]
        for kind, count in seeds.items()
        if count
    }


def counterfactual_yield(study: Study) -> tuple[Array, Array]:
    """How many training rows have a counterfactual, and which share: each of shape (seeds,
    classes + 1), with the total last."""
    available = np.array(study.manifest.class_counts["train"])
    made = np.array([[*each.made, each.made.sum()] for each in added_summaries(study)["cf"]])
    return made, share(made, np.array([*available, available.sum()]))
