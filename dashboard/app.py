"""The dashboard's entry script: navigation, the sidebar, and the one place that shows errors."""

from pathlib import Path

import streamlit as st

from core.errors import HardsightError, describe
from dashboard import sharing
from dashboard.navigation import OWNER_ONLY, PAGES
from dashboard.widgets.page import md, page_file
from dashboard.widgets.selection import sidebar

# Our own files: the browser would fetch one of Streamlit's named icons from the internet.
icon, logo = (str(Path(__file__).with_name(name)) for name in ("icon.svg", "logo.svg"))
st.set_page_config("Hardsight", icon, "wide")
st.logo(logo, size="large", icon_image=icon)
page = st.navigation(
    [
        st.Page(
            page_file(name), title=title, icon=f":material/{symbol}:", default=name == "overview"
        )
        for name, (title, symbol) in PAGES.items()
        if not (name in OWNER_ONLY and sharing.is_shared())
    ],
    expanded=True,
)
try:
    sidebar()
    page.run()
except (HardsightError, OSError) as error:
    st.error(md(sharing.without_paths(describe(error))), icon=":material/error:")
