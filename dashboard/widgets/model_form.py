"""A model from the browser, in one of the formats that hold no code."""

import re
from typing import Any

import streamlit as st

from core.errors import HardsightError, describe
from core.models.own.reading import FORMATS, read_model
from core.studies.live.lab import open_lab
from core.studies.running.own_models import ModelChoices, add_model, check_addable, remove_model
from core.studies.store import OwnModelCard, Study
from dashboard import sharing
from dashboard.widgets.label_form import upload_field
from dashboard.widgets.page import controls, link, md, warn
from dashboard.widgets.uploads import kept_uploads, on_disk


def model_form(study: Study) -> None:
    sharing.require_owner()
    if study.shipped:
        st.info("This study ships with Hardsight and is read-only. Add models to one of your own.")
        link("train", "Train a study")
        return
    files = kept_uploads("Model to add", "_model_files", f"{FORMATS}.")
    if files:
        _add(study, files[0])
    else:
        st.caption(
            f"{FORMATS}. A scikit-learn pickle can run code, so it is added only from Python or "
            "the command line."
        )
    for name, card in study.manifest.own_models.items():
        _show_card(study, name, card)


def _add(study: Study, file: Any) -> None:
    upload = file.file_id
    stem = re.sub(r"[^a-z0-9]+", "-", file.name.split(".")[0].lower()).lstrip("0123456789-")
    with controls():
        name = st.text_input(
            "Name", stem[:30].strip("-") or "mine", width=220, **upload_field("name", upload)
        ).strip()
        threshold = st.number_input(
            "Alert threshold",
            0.0,
            1.0,
            None,
            0.05,
            "%g",
            help="Alert where the probability of any attack exceeds this.",
            placeholder="Likeliest class",
            width=220,
            **upload_field("threshold", upload),
        )
        with st.popover("Columns and classes", icon=":material/tune:"):
            columns = _names("Columns", "The features that it takes", upload)
            classes = _names("Classes", "The study's names for its classes", upload)
        verb = "Replace" if name in study.manifest.own_models else "Add"
        wanted = st.button(f"{verb} the model", type="primary", icon=":material/add:")
    if not wanted:
        return
    bar = st.progress(0.0, "Reading the model")
    try:
        check_addable(study, name)
        with on_disk([file]) as [path]:
            given = read_model(path)
        add_model(
            study,
            open_lab(study).dataset,
            name,
            given,
            ModelChoices(threshold, columns, classes),
            lambda now: bar.progress(now.fraction, f"{now.stage}. Keep this page open."),
        )
    except (HardsightError, OSError) as error:
        bar.error(md(describe(error)))
        return
    st.session_state["_saved"] = name
    st.rerun()


def _names(label: str, what: str, upload: str) -> list[str]:
    text = st.text_input(
        label,
        help=f"{what}, in its order, with commas between. For a model that does not name them.",
        width=300,
        **upload_field(label, upload),
    )
    return [name.strip() for name in text.split(",")] if text.strip() else []


def _show_card(study: Study, name: str, card: OwnModelCard) -> None:
    text = f"from {card.source}. Treated as: {card.family}."
    if card.threshold is not None:
        text += f" Alerts above {card.threshold:g}."
    if card.alerts_only:
        text += " Judged as alert or no alert."
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{md(name)}**, {md(text)}", width="stretch")
            with st.popover("Remove", icon=":material/delete:"):
                if st.button(f"Remove {md(name)} and its results", key=f"remove-{name}"):
                    remove_model(study, name)
                    st.rerun()
        warn(card.warnings)
