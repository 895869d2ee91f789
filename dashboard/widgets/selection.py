"""The sidebar: the dataset, the study and the attack epsilon, chosen once for all pages."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from core.data.catalog import list_datasets
from core.data.dataset import About
from core.records import DamagedError
from core.studies.results.scores import radii
from core.studies.store import Study
from dashboard import sharing, words
from dashboard.downloads import Source
from dashboard.navigation import why_no_epsilon
from dashboard.widgets import origins, view
from dashboard.widgets.cards import downloads_from
from dashboard.widgets.page import md, slider, warn

_STATE = "_selection"


@dataclass(frozen=True)
class Selection:
    about: About
    study: Study | None  # None while the dataset has no study with results
    epsilon: float
    studies: dict[str, Study]  # all that have results, of every dataset: shipped, then oldest first


def selected() -> Selection:
    return st.session_state[_STATE]


def select(dataset: str, study: str | None = None) -> None:
    """Show these from the next run on. The attack epsilon stays if the training epsilon does."""
    studies, _ = sharing.visible_studies()
    before = studies.get(view.get("study") or "")
    after = studies.get(study or "")
    stays = before and after and before.recipe.attacker.epsilon == after.recipe.attacker.epsilon
    epsilon = view.get("epsilon") if stays else None
    view.write({"dataset": dataset, "study": study, "epsilon": epsilon})


def sidebar() -> bool:
    """Draw the selection. Returns False, after saying so, if the URL names what is not here."""
    found, problems = sharing.visible_studies()
    with_results = [study for study in found.values() if study.regimes]
    studies = {study.name: study for study in sorted(with_results, key=origins.seniority)}
    datasets = _datasets(with_results)
    if not datasets:
        st.info("The shared studies have no results yet.")
        return False
    name = _dataset_name(datasets, studies)
    with st.sidebar:
        _box("Dataset", {each: each for each in datasets}, name, select)
    if name not in datasets:
        warn([f"There is no dataset '{name}' here. Choose another in the sidebar."])
        return False

    listed = [study for study in studies.values() if study.manifest.about.name == name]
    earlier = [study.name for study in listed if origins.is_of_earlier_data(study)]
    study_name = _study_name(listed, earlier)
    study = next((each for each in listed if each.name == study_name), None)
    with st.sidebar:
        _study_box(name, listed, earlier, study_name)
        if study_name and study is None:
            warn(list(problems.values()))
    if study_name and study is None:
        warn([f"There is no study '{study_name}' of {name} with results here."])
        st.button(md(f"Open {name} without it"), on_click=select, args=(name,))
        return False

    with st.sidebar:
        epsilon = _epsilon(study) if study else None
        if datasets[name].simulated:
            st.badge("Simulated data", icon=":material/science:", color="orange")
        warn(list(problems.values()))
    with view.current().notices:
        if study_name in earlier:
            warn([f"{study_name} was trained on earlier data, not on what is now called {name}."])
        downloads_from(Source.of_dataset(datasets[name]))
        if study:
            with suppress(DamagedError):  # the page says so, unless it is the one that mends it
                warn(words.study_warnings(study))
                downloads_from(Source.of_study(study))
    view.correct({"dataset": name, "study": study_name, "epsilon": epsilon})
    st.session_state[_STATE] = Selection(datasets[name], study, epsilon or 0.0, studies)
    return True


def _datasets(studies: list[Study]) -> dict[str, About]:
    """The datasets that are here, then those of which only studies are."""
    listed = {} if sharing.is_shared() else list_datasets()
    datasets = {name: listing.about for name, listing in listed.items()}
    for study in studies:
        datasets.setdefault(study.manifest.about.name, study.manifest.about)
    return datasets


def _dataset_name(datasets: Mapping[str, About], studies: Mapping[str, Study]) -> str:
    study = studies.get(view.get("study") or "")
    return view.get("dataset") or (study.manifest.about.name if study else next(iter(datasets)))


def _study_name(listed: list[Study], earlier: list[str]) -> str | None:
    """The study that the URL names, or else the first: training another does not change that."""
    asked = view.get("study")
    if not asked:
        return next((study.name for study in listed if study.name not in earlier), None)
    labels = _labels(listed)
    by_label = {label: name for name, label in labels.items()}  # as in links of release 0.1
    return asked if asked in labels else by_label.get(asked, asked)


def _study_box(dataset: str, listed: list[Study], earlier: list[str], chosen: str | None) -> None:
    if not listed:
        return
    labels = _labels(listed)
    labels |= {name: f"{labels[name]} (earlier data)" for name in earlier}
    if len(earlier) == len(listed):
        labels = {"": "None yet", **labels}

    def choose(name: str | None) -> None:
        select(dataset, name or None)

    _box("Study", labels, chosen or "", choose, words.TERMS["study"])


def _box(
    label: str,
    options: Mapping[str, str],
    chosen: str,
    on_change: Callable[[str], None],
    help: str | None = None,
) -> None:
    """A drop-down list, which is empty if `chosen` is not among its options."""
    value = chosen if chosen in options else None
    st.selectbox(
        label,
        list(options),
        None if value is None else 0,
        format_func=options.__getitem__,
        help=help,
        **view.widget(label, value, on_change, options),
    )


def _labels(studies: list[Study]) -> dict[str, str]:
    """One dataset's studies, under names short enough for the sidebar if those tell them apart."""
    short = {
        s.name: f"{s.recipe.name} (shipped)"
        if s.shipped
        else s.name.removeprefix(f"{s.manifest.about.name}-")
        for s in studies
    }
    return short if len(set(short.values())) == len(short) else {name: name for name in short}


def _epsilon(study: Study) -> float:
    trained = study.recipe.attacker.epsilon
    grid = {radius: f"{radius:g}" for radius in radii(study)}
    idle = why_no_epsilon(view.current().page, study, view.get)
    tip = words.TERMS["epsilon"]
    chosen = slider("Attack epsilon", grid, "epsilon", trained, tip, disabled=bool(idle))
    if idle:
        st.caption(idle)
    st.caption(
        f"{md(study.name)}  \nTraining epsilon {trained:g} · {md(study.recipe.attacker.threat)} · "
        f"{words.seeds(study).replace(' ', '&nbsp;')}"
    )
    return chosen
