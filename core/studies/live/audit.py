"""Audit a study's detector now, at one radius."""

import time
from dataclasses import dataclass

from core.attacks.threats import Threat, checked_epsilon
from core.audit.cascade import run_audit
from core.audit.warnings import diagnose
from core.compiled import load_tensorflow
from core.data.roles import role_warnings
from core.metrics import Scores
from core.records import Array
from core.studies.live.lab import Lab
from core.studies.results.collapse import collapse_warnings


@dataclass(frozen=True)
class AuditResult:
    """Rates are fractions. `robust_accuracy` and `evasion_rate` are the worst that was found."""

    regime: str
    model_seed: int
    threat: str
    epsilon: float
    rows: int
    clean_accuracy: float
    robust_accuracy: float
    certified_accuracy: float | None  # None for a detector with no prover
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
    model = lab.detector(regime)
    surrogate = lab.surrogate(regime)
    test = lab.test[lab.positions(rows)]
    load_tensorflow()
    started = time.perf_counter()
    band = run_audit(model, allowed, test, epsilon, surrogate=surrogate, near_misses=True).band()
    warnings = diagnose(model, allowed, test, epsilon, surrogate)
    warnings += collapse_warnings(lab.study, regime, lab.seed)
    warnings += role_warnings(lab.study.schema, allowed.name)
    scores = Scores(band.worst, lab.study.schema.benign_index)
    return AuditResult(
        regime=regime,
        model_seed=lab.seed,
        threat=allowed.name,
        epsilon=epsilon,
        rows=len(test),
        clean_accuracy=float(scores.accuracy[0]),
        robust_accuracy=float(scores.accuracy[-1]),
        certified_accuracy=_last(band.proven_accuracy),
        certified_rows=band.proof_rows,
        clean_evasion_rate=float(scores.evasion_rate[0]),
        evasion_rate=float(scores.evasion_rate[-1]),
        certified_evasion_rate=_last(band.proven_evasion),
        false_alarm_rate=float(scores.false_alarm_rate[0]),
        warnings=warnings,
        seconds=time.perf_counter() - started,
    )


def _last(bound: Array | None) -> float | None:
    return None if bound is None else float(bound[-1])
