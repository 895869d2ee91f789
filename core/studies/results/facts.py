"""What there is to say of a dataset, from its rows or, without reading any, from a study."""

from dataclasses import dataclass

from core.data.dataset import About, Dataset
from core.data.schema import Schema
from core.studies.store import Study


@dataclass(frozen=True)
class DatasetFacts:
    about: About
    schema: Schema
    class_counts: dict[str, tuple[int, ...]]
    overlap: int

    @classmethod
    def of_dataset(cls, dataset: Dataset) -> "DatasetFacts":
        return cls(dataset.about, dataset.schema, dataset.class_counts(), dataset.overlap())

    @classmethod
    def of_study(cls, study: Study) -> "DatasetFacts":
        manifest = study.manifest
        return cls(manifest.about, study.schema, manifest.class_counts, manifest.overlap)
