"""The browser's history: one entry for each visit to a page, so that Back leaves the page."""

import json
from collections.abc import Mapping
from urllib.parse import urlencode

import streamlit as st

from dashboard.navigation import HOME

# Streamlit adds an entry whenever the server writes the URL, and has no setting for it.
_ONE_ENTRY_A_PAGE = """
history.pushState = (state, title, url) => {
    const samePage = new URL(url, location).pathname === location.pathname;
    History.prototype[samePage ? "replaceState" : "pushState"].call(history, state, title, url);
};
"""


def keep_one_entry_a_page() -> None:
    _run(_ONE_ENTRY_A_PAGE)


def replace_query(params: Mapping[str, object]) -> None:
    """Change the address and add no entry, even before `keep_one_entry_a_page` has taken effect."""
    with st.sidebar:
        _run(f"history.replaceState({{}}, '', {json.dumps('?' + urlencode(params, doseq=True))});")


def open_page(page: str, params: Mapping[str, object]) -> None:
    """Go to a page. `st.switch_page` would first write `params` to the entry that it leaves."""
    url = f"./{'' if page == HOME else page}?{urlencode(params, doseq=True)}"
    _run(
        f"history.pushState({{}}, '', {json.dumps(url)});"
        "dispatchEvent(new PopStateEvent('popstate'));"
    )


def _run(script: str) -> None:
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
