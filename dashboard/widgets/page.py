"""How pages draw. Streamlit reads Markdown in most text, so all text passes through `md`.

A control keeps its value in the URL, under its `key`. Its options map each value, which is what
the URL names and the control returns, to its label.
"""

import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import pandas as pd
import streamlit as st

from core.models.regimes import regime_of
from core.spreadsheets import to_csv
from dashboard import words
from dashboard.downloads import IMAGE_FORMATS, Source, file_stem, image_script
from dashboard.figures.base import NARROW, Chart, least_width
from dashboard.latex import to_latex
from dashboard.widgets import view

T = TypeVar("T")
Width = int | Literal["stretch"]
_ROW_HEIGHT = 32
_MOST_ROWS = 15
_PHONE_CARD = 345  # pixels
_PICKS = "_picks"
_SOURCE = "_source"
_AS_TERTIARY = "font: inherit; color: inherit; background: none; border: 0; cursor: pointer"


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


def downloads_from(source: Source) -> None:
    """Name the source of the charts that follow. Each run starts with the sidebar's study."""
    st.session_state[_SOURCE] = source


def show(
    chart: Chart,
    key: str = "",
    help: str | None = None,
    on_pick: Callable[[list], None] | None = None,
) -> None:
    """A card with the chart, and its downloads. `on_pick` gets a clicked point's custom
    data, or a chosen row's position."""
    key = f"{key or file_stem(chart.title)}-chart"
    if on_pick:  # a new key after each pick, or coming back to the page would pick again
        key = f"{key}-{st.session_state.setdefault(_PICKS, 0)}"
    if NARROW.get():  # a card would cut its title short
        card = st.container(border=True, gap="xsmall")
        card.markdown(f"**{md(chart.title)}**", help=help)
        body = card.container(gap="xxsmall")
        extras = card.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    else:
        card = st.card(md(chart.title), help=help)
        body = card.container(gap="xxsmall")
        extras = card.header_extras
    with extras:
        _downloads(chart, key)
    with body:
        picked = [] if chart.figure is None else _plot(chart, key, bool(on_pick))
        if chart.caption:  # the card's own caption is cut at two lines
            st.caption(md(chart.caption))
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
        st.session_state[_PICKS] += 1
        on_pick(picked)


def _plot(chart: Chart, key: str, pickable: bool) -> list:
    """Draw the figure, and return the custom data of a point that was clicked."""
    settings: dict[str, Any] = (
        {"on_select": "rerun", "selection_mode": "points"} if pickable else {}
    )
    place: Any = st
    if NARROW.get() and (width := least_width(chart.figure)) > _PHONE_CARD:
        # It scrolls sideways. Streamlit has no setting that lets a chart outgrow its container.
        name = f"wide-{uuid.uuid5(uuid.NAMESPACE_OID, key).hex}"
        place = st.container(key=name)
        st.html(
            f"<style>.st-key-{name} {{ overflow-x: auto }} "
            f".st-key-{name} > * {{ min-width: {width}px }}</style>"
        )
    state = place.plotly_chart(
        chart.figure, key=key, config={"displayModeBar": False}, alt=chart.title, **settings
    )
    points = state["selection"]["points"] if pickable else []
    return next((list(each["customdata"]) for each in points if each.get("customdata")), [])


def download_stem(title: str) -> str:
    """A file's name, from its source, its title and the page's choices."""
    choices = [
        " ".join([name, *values])
        for name, values in sorted(view.current().params.items())
        if name not in ("dataset", "study")
    ]
    return file_stem(st.session_state[_SOURCE].name, title, *choices)


def _downloads(chart: Chart, key: str) -> None:
    source: Source = st.session_state[_SOURCE]
    stem = download_stem(chart.title)
    for label, suffix, write in (
        ("CSV", "csv", lambda: to_csv(chart.table)),
        ("LaTeX", "tex", lambda: to_latex(chart, source)),
    ):
        st.download_button(
            label,
            write,
            f"{stem}.{suffix}",
            key=f"{key}-{suffix}",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:" if suffix == "csv" else None,
        )
    if chart.figure is None:
        return
    # Plain buttons, since the browser makes the image and Streamlit's would run the page again.
    buttons = "".join(
        f'<button data-image="{kind}" data-stem="{stem}" style="{_AS_TERTIARY}; padding: 0">'
        f"{kind.upper()}</button>"
        for kind in IMAGE_FORMATS
    )
    st.html(
        f'<div style="display: flex; gap: 0.5rem; font-size: 0.875rem">{buttons}</div>'
        f"<script>{image_script()}</script>",
        width="content",
        unsafe_allow_javascript=True,
    )


def table(frame: pd.DataFrame, **settings: Any) -> Any:
    height = _ROW_HEIGHT * min(len(frame), _MOST_ROWS) + 37
    return st.dataframe(
        frame, hide_index=True, row_height=_ROW_HEIGHT, height=height, placeholder="", **settings
    )


def tabs(options: Mapping[str, str], key: str) -> tuple[str, Any]:
    """Tabs of which only the open one is computed: its name, and its container."""
    chosen = _chosen("Tab", options, key)
    names = {label: name for name, label in options.items()}
    containers = st.tabs(
        list(names),
        **view.widget(key, options[chosen], lambda label: view.write({key: names[label]}), options),
    )
    return chosen, containers[list(options).index(chosen)]


def controls() -> Any:
    """A row of controls."""
    return st.container(horizontal=True, vertical_alignment="bottom")


