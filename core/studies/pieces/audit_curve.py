"""The piece behind every slider: a detector under attack on a fixed grid of radii."""

from dataclasses import dataclass

import numpy as np

from core.attacks.catalog import AttackSettings
from core.attacks.threats import Threat
from core.audit.cascade import Audit, Band
from core.audit.warnings import diagnose
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.detector import affordable
from core.records import Array, Record
from core.studies.pieces.models import Model
from core.studies.pieces.scoring import ATTACKED_ROWS, attacked_sample

EPSILONS = (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.6)  # stored studies rely on it


@dataclass(frozen=True, eq=False)
class AuditCurve(Record):
    band: Band
    single: dict[str, Array]  # counts (radii, true, predicted) under FGSM, and under 10-step PGD
    unseen: Array | None  # the band's counts for attack types that training lacks
    warnings: tuple[str, ...]  # at the training radius


def radii_for(epsilon: float) -> tuple[float, ...]:
    return tuple(sorted({*EPSILONS, epsilon}))


def score_curve(
    dataset: Dataset, encoder: Encoder, model: Model, baseline: Model, threat: str, epsilon: float
) -> AuditCurve:
    target = model.detector(encoder, dataset.train)
    surrogate = None if model.digest == baseline.digest else baseline.network
    flows = attacked_sample(dataset.test, affordable(target, ATTACKED_ROWS, 2000))
    rows, allowed = encoder.rows(flows), Threat(threat, encoder)
    audit = Audit(target, allowed, rows, radii_for(epsilon), surrogate)
    maker = None if target.layers else surrogate
    single = {attack: audit.sweep(AttackSettings(attack), maker) for attack in ("fgsm", "pgd")}
    audit.run(thorough_at=epsilon)
    unseen = None
    if flows.subtype is not None and dataset.train.subtype is not None:
        is_new = ~np.isin(flows.subtype, dataset.train.subtype)
        unseen = audit.worst(is_new) if is_new.any() else None
    return AuditCurve(
        audit.band(), single, unseen, diagnose(target, allowed, rows, epsilon, surrogate)
    )
