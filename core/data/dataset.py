"""Labelled flows, split three ways, with what is known about where they came from."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from core.caching import cached_property
from core.data.schema import Schema, is_empty_cell
from core.records import PROSE, Array, Record, fingerprint

if TYPE_CHECKING:
    import pandas as pd

EMPTY_CELLS = "Empty or NaN cells set to 0"  # among the repairs


@dataclass(frozen=True, eq=False)
class Flows(Record):
    raw: Array  # (rows, features) float64, unclipped and finite; see `EMPTY_CELL`
    y: Array  # (rows,) int32 positions in `Schema.classes`
    subtype: Array | None = None  # (rows,) int32 positions in `About.subtypes`

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array | slice) -> "Flows":
        subtype = None if self.subtype is None else self.subtype[rows]
        return Flows(self.raw[rows], self.y[rows], subtype)


@dataclass(frozen=True)
class ClassMap(Record):
    """How an import's labels became its classes, so that later files are read the same way."""

    classes: dict[str, str] = field(default_factory=dict)  # each label that it had -> class
    wildcards: dict[str, str] = field(default_factory=dict)  # pattern -> class; the first that fits
    attackers: dict[str, str] = field(default_factory=dict)  # address or network -> label
    address_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class About(Record):
    name: str
    title: str
    description: str = ""
    source: str = ""
    citation: str = ""
    simulated: bool = False
    checksums: dict[str, str] = field(default_factory=dict)  # file name -> SHA-256
    dropped: dict[str, int] = field(default_factory=dict)  # why -> how many rows
    left_out: dict[str, str] = field(default_factory=dict)  # column -> why
    repairs: dict[str, int] = field(default_factory=dict)  # what was done -> how often
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    label: str = ""  # the column that imported rows took their class from
    meter: str = (
        ""  # for CICFlowMeter data, whether the "original" or the "corrected" meter made it
    )
    subtypes: tuple[str, ...] = ()  # finer labels than the classes, such as attack names
    reference_counts: tuple[int, ...] = ()  # class counts of the population it was drawn from
    class_map: ClassMap = field(default_factory=ClassMap)
    test_is_given: bool = False  # the test rows came in a file of their own


@dataclass(frozen=True, eq=False)
class Dataset(Record):
    about: About = field(metadata=PROSE)
    schema: Schema
    train: Flows
    validation: Flows
    test: Flows

    @property
    def splits(self) -> dict[str, Flows]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @cached_property
    def rows_digest(self) -> str:
        """Changes with any value or label, and with nothing else.

        Stored studies find their rows by it, so it must stay as it is when `Flows` gains a field.
        """
        splits = [{"raw": f.raw, "y": f.y, "subtype": f.subtype} for f in self.splits.values()]
        return fingerprint([fingerprint(each) for each in splits])

    def class_counts(self) -> dict[str, tuple[int, ...]]:
        classes = len(self.schema.classes)
        return {
            split: tuple(np.bincount(flows.y, minlength=classes).tolist())
            for split, flows in self.splits.items()
        }

    def overlap(self) -> int:
        """Test rows that equal a training or validation row on every model input."""
        train, validation, test = (row_hashes(self.schema, f.raw) for f in self.splits.values())
        return int(np.isin(test, np.concatenate([train, validation])).sum())


def row_hashes(schema: Schema, raw: Array) -> Array:
    """A 64-bit hash of each row's model inputs."""
    import pandas as pd

    inputs = {i: f.merged(raw[:, i]) for i, f in enumerate(schema.features) if f.modelled}
    return pd.util.hash_pandas_object(pd.DataFrame(inputs, copy=False), index=False).to_numpy()


def to_frame(schema: Schema, raw: Array, blanks: bool = False) -> "pd.DataFrame":
    """Raw rows as people read them: categories by name, whole numbers without a point.

    With `blanks`, a cell that was empty is NaN, and not the 0 that our models see.
    """
    import pandas as pd

    columns = {}
    for feature, values in zip(schema.features, raw.T, strict=True):
        if feature.kind == "categorical":
            values = np.array(feature.categories, object)[values.astype(np.intp)]
        elif blanks and is_empty_cell(values).any():
            values = np.where(is_empty_cell(values), np.nan, values)
        elif (
            feature.kind != "continuous"
            and np.all(np.abs(values) < 2**53)
            and not (values % 1).any()
        ):
            values = values.astype(np.int64)
        else:
            values = feature.merged(values)
        columns[feature.name] = values
    return pd.DataFrame(columns)
