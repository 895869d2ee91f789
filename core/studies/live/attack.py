"""Attack a study's detector now."""

import time
from dataclasses import replace

import numpy as np

from core.attacks.catalog import ATTACKS, AttackSettings, run_attack
from core.attacks.judge import judge
from core.attacks.shaping import shaping_attack
from core.attacks.threats import THREATS, Threat, checked_epsilon
from core.data.encoding import Rows
from core.detector import clean_verdicts, gradient_source, verdicts
from core.errors import HardsightError, choose
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.live.attack_request import ATTACK_TITLES, LABELS, OWN, SHAPING, AttackRequest
from core.studies.live.lab import Lab
from core.studies.live.outcome import AttackOutcome


def attack(lab: Lab, request: AttackRequest) -> AttackOutcome:
    choose(ATTACK_TITLES, request.attack, "attack")
    positions = lab.positions(request.rows)
    rows, clean = _rows_and_verdicts(lab, request.regime, positions)
    if request.attack == SHAPING:
        return _shape(lab, request, positions, rows, clean)
    request, settings = resolve(lab, request)
    target = lab.detector(request.regime)
    threat = Threat(str(request.threat), lab.study.encoder)
    surrogate = lab.detector(request.source) if request.source else None
    caught = np.flatnonzero((clean == rows.y) & (rows.y != lab.study.schema.benign_index))
    run_attack(settings, target, threat, rows[caught[:1]], surrogate)  # compiles
    started = time.perf_counter()
    verdict = run_attack(settings, target, threat, rows, surrogate)
    seconds = time.perf_counter() - started
    return _with_whole_categories(AttackOutcome(lab, request, positions, clean, verdict, seconds))


def resolve(lab: Lab, request: AttackRequest) -> tuple[AttackRequest, AttackSettings]:
    """The request with the recipe's defaults filled in, and the attack's settings."""
    attacker = lab.study.recipe.attacker
    kind = ATTACKS[request.attack]
    source = request.source
    has_gradients = gradient_source(lab.detector(request.regime)) is not None
    if source is None and kind.needs_gradients and not has_gradients:
        source = BASELINE
    names = ("epsilon", "steps", "goal", "engine", "loss", "seed")
    chosen = {name: getattr(request, name) for name in names if getattr(request, name) is not None}
    if request.labels is not None:
        choose(LABELS, request.labels, "kind of labels")
        chosen["own_labels"] = request.labels == "predicted"
    settings = attacker.settings(request.attack, **chosen)
    resolved = replace(
        request,
        epsilon=settings.epsilon if kind.has_radius else request.epsilon,
        threat=request.threat or attacker.threat,
        source=None if source == request.regime else source,
        engine=request.engine or kind.engines[0],
        steps=settings.steps,
        labels="predicted" if settings.own_labels else "true",
    )
    return resolved, settings


def judge_own(
    lab: Lab, regime: str, positions: Array, x: Array, epsilon: float | None, threat: str | None
) -> AttackOutcome:
    """Judge the user's own changes `x` to the test rows at `positions`."""
    attacker = lab.study.recipe.attacker
    epsilon = checked_epsilon(attacker.epsilon if epsilon is None else epsilon)
    allowed = Threat(threat or attacker.threat, lab.study.encoder)
    rows, clean = _rows_and_verdicts(lab, regime, positions)
    started = time.perf_counter()
    verdict = judge(lab.detector(regime), allowed, rows, x, epsilon)
    seconds = time.perf_counter() - started
    request = AttackRequest(regime, OWN, epsilon, allowed.name)
    return _with_whole_categories(AttackOutcome(lab, request, positions, clean, verdict, seconds))


def _rows_and_verdicts(lab: Lab, regime: str, positions: Array) -> tuple[Rows, Array]:
    if np.array_equal(positions, np.arange(len(lab.test))):
        return lab.test, lab.verdicts(regime)
    rows = lab.test[positions]
    return rows, clean_verdicts(lab.detector(regime), rows)


def _shape(
    lab: Lab, request: AttackRequest, positions: Array, rows: Rows, clean: Array
) -> AttackOutcome:
    if request.epsilon is not None or request.threat or request.source or request.engine:
        raise HardsightError(
            "Shaping is bounded by its padding and slow-down. It takes no epsilon, threat model, "
            "source or engine.",
            options=("pad", "slow"),
        )
    target = lab.detector(request.regime)
    started = time.perf_counter()
    shaped = shaping_attack(
        target, lab.study.encoder, rows, request.pad, request.slow, request.packets
    )
    seconds = time.perf_counter() - started
    request = replace(request, threat=SHAPING, goal="benign")
    return AttackOutcome(lab, request, positions, clean, shaped.verdict, seconds, shaped)


def _with_whole_categories(outcome: AttackOutcome) -> AttackOutcome:
    if not THREATS[str(outcome.request.threat)].blends_categories:
        return outcome
    model = outcome.lab.detector(outcome.request.regime)
    whole = verdicts(model, outcome.encoder.inputs(outcome.verdict.raw), outcome.verdict.source.y)
    return replace(outcome, as_flows=whole)
