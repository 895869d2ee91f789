import streamlit as st

from core.studies.live.warm_up import warm_inspector
from core.studies.results.importances import importances
from dashboard import words
from dashboard.figures import flow as figures
from dashboard.widgets import inspecting
from dashboard.widgets.needs import need_rows, need_study, warm
from dashboard.widgets.page import controls, header, md, regime_choice, show, tabs

QUESTION = "Why this verdict, and what would change it?"
TABS = {"why": "Why", "what-if": "What if", "nearest": "Nearest change", "values": "Values"}

study, _ = need_study(QUESTION)
answer = header(QUESTION, "One flow at a time.")
lab = need_rows(study)
classes = study.schema.classes

with controls():
    regime = regime_choice(study.regimes)
    with st.spinner("Loading the model"):
        lab.detector(regime)
    chosen = inspecting.choose_flow(lab, regime)
    if chosen:
        split, position = chosen
        flow = inspecting.edited_flow(lab, split, position)
if not chosen:
    st.info("No flow fits this choice. Try another filter or regime.")
    st.stop()

verdict = flow.verdict(regime)
edited = ""
if flow.source:
    unedited = words.verdict(study, regime, flow.source.verdict(regime))
    edited = f" As edited, that is; unedited it is scored {unedited}."
answer.markdown(
    md(
        f"{split.capitalize()} flow {position} is labelled {classes[flow.y]}, and "
        f"{words.title(regime)} scores it {words.verdict(study, regime, verdict)} with "
        f"probability {flow.probabilities(regime)[verdict]:.0%}.{edited}"
    )
)
show(figures.verdicts_chart(flow, regime))
name, tab = tabs(TABS, "ask")

with tab:
    if name == "why":
        for column, method in zip(st.columns(2), ("break-down", "shap"), strict=True):
            with column:
                with st.spinner("Explaining"):
                    chart = figures.waterfall_chart(flow, regime, method)
                show(chart)
    elif name == "what-if":
        with controls():
            weights = dict(zip(study.encoder.features, importances(study, regime)[0], strict=True))
            leading = max(weights, key=lambda f: (f not in study.encoder.categories, weights[f]))
            feature = inspecting.edit_controls(split, position, flow, leading)
        inspecting.edit_notes(flow)
        if feature in study.encoder.features:
            show(figures.profile_chart(flow, regime, feature), "profile")
        else:
            st.info("The models do not see this feature, only those that derive from it.")
    elif name == "nearest":
        with st.spinner("Searching"):
            sentence = figures.counterfactual_sentence(flow, regime)
            radii = flow.radii(regime)
        st.card(
            "The nearest counterfactual",
            help="It explains, so any feature may move as long as the flow stays valid.",
        ).markdown(md(sentence))
        left, right = (
            column.container(border=True, gap=None, height="stretch") for column in st.columns(2)
        )
        left.metric(
            "Proven safe up to epsilon",
            "No proof" if radii.proven is None else f"{radii.proven:.3g}",
            help=words.TERMS["proven"],
        )
        left.caption(f"Under the {md(study.recipe.attacker.threat)} threat model.")
        right.metric(
            "Smallest epsilon found that flips it",
            "None" if radii.found is None else f"{radii.found:.3g}",
            help=words.TERMS["epsilon"],
        )
        right.caption(
            "No attack altered the verdict."
            if radii.becomes is None
            else md(f"It then becomes {words.verdict(study, regime, radii.becomes)}.")
        )
    else:
        show(figures.values_table(flow))
warm(warm_inspector, lab)
