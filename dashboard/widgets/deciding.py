"""The parts of the Overview: what to deploy, what each detector is, and the best for each aim."""

from typing import Any

import streamlit as st

from core.models.regimes import regime_of
from core.studies.results.decision import decide, usual_budget
from core.studies.results.ranking import Ranking
from core.studies.store import Study
from dashboard import words
from dashboard.figures import decision as figures
from dashboard.headlines import overview as headlines
from dashboard.widgets.cards import show
from dashboard.widgets.levers import attacker_choice, budget_choice
from dashboard.widgets.page import controls, link, md, quantity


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


def show_detectors(study: Study) -> None:
    lines = [f"**{md(words.title(name))}** · {md(regime_of(name).about)}" for name in study.regimes]
    half = -(-len(lines) // 2)
    with st.container(border=True, gap="xxsmall"):
        st.markdown("**The detectors**")
        for column, part in zip(st.columns(2), (lines[:half], lines[half:]), strict=True):
            column.caption("  \n".join(part))


def show_cards(ranking: Ranking) -> None:
    for column, card in zip(st.columns(4), headlines.cards(ranking), strict=True):
        with column.container(border=True, height="stretch", gap=None):
            st.metric(card.label, card.regime, help=words.TERMS[card.term])
            st.caption(md("\n".join(card.lines)))
