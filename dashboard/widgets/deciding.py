"""The opening of the Overview: what to deploy."""

from typing import Any

import streamlit as st

from core.studies.results.decision import decide, usual_budget
from core.studies.store import Study
from dashboard import words
from dashboard.figures import decision as figures
from dashboard.widgets.levers import attacker_choice, budget_choice
from dashboard.widgets.page import controls, link, md, quantity, show


def show_decision(study: Study, answer: Any) -> tuple[float, str, int | None]:
    """Draw it, with its sentence at `answer`. Returns the budget, attacker and flows a day."""
    usual = usual_budget(study)
    with controls():
        budget = budget_choice(usual) or usual
        attacker = attacker_choice(study)
        flows_a_day = quantity("Your flows a day", "flows", "To count false alarms a day.")
        link("moves", "By doing what?", choices={"budget": budget, "attacker": attacker})
    decision = decide(study, budget, attacker)
    answer.markdown(md(figures.advice(decision, flows_a_day)))
    show(figures.decision_chart(decision, flows_a_day), help=words.TERMS["real attacker"])
    if "monotone" in study.regimes:
        with st.expander("What Monotone gives up"):
            for chart in figures.monotone_price(study):
                show(chart)
    return budget, attacker, flows_a_day
