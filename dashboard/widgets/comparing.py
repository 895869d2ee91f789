"""The choice of a second study, and what to do if there is none."""

import streamlit as st

from core.studies.results.two_studies import rivals
from core.studies.store import Study
from dashboard import sharing
from dashboard.widgets import view
from dashboard.widgets.page import choice, link, md, warn
from dashboard.widgets.selection import selected

_KEY = "against"


def second_study(study: Study) -> Study | None:
    """Another study of the dataset. None if there is none, or a link names one that is not here."""
    others = {other.name: other for other in rivals(study, selected().studies)}
    names = {name: name for name in others}
    _, missing = view.read(_KEY, names)
    if missing:
        dataset = study.manifest.about.name
        warn([f"There is no other study '{missing[-1]}' of {dataset} with results here."])
        names = {"": "Choose a study", **names}
    if not others:
        return None
    label = md(f"Study B, to compare with A: {study.name}")
    name = choice(label, names, _KEY, "Choose study A in the sidebar.", width=460)
    view.correct({_KEY: name or None})
    return others.get(name)


def without_second_study(study: Study) -> str:
    """Offer a way to get one. Returns the page's answer."""
    title = study.manifest.about.title
    if rivals(study, selected().studies):
        return f"Choose a second study of {title}."
    if sharing.is_shared():
        return f"This dashboard shares only one study of {title}, so there is nothing to compare."
    link("train", "Train a second study", "add")
    st.caption("Give both two seeds or more, and each difference gets an interval.")
    return (
        f"There is only one study of {title}. Train a second, such as at another training "
        "epsilon, and this page sets the two side by side."
    )
