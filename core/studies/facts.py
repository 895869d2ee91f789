"""What there is to say of a dataset, taken from a study where one exists, so no row is read."""

from dataclasses import dataclass

from core.data.catalog import load_dataset
from core.data.dataset import About
from core.data.schema import Schema
from core.studies.store import Study


@dataclass(frozen=True)
class Facts:
    about: About
    schema: Schema
    class_counts: dict[str, tuple[int, ...]]
    overlap: int


def facts_of(study: Study | None, dataset: str) -> Facts:
    if study:
        return Facts(
            study.manifest.about, study.schema, study.manifest.class_counts, study.manifest.overlap
        )
    loaded = load_dataset(dataset)
    return Facts(loaded.about, loaded.schema, loaded.class_counts(), loaded.overlap())
