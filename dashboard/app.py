"""The dashboard's entry script: navigation, the sidebar, and the one place that shows errors."""

from pathlib import Path

import streamlit as st

from core.errors import HardsightError, describe
from dashboard import memory, sharing
from dashboard.navigation import GROUPS, HOME, OWNER_ONLY, PAGES
from dashboard.widgets import history, screen, view
from dashboard.widgets.page import link, md, page_file
from dashboard.widgets.selection import sidebar

memory.collect_seldom()
# Our own files: the browser would fetch one of Streamlit's named icons from the internet.
icon, logo = (str(Path(__file__).with_name(name)) for name in ("icon.svg", "logo.svg"))
st.set_page_config("Hardsight", icon, "wide")
st.logo(logo, size="large", icon_image=icon)
offered = {
    name: entry for name, entry in PAGES.items() if not (name in OWNER_ONLY and sharing.is_shared())
}
# Streamlit's own menu links to bare paths, which would lose the selection.
page = st.navigation(
    [
        st.Page(page_file(name), title=title, default=name == HOME)
        for name, (title, _) in offered.items()
    ],
    position="hidden",
)
view.begin(page.url_path or HOME)
menu = st.sidebar.container(key="menu", gap="xsmall")
with menu:
    history.keep_one_entry_a_page()
    screen.follow_width()
try:
    found = sidebar()
    with menu:
        for heading, names in GROUPS.items():
            st.caption(heading)
            for name in filter(offered.__contains__, names):
                link(name, *offered[name], width="stretch")
    if found:
        page.run()
except (HardsightError, OSError) as error:
    st.error(md(sharing.without_paths(describe(error))), icon=":material/error:")
