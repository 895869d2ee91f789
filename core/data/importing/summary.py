"""What importing made of a user's flows."""

from dataclasses import dataclass
from pathlib import Path

from core.data.dataset import Dataset


@dataclass(frozen=True)
class ImportResult:
    name: str
    classes: tuple[str, ...]  # the benign one first
    features: dict[str, str]  # name -> kind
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
        return cls(
            name=about.name,
            classes=dataset.schema.classes,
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
