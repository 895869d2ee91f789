"""The controls that order an attack or an audit, and keep its result for this visitor alone."""

import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from core.attacks.catalog import ATTACKS
from core.attacks.criteria import GOALS
from core.attacks.threats import ALL_THREATS, SHAPING, THREATS
from core.data.shaping.shaper import has_levers
from core.models.regimes import BLACK_BOX, TREES
from core.shared import Shared
from core.studies.grids import ATTACKED_ROWS
from core.studies.live.attack import attack
from core.studies.live.attack_request import LABELS, AttackRequest
from core.studies.live.lab import Lab, has_flows
from core.studies.live.outcome import AttackOutcome
from core.studies.results.scores import without_gradients
from core.studies.store import Study
from dashboard import words
from dashboard.widgets import view
from dashboard.widgets.levers import lever_choices
from dashboard.widgets.needs import need_rows
from dashboard.widgets.page import choice, controls, regime_choice, switch, toggle, warn

_QUICK = ("fgsm", "pgd", "deepfool", SHAPING)  # these run again as soon as a control moves
_ROWS = {"cw": 500, "jsma": 2000, "query": 2000, SHAPING: 2000}  # slow attacks start on a sample
_ART_ROWS = 2000
_outcomes: Shared[AttackOutcome] = Shared(8)  # visitors who ask for the same attack share it
_turns = threading.Semaphore(2)  # the second has the cores while the first is in Python


def threat_choice(study: Study) -> str:
    offered = ALL_THREATS if has_levers(study.schema) else THREATS
    tip = "  \n".join(f"**{name}**: {kind.about}" for name, kind in offered.items())
    names = {name: name.capitalize() for name in offered}
    return choice("Threat model", names, "threat", tip, study.recipe.attacker.threat, width=150)


def attack_controls(study: Study, epsilon: float) -> tuple[AttackRequest, AttackOutcome | None]:
    """Draw the controls. Returns what they ask for, and its live outcome if it has been run."""
    with controls():
        request = _request(study, epsilon)
        clicked = st.button("Run attack", type="primary", disabled=not has_flows(study))
    asked, outcome = st.session_state.get("_attack", (None, None))
    if not clicked and asked == (study, request):
        return request, outcome
    has_run = asked is not None and asked[0] is study
    follows = has_run and request.attack in _QUICK and request.regime in outcome.lab.at_hand()
    if not (clicked or follows):
        return request, None
    lab = need_rows(study)
    with st.spinner("Attacking"):
        outcome = _outcomes.get((lab, request), partial(_attack_in_turn, lab, request))
    st.session_state["_attack"] = (study, request), outcome
    return request, outcome


def _attack_in_turn(lab: Lab, request: AttackRequest) -> AttackOutcome:
    """Attacks that share the cores all end last. A slow one takes no turn, and so blocks nobody."""
    with _turns if request.attack in _QUICK else nullcontext():
        return attack(lab, request)


def _request(study: Study, epsilon: float) -> AttackRequest:
    regime = regime_choice(study.regimes)
    if view.get("attack") == SHAPING:  # the threat model has one attack, so it stands for both
        view.correct({"attack": None, "threat": SHAPING})
    threat = threat_choice(study)
    if threat == SHAPING:
        levers = lever_choices(study)
        return AttackRequest(
            regime, SHAPING, threat=threat, rows=_rows(study, SHAPING), levers=levers
        )
    family = study.manifest.family(regime)
    offered = {name: each for name, each in ATTACKS.items() if name != "exact" or family == TREES}
    tip = "  \n".join(f"**{each.title}**: {each.about}" for each in offered.values())
    strongest = {TREES: "exact", BLACK_BOX: "query"}.get(family, "pgd")
    titles = {name: each.title for name, each in offered.items()}
    name = choice("Attack", titles, "attack", tip, strongest, width=145)
    kind = ATTACKS[name]
    goal = choice("Goal", GOALS, "goal", words.TERMS["evasion"], width=185)
    with st.popover("More", icon=":material/tune:"):
        networks = {r: words.title(r) for r in study.regimes if r not in without_gradients(study)}
        source = choice(
            "Made against",
            {"": "The detector itself", **networks},
            "source",
            words.TERMS["transfer"],
        )
        rows = _rows(study, name)
        labels = None
        if study.recipe.attacker.own_labels and goal == "mistake":
            tip = "What each flow is pushed away from. Sauka et al. use the detector's verdicts."
            labels = choice("Labels", LABELS, "labels", tip, "predicted")
        steps = None
        loss = "cross-entropy"
        if name in ("pgd", "search"):
            usual = study.recipe.attacker.steps if name == "pgd" else kind.steps
            steps = choice(
                "Steps",
                {n: str(n) for n in sorted({5, 10, 20, 50, 100, usual})},
                f"steps-{name}",
                default=usual,
            )
        if name in ("fgsm", "pgd"):
            loss = switch("Loss", {"cross-entropy": "Cross-entropy", "margin": "Margin"}, "loss")
        bounded = kind.has_radius or toggle("Count only successes within epsilon", "within")
    return AttackRequest(
        regime,
        name,
        epsilon if bounded else None,
        threat=threat,
        source=source or None,
        steps=steps,
        goal=goal,
        loss=loss,
        rows=rows,
        labels=labels,
    )


def _rows(study: Study, attack: str) -> int:
    """How many test flows to attack. ART's slow attacks are offered only a few."""
    total = sum(study.manifest.class_counts["test"])
    usual = min(total, _ROWS.get(attack, ATTACKED_ROWS))
    most = min(total, 4 * usual) if attack in ("cw", "jsma") else total
    sizes = {n: f"{n:,}" for n in sorted({100, 500, 2000, ATTACKED_ROWS, total}) if n <= most}
    key = f"rows-{attack}" if attack in _ROWS else "rows"
    return choice("Test flows", sizes, key, default=usual, width=120)


def art_button(outcome: AttackOutcome) -> bool:
    request = outcome.request
    has_twin = (
        request.attack in ("fgsm", "pgd", "deepfool")
        and request.loss == "cross-entropy"
        and (request.attack != "deepfool" or request.goal == "mistake")
    )
    tip = "Run the same attack with the Adversarial Robustness Toolbox, before the same judge."
    return has_twin and st.button("Check with ART", help=tip, icon=":material/fact_check:")


def check_with_art(lab: Lab, outcome: AttackOutcome) -> None:
    request = outcome.request
    with st.spinner("Running ART"):
        if request.attack == "deepfool" and len(outcome.clean) > _ART_ROWS:
            outcome = attack(lab, replace(request, rows=_ART_ROWS))
        theirs = attack(lab, replace(outcome.request, engine="art"))
    same = np.mean(theirs.verdict.predicted == outcome.verdict.predicted)
    st.info(
        f"On {len(theirs.clean):,} flows ART leaves {words.percent(float(theirs.after.accuracy))} "
        "accuracy in "
        f"{theirs.seconds:.2f} s, and our engine {words.percent(float(outcome.after.accuracy))} in "
        f"{outcome.seconds:.2f} s. The verdicts agree on {same:.1%} of flows.",
        icon=":material/fact_check:",
    )
    warn([text for text in theirs.warnings if text not in outcome.warnings])
