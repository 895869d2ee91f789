"""A chart or a table on a page, with its downloads."""

import uuid
from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from core.spreadsheets import to_csv
from dashboard.downloads import IMAGE_FORMATS, Source, file_stem, image_script
from dashboard.figures.base import NARROW, Chart, least_width
from dashboard.latex import to_latex
from dashboard.widgets import view
from dashboard.widgets.page import (
    md,
)

_ROW_HEIGHT = 32
_MOST_ROWS = 15
_PHONE_CARD = 345  # pixels
_PICKS = "_picks"
_SOURCE = "_source"
_AS_TERTIARY = "font: inherit; color: inherit; background: none; border: 0; cursor: pointer"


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
        st.caption("Swipe sideways for the rest.")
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
