"""What importing made of a user's flows."""

from dataclasses import dataclass
from pathlib import Path

from core.data.dataset import Dataset
from core.data.roles import derived_features, format_title, relations, roles


@dataclass(frozen=True)
class ImportResult:
    name: str
    classes: tuple[str, ...]  # the benign one first
    labels: dict[str, str]  # label -> class
    format: str | None  # the tool that wrote the flows, if it was recognised
    features: dict[str, str]  # name -> kind
    roles: dict[str, str]  # feature -> what a realistic attacker can do to it
    derived: tuple[str, ...]  # features that follow from others
    relations: tuple[str, ...]  # what changed flows must obey
    rows: dict[str, int]  # by split
    class_counts: dict[str, tuple[int, ...]]  # by split
    left_out: dict[str, str]  # column -> why
    dropped: dict[str, int]  # why -> how many rows
    repairs: dict[str, int]  # what was done -> how often
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    schema_file: str  # edit it to correct a kind, or what an attacker may move

    @classmethod
    def of(cls, dataset: Dataset, schema_file: Path) -> "ImportResult":
        about = dataset.about
        derived = derived_features(dataset.schema)
        return cls(
            name=about.name,
            classes=dataset.schema.classes,
            labels=about.class_map.classes,
            format=format_title(about),
            roles=roles(dataset.schema),
            derived=tuple(name for name in dataset.schema.names if name in derived),
            relations=tuple(relations(dataset.schema)),
            features={feature.name: feature.kind for feature in dataset.schema.features},
            rows={split: len(flows) for split, flows in dataset.splits.items()},
            class_counts=dataset.class_counts(),
            left_out=about.left_out,
            dropped=about.dropped,
            repairs=about.repairs,
            notes=about.notes,
            warnings=about.warnings,
            schema_file=str(schema_file),
        )
