"""A study's stored scores, stacked over seeds. Reads summaries only, and imports little."""

from dataclasses import replace

import numpy as np

from core.errors import HardsightError
from core.metrics import Scores
from core.records import Array
from core.studies.grids import radii_for
from core.studies.pieces import kinds
from core.studies.store import Study

CONDITIONS = {"pgd": "PGD", "fgsm": "FGSM", "worst": "Worst case"}


def clean_scores(study: Study, regime: str) -> Scores:
    """Scores on all clean test rows. The leading axis is the seed."""
    counts = [piece.result.counts for piece in study.read_seeds(kinds.CLEAN, regime)]
    return Scores(np.array(counts), study.schema.benign_index, study.alerts_only(regime))


def curve_scores(study: Study, regime: str, condition: str = "worst") -> Scores:
    """Scores under one of `CONDITIONS`. The leading axes are the seed and the radius."""
    curves = study.read_seeds(kinds.CURVE, regime)
    counts = [c.band.worst if condition == "worst" else c.single[condition] for c in curves]
    return Scores(np.array(counts), study.schema.benign_index, study.alerts_only(regime))


def attacked_scores(study: Study, regime: str, epsilon: float, condition: str = "worst") -> Scores:
    """Scores at one stored radius. The leading axis is the seed."""
    scores = curve_scores(study, regime, condition)
    return replace(scores, counts=scores.counts[:, radii(study).index(epsilon)])


def proven(study: Study, regime: str, what: str = "accuracy") -> Array | None:
    """Proven `accuracy` or `evasion`, shape (seeds, radii); None if there is no prover."""
    bounds = [getattr(c.band, f"proven_{what}") for c in study.read_seeds(kinds.CURVE, regime)]
    return None if bounds[0] is None else np.array(bounds)


def recipe_attack_values(study: Study, regime: str, mode: str, attack: str, measure: str) -> Array:
    """One value a seed: `accuracy`, `auc`, `hard_auc`, or `change` (Sauka's Equation 12)."""
    values = []
    for piece in study.read_seeds(kinds.TRANSFER, regime):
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


def roc_curves(study: Study, regime: str, transferred: bool) -> dict[str, tuple[Array, Array]]:
    """For "clean" and each recipe attack: true-positive rates, shape (curves, grid), as means over
    seeds, and AUC, shape (seeds, curves). The curves are each class's, then the micro-average."""
    pieces = study.read_seeds(kinds.TRANSFER, regime)
    results = {"clean": [piece.clean for piece in pieces]}
    for attack in pieces[0].transferred:
        results[attack] = [(p.transferred if transferred else p.adaptive)[attack] for p in pieces]
    return {
        name: (
            np.array([each.curves for each in found], np.float32).mean(0),
            np.array([each.auc for each in found]),
        )
        for name, found in results.items()
    }


def known_and_unseen(study: Study, regime: str) -> tuple[Scores, Scores] | None:
    """The audit's scores on attack types that training holds, and on those that it lacks, if any.

    The leading axes are the seed and the radius.
    """
    curves = study.read_seeds(kinds.CURVE, regime)
    if curves[0].unseen is None:
        return None
    unseen = np.array([curve.unseen for curve in curves])
    known = curve_scores(study, regime).counts - unseen
    return Scores(known, study.schema.benign_index), Scores(unseen, study.schema.benign_index)


def audit_warnings(study: Study) -> list[tuple[str, str]]:
    """Each regime and warning of the first seed's audits, at the training radius."""
    curves = {regime: study.read(kinds.CURVE, regime, 0) for regime in study.regimes}
    return [(regime, text) for regime, curve in curves.items() for text in curve.warnings]


def has_quick_audits(study: Study) -> bool:
    """Whether an earlier release audited some regime with less effort away from its epsilon."""
    return any(study.read(kinds.CURVE, regime, 0).quick_elsewhere for regime in study.regimes)


def without_gradients(study: Study) -> list[str]:
    """The regimes that get gradient attacks by transfer only."""
    return [name for name in study.regimes if not study.lists(kinds.THREAT_ATTACKS, name, 0)]


def without_proofs(study: Study) -> list[str]:
    """The regimes that the audit could only query, and whose figures may so be too kind."""
    return [name for name in study.regimes if proven(study, name) is None]


def radii(study: Study) -> tuple[float, ...]:
    return radii_for(study.recipe.attacker.epsilon)


def stored_radius(study: Study, epsilon: float | None) -> float:
    """`epsilon`, if the study holds results at it. None stands for the training radius."""
    if epsilon is None:
        return study.recipe.attacker.epsilon
    if epsilon not in radii(study):
        stored = ", ".join(f"{radius:g}" for radius in radii(study))
        raise HardsightError(f"The study holds results at these epsilons: {stored}.")
    return epsilon


def rows_used(study: Study, regime: str) -> tuple[int, int]:
    """How many test rows the stored attacks ran on, and how many of those the proofs."""
    band = study.read(kinds.CURVE, regime, 0).band
    return int(band.worst[0].sum()), band.proof_rows


def unfinished(study: Study) -> list[str]:
    """The regimes that lack some of the seeds that were asked for."""
    manifest = study.manifest
    return [
        name for name in manifest.trained_regimes if study.regimes.get(name, 0) < manifest.seeds
    ]


def first_seed(study: Study) -> Study:
    """The study as if only the models that live attacks meet had been trained."""
    finished = dict.fromkeys(study.regimes, 1)
    return replace(study, manifest=replace(study.manifest, seeds=1, finished=finished))
