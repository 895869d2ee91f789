"""Audit a study's detector now, at one radius."""

import time
from dataclasses import dataclass

from core.attacks.threats import Threat, checked_epsilon
from core.audit.cascade import Audit
from core.audit.warnings import diagnose
from core.compiled import load_tensorflow
from core.metrics import Scores
from core.studies.live.lab import Lab


@dataclass(frozen=True)
class AuditResult:
    regime: str
    threat: str
    epsilon: float
    rows: int
    clean_accuracy: float
    robust_accuracy: float
    certified_accuracy: float | None  # None for a classical model
    certified_rows: int  # fewer than `rows` if the network is too wide to prove on all
    clean_evasion_rate: float
    evasion_rate: float
    certified_evasion_rate: float | None  # no attack can make more pass
    false_alarm_rate: float  # on clean rows
    warnings: tuple[str, ...]
    seconds: float


def audit(
    lab: Lab,
    regime: str,
    epsilon: float | None = None,
    threat: str | None = None,
    rows: int | None = None,
) -> AuditResult:
    attacker = lab.study.recipe.attacker
    epsilon = checked_epsilon(attacker.epsilon if epsilon is None else epsilon)
    allowed = Threat(threat or attacker.threat, lab.study.encoder)
    model, surrogate, test = (
        lab.detector(regime),
        lab.surrogate(regime),
        lab.test[lab.positions(rows)],
    )
    load_tensorflow()
    started = time.perf_counter()
    run = Audit(model, allowed, test, [epsilon], surrogate)
    run.run(thorough_at=epsilon)
    run.press()
    band, warnings = run.band(), diagnose(model, allowed, test, epsilon, surrogate)
    scores = Scores(band.worst, lab.study.schema.benign_index)
    return AuditResult(
        regime,
        allowed.name,
        epsilon,
        len(test),
        float(scores.accuracy[0]),
        float(scores.accuracy[-1]),
        None if band.proven_accuracy is None else float(band.proven_accuracy[-1]),
        band.proof_rows,
        float(scores.evasion_rate[0]),
        float(scores.evasion_rate[-1]),
        None if band.proven_evasion is None else float(band.proven_evasion[-1]),
        float(scores.false_alarm_rate[0]),
        warnings,
        time.perf_counter() - started,
    )
