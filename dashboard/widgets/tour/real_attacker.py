"""The Tour's last steps: what a sender can do, and what holds against it."""

from core.data.shaping.levers import ATTACKERS
from core.data.shaping.shaper import has_levers
from core.data.shaping.wording import what_it_may_do
from core.models.regimes import BASELINE
from core.studies.live.challenge import challenge_at, good_challenges
from core.studies.live.flow import flow_number
from core.studies.live.lab import Lab
from core.studies.results.decision import decide
from dashboard import words
from dashboard.figures.decision import advice, decision_chart
from dashboard.figures.flow import changes_table
from dashboard.widgets.challenge import challenge_choices
from dashboard.widgets.levers import attacker_choice
from dashboard.widgets.page import controls, link
from dashboard.widgets.tour.step import Step

_OPENING = "So far the attacker set features directly, which no sender can."


def evades(lab: Lab) -> Step:
    schema = lab.study.schema
    if not has_levers(schema):
        text = (
            f"{_OPENING} A sender can pad its packets, slow down or add packets. {words.NO_LEVERS} "
            "To see a sender at work, choose the demo in the sidebar."
        )
        return Step(text, None, ("Real attacker", "Move"))
    attacker = _attacker_and_challenge(lab)
    positions, tried = good_challenges(lab, BASELINE, attacker)
    text = (
        f"{_OPENING} This one may {what_it_may_do(schema, ATTACKERS[attacker])}. That gets "
        f"{len(positions):,} of a sample of {tried:,} caught attack flows past Baseline."
    )
    found = positions and challenge_at(lab, BASELINE, attacker, "test", positions[0]).cheapest
    if not found:
        return Step(text, None, ("Real attacker", "Move"))
    text += (
        f" For test flow {flow_number(positions[0])}, labelled {schema.classes[found.flow.y]}, "
        f"this is enough: {found.text[0].lower()}{found.text[1:]}."
    )
    return Step(text, changes_table(found.flow), ("Real attacker", "Move"))


def holds(lab: Lab) -> Step:
    decision = decide(lab.study, attacker=_attacker_and_challenge(lab))
    terms = ("False-alarm budget", *(["Monotone"] if "monotone" in lab.study.regimes else []))
    return Step(advice(decision), decision_chart(decision), terms)


def _attacker_and_challenge(lab: Lab) -> str:
    """The choice of an attacker, and a link to play it on another flow than the example."""
    with controls():
        attacker = attacker_choice(lab.study)
        if positions := good_challenges(lab, BASELINE, attacker)[0]:
            choices = challenge_choices(positions[1 % len(positions)]) | {"attacker": attacker}
            link("inspector", "Get a flow past yourself", choices=choices)
    return attacker
