"""How pages draw. Streamlit reads Markdown in most text, so all text passes through `md`.

A control keeps its value in the URL, under its `key`. Its options map each value, which is what
the URL names and the control returns, to its label.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import streamlit as st

from core.models.regimes import regime_of
from dashboard import words
from dashboard.widgets import view

T = TypeVar("T")
Width = int | Literal["stretch"]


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
