"""The table in which a user corrects an import's features."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from core.data.roles import MOVES
from core.data.schema import Feature, Schema

_KINDS = ("continuous", "integer", "binary", "categorical")


def schema_editor(inferred: Schema, upload: str) -> Schema:
    """The schema as the user edits it. An edit stays with its feature, whatever else changes."""
    edits: dict[str, dict[str, object]] = st.session_state.setdefault(f"_features-{upload}", {})
    key = f"features-{upload}-{inferred.digest}"
    if key not in st.session_state:  # new rows for an open editor would scroll it to the top
        st.session_state["_editor_rows"] = [
            _editor_row(feature) | edits.get(feature.name, {}) for feature in inferred.features
        ]
    st.caption(
        "Check each column's kind, and what a realistic attacker can do to it. Double-click a "
        "cell to change it."
    )
    edited = st.data_editor(
        pd.DataFrame(st.session_state["_editor_rows"]),
        column_config={
            "Kind": st.column_config.SelectboxColumn(options=_KINDS, required=True),
            "An attacker": st.column_config.SelectboxColumn(
                options=list(MOVES.values()), required=True
            ),
        },
        disabled=["Feature"],
        hide_index=True,
        height=min(290, 38 + 35 * len(inferred.features)),
        key=key,
    )
    control_of = {text: name for name, text in MOVES.items()}
    features = []
    for feature, row in zip(inferred.features, edited.to_dict("records"), strict=True):
        control = control_of[row["An attacker"]]
        features.append(
            replace(feature, modelled=bool(row["Use"]), kind=row["Kind"], control=control)  # type: ignore[arg-type]
        )
        before = _editor_row(feature)
        edits[feature.name] = {cell: row[cell] for cell in before if row[cell] != before[cell]}
    return replace(inferred, features=tuple(features))


def _editor_row(feature: Feature) -> dict[str, object]:
    return {
        "Use": feature.modelled,
        "Feature": feature.name,
        "Kind": feature.kind,
        "An attacker": MOVES[feature.control],
    }
