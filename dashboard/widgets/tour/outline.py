"""The Tour's steps in order, and the study that it teaches on."""

from collections.abc import Callable

import streamlit as st

from core.data.builtin.sources import MissingDataError
from core.models.regimes import BASELINE
from core.studies.live.lab import Lab, open_lab
from core.studies.results.decision import has_decision
from core.studies.store import Study
from dashboard import words
from dashboard.widgets import view
from dashboard.widgets.page import md
from dashboard.widgets.selection import select, selected
from dashboard.widgets.tour import real_attacker, within_epsilon
from dashboard.widgets.tour.step import PREFIX, Step

_NEEDS = (BASELINE, *within_epsilon.PATCHED, *within_epsilon.ROBUST)
_SWAPPED = f"{PREFIX}swapped"  # what was selected, and the study that took its place
_STEPS: dict[str, tuple[str, Callable[[Lab], Step]]] = {
    "flow": ("What does a detector see?", within_epsilon.one_flow),
    "detect": ("Does this detector look good?", within_epsilon.looks_good),
    "attack": ("How little does it take to break it?", within_epsilon.breaks),
    "look": ("Why does it break?", within_epsilon.boundary),
    "patch": ("Does training on attacks help?", within_epsilon.seems_to_work),
    "prove": ("What does work?", within_epsilon.works),
    "explain": ("What does a robust detector look at?", within_epsilon.shifts),
    "evade": ("What can a real attacker do?", real_attacker.evades),
    "hold": ("What holds against a real attacker?", real_attacker.holds),
}


def steps_for(study: Study) -> dict[str, tuple[str, Callable[[Lab], Step]]]:
    """Each step's question and its function, by its name in the URL."""
    return {name: step for name, step in _STEPS.items() if name != "hold" or has_decision(study)}


def tour_lab() -> Lab | None:
    """The selected study. If that cannot carry the tour, another of its dataset or else a demo is
    selected in its place, so that the sidebar names what the page shows."""
    chosen = selected()
    if chosen.study and not _what_it_lacks(chosen.study):
        _say_if_swapped(chosen.study)
        return open_lab(chosen.study)
    studies = chosen.studies.values()
    siblings = [study for study in studies if study.manifest.about.name == chosen.about.name]
    demos = [study for study in studies if study.manifest.about.simulated]
    for study in (*siblings, *demos):
        if not _what_it_lacks(study):
            select(study.manifest.about.name, study.name)
            view.write({_SWAPPED: [chosen.study.name if chosen.study else "none", study.name]})
            st.rerun()
    return None


def _what_it_lacks(study: Study) -> str:
    """Why the study cannot carry the tour, as a clause. Empty if it can."""
    if missing := [words.title(name) for name in _NEEDS if name not in study.regimes]:
        return f"{study.name} lacks {words.listed(missing)}"
    try:
        labels = set(open_lab(study).test.y.tolist())
    except MissingDataError:
        return f"the flows of {study.manifest.about.title} are not on this machine"
    if study.schema.benign_index not in labels or len(labels) < 2:
        return f"{study.name} is not tested on both benign and attack flows"
    return ""


def _say_if_swapped(study: Study) -> None:
    names = view.get_all(_SWAPPED)
    if names[1:] != [study.name]:
        view.correct({_SWAPPED: None})
        return
    before = selected().studies.get(names[0])
    reason = _what_it_lacks(before) if before else "the chosen dataset has no study yet"
    if reason:
        note = f"The tour has switched to {study.name}, since {reason}."
        st.info(md(note), icon=":material/swap_horiz:")
