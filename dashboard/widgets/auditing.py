"""The controls that order an audit, and its result for this visitor alone."""

from functools import partial

import streamlit as st

from core.attacks.threats import SHAPING
from core.shared import Shared
from core.studies.grids import ATTACKED_ROWS
from core.studies.live.audit import AuditRequest, AuditResult, audit
from core.studies.live.lab import Lab
from core.studies.live.threats import LeverChoices
from dashboard import words
from dashboard.widgets.attacking import threat_choice
from dashboard.widgets.levers import budget_choice, lever_choices
from dashboard.widgets.page import controls, md, regime_choice, warn

_results: Shared[AuditResult] = Shared(64)  # visitors who ask for the same audit share it


def audit_controls(lab: Lab, epsilon: float) -> None:
    with controls():
        regime = regime_choice(lab.study.regimes)
        threat = threat_choice(lab.study)
        is_shaping = threat == SHAPING
        levers = lever_choices(lab.study) if is_shaping else LeverChoices()
        budget = budget_choice()
        label = "Audit" if is_shaping else f"Audit at epsilon {epsilon:g}"
        clicked = st.button(label, type="primary", icon=":material/shield:")
    request = AuditRequest(
        regime, None if is_shaping else epsilon, threat, ATTACKED_ROWS, levers, budget
    )
    asked = (lab.study, request)
    if clicked:
        bar = st.progress(0.0, "Starting")
        work = partial(audit, lab, request, on_step=lambda step, done: bar.progress(done, md(step)))
        st.session_state["_audit"] = asked, _results.get((lab, request), work)
        bar.empty()
    done, found = st.session_state.get("_audit", (None, None))
    if done == asked:
        _show(found)
    else:
        about = words.TERMS["real attacker" if is_shaping else "audited"]
        st.caption(f"{about} It takes some seconds, and there is nothing to tune.")


def _show(found: AuditResult) -> None:
    warn(found.warnings)
    figures = (
        ("Audited accuracy", found.robust_accuracy, found.clean_accuracy, "audited"),
        ("Proven accuracy", found.certified_accuracy, found.clean_accuracy, "proven"),
        ("Worst evasion", found.evasion_rate, found.clean_evasion_rate, "evasion"),
        ("Evasion is at most", found.certified_evasion_rate, found.clean_evasion_rate, "proven"),
    )
    for column, (label, value, clean, term) in zip(st.columns(4), figures, strict=True):
        with column.container(border=True, gap=None):
            st.metric(
                label, "No proof" if value is None else words.percent(value), help=words.TERMS[term]
            )
            st.caption(f"{words.percent(clean)} when clean")
    told = [f"{found.rows:,} test flows in {found.seconds:.1f} s, first seed."]
    if 0 < found.certified_rows < found.rows:
        told.append(f"Proofs are estimated from {found.certified_rows:,} of them.")
    told.append(f"False alarms on clean traffic: {words.percent(found.false_alarm_rate)}.")
    by_class = (f"{name} {words.percent(rate)}" for name, rate in found.evasion_by_class.items())
    told.append(f"Evasion by class: {words.listed(by_class)}.")
    if found.levers:
        told += [f"The sender may {found.levers}.", words.PROOF_COVERS]
    st.caption(md(" ".join(told)))
