"""The view state: every choice behind what a page shows, by name, with the URL as its truth.

Each run reads the choices from the URL and sets the widgets to them. A widget only reports that
the user changed it, and that change is written to the URL.
"""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from dashboard.widgets import history

T = TypeVar("T")
Params = dict[str, list[str]]
SELECTION = ("dataset", "study", "epsilon")  # the choices that go along to another page
_VIEW = "_view"
_WIDGETS = "_widgets"


@dataclass
class View:
    """One visit to one page."""

    page: str
    params: Params
    unchecked: set[str]  # keys that came with the link, and that no control has read yet
    notices: DeltaGenerator  # the place for messages, above the page
    first_run: bool  # of the session
    sent: Params  # the last that the browser was told
    replaced: list[Params] = field(default_factory=list)  # this visit's earlier URLs


@dataclass
class _Widget:
    key: str
    value: object
    options: object


def begin(page: str) -> None:
    """Take this run's view from the URL, unless a choice of this visit has replaced that URL."""
    asked = {key: st.query_params.get_all(key) for key in st.query_params}
    notices = st.container()
    view: View | None = st.session_state.get(_VIEW)
    if view is None or view.page != page or asked not in (view.params, *view.replaced):
        st.session_state[_VIEW] = View(
            page, asked, set(asked), notices, first_run=view is None, sent=asked
        )
        return
    view.notices = notices
    view.first_run = False
    if not asked == view.sent == view.params:
        _send(view)


def current() -> View:
    return st.session_state[_VIEW]


def selection() -> Params:
    return {key: names for key, names in current().params.items() if key in SELECTION}


def name_of(value: object) -> str:
    """What a URL calls a value."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def get(key: str) -> str | None:
    names = get_all(key)
    return names[-1] if names else None


def get_all(key: str) -> list[str]:
    return current().params.get(key, [])


def read(key: str, options: Mapping[T, str]) -> tuple[list[T], list[str]]:
    """The options that the URL names, and the names from a link that are not options.

    Names that are not options leave the URL. Links of release 0.1 hold the options' labels.
    """
    known = {label: value for value, label in options.items()}
    known |= {name_of(value): value for value in options}
    names = [
        name if name in known or _renamed(name) not in known else _renamed(name)
        for name in get_all(key)
    ]
    missing = [name for name in names if name not in known and key in current().unchecked]
    current().unchecked.discard(key)
    offered = [name for name in names if name in known]
    correct({key: offered})
    return list(dict.fromkeys(known[name] for name in offered)), missing


def write(changes: Mapping[str, object]) -> None:
    """For callbacks and buttons: have the URL hold these values, or lists of values, from the
    next run on. None and the empty list take a key out."""
    view = current()
    changed = {**view.params, **{key: _names(value) for key, value in changes.items()}}
    params = {key: names for key, names in changed.items() if names}
    if params != view.params:
        view.replaced.append(view.params)
        view.params = params


def correct(changes: Mapping[str, object]) -> None:
    """Like `write`, but at once: for what this run finds missing from the URL, or wrong in it."""
    write(changes)
    view = current()
    if view.params != view.sent:
        _send(view)


def widget(
    key: str, value: object, on_change: Callable[[Any], None], options: object = None
) -> dict[str, Any]:
    """The arguments that make a Streamlit widget show `value`, and report the user's changes."""
    widgets: dict[str, _Widget] = st.session_state.setdefault(_WIDGETS, {})
    if key not in widgets or (widgets[key].value, widgets[key].options) != (value, options):
        # A new widget: the browser would send a hidden one's old value back as the user's choice.
        widgets[key] = _Widget(f"{key}-{uuid.uuid4().hex}", value, options)
    shown = widgets[key]
    st.session_state[shown.key] = value

    def changed() -> None:
        shown.value = st.session_state[shown.key]
        on_change(shown.value)

    return {"key": shown.key, "on_change": changed}


def _renamed(label: str) -> str:
    """The name behind a label that links of release 0.1 hold, and that no option has now."""
    return {"One regime": "regime", "Row shares": "shares"}.get(label, label.lower())


def _send(view: View) -> None:
    view.sent = view.params
    if view.first_run:
        history.replace_query(view.params)
    else:
        st.query_params.from_dict(view.params)


def _names(value: object) -> list[str]:
    if value is None:
        return []
    return [name_of(each) for each in value] if isinstance(value, list) else [name_of(value)]
