"""How pages draw. Streamlit reads Markdown in most text, so all text passes through `md`."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import pandas as pd
import streamlit as st

from core.models.regimes import REGIMES
from core.spreadsheets import to_csv
from dashboard import words
from dashboard.downloads import file_stem, to_latex
from dashboard.figures.base import Chart

T = TypeVar("T")
_ROW_HEIGHT, _MOST_ROWS = 32, 15
_BOUND: dict[str, Any] = {"bind": "query-params"}  # the URL holds every choice


def md(text: object) -> str:
    """Text that Markdown shows as it is. The word joiner disarms links and :shortcodes:."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text)).replace("\n", "  \n")
    return re.sub(r"(:|www|@)(?=\S)", "\\1\N{WORD JOINER}", escaped)


def page_file(name: str) -> Path:
    return Path(__file__).parents[2] / "pages" / f"{name}.py"


def header(question: str, answer: str = "") -> Any:
    """Open the page. Returns the answer's place, for an answer that is known only later."""
    st.title(question, anchor=False)
    place = st.empty()
    place.markdown(md(answer))
    return place


def show(
    chart: Chart,
    key: str = "",
    help: str | None = None,
    on_pick: Callable[[list], None] | None = None,
) -> None:
    """A card with the chart, and its table to download. `on_pick` gets a clicked point's custom
    data, or a chosen row's position."""
    key = f"{key or file_stem(chart.title)}-chart"
    card = st.card(md(chart.title), caption=md(chart.caption) or None, help=help)
    with card.header_extras:
        for label, suffix, write in (("CSV", "csv", to_csv), ("LaTeX", "tex", to_latex)):
            st.download_button(
                label,
                lambda write=write: write(chart.table),  # type: ignore[misc]
                f"{file_stem(chart.title)}.{suffix}",
                key=f"{key}-{suffix}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:" if suffix == "csv" else None,
            )
    with card:
        picked: list = []
        if chart.figure is not None:
            events: dict[str, Any] = (
                {"on_select": "rerun", "selection_mode": "points"} if on_pick else {}
            )
            state: Any = st.plotly_chart(
                chart.figure, key=key, config={"displayModeBar": False}, alt=chart.title, **events
            )
            points = state["selection"]["points"] if on_pick else []
            picked = next((list(p["customdata"]) for p in points if p.get("customdata")), [])
        shown = chart.table if chart.display is None else chart.display
        if chart.wrap:
            st.table(shown.map(md).rename(columns=md), border="horizontal", hide_index=True)
        elif chart.figure is None or chart.display is not None:
            events = {"on_select": "rerun", "selection_mode": "single-row"} if on_pick else {}
            state = table(
                shown,
                key=f"{key}-table",
                **events,
            )
            picked = state["selection"]["rows"] if on_pick else []
    if on_pick and picked:
        on_pick(picked)


def table(frame: pd.DataFrame, **settings: Any) -> Any:
    height = _ROW_HEIGHT * min(len(frame), _MOST_ROWS) + 37
    return st.dataframe(
        frame, hide_index=True, row_height=_ROW_HEIGHT, height=height, placeholder="", **settings
    )


def tabs(*names: str, key: str) -> tuple[str, Any]:
    """Tabs of which only the open one is computed: its name, and its container."""
    containers = st.tabs(names, key=key, on_change="rerun", **_BOUND)
    return next(
        ((name, tab) for name, tab in zip(names, containers, strict=True) if tab.open),
        (names[0], containers[0]),
    )


def controls() -> Any:
    """A row of controls."""
    return st.container(horizontal=True, vertical_alignment="bottom")


def switch(
    label: str,
    options: Mapping[T, str] | Sequence[T],
    key: str,
    help: str | None = None,
    hide_label: bool = False,
) -> T:
    """A few options of our own wording, side by side. The first is the default."""
    names = options if isinstance(options, Mapping) else {each: str(each) for each in options}
    first = next(iter(names))
    chosen = st.segmented_control(
        label,
        list(names),
        default=first,
        required=True,
        label_visibility="collapsed" if hide_label else "visible",
        format_func=lambda each: names[each],
        key=key,
        help=help,
        **_BOUND,
    )
    return first if chosen is None or chosen not in names else chosen


def choice(
    label: str,
    options: Mapping[T, str],
    key: str,
    help: str | None = None,
    default: T | None = None,
    width: int | Literal["stretch"] = 210,
) -> T:
    """A drop-down list. Its options are never read as Markdown."""
    values = list(options)
    index = values.index(default) if default is not None and default in options else 0
    chosen = st.selectbox(
        label,
        values,
        index,
        format_func=lambda each: options[each],
        key=key,
        help=help,
        width=width,
        **_BOUND,
    )
    return chosen if chosen in options else values[index]


def regime_choice(
    regimes: Sequence[str] | Mapping[str, int],
    key: str = "regime",
    label: str = "Regime",
    default: str | None = None,
) -> str:
    about = "  \n".join(f"**{REGIMES[name].title}**: {REGIMES[name].about}" for name in regimes)
    return choice(
        label, {name: words.title(name) for name in regimes}, key, about, default, width=170
    )


def class_choice(
    classes: Mapping[int, str], key: str, everything: str = "", default: int | None = None
) -> int | None:
    """A class's position, or None for `everything`, if that is offered."""
    chosen = choice(
        "Class", {**({-1: everything} if everything else {}), **classes}, key, default=default
    )
    return None if chosen < 0 else chosen


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        st.warning(md(warning), icon=":material/warning:")


def link(name: str, label: str, icon: str = "arrow_forward") -> None:
    st.page_link(page_file(name), label=label, icon=f":material/{icon}:")
