"""The piece behind every slider: a detector under attack on a fixed grid of radii."""

from dataclasses import dataclass

import numpy as np

from core.attacks.threats import Threat
from core.audit.cascade import run_audit
from core.audit.ledger import Band
from core.audit.warnings import diagnose
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.detector import affordable
from core.models.model import Model
from core.records import Array, Record
from core.studies.grids import ATTACKED_ROWS, EPSILONS
from core.studies.pieces.evaluation import attacked_sample


@dataclass(frozen=True, eq=False)
class AuditCurve(Record):
    band: Band
    single: dict[str, Array]  # counts (radii, true, predicted) under FGSM, and under 10-step PGD
    unseen: Array | None  # the band's counts for attack types that training lacks
    warnings: tuple[str, ...]  # at the training radius
    quick_elsewhere: bool = True  # earlier releases audited the other radii with less effort


def score_curve(
    dataset: Dataset, encoder: Encoder, model: Model, baseline: Model, threat: str, epsilon: float
) -> AuditCurve:
    target = model.detector(encoder, dataset.train)
    surrogate = None if model.digest == baseline.digest else baseline.stored()
    flows = attacked_sample(dataset.test, affordable(target, ATTACKED_ROWS, 2000))
    rows = encoder.rows(flows)
    allowed = Threat(threat, encoder)
    audit = run_audit(
        target,
        allowed,
        rows,
        epsilon,
        other_epsilons=EPSILONS,
        surrogate=surrogate,
        single_attacks=("fgsm", "pgd"),
    )
    unseen = None
    if flows.subtype is not None and dataset.train.subtype is not None:
        is_new = ~np.isin(flows.subtype, dataset.train.subtype)
        unseen = audit.worst(is_new) if is_new.any() else None
    warnings = diagnose(target, allowed, rows, epsilon, surrogate)
    return AuditCurve(audit.band(), audit.single, unseen, warnings, quick_elsewhere=False)
