"""Attack a study's detector now."""

import time
from dataclasses import replace

import numpy as np

from core.attacks.catalog import ATTACKS, AttackSettings, run_attack
from core.attacks.judge import judge
from core.attacks.shaping import PADDED, LeverSearch, shaping_attack
from core.attacks.threats import SHAPING, Threat
from core.data.encoding import Rows
from core.detector import clean_verdicts, gradient_source, verdicts
from core.errors import HardsightError, choose
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.live.attack_request import ATTACK_TITLES, LABELS, AttackRequest
from core.studies.live.lab import Lab
from core.studies.live.outcome import AttackOutcome
from core.studies.live.threats import threat_for
from core.studies.store import Study


def attack(lab: Lab, request: AttackRequest) -> AttackOutcome:
    choose(ATTACK_TITLES, request.attack, "attack")
    positions = lab.positions(request.rows)
    rows, clean = _rows_and_verdicts(lab, request.regime, positions)
    if request.attack == SHAPING:
        return _shape(lab, request, positions, rows, clean)
    request, settings, threat = resolve(lab, request)
    target = lab.detector(request.regime)
    surrogate = lab.detector(request.source) if request.source else None
    caught = np.flatnonzero((clean == rows.y) & (rows.y != lab.study.schema.benign_index))
    run_attack(settings, target, threat, rows[caught[:1]], surrogate)  # compiles
    started = time.perf_counter()
    verdict = run_attack(settings, target, threat, rows, surrogate)
    seconds = time.perf_counter() - started
    outcome = AttackOutcome(lab, request, threat, positions, clean, verdict, seconds)
    return _with_whole_categories(outcome)


def resolve(lab: Lab, request: AttackRequest) -> tuple[AttackRequest, AttackSettings, Threat]:
    """The request with the recipe's defaults filled in, the attack's settings, and the threat."""
    has_gradients = gradient_source(lab.detector(request.regime)) is not None
    return resolve_in(lab.study, request, has_gradients)


def resolve_in(
    study: Study, request: AttackRequest, has_gradients: bool
) -> tuple[AttackRequest, AttackSettings, Threat]:
    """As `resolve`, without the flows or the detector."""
    recipe = study.recipe
    threat, _ = threat_for(study, request.threat, request.epsilon, request.levers)
    attacker = recipe.attacker
    if threat.name == SHAPING:
        attacker = replace(recipe, trains_on_shaping=True).training_attacker
    kind = ATTACKS[request.attack]
    source = request.source
    if source is None and kind.needs_gradients and not has_gradients:
        source = BASELINE
    names = ("epsilon", "steps", "goal", "engine", "loss", "seed")
    chosen = {name: getattr(request, name) for name in names if getattr(request, name) is not None}
    if request.labels is not None:
        choose(LABELS, request.labels, "kind of labels")
        chosen["own_labels"] = request.labels == "predicted"
    settings = attacker.settings(request.attack, **chosen)
    has_radius = kind.has_radius and threat.name != SHAPING
    resolved = replace(
        request,
        epsilon=settings.epsilon if has_radius else request.epsilon,
        threat=threat.name,
        source=None if source == request.regime else source,
        engine=request.engine or kind.engines[0],
        steps=settings.steps,
        labels="predicted" if settings.own_labels else "true",
    )
    return resolved, settings, threat


def judge_own(lab: Lab, request: AttackRequest, positions: Array, x: Array) -> AttackOutcome:
    """Judge the user's own changes `x` to the test rows at `positions`."""
    threat, epsilon = threat_for(lab.study, request.threat, request.epsilon, request.levers)
    rows, clean = _rows_and_verdicts(lab, request.regime, positions)
    started = time.perf_counter()
    verdict = judge(lab.detector(request.regime), threat, rows, x, epsilon)
    seconds = time.perf_counter() - started
    request = replace(
        request, epsilon=None if threat.name == SHAPING else epsilon, threat=threat.name
    )
    outcome = AttackOutcome(lab, request, threat, positions, clean, verdict, seconds)
    return _with_whole_categories(outcome)


def _rows_and_verdicts(lab: Lab, regime: str, positions: Array) -> tuple[Rows, Array]:
    if np.array_equal(positions, np.arange(len(lab.test))):
        return lab.test, lab.verdicts(regime)
    rows = lab.test[positions]
    return rows, clean_verdicts(lab.detector(regime), rows)


def _shape(
    lab: Lab, request: AttackRequest, positions: Array, rows: Rows, clean: Array
) -> AttackOutcome:
    if request.threat not in (None, SHAPING) or request.source or request.engine:
        raise HardsightError(
            "Shaping searches the sender's levers. It takes no other threat model, and no source "
            "or engine.",
            options=("attacker", "pad", "slow", "extra"),
        )
    choose(PADDED, request.packets, "choice of packets")
    threat, _ = threat_for(lab.study, SHAPING, request.epsilon, request.levers)
    if request.threat is None:
        threat = replace(threat, levers=request.levers.pad_and_slow(lab.study))
    search = LeverSearch(lab.detector(request.regime), threat, lab.usual, request.packets == "all")
    started = time.perf_counter()
    shaped = shaping_attack(search, rows)
    seconds = time.perf_counter() - started
    request = replace(request, threat=SHAPING, goal="benign")
    return AttackOutcome(lab, request, threat, positions, clean, shaped.verdict, seconds, shaped)


def _with_whole_categories(outcome: AttackOutcome) -> AttackOutcome:
    if not outcome.threat.kind.blends_categories:
        return outcome
    model = outcome.lab.detector(outcome.request.regime)
    whole = verdicts(model, outcome.encoder.inputs(outcome.verdict.raw), outcome.verdict.source.y)
    return replace(outcome, as_flows=whole)
