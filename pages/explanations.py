import streamlit as st

from dashboard.figures import explanations
from dashboard.headlines import explanations as headlines
from dashboard.widgets.cards import show
from dashboard.widgets.needs import need_study, other_radii
from dashboard.widgets.page import class_choice, controls, header, md, regime_choice, tabs

QUESTION = "What does each detector look at?"
TABS = {"ranks": "Ranks", "regime": "One detector", "shap": "SHAP", "agreement": "Agreement"}
SHAP = (
    "SHAP shares out the difference between a flow's probability and the average one among its "
    "features."
)

study, _ = need_study(QUESTION)
answer = header(QUESTION)
trained_on = study.manifest.class_counts["train"]
classes = {index: each for index, each in enumerate(study.schema.classes) if trained_on[index]}
name, tab = tabs(TABS, "method")

with tab:
    if name == "ranks":
        label = class_choice(classes, "class", "All classes")
        answer.markdown(md(headlines.ranks(study, label)))
        show(explanations.rank_chart(study, label))
    elif name == "regime":
        with controls():
            regime = regime_choice(study.regimes)
            label = class_choice(classes, "class", "All classes")
        answer.markdown(md(headlines.one_detector(study, regime, label)))
        show(explanations.importance_chart(study, regime, label))
    elif name == "shap":
        first_attack = next(index for index in classes if index != study.schema.benign_index)
        with controls():
            regime = regime_choice(study.regimes)
            label = class_choice(classes, "explained", default=first_attack) or 0
        answer.markdown(md(headlines.shap(study, regime, label)))
        left, right = st.columns(2)
        with left:
            show(explanations.beeswarm_chart(study, regime, label), help=SHAP)
        with right:
            show(explanations.mean_local_chart(study, regime, label))
    else:
        answer.markdown(md(headlines.agreement(study)))
        show(explanations.agreement_chart(study))
other_radii(study)