def switch(
    label: str,
    options: Mapping[T, str],
    key: str,
    help: str | None = None,
    hide_label: bool = False,
) -> T:
    """A few options of our own wording, side by side. The first is the default."""
    chosen = _chosen(label, options, key)
    st.segmented_control(
        label,
        required=True,
        label_visibility="collapsed" if hide_label else "visible",
        help=help,
        **_among(options, key, view.name_of(chosen)),
    )
    return chosen


def choice(
    label: str,
    options: Mapping[T, str],
    key: str,
    help: str | None = None,
    default: T | None = None,
    width: Width = 210,
) -> T:
    """A drop-down list. Its options are never read as Markdown."""
    chosen = _chosen(label, options, key, default)
    st.selectbox(label, help=help, width=width, **_among(options, key, view.name_of(chosen)))
    return chosen


def slider(
    label: str,
    options: Mapping[T, str],
    key: str,
    default: T,
    help: str | None = None,
    width: Width = "stretch",
    disabled: bool = False,
) -> T:
    chosen = _chosen(label, options, key, default)
    among = _among(options, key, view.name_of(chosen))
    st.select_slider(label, help=help, width=width, disabled=disabled, **among)
    return chosen


def pills(label: str, options: Mapping[T, str], key: str, default: Sequence[T]) -> list[T]:
    """One or more options of our own wording, in the options' order."""
    chosen = _read(label, options, key, default)
    st.pills(
        label,
        selection_mode="multi",
        label_visibility="collapsed",
        **_among(options, key, [view.name_of(each) for each in chosen]),
    )
    return [each for each in options if each in chosen]


def toggle(label: str, key: str, help: str | None = None) -> bool:
    """A switch that starts off."""
    chosen = _chosen(label, {False: "Off", True: "On"}, key)
    st.toggle(label, help=help, **view.widget(key, chosen, lambda on: view.write({key: on})))
    return chosen


def quantity(label: str, key: str, help: str | None = None, width: Width = 190) -> int | None:
    """A whole number above 0, or None while the field is empty."""
    name = view.get(key)
    if name is not None and not re.fullmatch(r"[1-9][0-9]{0,14}", name):
        _report_missing(label, [name], ["none"])
        view.correct({key: None})
        name = None
    chosen = None if name is None else int(name)
    st.number_input(
        label,
        min_value=1,
        max_value=10**14,
        value=None,
        step=100_000,
        placeholder="Such as 2000000",
        help=help,
        width=width,
        **view.widget(key, chosen, lambda number: view.write({key: number})),
    )
    return chosen


def regime_choice(
    regimes: Sequence[str] | Mapping[str, int],
    key: str = "regime",
    label: str = "Detector",
    default: str | None = None,
) -> str:
    about = "  \n".join(f"**{regime_of(name).title}**: {regime_of(name).about}" for name in regimes)
    return choice(
        label, {name: words.title(name) for name in regimes}, key, about, default, width=180
    )


def class_choice(
    classes: Mapping[int, str], key: str, everything: str = "", default: int | None = None
) -> int | None:
    """A class's position, or None for `everything`, if that is offered. The URL has its name."""
    positions = {name: position for position, name in classes.items()}
    options = {"": everything} if everything else {}
    options |= {name: name for name in positions}
    first = None if default is None else classes[default]
    return positions.get(choice("Class", options, key, default=first))


def transfer_switch() -> bool:
    """Whether to show attacks that were made against the baseline."""
    options = {"adaptive": "Adaptive", "transferred": "Transferred"}
    return switch("Attacks", options, "made", words.TERMS["transfer"]) == "transferred"


def warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        st.warning(md(warning), icon=":material/warning:")


def link(
    name: str,
    label: str,
    icon: str = "arrow_forward",
    width: Literal["content", "stretch"] = "content",
    choices: Mapping[str, object] | None = None,
) -> None:
    """A link to a page, which takes the sidebar's selection along, and any further `choices`."""
    further = {key: [view.name_of(value)] for key, value in (choices or {}).items()}
    here = view.current()
    st.page_link(
        page_file(name),
        label=label,
        icon=f":material/{icon}:",
        width=width,
        query_params=here.params if name == here.page else view.selection() | further,
    )


def _chosen(label: str, options: Mapping[T, str], key: str, default: T | None = None) -> T:
    fallback = default if default is not None and default in options else next(iter(options))
    return _read(label, options, key, [fallback])[-1]


def _read(label: str, options: Mapping[T, str], key: str, default: Sequence[T]) -> list[T]:
    named, missing = view.read(key, options)
    chosen = named or list(default)
    if missing:
        _report_missing(label, missing, [options[each] for each in chosen])
    return chosen


def _report_missing(label: str, missing: Sequence[str], shown: Sequence[str]) -> None:
    asked = words.listed(f"'{name}'" for name in missing)
    with view.current().notices:
        warn(
            [f"{label}: the link asks for {asked}, not found here. Showing {words.listed(shown)}."]
        )


def _among(options: Mapping[T, str], key: str, value: str | list[str]) -> dict[str, Any]:
    """The arguments of a widget that offers `options` by name, and writes its choice to the URL."""
    labels = {view.name_of(each): label for each, label in options.items()}
    return {
        "options": list(labels),
        "format_func": labels.__getitem__,
        **view.widget(key, value, lambda names: view.write({key: names or None}), labels),
    }
