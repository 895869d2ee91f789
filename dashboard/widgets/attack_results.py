"""The Attack lab's result: live, stored, or the word that there is none."""

from typing import Literal

import numpy as np
import streamlit as st

from core.attacks.threats import SHAPING
from core.spreadsheets import to_csv
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import has_flows
from core.studies.live.outcome import AttackOutcome
from core.studies.live.stored_attack import StoredAttack, StoredShaping
from core.studies.results.decision import has_decision
from core.studies.store import Study
from dashboard import words
from dashboard.downloads import Source
from dashboard.figures import attack as figures
from dashboard.figures.attack import Attacked
from dashboard.figures.threats import impossible_chart
from dashboard.widgets import attacking
from dashboard.widgets.cards import download_stem, downloads_from, show
from dashboard.widgets.inspecting import inspect_attacked
from dashboard.widgets.needs import offer_data
from dashboard.widgets.page import md, warn

_RATES = {
    "accuracy": ("Accuracy", "The share of flows scored as their own class."),
    "evasion_rate": ("Evasion", words.TERMS["evasion"]),
    "mix_up_rate": ("Taken for another attack", "Wrong class, but still an alert."),
    "false_alarm_rate": ("False alarms", words.TERMS["false alarms"]),
}


def show_live(outcome: AttackOutcome, stored: StoredAttack | StoredShaping | None) -> None:
    lab = outcome.lab
    model = _model(lab.study, outcome.request.regime)
    downloads_from(Source.of_study(lab.study, f"{outcome.setting} on {model}"))
    told = f"{len(outcome.clean):,} flows in {outcome.seconds:.2f} s, on {model}."
    if outcome.request.epsilon is None and not outcome.shaped:
        told += f" Median L2 distance {outcome.median_distance:.3f}."
    if outcome.refused_rows:
        told += f" {outcome.refused_rows:,} changes broke the threat model, and were undone."
    _mark("Live", f"{told} {_beside_stored(outcome, stored)}")
    warn(outcome.warnings)
    _rates(outcome)
    with st.container(horizontal=True):
        check = attacking.art_button(outcome)
        st.download_button(
            "Download the flows",
            lambda: to_csv(outcome.flows()),
            f"{download_stem('flows')}.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
    if check:
        attacking.check_with_art(lab, outcome)
    _by_class(outcome)
    rows = figures.example_rows(outcome)
    if len(rows):
        show(
            figures.examples_table(outcome),
            help="Tick a row to inspect that flow.",
            on_pick=lambda picked: inspect_attacked(lab, outcome, rows[picked[0]]),
        )
    show(figures.movement_chart(outcome))
    _impossible(outcome)


def show_stored(stored: StoredAttack) -> None:
    study = stored.study
    model = _model(study, stored.request.regime)
    downloads_from(Source.of_study(study, f"{stored.setting} on {model}, stored"))
    told = f"{stored.flows:,} test flows, on {model}. {stored.unlike_live}".strip()
    if stored.request.threat != "realistic":
        told += " The attacked flows need not be ones that could exist."
    _mark("Stored", f"{told} Run the attack for example flows and the features that moved.")
    warn(stored.warnings)
    _rates(stored)
    _offer_flows(study)
    _by_class(stored)
    _impossible(stored)


def show_stored_shaping(stored: StoredShaping) -> None:
    study = stored.study
    model = _model(study, stored.regime)
    found = stored.chosen
    downloads_from(Source.of_study(study, f"shaping by each named attacker on {model}, stored"))
    _mark("Stored", f"{found.flows:,} attack flows, on {model}. {stored.unlike_live}")
    warn(stored.warnings)
    proven = "No proof" if found.proven is None else words.percent(found.guarantee)
    caught, proof, alarms = st.columns(3)
    with caught:
        _rate("Caught", words.TERMS["real attacker"], found.clean[0], found.attacked[0], "normal")
    proof.metric("Caught, proven", proven, help=words.PROOF_COVERS, border=True, height="stretch")
    with alarms:
        rate = found.false_alarms[0]
        _rate(*_RATES["false_alarm_rate"], rate, rate, "inverse")
    _offer_flows(study)
    show(figures.senders_chart(stored))


def show_nothing(study: Study, request: AttackRequest) -> None:
    """Say which choices have a stored result."""
    attacker = study.recipe.attacker
    if request.threat == SHAPING:
        held = "Each named attacker is stored, with its own amounts."
        if not has_decision(study):
            held = "This study has no stored results under shaping."
    else:
        held = (
            "With the default goal and the defaults under More, FGSM, PGD and DeepFool are "
            f"stored at epsilon {attacker.epsilon:g}, under the {attacker.threat} threat model."
        )
        if not attacker.own_labels:
            held += " FGSM and PGD are stored at every other epsilon too."
    st.caption(md(held))
    _offer_flows(study)


def _model(study: Study, regime: str) -> str:
    if regime in study.manifest.own_models:
        return f"your model {words.title(regime)}"
    seeds = study.regimes[regime]
    which = "its only seed" if seeds == 1 else f"the first of its {seeds} seeds"
    return f"{words.title(regime)} ({which})"


def _mark(origin: Literal["Live", "Stored"], text: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if origin == "Live":
            st.badge(origin, icon=":material/bolt:", color="green")
        else:
            st.badge(origin, icon=":material/save:", color="blue")
        st.caption(md(text.strip()), width="stretch")


def _beside_stored(outcome: AttackOutcome, stored: StoredAttack | StoredShaping | None) -> str:
    """Whether the live figures are the stored ones, and if not, why."""
    if stored is None:
        return ""
    if isinstance(stored, StoredShaping):
        return stored.unlike_live
    if np.array_equal(stored.after.counts, outcome.after.counts):
        return "The stored result is the same."
    why = stored.unlike_live or (
        "It was computed when the study was trained; another processor, or another release of "
        "Hardsight, can change some verdicts."
    )
    return (
        f"The stored result has {words.percent(float(stored.after.accuracy))} accuracy and "
        f"{words.percent(float(stored.after.evasion_rate))} evasion. {why}"
    )


def _offer_flows(study: Study) -> None:
    if not has_flows(study):
        offer_data(study.manifest.about.name, "A live attack")


def _rates(result: Attacked) -> None:
    for column, (rate, (label, tip)) in zip(st.columns(4), _RATES.items(), strict=True):
        before, after = (float(getattr(scores, rate)) for scores in (result.before, result.after))
        with column:
            _rate(label, tip, before, after, "normal" if rate == "accuracy" else "inverse")


def _rate(
    label: str, tip: str, before: float, after: float, colours: Literal["normal", "inverse"]
) -> None:
    st.metric(
        label,
        words.percent(after),
        f"{words.points(after - before)} points" if after != before else None,
        colours,
        help=tip,
        border=True,
        height="stretch",
        delta_description=f"from {words.percent(before)}" if after != before else "unchanged",
    )


def _by_class(result: Attacked) -> None:
    show(figures.outcome_confusions(result))
    left, right = st.columns(2)
    with left:
        show(figures.outcome_f1(result))
    with right:
        show(figures.outcome_evasion(result), help=words.TERMS["evasion"])


def _impossible(result: Attacked) -> None:
    if result.impossible and result.impossible[1]:
        show(impossible_chart("Could these flows exist?", *result.impossible))
