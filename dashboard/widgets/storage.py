"""What is on disk, and deleting it after a confirmation."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from core.data.importing.stored import delete_dataset, imported_folders
from core.errors import HardsightError, describe
from core.files import disk_use
from core.studies.store import delete_study, reference_folder, study_folders
from dashboard import sharing
from dashboard.widgets import view
from dashboard.widgets.page import md


def studies() -> None:
    _listing("study", study_folders(), delete_study, "Its detectors and results will be gone.")


def datasets() -> None:
    _listing("dataset", imported_folders(), delete_dataset, "Your own files and its studies stay.")


def _listing(
    what: str, folders: dict[str, Path], delete: Callable[[str], None], effect: str
) -> None:
    sharing.require_owner()

    @st.dialog(f"Delete this {what}?")
    def confirm(name: str) -> None:
        st.markdown(f"**{md(name)}** will be deleted. {effect}")
        if st.button("Delete for good", type="primary"):
            try:
                delete(name)
            except (HardsightError, OSError) as error:
                st.error(md(describe(error)))
            else:
                if view.get(what) == name:
                    view.write({what: None, "study": None, "epsilon": None})
                st.rerun()

    if not folders:
        st.caption("None yet.")
    for name, folder in folders.items():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(name, width=380)
            st.caption(f"{disk_use(folder) / 1e6:,.1f} MB", width=90)
            if folder.parent == reference_folder():
                st.badge("Shipped", color="gray")
            elif st.button(
                "Delete", key=f"delete-{what}-{name}", icon=":material/delete:", type="tertiary"
            ):
                confirm(name)
