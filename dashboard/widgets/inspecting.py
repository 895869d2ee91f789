"""Ways into the Flow inspector, and its controls for choosing and editing a flow."""

import re

import numpy as np
import streamlit as st

from core.data.rules.validity import Validity
from core.errors import HardsightError
from core.studies.live.flow import FILTERS, Flow, flow_at, flow_number, matching_flows
from core.studies.live.lab import Lab
from core.studies.live.outcome import AttackOutcome
from core.studies.store import Study
from dashboard import words
from dashboard.headlines.flow import SPLITS
from dashboard.widgets import view
from dashboard.widgets.history import open_page
from dashboard.widgets.page import choice, md, warn

_AMONG = {**FILTERS, "cell": "One confusion cell", "train": "Training flows"}
_NO_EDITS = dict.fromkeys(("edited", "set", "to"))
_REFUSAL = "_refused_edit"


def inspect_cell(study: Study, regime: str, row: int, column: int) -> None:
    classes = study.schema.classes
    scored = classes[list(words.verdict_names(study, regime))[column]]
    _open({"regime": regime, "among": "cell", "true": classes[row], "scored": scored})


def inspect_training_flow(position: int) -> None:
    _open({"among": "train", "number": flow_number(position)})


def inspect_attacked(lab: Lab, outcome: AttackOutcome, row: int) -> None:
    position = int(outcome.positions[row])
    inspect_changed(lab, outcome.request.regime, position, outcome.verdict.raw[row])


def inspect_changed(lab: Lab, regime: str, position: int, raw: np.ndarray) -> None:
    """The test flow at `position`, edited to the values `raw`."""
    flow = flow_at(lab, "test", position).with_row(raw)
    edits = _edit_params(flow_key(lab, "test", position), flow)
    _open({"regime": regime, "among": "all", "number": flow_number(position), **edits})


def choose_flow(lab: Lab, regime: str) -> tuple[str, int] | None:
    """Controls that lead to one flow: its split, and its position there."""
    among = choice("Among", _AMONG, "among", width=190)
    if among == "train":
        positions = np.arange(len(lab.dataset.train))
    elif among == "cell":
        classes = lab.study.schema.classes
        names = {name: name for name in classes}
        true = choice("True class", names, "true", width=170)
        verdicts = {classes[i]: name for i, name in words.verdict_names(lab.study, regime).items()}
        scored = choice("Scored as", verdicts, "scored", width=170)
        positions = matching_flows(lab, regime, (classes.index(true), classes.index(scored)))
    else:
        positions = matching_flows(lab, regime, among)
    if not len(positions):
        return None
    split = "train" if among == "train" else "test"
    return split, _flow_among(SPLITS[split], positions)


def _flow_among(label: str, positions: np.ndarray) -> int:
    """A box for the flow's own number, which skips the flows that are not at `positions`."""
    if place := _whole_number("flow"):  # links of release 0.1 count within the filter
        view.correct({"number": flow_number(positions[(place - 1) % len(positions)])})
    view.correct({"flow": None})

    def nearest(number: int, downwards: bool = False) -> int:
        """The position of that flow, or of the next that is offered. The ends join up."""
        place = np.searchsorted(positions, number - 1, "right" if downwards else "left")
        return int(positions[(place - downwards) % len(positions)])

    def go_to(number: int) -> None:
        view.write({"number": flow_number(nearest(number, number == flow_number(position) - 1))})

    position = nearest(_whole_number("number") or 1)
    st.number_input(
        label,
        min_value=1,
        step=1,
        width=150,
        help=f"Its number on every page. The box skips to the {len(positions):,} chosen flows.",
        **view.widget("number", flow_number(position), go_to),
    )
    return position


def _whole_number(key: str) -> int | None:
    name = view.get(key) or ""
    return int(name) if re.fullmatch(r"[1-9][0-9]{0,14}", name) else None


def edited_flow(lab: Lab, split: str, position: int) -> Flow:
    """The flow with the URL's edits, and a button to undo them. Another flow's are dropped."""
    flow = flow_at(lab, split, position)
    if view.get("edited") != flow_key(lab, split, position):
        view.correct(_NO_EDITS)
        return flow
    st.button("Undo the edits", on_click=view.write, args=(_NO_EDITS,), icon=":material/undo:")
    for name, value in zip(view.get_all("set"), view.get_all("to"), strict=False):
        flow = flow.edited(name, value)
    return flow


def edit_controls(split: str, position: int, flow: Flow, default: str) -> str:
    """Pick a feature and set its value. Returns the feature."""
    names = {name: name for name in flow.editable}
    name = choice("Feature", names, "feature", default=default, width=260)
    feature = flow.lab.study.schema[name]
    key = flow_key(flow.lab, split, position)

    def apply(value: float | str) -> None:
        try:
            flow.check(name, value)
            view.write(_edit_params(key, flow.edited(name, value)))
        except HardsightError as error:
            st.session_state[_REFUSAL] = str(error)

    widget = view.widget("value", flow.value(name), apply, (key, name))
    if feature.kind == "categorical":
        st.selectbox("Value", feature.categories, width=200, **widget)
    else:
        st.number_input(
            md(f"Value ({feature.unit})" if feature.unit else "Value"),
            step=feature.step or (0.1 if feature.kind == "continuous" else 1.0),
            format="%.15g",
            width=200,
            **widget,
        )
    return name


def edit_notes(flow: Flow) -> None:
    """Why the last edit was refused, and which of the dataset's rules the edits break."""
    if refusal := st.session_state.pop(_REFUSAL, None):
        warn([refusal])
    broken = Validity(flow.lab.study.schema, flow.original.raw[None]).broken(flow.raw[None])
    if failed := [text for text, rows in broken.items() if rows[0]]:
        st.caption(md(f"No real flow has these values. Failed checks: {'; '.join(failed)}."))


def _open(params: dict[str, object]) -> None:
    open_page("inspector", {**view.selection(), **params})


def flow_key(lab: Lab, split: str, position: int) -> str:
    """Stands in the URL beside changes to a flow, so that they never reach another."""
    return f"{lab.study.manifest.about.name}.{split}.{position}"


def _edit_params(key: str, flow: Flow) -> dict[str, object]:
    edits = flow.edits()
    return {
        "edited": [key] if edits else [],
        "set": list(edits),
        "to": [str(value) for value in edits.values()],
    }
