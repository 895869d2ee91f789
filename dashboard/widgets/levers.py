"""The controls that say what a sender can do, and at which budget a detector alerts."""

import streamlit as st

from core.data.roles import derived_features
from core.data.shaping.levers import ATTACKERS, SEGMENT
from core.studies.grids import BUDGETS
from core.studies.live.threats import LeverChoices
from core.studies.store import Study
from dashboard import words
from dashboard.widgets.page import choice

_PADS = (0, 8, 16, 32, 64, 128, 256, 512, SEGMENT)
_SLOWS = (1.0, 1.5, 2.0, 4.0, 8.0, 32.0, 100.0)
_EXTRAS = (0, 1, 2, 4, 8, 32, 128)
_OWN: dict = {None: "As the attacker"}


def attacker_choice(study: Study) -> str:
    tip = "  \n".join(f"**{name}** may {each.in_words()}." for name, each in ATTACKERS.items())
    names = {name: name.capitalize() for name in ATTACKERS}
    return choice("Attacker", names, "attacker", tip, study.recipe.real_attacker, width=140)


def lever_choices(study: Study) -> LeverChoices:
    attacker = attacker_choice(study)
    with st.popover("Amounts", icon=":material/tune:"):
        pad = choice("Padding, up to", _OWN | {n: f"{n:,} bytes" for n in _PADS}, "pad")
        slow = choice("Slow-down, up to", _OWN | {n: f"×{n:g}" for n in _SLOWS}, "slow")
        extra = choice("Added packets, up to", _OWN | {n: str(n) for n in _EXTRAS}, "extra")
        derived = derived_features(study.schema)
        features = {name: name for name in study.encoder.features if name not in derived}
        sets = choice("It can also set", {"": "Nothing else", **features}, "sets")
    return LeverChoices(attacker, pad, slow, extra, (sets,) if sets else ())


def budget_choice(default: float | None = None) -> float | None:
    """Without a default, the detector's own verdict is offered too, as None."""
    budgets: dict[float | None, str] = {} if default else {None: "None: likeliest class"}
    budgets |= {each: f"{100 * each:g}%" for each in BUDGETS}
    tip = words.TERMS["false-alarm budget"]
    return choice("False-alarm budget", budgets, "budget", tip, default, width=190)
