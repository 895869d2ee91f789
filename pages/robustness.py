import streamlit as st

from core.attacks.shaping import PADDED
from core.studies.results.ranking import rank
from core.studies.results.scores import audit_warnings, known_and_unseen
from core.studies.results.threats import impossible_flows
from dashboard import words
from dashboard.figures import robustness, threats
from dashboard.headlines import robustness as headlines
from dashboard.widgets.auditing import audit_controls
from dashboard.widgets.cards import show
from dashboard.widgets.needs import need_rows, need_study
from dashboard.widgets.page import class_choice, controls, header, md, switch, tabs, warn

QUESTION = "How much attack does each detector withstand?"
TABS = {
    "bands": "By epsilon",
    "trade-off": "Trade-off",
    "transfer": "Transfer",
    "threats": "Threat models",
    "unseen": "Unseen attacks",
    "shaping": "Shaping",
    "units": "Raw units",
    "audit": "Audit now",
}

study, epsilon = need_study(QUESTION)
answer = header(QUESTION)
applies = {"unseen": bool(known_and_unseen(study, "baseline")), "shaping": study.schema.shapeable}
name, tab = tabs({each: label for each, label in TABS.items() if applies.get(each, True)}, "angle")

with tab:
    if name == "bands":
        what = switch("Show", robustness.BANDS, "band", words.TERMS["evasion"])
        if what == "accuracy":
            answer.markdown(md(headlines.accuracy_bands(study)))
        else:
            answer.markdown(md(headlines.evasion_bands(study, epsilon)))
        show(robustness.band_chart(study, what, epsilon), help=words.TERMS["proven"])
        warnings = [f"{words.title(regime)}: {text}" for regime, text in audit_warnings(study)]
        if warnings:
            with st.expander(
                f"{words.count(len(warnings), 'warning')} from the audit at the training epsilon",
                icon=":material/warning:",
            ):
                warn(warnings)
    elif name == "trade-off":
        ranking = rank(study, epsilon)
        answer.markdown(md(headlines.trade_off(ranking)))
        show(robustness.trade_off_chart(ranking), help=words.TERMS["audited"])
    elif name == "transfer":
        answer.markdown(md(headlines.transfer(study)))
        measure = switch("Show", robustness.TRANSFER_MEASURES, "measure")
        show(robustness.transfer_chart(study, measure), help=words.TERMS["transfer"])
    elif name == "threats":
        answer.markdown(md(headlines.threats(study)))
        show(threats.threats_chart(study), help=words.TERMS["threat model"])
        title = "Impossible flows among unconstrained attacks"
        show(threats.impossible_chart(title, *impossible_flows(study, "unconstrained")))
    elif name == "unseen":
        answer.markdown(md(headlines.unseen(study)))
        show(robustness.unseen_chart(study, epsilon))
    elif name == "shaping":
        attacks = {
            i: each for i, each in enumerate(study.schema.classes) if each != study.schema.benign
        }
        with controls():
            packets = switch("Padded", PADDED, "padded")
            label = class_choice(attacks, "shaped", "All attacks")
        answer.markdown(md(headlines.shaping(study, packets, label)))
        show(threats.shaping_chart(study, packets, label))
    elif name == "units":
        answer.markdown(md(headlines.units(study, epsilon)))
        show(threats.raw_radius_table(study, epsilon), help=words.TERMS["epsilon"])
    else:
        answer.markdown(headlines.AUDIT)
        audit_controls(need_rows(study), epsilon)
