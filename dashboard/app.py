"""The dashboard's entry script: navigation, the sidebar, and the one place that shows errors."""

import streamlit as st

from core.errors import HardsightError, describe
from dashboard import sharing
from dashboard.navigation import OWNER_ONLY, PAGES
from dashboard.widgets.page import md, page_file
from dashboard.widgets.selection import sidebar

st.set_page_config("Hardsight", ":material/shield:", "wide")
st.logo(str(page_file("overview").parents[1] / "dashboard" / "logo.svg"), size="large")
page = st.navigation(
    [
        st.Page(page_file(name), title=title, icon=f":material/{icon}:", default=name == "overview")
        for name, (title, icon) in PAGES.items()
        if not (name in OWNER_ONLY and sharing.is_shared())
    ],
    expanded=True,
)
try:
    sidebar()
    page.run()
except (HardsightError, OSError) as error:
    st.error(md(sharing.without_paths(describe(error))), icon=":material/error:")
