import streamlit as st

from core.studies.live.warm_up import warm_inspector
from core.studies.results.importances import importances
from dashboard import words
from dashboard.figures import flow as figures
from dashboard.headlines import flow as headlines
from dashboard.widgets import challenge, inspecting
from dashboard.widgets.cards import show
from dashboard.widgets.needs import need_rows, need_study, warm
from dashboard.widgets.page import controls, header, md, regime_choice, switch, tabs

QUESTION = "Why this verdict, and what would change it?"
TABS = {"why": "Why", "what-if": "What if", "nearest": "Nearest change", "values": "Values"}
CHANGES = {"features": "Any feature", "moves": "Challenge: a sender's moves"}

study, _ = need_study(QUESTION)
answer = header(QUESTION, "One flow at a time.")
lab = need_rows(study)

with controls():
    regime = regime_choice(study.regimes)
    with st.spinner("Loading the detector"):
        lab.detector(regime)
    chosen = inspecting.choose_flow(lab, regime)
    if chosen:
        split, position = chosen
        flow = inspecting.edited_flow(lab, split, position)
if not chosen:
    st.info('No flow fits this choice. Choose another detector, or other flows under "Among".')
    st.stop()

flow_name = headlines.flow_name(split, position)
opening = headlines.verdict(flow_name, flow, regime)
answer.markdown(md(opening))
name, tab = tabs(TABS, "ask")

with tab:
    if name == "why":
        for column, method in zip(st.columns(2), ("break-down", "shap"), strict=True):
            with column:
                with st.spinner("Explaining"):
                    attribution = flow.attribution(regime, method)
                show(figures.waterfall_chart(flow, regime, method, attribution))
        headline = headlines.why(flow, attribution)
    elif name == "what-if":
        bar = controls()
        with bar:
            is_challenge = switch("Change", CHANGES, "change") == "moves"
        if is_challenge:
            opening = headlines.verdict(flow_name, flow.original, regime)
            headline, flow = challenge.play(lab, regime, split, position, bar)
        else:
            weights = dict(zip(study.encoder.features, importances(study, regime)[0], strict=True))
            leading = max(weights, key=lambda f: (f not in study.encoder.categories, weights[f]))
            with bar:
                feature = inspecting.edit_controls(split, position, flow, leading)
            inspecting.edit_notes(flow)
            if feature in study.encoder.features:
                show(figures.profile_chart(flow, regime, feature), "profile")
                headline = headlines.what_if(flow, regime, feature)
            else:
                headline = f"Detectors do not see {feature}, only the features that derive from it."
    elif name == "nearest":
        with st.spinner("Searching"):
            sentence = headlines.counterfactual(flow, regime)
            radii = flow.radii(regime)
        headline = headlines.nearest(flow, regime, radii)
        st.card(
            "The nearest flow with another verdict",
            help="A counterfactual. It explains, so any feature may move while the flow is valid.",
        ).markdown(md(sentence))
        left, right = (
            column.container(border=True, gap=None, height="stretch") for column in st.columns(2)
        )
        left.metric(
            "Proven safe up to epsilon",
            "No proof" if radii.proven is None else f"{radii.proven:.3g}",
            help=words.TERMS["proven"],
        )
        right.metric(
            "Smallest epsilon found that flips it",
            "None" if radii.found is None else f"{radii.found:.3g}",
            help=words.TERMS["epsilon"],
        )
        st.caption(f"Both are under the {md(study.recipe.attacker.threat)} threat model.")
    else:
        show(figures.values_table(flow))
        headline = headlines.values(flow)
answer.markdown(md(f"{opening} {headline}"))
show(figures.verdicts_chart(flow, regime))
warm(warm_inspector, study)
