"""Files from the browser: importing them as a dataset, and scoring them."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from core.data.dataset import About
from core.data.importing.drafting import make_draft
from core.data.importing.gathering import Gathered, gather
from core.data.importing.labelling import row_labels
from core.data.importing.stored import save_imported
from core.data.roles import format_title
from core.studies.live.score_file import score_file
from core.studies.live.tally import Tally
from core.studies.results.facts import DatasetFacts
from core.studies.store import Study
from dashboard import sharing, words
from dashboard.downloads import Source
from dashboard.figures import datasets as figures
from dashboard.widgets import view
from dashboard.widgets.cards import download_stem, downloads_from, show
from dashboard.widgets.label_form import class_choices, label_choices, upload_field
from dashboard.widgets.levers import budget_choice
from dashboard.widgets.page import controls, md, regime_choice, warn
from dashboard.widgets.schema_editor import schema_editor
from dashboard.widgets.selection import select

T = TypeVar("T")
_FORMATS = "CSV, TSV, gzip, zip, Parquet, Excel, ARFF, Zeek or Suricata logs, or a capture."
_DECIMALS = {"Automatic": None, "Point": ".", "Comma": ","}
_SPLITS = {
    "random": "A random fifth",
    "time": "The latest fifth",
    "group": "Whole hosts or other groups",
}


def import_form() -> None:
    sharing.require_owner()
    files = kept_uploads("Flows to import", "_import_files", _FORMATS, several=True)
    if not files:
        st.caption(f"{_FORMATS} Files past 1 GB can be added from the command line.")
        return
    upload = files[0].file_id
    with controls():
        first_name = re.sub(r"[^a-z0-9]+", "-", files[0].name.split(".")[0].lower()).strip("-")[:40]
        name = st.text_input(
            "Name", first_name or "my-flows", width=220, **upload_field("name", upload)
        ).strip()
        with st.popover("Split and format", icon=":material/tune:"):
            decimal = _decimal_choice(upload)
            header = _header_choice(upload)
            found = _kept(
                "_gathered",
                ([file.file_id for file in files], decimal, header),
                lambda: _gathered(files, decimal, header),
            )
            columns = list(found.columns)
            how = st.radio(
                "Test on",
                list(_SPLITS),
                format_func=_SPLITS.__getitem__,
                **upload_field("split", upload),
            )
            by = None
            if how != "random":
                by = st.selectbox("By the column", columns, None, **upload_field(how, upload))
            drop = st.multiselect(
                "Leave out",
                columns,
                help="Columns not to read at all, such as those that some files lack.",
                **upload_field("drop", upload),
            )
        choices = label_choices(found, [file.name for file in files], upload)
    if how != "random" and by is None:
        st.info(f'Under "Split and format", choose the column for "{_SPLITS[how]}".')
        return
    if not (choices.label or choices.attackers or len(choices.file_labels) == len(files)):
        st.info(
            'Choose the column that holds the labels. If there is none, use "Label by file or '
            'address".'
        )
        return
    given = _kept("_labels", (found, choices), lambda: row_labels(found, choices))
    with controls():
        choices = class_choices(given, choices, upload)
        keep = st.multiselect(
            "Bring back left-out columns",
            columns,
            help="Use these, although they look like identifiers or second labels.",
            width=300,
            **upload_field("keep", upload),
        )
    if not choices.benign and not given.unnamed:
        st.info("Choose the labels of harmless traffic.")
        return
    choices = replace(
        choices,
        drop=tuple(drop),
        keep=tuple(keep),
        split_time=by if how == "time" else None,
        split_by=by if how == "group" else None,
    )
    draft = _kept("_draft", (found, choices), lambda: make_draft(name, found, choices))
    st.markdown(md(_recognised(draft.about)))
    schema = schema_editor(draft.schema, upload)
    facts = _kept(
        "_preview", (draft, schema), lambda: DatasetFacts.of_dataset(draft.dataset(schema))
    )
    warn(facts.about.warnings)
    if st.button("Save the dataset", type="primary", icon=":material/save:"):
        save_imported(replace(draft, about=replace(draft.about, name=name, title=name)), schema)
        for key in ("_import_files", "_gathered", "_labels", "_draft", "_preview"):
            del st.session_state[key]
        select(name)
        view.write({"task": None})
        st.session_state["_saved"] = name
        st.rerun()
    downloads_from(Source.of_dataset(facts.about))
    show(figures.classes_chart(facts))
    show(figures.features_table(facts.schema))
    show(figures.loading_table(facts.about))


def score_form(study: Study) -> None:
    sharing.require_owner()
    files = kept_uploads("Flows to score", "_score_files", f"With or without labels. {_FORMATS}")
    with controls():
        regime = regime_choice(study.regimes)
        budget = budget_choice()
        if not files:
            return
        [file] = files
        decimal = _decimal_choice(file.file_id)
        header = _header_choice(file.file_id)
    asked = (study, file.file_id, regime, budget, decimal, header)
    tally, scored = _kept(
        "_scored", asked, lambda: _scored(study, regime, file, budget, decimal, header)
    )
    about = f"The flows of {file.name}, scored by {words.title(regime)} of study {study.name}."
    downloads_from(Source(f"{study.name} {Path(file.name).stem}", about))
    summary = tally.summary(study)
    warn(summary.warnings)
    with st.container(horizontal=True, vertical_alignment="center"):
        accuracy = (
            f" Accuracy on {summary.labelled_rows:,} labelled flows: {summary.accuracy:.1%}."
            if summary.labelled_rows
            else ""
        )
        st.markdown(
            md(f"{summary.alerts:,} alerts among {summary.scored:,} scored flows.{accuracy}"),
            width="stretch",
        )
        st.download_button(
            "Download the scored file",
            lambda: scored,
            f"{download_stem('scored')}.csv",
            "text/csv",
            on_click="ignore",
            type="primary",
            icon=":material/download:",
        )
    show(figures.predictions_chart(study.schema, tally))
    if tally.alerts:
        show(figures.hosts_table(tally))
    if tally.unseen or tally.outside:
        show(figures.strange_table(tally))


def kept_uploads(label: str, key: str, help: str, several: bool = False) -> list[Any]:
    """An uploader whose files outlast it: Streamlit drops them on another tab or page."""

    def keep() -> None:
        uploaded = st.session_state[f"{key}-uploader"] or []
        st.session_state[key] = uploaded if isinstance(uploaded, list) else [uploaded]

    shown = st.file_uploader(
        label, accept_multiple_files=several, help=help, key=f"{key}-uploader", on_change=keep
    )
    files = st.session_state.get(key, [])
    if files and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            names = words.listed(file.name for file in files)
            st.caption(md(f"Using {names}, until you upload another."), width="content")
            st.button("Discard", on_click=st.session_state.pop, args=(key, None), type="tertiary")
    return files


def _recognised(about: About) -> str:
    title = format_title(about)
    text = f"Recognised as {title}." if title else "The format is not one that Hardsight knows."
    left_out = "; ".join(f"{column} ({why})" for column, why in about.left_out.items())
    return f"{text} Left out: {left_out}." if left_out else f"{text} No column is left out."


def _decimal_choice(upload: str) -> str | None:
    return _DECIMALS[
        st.selectbox("Decimal mark", list(_DECIMALS), width=150, **upload_field("decimal", upload))
    ]


def _header_choice(upload: str) -> list[str] | None:
    text = st.text_input(
        "Column names",
        help="For a file without a header, with commas between.",
        width=300,
        **upload_field("header", upload),
    )
    return [name.strip() for name in text.split(",")] if text.strip() else None


def _gathered(files: Sequence[Any], decimal: str | None, header: list[str] | None) -> Gathered:
    with on_disk(files) as paths:
        return gather(paths, decimal, header)


def _scored(
    study: Study,
    regime: str,
    file: Any,
    budget: float | None,
    decimal: str | None,
    header: list[str] | None,
) -> tuple[Tally, bytes]:
    with on_disk([file]) as [path]:
        out = path.parent.with_name("scored.csv")
        tally = score_file(study, regime, path, out, budget, decimal, columns=header)
        return tally, out.read_bytes()


@contextmanager
def on_disk(files: Sequence[Any]) -> Iterator[list[Path]]:
    """Uploads as files in a temporary folder, under names that cannot lead out of it."""
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, file in enumerate(files):
            paths.append(
                Path(
                    folder,
                    str(number),
                    re.sub(r"[^\w.+ -]", "_", file.name)[-100:].strip(". ") or "file",
                )
            )
            paths[-1].parent.mkdir()
            file.seek(0)
            with paths[-1].open("wb") as copy:
                shutil.copyfileobj(file, copy)
        yield paths


def _kept(key: str, inputs: object, make: Callable[[], T]) -> T:
    """This visitor's last result of `make`, for as long as its inputs stay the same."""
    if st.session_state.get(key, (None,))[0] != inputs:
        with st.spinner("Reading the flows"):
            st.session_state[key] = inputs, make()
    return st.session_state[key][1]
