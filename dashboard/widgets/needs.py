"""What a page needs before it can draw, and what it offers when that is missing."""

import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, count

import streamlit as st

from core.data.builtin.sources import MissingDataError
from core.data.builtin.table import BUILT_IN
from core.data.catalog import list_datasets
from core.errors import HardsightError
from core.studies.live.lab import Lab, has_flows, open_lab
from core.studies.request import Request
from core.studies.store import Study
from dashboard import sharing
from dashboard.downloads import Source
from dashboard.widgets import jobs, view
from dashboard.widgets.cards import downloads_from
from dashboard.widgets.page import header, link, md
from dashboard.widgets.selection import select, selected


def need_study(question: str) -> tuple[Study, float]:
    """The selected study and attack epsilon. With nothing trained, offer to train, and stop."""
    chosen = selected()
    if chosen.study is not None:
        if at_work := jobs.training(chosen.study):
            with view.current().notices:
                jobs.show_jobs(at_work)
                with st.expander("Clean scores so far, pending detectors included"):
                    jobs.show_first_results(at_work)
            downloads_from(Source.of_study(chosen.study))
        return chosen.study, chosen.epsilon
    name = chosen.about.name
    answer = header(question, f"Nothing has been trained on {chosen.about.title} yet.")
    if not list_datasets()[name].present:
        offer_data(name)
    elif jobs.show_active(name):
        answer.markdown(md(f"Training on {chosen.about.title}. Results appear here as they come."))
    else:
        if st.button("Train the recommended study", type="primary", icon=":material/play_arrow:"):
            jobs.start(Request(name, name=_free_study_name(name)))
        st.caption(
            "Networks and boosted trees, attacked and explained. A few minutes on two cores."
        )
        link("train", "Choose the recipe and regimes yourself")
    st.stop()


def _free_study_name(dataset: str) -> str:
    """The recommended study's name, numbered if a study of earlier data has it."""
    usual = Request(dataset).study_name
    names = chain([usual], (f"{usual}-{number}" for number in count(2)))
    return next(name for name in names if name not in selected().studies)


def need_rows(study: Study) -> Lab:
    """The study with its rows. If they are not on this machine, offer them, and stop."""
    try:
        with st.spinner("Loading the flows"):
            return open_lab(study)
    except MissingDataError:
        offer_data(study.manifest.about.name)
        st.stop()


def offer_data(name: str, what: str = "This") -> None:
    dataset = BUILT_IN[name]
    st.info(
        f"{what} needs the flows of {md(dataset.about.title)}, which are not on this machine.",
        icon=":material/database:",
    )
    with st.container(horizontal=True):
        fetch = not sharing.is_shared() and st.button(
            f"Download ({dataset.megabytes} MB)", type="primary", icon=":material/download:"
        )
        if not sharing.is_shared() or any(
            s.manifest.about.simulated for s in selected().studies.values()
        ):
            st.button("Use the simulated demo", on_click=select, args=("demo",))
    if fetch:
        sharing.require_owner()
        bar = st.progress(0.0)
        dataset.fetch(lambda file, fraction: bar.progress(fraction, md(file)))
        st.rerun()


def other_radii(study: Study) -> None:
    """Where a page shows what the training radius made: the other trained radii, and a new one."""
    family = {
        other.recipe.attacker.epsilon: other
        for other in reversed(selected().studies.values())
        if (other.manifest.rows_digest, other.recipe.name)
        == (study.manifest.rows_digest, study.recipe.name)
    }
    own = study.recipe.attacker.epsilon
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Made at training epsilon {own:g}.", width="content")
        for epsilon, other in sorted(family.items()):
            if epsilon != own:
                st.button(
                    f"Show {epsilon:g}",
                    on_click=select,
                    args=(other.manifest.about.name, other.name),
                )
        if not sharing.is_shared():
            link("train", "Train at another epsilon", "add")


def warm(work: Callable[[Lab], None], study: Study) -> None:
    """Load the study's flows and run `work` in the background, once for the life of the server."""
    if has_flows(study):
        _start_once(work.__name__, study.name, work, study)


@st.cache_resource(show_spinner=False)
def _start_once(name: str, study_name: str, _work: Callable[[Lab], None], _study: Study) -> None:
    def work() -> None:
        with suppress(HardsightError, OSError):  # the click will say what is wrong
            _work(open_lab(_study))

    threading.Thread(target=work, name=f"{name} {study_name}", daemon=True).start()
