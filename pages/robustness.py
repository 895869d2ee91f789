import streamlit as st

from core.attacks.shaping import PADDED
from core.studies.curves import Curve
from core.studies.ranking import standings
from core.studies.scoring import Realism
from dashboard import answers, words
from dashboard.figures import robustness, threats
from dashboard.widgets.attacking import audit_controls
from dashboard.widgets.needs import need_rows, need_study
from dashboard.widgets.page import class_choice, controls, header, show, switch, tabs, warn

QUESTION = "How much attack does each regime withstand?"

study, epsilon = need_study(QUESTION)
header(QUESTION, answers.robustness(study))
curves = {regime: study.piece(Curve, "curve", regime, 0) for regime in study.regimes}
extras = ["Unseen attacks"] * (curves["baseline"].unseen is not None) + [
    "Shaping"
] * study.schema.shapeable
name, tab = tabs(
    "Bands",
    "Trade-off",
    "Transfer",
    "Threat models",
    *extras,
    "Raw units",
    "Audit now",
    key="angle",
)

with tab:
    if name == "Bands":
        what = switch("Show", robustness.BANDS, "band", words.TERMS["evasion"])
        show(robustness.band_chart(study, what, epsilon), help=words.TERMS["proven"])
        warnings = [
            f"{words.title(regime)}: {text}" for regime, c in curves.items() for text in c.warnings
        ]
        if warnings:
            with st.expander(
                f"{words.count(len(warnings), 'warning')} from the audit at the training radius",
                icon=":material/warning:",
            ):
                warn(warnings)
    elif name == "Trade-off":
        show(
            robustness.trade_off_chart(study, standings(study, epsilon), epsilon),
            help=words.TERMS["audited"],
        )
    elif name == "Transfer":
        measure = switch("Show", robustness.EXCHANGE_MEASURES, "measure")
        show(robustness.exchange_chart(study, measure), help=words.TERMS["transfer"])
    elif name == "Threat models":
        show(threats.threats_chart(study))
        realism = study.piece(Realism, "realism", "baseline", 0)
        title = "Impossible flows among the papers' unconstrained examples"
        show(
            threats.impossible_chart(
                title, realism.impossible["unconstrained"], realism.reasons["unconstrained"]
            )
        )
    elif name == "Unseen attacks":
        show(robustness.unseen_chart(study, epsilon))
    elif name == "Shaping":
        attacks = {
            i: each for i, each in enumerate(study.schema.classes) if each != study.schema.benign
        }
        with controls():
            packets, label = (
                switch("Padded", PADDED, "padded"),
                class_choice(attacks, "shaped", "All attacks"),
            )
        show(threats.shaping_chart(study, packets, label))
    elif name == "Raw units":
        show(threats.raw_radius_table(study, epsilon), help=words.TERMS["epsilon"])
    else:
        audit_controls(need_rows(study), epsilon)
