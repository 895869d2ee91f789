"""The width of the visitor's screen, which the server cannot see for itself."""

import streamlit as st

from dashboard.figures.base import NARROW

_KEY = "_screen"
_WIDEST_PHONE = 640  # pixels; up to here Streamlit stacks its own columns
# It speaks only when the server is wrong, so a wide screen costs no second run of the page.
_WATCH = """
export default function ({ data, setStateValue }) {
    const phone = matchMedia(`(max-width: ${data.widest}px)`);
    const tell = () => phone.matches !== data.narrow && setStateValue("narrow", phone.matches);
    tell();
    phone.addEventListener("change", tell);
    return () => phone.removeEventListener("change", tell);
}
"""


def follow_width() -> None:
    """Have this run's figures laid out for the screen, and the page run again if that changes."""
    narrow = bool(st.session_state.get(_KEY, {}).get("narrow"))
    NARROW.set(narrow)
    watch = st.components.v2.component("screen_width", js=_WATCH)
    watch(key=_KEY, data={"widest": _WIDEST_PHONE, "narrow": narrow}, on_narrow_change=lambda: None)
