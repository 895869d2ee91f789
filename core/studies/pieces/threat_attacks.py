"""The piece that compares threat models, and counts the impossible flows that each allows."""

from dataclasses import dataclass

import numpy as np

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.judge import Verdict, impossible
from core.attacks.threats import THREATS, Threat
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.metrics import confusion
from core.models.model import Model
from core.records import Array, Record
from core.studies.pieces.evaluation import attacked_sample


@dataclass(frozen=True, eq=False)
class ThreatAttacks(Record):
    """PGD at the training radius under each threat model, by its name."""

    counts: dict[str, Array]
    impossible: dict[str, float]  # the share of changed rows that could be no real flow
    reasons: dict[str, dict[str, float]]  # the share that breaks each requirement


def score_threat_attacks(
    dataset: Dataset, encoder: Encoder, model: Model, epsilon: float
) -> ThreatAttacks:
    detector = model.detector(encoder, dataset.train)
    rows = encoder.rows(attacked_sample(dataset.test))
    found = ThreatAttacks({}, {}, {})
    for name in THREATS:
        verdict = run_attack(AttackSettings("pgd", epsilon), detector, Threat(name, encoder), rows)
        found.counts[name] = confusion(rows.y, verdict.predicted, len(encoder.schema.classes))
        found.impossible[name], found.reasons[name] = impossible_shares(encoder, verdict)
    return found


def impossible_shares(encoder: Encoder, verdict: Verdict) -> tuple[float, dict[str, float]]:
    """Among the changed rows, the share that is impossible, and the share for each reason."""
    broken = impossible(encoder, verdict)
    changed = max(1, int((verdict.x != verdict.source.x).any(1).sum()))
    reasons = {why: float(rows.sum() / changed) for why, rows in broken.items() if rows.any()}
    return float(np.logical_or.reduce(list(broken.values())).sum() / changed), reasons
