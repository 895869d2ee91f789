"""The controls that say where an import's labels come from, and which classes they make."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from core.data.importing.addresses import parse_attackers
from core.data.importing.choices import Choices
from core.data.importing.class_map import BENIGN, matching, parse_renames
from core.data.importing.gathering import Gathered
from core.data.importing.labelling import RowLabels, likely_benign, likely_label
from core.data.reading import limits
from core.data.reading.cells import EMPTY
from dashboard.widgets.page import md


def upload_field(name: str, upload: str) -> dict[str, Any]:
    """The arguments of a widget that keeps its value for as long as the upload lasts."""
    return {"key": f"{name}-{upload}", "persist_state": "session"}


def label_choices(found: Gathered, files: Sequence[str], upload: str) -> Choices:
    """The label column, each file's label, and the attackers' addresses."""
    columns: list[str | None] = [None, *found.columns]
    label = st.selectbox(
        "Label column",
        columns,
        columns.index(likely_label(found)),
        format_func=lambda name: name or "(none)",
        width=220,
        **upload_field("label", upload),
    )
    with st.popover("Label by file or address", icon=":material/label:"):
        file_labels = {
            place: st.text_input(
                md(f"Label of every flow in {name}"), **upload_field(f"file-{place}-{name}", upload)
            ).strip()
            for place, name in enumerate(files)
        }
        attackers = st.text_area(
            "Attackers' addresses, one a line",
            placeholder="192.0.2.7\nscan=198.51.100.0/24",
            help="A flow from or to one of them is an attack, whatever else labels it. A flow "
            "that nothing labels is then benign.",
            **upload_field("attackers", upload),
        )
    return Choices(
        label=label,
        file_labels={place: text for place, text in file_labels.items() if text},
        attackers=parse_attackers(_lines(attackers)),
    )


def class_choices(given: RowLabels, choices: Choices, upload: str) -> Choices:
    """The choices, with the benign labels and the classes' new names."""
    guess = given.labels[0] if len(given.labels) == 1 else likely_benign(given.labels)
    benign = st.multiselect(
        "Benign labels",
        given.labels,
        [guess] if guess else [],
        help="Choose several, or type a pattern in which `*` stands for any text.",
        accept_new_options=True,
        width=360,
        **upload_field(f"benign-{given.column}-{guess}", upload),
    )
    harmless = {label for pattern in benign for label in matching(pattern, given.labels)}
    names = [label for label in given.labels if label not in harmless and label != EMPTY]
    if harmless:
        names.insert(0, BENIGN if len(harmless) > 1 or EMPTY in harmless else min(harmless))
    with st.popover("Rename classes", icon=":material/edit:"):
        renames = _new_names(list(dict.fromkeys(names)), f"{given.column}-{upload}")
    return replace(choices, benign=tuple(benign), renames=renames)


def _new_names(names: Sequence[str], upload: str) -> dict[str, str]:
    st.caption("Classes that get the same name are merged.")
    typed = {
        name: st.text_input(md(name), placeholder=name, **upload_field(f"rename-{name}", upload))
        for name in names[: limits.CLASSES]
    }
    patterns = st.text_area(
        "By pattern, one a line", placeholder="DoS *=DoS", **upload_field("patterns", upload)
    )
    renames = {name: new for name, new in typed.items() if new.strip()}
    return parse_renames(_lines(patterns)) | renames


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]
