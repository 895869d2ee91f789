"""The sidebar: the dataset, the study and the attack epsilon, chosen once for all pages."""

from dataclasses import dataclass

import streamlit as st

from core.data.catalog import list_datasets
from core.data.dataset import About
from core.studies.recipes import DEFAULT_RECIPE
from core.studies.store import Study
from core.studies.summary import radii
from dashboard import sharing, words
from dashboard.widgets.page import choice, md

_STATE, _WANTED = "_selection", "_wanted_study"


@dataclass(frozen=True)
class Selection:
    about: About
    study: Study | None  # None while the dataset has no study with results
    epsilon: float
    studies: dict[str, Study]  # all that have results, of every dataset


def selected() -> Selection:
    return st.session_state[_STATE]


def select(dataset: str, study: str | None = None) -> None:
    """Have the sidebar show these from the next run on."""
    st.session_state[_WANTED] = {"dataset": dataset, "study": study}


def sidebar() -> None:
    found, problems = sharing.visible_studies()
    studies = {name: study for name, study in found.items() if study.regimes}
    datasets = {} if sharing.is_shared() else {n: each.about for n, each in list_datasets().items()}
    datasets |= {
        study.manifest.about.name: study.manifest.about
        for study in studies.values()
        if study.manifest.about.name not in datasets
    }
    if not datasets:
        st.info("The shared studies have no results yet.")
        st.stop()
    if wanted := st.session_state.pop(_WANTED, None):
        st.session_state.update({key: value for key, value in wanted.items() if value})
    # A URL leaves defaults out, so they must not change as studies are trained.
    with st.sidebar:
        name = choice("Dataset", {name: name for name in datasets}, "dataset", width="stretch")
        about, study, epsilon = datasets[name], None, 0.0
        if own := [study for study in studies.values() if study.manifest.about.name == name]:
            study = studies[
                choice("Study", _labels(own), "study", words.TERMS["study"], width="stretch")
            ]
            epsilon = _epsilon(study)
        if about.simulated:
            st.badge("Simulated data", icon=":material/science:", color="orange")
        for problem in problems.values():
            st.warning(md(problem))
    st.session_state[_STATE] = Selection(about, study, epsilon, studies)


def _labels(studies: list[Study]) -> dict[str, str]:
    """One dataset's studies, under names short enough for the sidebar if those tell them apart."""
    studies = sorted(studies, key=lambda s: (not s.shipped, s.recipe.name != DEFAULT_RECIPE))
    short = {
        s.name: f"{s.recipe.name} (shipped)"
        if s.shipped
        else s.name.removeprefix(f"{s.manifest.about.name}-")
        for s in studies
    }
    return short if len(set(short.values())) == len(short) else {name: name for name in short}


def _epsilon(study: Study) -> float:
    trained, grid = study.recipe.attacker.epsilon, radii(study)
    if st.session_state.setdefault("_trained", trained) != trained:
        st.session_state["_trained"] = st.session_state["epsilon"] = trained
    chosen = st.select_slider(
        "Attack epsilon",
        grid,
        trained,
        format_func="{:g}".format,
        key="epsilon",
        help=words.TERMS["epsilon"],
        bind="query-params",
    )
    st.caption(
        f"{md(study.name)}  \nTraining epsilon {trained:g} · {md(study.recipe.attacker.threat)} · "
        f"{words.count(max(study.regimes.values()), 'seed').replace(' ', '&nbsp;')}"
    )
    return chosen if isinstance(chosen, float) and chosen in grid else trained
