"""Where a study came from: when it was begun, and whether on the data that now has that name."""

import streamlit as st

from core.data.catalog import load_dataset
from core.data.importing.stored import imported_folders
from core.errors import HardsightError
from core.studies.recipes import DEFAULT_RECIPE
from core.studies.results.facts import DatasetFacts
from core.studies.store import Study, own_mark
from dashboard import sharing


def seniority(study: Study) -> tuple[int, int]:
    """A sort key: the shipped studies, then the user's own from the oldest, then copied ones."""
    if study.shipped:
        return 0, study.recipe.name != DEFAULT_RECIPE
    begun = _begun(study)
    return (2, study.folder.stat().st_mtime_ns) if begun is None else (1, begun)


def is_of_earlier_data(study: Study) -> bool:
    """Whether other rows have been imported under the name of the study's dataset."""
    name = study.manifest.about.name
    if sharing.is_shared() or name not in imported_folders():
        return False
    written = _written(name)
    if (_begun(study) or 0) > written:  # which spares reading the rows
        return False
    try:
        _, rows_digest = _described(name, written)
    except (HardsightError, OSError):  # the Datasets page says what is wrong with it
        return False
    return rows_digest != study.manifest.rows_digest


def imported_facts(name: str) -> DatasetFacts:
    facts, _ = _described(name, _written(name))
    return facts


def _begun(study: Study) -> int | None:
    mark = own_mark(study.name)
    return mark.stat().st_mtime_ns if mark.exists() else None


def _written(name: str) -> int:
    """When an imported dataset's files last changed."""
    folder = imported_folders()[name]
    return max(path.stat().st_mtime_ns for path in (folder, *folder.iterdir()))


@st.cache_resource(max_entries=16, show_spinner=False)
def _described(name: str, written: int) -> tuple[DatasetFacts, str]:
    """The dataset's facts and its rows' digest, kept for as long as `written` stays the same."""
    dataset = load_dataset(name)
    return DatasetFacts.of_dataset(dataset), dataset.rows_digest
