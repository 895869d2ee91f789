"""Detectors that do not detect: telling them, and finding a training radius that mends one.

Such a detector cannot be fooled, so every figure under attack flatters it.
"""

from dataclasses import dataclass

import numpy as np

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.metrics import Scores, confusion
from core.models.objectives import Objective
from core.models.regimes import BASELINE, REGIMES
from core.models.settings import Training
from core.records import Record
from core.studies.pieces.models import Model, train_model
from core.studies.results.scores import clean_scores
from core.studies.store import Study

_LEAST_INFORMEDNESS = 0.05
# Shares of the baseline's informedness. The gap between them keeps a radius that works on
# validation rows from being called collapsed on test rows.
_COLLAPSED_BELOW = 0.25
_WORKS_FROM = 0.5
TRIED_RADII = (0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)


@dataclass(frozen=True)
class WorkingRadius(Record):
    epsilon: float | None  # None if no radius that was tried works


@dataclass(frozen=True)
class Collapse:
    """A regime that hardly tells attacks from benign flows, in some of its seeds."""

    regime: str
    seeds: tuple[int, ...]
    trained_seeds: int
    detection_rate: float  # on clean test rows, over the collapsed seeds
    false_alarm_rate: float
    blames_radius: bool  # a robust regime, on data that the baseline does learn
    remedy: WorkingRadius | None  # None until the search has run


def collapses(study: Study) -> dict[str, Collapse]:
    """The study's collapsed regimes, by name."""
    if not study.regimes:
        return {}
    baseline = clean_scores(study, BASELINE)
    usual = float(baseline.informedness.mean())
    found = {}
    for regime, trained_seeds in study.regimes.items():
        scores = clean_scores(study, regime)
        if not _can_tell(scores):
            continue
        seeds = np.flatnonzero(
            scores.informedness < max(_LEAST_INFORMEDNESS, _COLLAPSED_BELOW * usual)
        )
        if not len(seeds):
            continue
        searched = study.has("working-radius", regime)
        found[regime] = Collapse(
            regime,
            seeds=tuple(seeds.tolist()),
            trained_seeds=trained_seeds,
            detection_rate=float(1 - scores.evasion_rate[seeds].mean()),
            false_alarm_rate=float(scores.false_alarm_rate[seeds].mean()),
            blames_radius=bool(REGIMES[regime].objective) and BASELINE not in found,
            remedy=study.piece(WorkingRadius, "working-radius", regime) if searched else None,
        )
    return found


def find_working_radius(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    training: Training,
    baseline: Model,
    robust: tuple[Objective, str, float],
) -> WorkingRadius:
    """Train at ever smaller radii, with the baseline's seed, until validation rows are told apart.

    `robust` is the objective, threat model and radius that collapsed.
    """
    objective, threat, too_large = robust
    rows, schema = encoder.rows(validation), encoder.schema

    def informedness(model: Model) -> float:
        predicted = model.detector(encoder, train).scores(rows.x).argmax(1)
        counts = confusion(rows.y, predicted, len(schema.classes))
        return float(Scores(counts, schema.benign_index).informedness)

    wanted = max(_LEAST_INFORMEDNESS, _WORKS_FROM * informedness(baseline))
    for epsilon in TRIED_RADII:
        if epsilon >= too_large:
            continue
        model = train_model(
            encoder, train, validation, training, baseline.seed, robust=(objective, threat, epsilon)
        )
        if informedness(model) >= wanted:
            return WorkingRadius(epsilon)
    return WorkingRadius(None)


def _can_tell(scores: Scores) -> bool:
    """Whether the test rows hold both benign flows and attacks."""
    support = scores.support[0]
    return bool(0 < support[scores.benign] < support.sum())
