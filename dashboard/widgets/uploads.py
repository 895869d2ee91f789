"""Files from the browser: importing them as a dataset, and scoring them."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from core.data.imported import save_imported
from core.data.own import importing
from core.data.own.draft import Draft
from core.data.own.gathering import Gathered, gather
from core.data.schema import Schema
from core.studies.facts import Facts
from core.studies.scoring import BUDGETS
from core.studies.screening import Tally, score_file
from core.studies.store import Study
from dashboard import sharing, words
from dashboard.figures import datasets as figures
from dashboard.widgets.page import controls, md, regime_choice, show, warn
from dashboard.widgets.selection import select

T = TypeVar("T")
_FORMATS = "CSV, TSV, gzip, zip, Parquet, Excel, ARFF, Zeek conn.log, or NSL-KDD without a header."
_DECIMALS = {"Automatic": None, "Point": ".", "Comma": ","}
_KINDS = ("continuous", "integer", "binary", "categorical")


def import_form() -> None:
    sharing.require_owner()
    files = st.file_uploader(
        "Labelled flows", accept_multiple_files=True, help=_FORMATS, key="import-files"
    )
    if not files:
        st.caption(f"{_FORMATS} For files past 1 GB, use `hardsight data add`.")
        return
    with controls():
        first_name = re.sub(r"[^a-z0-9]+", "-", files[0].name.split(".")[0].lower()).strip("-")[:40]
        name = st.text_input("Name", first_name or "my-flows", width=220).strip()
        with st.popover("Split and format", icon=":material/tune:"):
            decimal = _decimal_choice()
            found = _kept(
                "_gathered",
                ([file.file_id for file in files], decimal),
                lambda: _gathered(files, decimal),
            )
            columns = list(found.columns)
            how = st.radio(
                "Test on", ("A random fifth", "The latest fifth", "Whole hosts or other groups")
            )
            by = None if how == "A random fifth" else st.selectbox("By the column", columns, None)
            keep = st.multiselect(
                "Use despite their look",
                columns,
                help="Columns that were left out as identifiers or second labels.",
            )
        guess = importing.likely_label(found)
        label = st.selectbox(
            "Label column", columns, columns.index(guess) if guess else None, width=220
        )
        classes = importing.labels_of(found, label)[0] if label else []
        guess = importing.likely_benign(classes)
        benign = st.selectbox(
            "Benign class",
            classes,
            classes.index(guess) if guess else 0 if len(classes) == 1 else None,
            width=220,
        )
    if label is None or benign is None:
        st.info("Choose the column that holds the class, and the class of harmless traffic.")
        return
    splits = (by, None) if how == "The latest fifth" else (None, by)
    choices = importing.Choices(label, benign, (), tuple(keep), *splits)
    draft = _kept("_draft", (found, choices), lambda: importing.make_draft(name, found, choices))
    schema = _schema_editor(draft, f"kinds-{files[0].file_id}-{choices}")
    facts = _kept("_preview", (draft, schema), lambda: Facts.of_dataset(draft.dataset(schema)))
    warn(facts.about.warnings)
    if st.button("Save the dataset", type="primary", icon=":material/save:"):
        save_imported(replace(draft, about=replace(draft.about, name=name, title=name)), schema)
        for key in ("_gathered", "_draft", "_preview"):
            del st.session_state[key]
        select(name)
        st.session_state["_saved"] = name
        st.rerun()
    show(figures.classes_chart(facts))
    show(figures.loading_table(facts.about))


def score_form(study: Study) -> None:
    sharing.require_owner()
    file = st.file_uploader(
        "Flows to score", help=f"With or without labels. {_FORMATS}", key="score-file"
    )
    with controls():
        regime = regime_choice(study.regimes)
        budget = st.selectbox(
            "False-alarm budget",
            (None, *BUDGETS),
            format_func=lambda b: f"{100 * b:g}%" if b else "None: likeliest class",
            help=words.TERMS["false alarms"],
            width=210,
        )
        decimal = _decimal_choice()
    if file is None:
        return
    asked = (study, file.file_id, regime, budget, decimal)
    tally, scored = _kept("_scored", asked, lambda: _scored(study, regime, file, budget, decimal))
    summary: dict[str, Any] = tally.summary(study)
    warn(summary["warnings"])
    with st.container(horizontal=True, vertical_alignment="center"):
        accuracy = (
            f" Accuracy on {summary['labelled_rows']:,} labelled rows: {summary['accuracy']:.1%}."
            if summary["labelled_rows"]
            else ""
        )
        st.markdown(
            md(f"{summary['alerts']:,} alerts among {summary['scored']:,} scored flows.{accuracy}"),
            width="stretch",
        )
        st.download_button(
            "Download the scored file",
            lambda: scored,
            "scored.csv",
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


def _schema_editor(draft: Draft, key: str) -> Schema:
    features, controls_by_text = (
        draft.schema.features,
        {text: name for name, text in figures.MOVES.items()},
    )
    st.caption(
        "Check each column's kind, and what a realistic attacker can do to it. Double-click a "
        "cell to change it."
    )
    edited = st.data_editor(
        pd.DataFrame(
            {
                "Use": True,
                "Feature": f.name,
                "Kind": f.kind,
                "An attacker": figures.MOVES[f.control],
            }
            for f in features
        ),
        column_config={
            "Kind": st.column_config.SelectboxColumn(options=_KINDS, required=True),
            "An attacker": st.column_config.SelectboxColumn(
                options=list(controls_by_text), required=True
            ),
        },
        disabled=["Feature"],
        hide_index=True,
        height=min(290, 38 + 35 * len(features)),
        key=key,
    )
    changed = (
        replace(feature, modelled=bool(use), kind=kind, control=controls_by_text[moves])  # type: ignore[arg-type]
        for feature, (use, _, kind, moves) in zip(
            features, edited.itertuples(index=False), strict=True
        )
    )
    return replace(draft.schema, features=tuple(changed))


def _decimal_choice() -> str | None:
    return _DECIMALS[st.selectbox("Decimal mark", list(_DECIMALS), width=150)]


def _gathered(files: Sequence[Any], decimal: str | None) -> Gathered:
    with _on_disk(files) as paths:
        return gather(paths, decimal)


def _scored(
    study: Study, regime: str, file: Any, budget: float | None, decimal: str | None
) -> tuple[Tally, bytes]:
    with _on_disk([file]) as [path]:
        out = path.parent.with_name("scored.csv")
        return score_file(study, regime, path, out, budget, decimal), out.read_bytes()


@contextmanager
def _on_disk(files: Sequence[Any]) -> Iterator[list[Path]]:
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
