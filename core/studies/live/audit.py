"""Audit a study's detector now, under one threat."""

import time
from dataclasses import dataclass, field

import numpy as np

from core.attacks.threats import SHAPING
from core.audit.cascade import FULL, OnStep, run_audit
from core.audit.real_attacker import audit_levers
from core.audit.warnings import diagnose
from core.compiled import load_tensorflow
from core.data.dataset import Flows
from core.data.roles import role_warnings
from core.data.shaping.wording import what_it_may_do
from core.detector import gradient_source, provers_of
from core.errors import HardsightError
from core.metrics import Scores
from core.models.thresholded import Thresholded
from core.records import Array
from core.studies.live.budget import at_budget
from core.studies.live.lab import Lab, checked_sample
from core.studies.live.threats import LeverChoices, threat_for
from core.studies.results.collapse import collapse_warnings

_NO_PROOF = "This detector could only be queried. It has no proof, and more flows may get past it."


@dataclass(frozen=True)
class AuditRequest:
    """What is None comes from the study's recipe."""

    regime: str
    epsilon: float | None = None
    threat: str | None = None
    rows: int | None = None
    levers: LeverChoices = field(default_factory=LeverChoices)
    budget: float | None = None  # of false alarms; none: the detector's own verdicts
    max_evasion: float | None = None
    max_false_alarms: float | None = None

    def __post_init__(self) -> None:
        for what, limit in (("evasion", self.max_evasion), ("false alarms", self.max_false_alarms)):
            if limit is not None and not 0 <= limit <= 1:
                raise HardsightError(
                    f"The limit of {what} is a fraction from 0 to 1, such as 0.05, not {limit:g}."
                )


@dataclass(frozen=True)
class AuditResult:
    """Rates are fractions. `robust_accuracy` and `evasion_rate` are the worst that was found."""

    regime: str
    model_seed: int
    threat: str
    epsilon: float | None  # None under `shaping`
    levers: str | None  # under `shaping`, what the sender can do, in words
    budget: float | None
    threshold: float | None  # it alerts where the probability of any attack exceeds this
    rows: int
    clean_accuracy: float
    robust_accuracy: float
    certified_accuracy: float | None  # None for a detector with no prover
    certified_rows: int  # fewer than `rows` if the network is too wide to prove on all
    clean_evasion_rate: float
    evasion_rate: float
    certified_evasion_rate: float | None  # no attack can make more pass
    clean_evasion_by_class: dict[str, float]  # for the attack classes that have flows
    evasion_by_class: dict[str, float]
    false_alarm_rate: float  # on clean rows
    exceeded: tuple[str, ...]  # a sentence for each limit that was passed
    warnings: tuple[str, ...]
    seconds: float


def audit(
    lab: Lab,
    request: AuditRequest,
    flows: Flows | None = None,
    unread: Array | None = None,
    on_step: OnStep = lambda *_: None,
) -> AuditResult:
    """On `flows`, or else on the test flows. `unread` counts, by class, further attack flows that
    could not be read: they raise no alert, so they have passed."""
    study = lab.study
    regime = request.regime
    threat, epsilon = threat_for(study, request.threat, request.epsilon, request.levers)
    model, warnings = at_budget(lab.detector(regime), study, regime, lab.seed, request.budget)
    rows = lab.test if flows is None else study.encoder.rows(flows)
    rows = rows[checked_sample(rows.y, request.rows)]
    _check_measurable(request, rows.y == study.schema.benign_index)
    is_shaping = threat.name == SHAPING
    if not is_shaping or gradient_source(model):
        load_tensorflow()
    started = time.perf_counter()
    if is_shaping:
        on_step("Searching the levers, and proving", 0.0)
        band = audit_levers(model, threat, rows, lab.usual).band()
    else:
        surrogate = lab.surrogate(regime)
        band = run_audit(
            model, threat, rows, epsilon, surrogate=surrogate, depth=FULL, on_step=on_step
        ).band()
        warnings += diagnose(model, threat, rows, epsilon, surrogate)
    warnings += collapse_warnings(study, regime, lab.seed)
    warnings += role_warnings(study.schema, threat.name)
    if not provers_of(model):
        warnings += (_NO_PROOF,)
    if regime in study.manifest.own_models and flows is None:
        warnings += study.manifest.own_models[regime].warnings
    if unread is not None and unread.any():
        band = band.with_missed(unread, study.schema.benign_index)
    scores = Scores(band.worst, study.schema.benign_index)
    evasion_rate = float(scores.evasion_rate[-1])
    false_alarm_rate = float(scores.false_alarm_rate[0])
    return AuditResult(
        regime=regime,
        model_seed=lab.seed,
        threat=threat.name,
        epsilon=None if is_shaping else epsilon,
        levers=what_it_may_do(study.schema, threat.levers) if is_shaping else None,
        budget=request.budget,
        threshold=model.alarm.threshold if isinstance(model, Thresholded) else None,
        rows=len(rows),
        clean_accuracy=float(scores.accuracy[0]),
        robust_accuracy=float(scores.accuracy[-1]),
        certified_accuracy=_last(band.proven_accuracy),
        certified_rows=band.proof_rows,
        clean_evasion_rate=float(scores.evasion_rate[0]),
        evasion_rate=evasion_rate,
        certified_evasion_rate=_last(band.proven_evasion),
        clean_evasion_by_class=_by_class(lab, scores, 0),
        evasion_by_class=_by_class(lab, scores, -1),
        false_alarm_rate=false_alarm_rate,
        exceeded=(
            *_exceeded("Evasion", evasion_rate, request.max_evasion),
            *_exceeded("The false-alarm rate", false_alarm_rate, request.max_false_alarms),
        ),
        warnings=warnings,
        seconds=time.perf_counter() - started,
    )


def _check_measurable(request: AuditRequest, is_benign: Array) -> None:
    """A limit on a rate of no flows would always be met."""
    if request.max_evasion is not None and is_benign.all():
        raise HardsightError("There is no attack among the flows, so evasion cannot be limited.")
    if request.max_false_alarms is not None and not is_benign.any():
        raise HardsightError("There is no benign flow, so false alarms cannot be limited.")


def _by_class(lab: Lab, scores: Scores, level: int) -> dict[str, float]:
    classes = lab.study.schema.classes
    present = np.setdiff1d(np.flatnonzero(scores.support[level]), scores.benign)
    return {classes[each]: float(scores.evasion_by_class[level, each]) for each in present}


def _exceeded(what: str, rate: float, limit: float | None) -> list[str]:
    if limit is None or rate <= limit:
        return []
    return [f"{what} is {100 * rate:.4g}%, above the limit of {100 * limit:g}%."]


def _last(bound: Array | None) -> float | None:
    return None if bound is None else float(bound[-1])
