import streamlit as st

from core.studies.results.decision import usual_budget
from core.studies.results.two_studies import Comparison
from dashboard import words
from dashboard.figures import two_studies as figures
from dashboard.widgets.cards import downloads_from, show
from dashboard.widgets.comparing import second_study, without_second_study
from dashboard.widgets.levers import attacker_choice, budget_choice
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import controls, header, md, switch, tabs, warn

QUESTION = "How do two studies compare?"
TABS = {
    "clean": "Clean",
    "attacked": "Under attack",
    "curves": "Over epsilon",
    "real-attacker": "Real attacker",
}

study, asked_epsilon = need_study(QUESTION)
answer = header(QUESTION)
second = second_study(study)
if second is None:
    answer.markdown(md(without_second_study(study)))
    st.stop()
both = Comparison(study, second)
downloads_from(figures.source(both))
if both.why_not_at_all:
    answer.markdown(md(both.why_not_at_all))
    show(figures.settings_table(both))
    st.stop()

st.caption(md(figures.what_differs(both)))
warn([f"In B: {warning}" for warning in words.study_warnings(second)])
name, tab = tabs(TABS, "figures")
epsilon = both.nearest_epsilon(asked_epsilon)
refusals = {"clean": "", "real-attacker": both.why_not_real_attacker}
with tab:
    if refusal := refusals.get(name, both.why_not_within_epsilon):
        answer.markdown(md(refusal))
        st.caption("The figures on clean traffic do compare.")
    elif name == "curves":
        metric = switch("Show", figures.ATTACKED, "attacked-measure", words.TERMS["audited"])
        answer.markdown(md(figures.curves_answer(both, metric)))
        if chart := figures.curves(both, metric, epsilon):
            show(chart)
    else:
        if name == "clean":
            metric = switch("Show", figures.CLEAN, "clean-measure", words.TERMS["macro-F1"])
            found = figures.clean(both, metric)
        elif name == "attacked":
            metric = switch("Show", figures.ATTACKED, "attacked-measure", words.TERMS["audited"])
            if epsilon != asked_epsilon:
                warn([f"B has no results at epsilon {asked_epsilon:g}. Showing {epsilon:g}."])
            found = figures.attacked(both, metric, epsilon)
        else:
            with controls():
                tip = words.TERMS["real attacker"]
                metric = switch("Show", figures.REAL_ATTACKER, "sender-measure", tip)
                usual = usual_budget(study)
                budget = budget_choice(usual) or usual
                attacker = attacker_choice(study)
            found = figures.real_attacker(both, metric, budget, attacker)
        answer.markdown(md(figures.answer(found)))
        show(figures.side_by_side(both, found))
show(figures.settings_table(both))
