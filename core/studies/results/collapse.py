"""Detectors that do not detect.

Such a detector cannot be fooled, so every figure under attack flatters it.
"""

from dataclasses import dataclass

import numpy as np

from core.metrics import Scores
from core.models.regimes import BASELINE, regime_of
from core.studies.pieces import kinds
from core.studies.pieces.working_radius import LEAST_INFORMEDNESS, WorkingRadius
from core.studies.results.scores import clean_scores
from core.studies.store import Study

# Of the baseline's informedness. It lies below what the search for a working radius asks, so a
# radius that works on validation rows is not called collapsed on test rows.
_COLLAPSED_BELOW = 0.25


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
            scores.informedness < max(LEAST_INFORMEDNESS, _COLLAPSED_BELOW * usual)
        )
        if not len(seeds):
            continue
        has_radius = bool(regime_of(regime).objective) and not study.recipe.trains_on_shaping
        searched = study.has(kinds.WORKING_RADIUS, regime)
        found[regime] = Collapse(
            regime,
            seeds=tuple(seeds.tolist()),
            trained_seeds=trained_seeds,
            detection_rate=float(1 - scores.evasion_rate[seeds].mean()),
            false_alarm_rate=float(scores.false_alarm_rate[seeds].mean()),
            blames_radius=has_radius and BASELINE not in found,
            remedy=study.read(kinds.WORKING_RADIUS, regime) if searched else None,
        )
    return found


def collapse_warnings(study: Study, regime: str, seed: int) -> tuple[str, ...]:
    """A warning for live results of one model, if that model has collapsed."""
    collapse = collapses(study).get(regime)
    if collapse is None or seed not in collapse.seeds:
        return ()
    return ("This detector hardly tells attacks from benign flows, even with no attack on it.",)


def _can_tell(scores: Scores) -> bool:
    """Whether the test rows hold both benign flows and attacks."""
    support = scores.support[0]
    return bool(0 < support[scores.benign] < support.sum())
