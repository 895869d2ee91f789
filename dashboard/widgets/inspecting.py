"""Ways into the Flow inspector, and its controls for choosing and editing a flow."""

from typing import NoReturn

import numpy as np
import streamlit as st

from core.models.regimes import title
from core.studies.attacking import Outcome
from core.studies.inspecting import FILTERS, Flow, flow_at, matching_flows
from core.studies.lab import Lab
from dashboard.widgets.page import choice, md, page_file

_EDITS = "_edits"  # (which flow, its edited raw row)
_AMONG = {**FILTERS, "cell": "One confusion cell", "train": "Training flows"}


def inspect_cell(regime: str, true: str, scored: str) -> NoReturn:
    _open("cell", 0, regime=title(regime), true=true, scored=scored)


def inspect_training_flow(position: int) -> NoReturn:
    _open("train", position)


def inspect_attacked(outcome: Outcome, row: int) -> NoReturn:
    position = int(outcome.positions[row])
    which = (outcome.encoder.digest, "test", position)
    st.session_state[_EDITS] = which, outcome.verdict.flows(outcome.encoder)[row]
    _open("all", position, regime=title(outcome.order.regime))


def _open(among: str, place: int, **labels: str) -> NoReturn:
    """The inspector's controls read the URL, which holds their options' labels."""
    chosen = {"among": _AMONG[among], "flow": str(place + 1), **labels}
    st.switch_page(page_file("inspector"), query_params=chosen)


def choose_flow(lab: Lab, regime: str) -> tuple[tuple[str, str, int], Flow] | None:
    """Controls that lead to one flow: which it is, and the flow as the dataset has it."""
    among = choice("Among", _AMONG, "among", width=190)
    split = "train" if among == "train" else "test"
    if among == "train":
        positions = np.arange(len(lab.dataset.train))
    elif among == "cell":
        classes = dict(enumerate(lab.study.schema.classes))
        cell = (
            choice("True class", classes, "true", width=170),
            choice("Scored as", classes, "scored", width=170),
        )
        positions = matching_flows(lab, regime, cell)
    else:
        positions = matching_flows(lab, regime, among)
    if not len(positions):
        return None
    number = st.number_input(
        f"Flow, of {len(positions):,}",
        min_value=1,
        step=1,
        key="flow",
        width=150,
        bind="query-params",
    )
    position = int(positions[(number - 1) % len(positions)])
    return (lab.study.encoder.digest, split, position), flow_at(lab, split, position)


def with_edits(which: tuple[str, str, int], flow: Flow) -> Flow:
    edited, raw = st.session_state.get(_EDITS, (None, None))
    return Flow(flow.lab, raw, flow.y) if edited == which else flow


def edit_controls(which: tuple[str, str, int], flow: Flow, default: str) -> str:
    """Pick a feature and set its value. Returns the feature."""
    study = flow.lab.study
    name = choice(
        "Feature",
        {each: each for each in study.encoder.features},
        "feature",
        default=default,
        width=260,
    )
    feature, value = study.schema[name], float(flow.raw[study.schema.position[name]])
    key = f"edit-{which}-{name}-{value}"  # a new key whenever the value changes elsewhere

    def apply() -> None:
        if st.session_state[key] is not None and np.isfinite(st.session_state[key]):
            st.session_state[_EDITS] = which, flow.edited(name, float(st.session_state[key])).raw

    if feature.kind == "categorical":
        st.selectbox(
            "Value",
            range(len(feature.categories)),
            int(value),
            format_func=feature.categories.__getitem__,
            key=key,
            on_change=apply,
            width=200,
        )
    else:
        step = feature.step or (1.0 if feature.kind != "continuous" else 0.1)
        st.number_input(
            md(f"Value ({feature.unit})" if feature.unit else "Value"),
            value=value,
            step=step,
            format="%g",
            key=key,
            on_change=apply,
            width=200,
        )
    return name


def reset_button() -> None:
    st.button(
        "Undo the edits", on_click=st.session_state.pop, args=(_EDITS, None), icon=":material/undo:"
    )
