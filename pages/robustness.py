import streamlit as st

from core.attacks.shaping import PADDED
from core.studies.results.ranking import rank
from core.studies.results.scores import audit_warnings, known_and_unseen
from core.studies.results.threats import impossible_flows
from dashboard import answers, words
from dashboard.figures import robustness, threats
from dashboard.widgets.auditing import audit_controls
from dashboard.widgets.needs import need_rows, need_study
from dashboard.widgets.page import class_choice, controls, header, show, switch, tabs, warn

QUESTION = "How much attack does each regime withstand?"
TABS = {
    "bands": "Bands",
    "trade-off": "Trade-off",
    "transfer": "Transfer",
    "threats": "Threat models",
    "unseen": "Unseen attacks",
    "shaping": "Shaping",
    "units": "Raw units",
    "audit": "Audit now",
}

study, epsilon = need_study(QUESTION)
header(QUESTION, answers.robustness(study))
applies = {"unseen": bool(known_and_unseen(study, "baseline")), "shaping": study.schema.shapeable}
name, tab = tabs({each: label for each, label in TABS.items() if applies.get(each, True)}, "angle")

with tab:
    if name == "bands":
        what = switch("Show", robustness.BANDS, "band", words.TERMS["evasion"])
        show(robustness.band_chart(study, what, epsilon), help=words.TERMS["proven"])
        warnings = [f"{words.title(regime)}: {text}" for regime, text in audit_warnings(study)]
        if warnings:
            with st.expander(
                f"{words.count(len(warnings), 'warning')} from the audit at the training radius",
                icon=":material/warning:",
            ):
                warn(warnings)
    elif name == "trade-off":
        show(
            robustness.trade_off_chart(rank(study, epsilon)),
            help=words.TERMS["audited"],
        )
    elif name == "transfer":
        measure = switch("Show", robustness.TRANSFER_MEASURES, "measure")
        show(robustness.transfer_chart(study, measure), help=words.TERMS["transfer"])
    elif name == "threats":
        show(threats.threats_chart(study))
        title = "Impossible flows among the papers' unconstrained examples"
        show(threats.impossible_chart(title, *impossible_flows(study, "unconstrained")))
    elif name == "unseen":
        show(robustness.unseen_chart(study, epsilon))
    elif name == "shaping":
        attacks = {
            i: each for i, each in enumerate(study.schema.classes) if each != study.schema.benign
        }
        with controls():
            packets = switch("Padded", PADDED, "padded")
            label = class_choice(attacks, "shaped", "All attacks")
        show(threats.shaping_chart(study, packets, label))
    elif name == "units":
        show(threats.raw_radius_table(study, epsilon), help=words.TERMS["epsilon"])
    else:
        audit_controls(need_rows(study), epsilon)
