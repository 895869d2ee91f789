"""A study's stored scores, stacked over seeds. Reads summaries only, and imports little."""

from dataclasses import replace
from typing import Any

import numpy as np

from core.attacks.threats import THREATS
from core.metrics import Scores, margin_of_error
from core.records import Array
from core.studies.pieces.audit_curve import AuditCurve, radii_for
from core.studies.pieces.scoring import CleanScores, RecipeAttacks, ThreatAttacks
from core.studies.store import Study

HEADLINE = ("accuracy", "macro_f1", "weighted_f1", "false_alarm_rate")
CONDITIONS = {"pgd": "PGD", "fgsm": "FGSM", "worst": "Worst case"}


def clean_scores(study: Study, regime: str) -> Scores:
    """On all test rows. The leading axis is the seed."""
    counts = [piece.result.counts for piece in study.over_seeds(CleanScores, "clean", regime)]
    return Scores(np.array(counts), study.schema.benign_index)


def curve_scores(study: Study, regime: str, condition: str = "worst") -> Scores:
    """Under one of `CONDITIONS`. The leading axes are the seed and the radius."""
    curves = study.over_seeds(AuditCurve, "curve", regime)
    counts = [c.band.worst if condition == "worst" else c.single[condition] for c in curves]
    return Scores(np.array(counts), study.schema.benign_index)


def attacked_scores(study: Study, regime: str, epsilon: float, condition: str = "worst") -> Scores:
    """At one stored radius. The leading axis is the seed."""
    scores = curve_scores(study, regime, condition)
    return Scores(scores.counts[:, radii(study).index(epsilon)], scores.benign)


def proven(study: Study, regime: str, what: str = "accuracy") -> Array | None:
    """(seeds, radii): proven `accuracy` or `evasion`; None for a classical model."""
    bounds = [
        getattr(c.band, f"proven_{what}") for c in study.over_seeds(AuditCurve, "curve", regime)
    ]
    return None if bounds[0] is None else np.array(bounds)


def recipe_attack_values(study: Study, regime: str, mode: str, attack: str, measure: str) -> Array:
    """One value a seed: `accuracy`, `auc`, `hard_auc`, or `change` (Sauka's Equation 12)."""
    values = []
    for piece in study.over_seeds(RecipeAttacks, "exchange", regime):
        result = piece.clean if mode == "clean" else getattr(piece, mode).get(attack)
        if result is None:
            return np.array([np.nan])
        measures = {
            "accuracy": Scores(result.counts, study.schema.benign_index).accuracy,
            "auc": result.auc[-1],
            "hard_auc": result.hard_auc,
            "change": result.hard_auc / piece.clean.hard_auc - 1,
        }
        values.append(measures[measure])
    return np.array(values)


def accuracy_by_threat(study: Study, regime: str) -> dict[str, float]:
    """The first seed's accuracy under PGD, from the narrowest threat model to the widest.

    An attacker may use the attack of any threat model that theirs contains, so it never rises.
    """
    counts = study.piece(ThreatAttacks, "realism", regime, 0).counts
    names = list(reversed(THREATS))
    found = Scores(np.array([counts[name] for name in names]), study.schema.benign_index).accuracy
    return dict(zip(names, np.minimum.accumulate(found).tolist(), strict=True))


def radii(study: Study) -> tuple[float, ...]:
    return radii_for(study.recipe.attacker.epsilon)


def rows_used(study: Study, regime: str) -> tuple[int, int]:
    """How many test rows the stored attacks ran on, and how many of those the proofs."""
    band = study.piece(AuditCurve, "curve", regime, 0).band
    return int(band.worst[0].sum()), band.proof_rows


def unfinished(study: Study) -> list[str]:
    """The regimes that lack some of the seeds that were asked for."""
    manifest = study.manifest
    return [name for name in manifest.regimes if study.regimes.get(name, 0) < manifest.seeds]


def first_seed(study: Study) -> Study:
    """The study as if only the models that live attacks meet had been trained."""
    finished = dict.fromkeys(study.regimes, 1)
    return replace(study, manifest=replace(study.manifest, seeds=1, finished=finished))


def describe_study(study: Study) -> dict[str, Any]:
    """What `hardsight show` prints: means over seeds, as plain values."""
    manifest, attacker = study.manifest, study.recipe.attacker
    return {
        "name": study.name,
        "dataset": manifest.about.name,
        "simulated": manifest.about.simulated,
        "recipe": study.recipe.name,
        "threat": attacker.threat,
        "epsilon": attacker.epsilon,
        "classes": list(study.schema.classes),
        "features": list(study.encoder.features),
        "rows": {split: sum(counts) for split, counts in manifest.class_counts.items()},
        "support": dict(zip(study.schema.classes, manifest.class_counts["test"], strict=True)),
        "overlap": manifest.overlap,
        "regimes": {regime: _describe_regime(study, regime) for regime in study.regimes},
        "unfinished": unfinished(study),
    }


def _describe_regime(study: Study, regime: str) -> dict[str, Any]:
    clean, epsilon = clean_scores(study, regime), study.recipe.attacker.epsilon
    worst, bound = attacked_scores(study, regime, epsilon), proven(study, regime)
    values = {name: getattr(clean, name) for name in HEADLINE} | {"robust_accuracy": worst.accuracy}
    if bound is not None:
        values["certified_accuracy"] = bound[:, radii(study).index(epsilon)]
    seeds = study.regimes[regime]
    return {
        "seeds": seeds,
        "certified_accuracy": None,
        **{name: float(value.mean()) for name, value in values.items()},
        **dict(zip(("audited_rows", "certified_rows"), rows_used(study, regime), strict=True)),
        "f1": dict(zip(study.schema.classes, clean.f1.mean(0).tolist(), strict=True)),
        "intervals": {n: float(margin_of_error(v)) for n, v in values.items() if seeds > 1},
    }
