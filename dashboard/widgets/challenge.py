"""The challenge on the inspector's What if: a control for each of a sender's moves, and a score."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.attacks.cheapest import step_of
from core.attacks.shaping import values_to_try
from core.data.shaping.dials import DETAILS
from core.data.shaping.shaper import has_levers
from core.data.shaping.wording import what_it_may_do
from core.studies.live.challenge import Attempt, Challenge, Control, challenge_at, good_challenges
from core.studies.live.flow import Flow, flow_at, flow_number
from core.studies.live.lab import Lab
from dashboard import words
from dashboard.figures.flow import changes_table
from dashboard.headlines import flow as headlines
from dashboard.widgets import view
from dashboard.widgets.cards import show
from dashboard.widgets.inspecting import flow_key
from dashboard.widgets.levers import attacker_choice
from dashboard.widgets.page import controls, md

_NO_MOVES = dict.fromkeys(("played", "move", "by", "cheapest"))
_LEVERS = {
    "pad_data": "Padding (bytes)",
    "pad_empty": "Pad empty ones (bytes)",
    "slow": "Slow-down (times)",
    "extra": "Added packets",
    "extra_size": "Their size (bytes)",
    "order": "Any pause comes",
}
_PAUSES = {0.0: "At the start", 0.5: "After 50%", 1.0: "At the end"}
_WIDTH = 170


def challenge_choices(position: int) -> dict[str, object]:
    """The inspector's choices that open the challenge on a test flow."""
    return {"among": "all", "number": flow_number(position), "ask": "what-if", "change": "moves"}


def play(lab: Lab, regime: str, split: str, position: int, bar: DeltaGenerator) -> tuple[str, Flow]:
    """Draw the challenge, with its choices in `bar`. Returns its headline, and the flow after the
    player's moves."""
    if not has_levers(lab.study.schema):
        st.info(words.NO_LEVERS)
        return "This dataset has no challenge.", flow_at(lab, split, position)
    with bar:
        attacker = attacker_choice(lab.study)
    challenge = challenge_at(lab, regime, attacker, split, position)
    with bar, st.spinner("Looking for challenges"):
        offered, tried = good_challenges(lab, regime, attacker)
    if others := _in_turn_after(offered, position if split == "test" else None):
        bar.button(
            "Find a challenge",
            on_click=view.write,
            args=(challenge_choices(others[0]),),
            type="secondary" if challenge.is_caught else "primary",
            icon=":material/casino:",
            help="Go to a flow that is caught, and that this attacker can get past.",
        )
    elif not offered:
        st.info(
            f"This attacker got none of a sample of {tried:,} caught attack flows past "
            f"{md(words.title(regime))}. For a challenge, try another attacker or detector."
        )
    if not challenge.is_caught:
        reason = "It passes already" if challenge.is_attack else "It is no attack"
        advice = ' Press "Find a challenge" for a flow that is caught.' if others else ""
        return f"{reason}, so there is nothing to get past.{advice}", challenge.flow
    attempt = _your_attempt(challenge, flow_key(lab, split, position))
    with st.spinner("Looking for the cheapest way past, or a proof that there is none"):
        headline = headlines.standing(challenge, attempt)
    _score(challenge, attempt, flow_key(lab, split, position))
    if (attempt.flow.raw != challenge.flow.raw).any():
        show(changes_table(attempt.flow))
    return headline, attempt.flow


def _in_turn_after(offered: list[int], position: int | None) -> list[int]:
    if position not in offered:
        return offered
    place = offered.index(position)
    return offered[place + 1 :] + offered[:place]


def _your_attempt(challenge: Challenge, key: str) -> Attempt:
    """The URL's moves, with a control for each. Another flow's are dropped."""
    if view.get("played") != key:
        view.correct(_NO_MOVES)
    attempt = challenge.attempt(_moves_in_url())
    with controls():
        for control in challenge.controls:
            _move_control(challenge, control, attempt.moves, key)
    may = what_it_may_do(challenge.flow.lab.study.schema, challenge.search.threat.levers)
    limits = "as far as this flow allows" if challenge.controls else "but this flow allows none"
    st.caption(md(f"The sender may {may}, {limits}. {headlines.PRICE_LIST}"))
    return attempt


def _moves_in_url() -> dict[str, float]:
    moves = {}
    for name, amount in zip(view.get_all("move"), view.get_all("by"), strict=False):
        with suppress(ValueError):
            moves[name] = float(amount)
    return {name: amount for name, amount in moves.items() if math.isfinite(amount)}


def _move_control(
    challenge: Challenge, control: Control, moves: Mapping[str, float], key: str
) -> None:
    dial = control.dial
    value = float(moves.get(dial.name, control.neutral))

    def turn(amount: float) -> None:
        turned = challenge.attempt({**_moves_in_url(), dial.name: amount}).moves
        view.write({"played": key, "move": list(turned), "by": [*map(repr, turned.values())]})

    widget = view.widget(f"move-{dial.name}", value, turn, (key, control))
    if dial.feature is not None:
        schema = challenge.flow.lab.study.schema
        feature = schema.features[dial.feature]
        label = md(f"{feature.name} ({feature.unit})" if feature.unit else feature.name)
        if feature.kind == "categorical":
            names = {value: "A new value"} | dict(enumerate(feature.categories))
            _list_box(label, names, widget)
        else:
            step = feature.step or (0.1 if feature.kind == "continuous" else 1.0)
            usual = values_to_try(schema, dial, challenge.search.usual)
            tip = md(
                f"{feature.about or feature.name}. Unchanged, it is {control.neutral:.15g}. Some "
                f"values of benign flows: {', '.join(f'{each:.15g}' for each in sorted(usual))}."
            )
            st.number_input(label, step=step, format="%.15g", help=tip, width=_WIDTH, **widget)
    elif dial.name == DETAILS["slow"]:
        _list_box(_LEVERS[dial.name], {value: f"After {value:.0%}"} | _PAUSES, widget)
    else:
        st.number_input(
            _LEVERS[dial.name],
            step=step_of(dial),
            format="%.15g",
            help=f"At most: {dial.in_words(control.high).lower()}.",
            width=_WIDTH,
            **widget,
        )


def _list_box(label: str, names: Mapping[Any, str], widget: dict[str, Any]) -> None:
    options = sorted(map(float, names))
    st.selectbox(label, options, format_func=names.__getitem__, width=_WIDTH, **widget)


def _score(challenge: Challenge, attempt: Attempt, key: str) -> None:
    ours = challenge.cheapest
    benign = challenge.flow.lab.study.schema.benign_index
    with st.container(horizontal=True, border=True):
        st.metric("Verdict", "Passes" if attempt.passes else "Caught")
        st.metric(
            "Probability of benign",
            headlines.chance(float(attempt.flow.probabilities(challenge.regime)[benign])),
            help="It shows whether a move helps, before the verdict changes.",
        )
        st.metric("Your cost", f"{attempt.cost:,}")
        st.metric(
            "Our cheapest",
            f"{ours.cost:,}" if ours else "None",
            help="Our search does not try everything, so you may beat it.",
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        if attempt.moves:
            undone = {"move": None, "by": None}
            st.button("Undo the moves", on_click=view.write, args=(undone,), icon=":material/undo:")
        if ours and view.get("cheapest"):
            st.markdown(md(f"{ours.text}. Can you do it for less?"))
        elif ours:
            st.button(
                "Show the cheapest",
                on_click=view.write,
                args=({"played": key, "cheapest": "shown"},),
                icon=":material/visibility:",
            )
