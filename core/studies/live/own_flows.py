"""Flows that go to and come from a researcher: their own attacks, and their own added rows."""

import warnings

import numpy as np
import pandas as pd

from core.data.dataset import EMPTY_CELLS, Flows, row_hashes, to_frame
from core.data.reading.files import open_tables, reading
from core.data.reading.matching import Matcher
from core.errors import HardsightError, HardsightWarning, choose
from core.records import Array
from core.spreadsheets import free_name
from core.studies.live.lab import Lab
from core.studies.live.labels import Labels
from core.studies.store import Study

TEST_ROW = "test_row"


def split_frame(lab: Lab, split: str) -> pd.DataFrame:
    """A split's flows in raw units, with their label. The index is their position in the split."""
    flows = choose(lab.dataset.splits, split, "split")
    frame = to_frame(lab.study.schema, flows.raw, blanks=True)
    column = (lab.study.manifest.about.label or "class") if "label" in frame else "label"
    frame[free_name(column, frame)] = np.array(lab.study.schema.classes)[flows.y]
    return frame


def read_flows(study: Study, frame: pd.DataFrame) -> Flows:
    """The frame as raw rows. The class is -1 where it gives none of the study's."""
    raws = []
    classes = []
    with reading(frame):
        [table] = open_tables(frame)
        matcher = Matcher(study.encoder, table)
        labels = Labels(study, table, classes_first=True)
        for parse in table.parts:
            chunk = parse()
            matched = matcher.match(chunk)
            empty = () if study.manifest.about.repairs.get(EMPTY_CELLS) else +matched.empty
            faults = [*matched.problems.values(), *(f"'{n}' is empty" for n in empty)]
            if faults:
                raise HardsightError(f"In some rows of the DataFrame, {faults[0]}.")
            raws.append(matched.raw)
            classes.append(labels.of(chunk))
    return Flows(np.ascontiguousarray(np.concatenate(raws)), np.concatenate(classes, dtype="i4"))


def changed_test_rows(lab: Lab, flows: pd.DataFrame | Array) -> tuple[Array, Array]:
    """Which test rows the user's flows are changes of, and those flows encoded."""
    if isinstance(flows, np.ndarray):
        if flows.shape != lab.test.x.shape:
            raise HardsightError(
                f"Encoded flows must have the shape of the test rows, {lab.test.x.shape}, not "
                f"{flows.shape}."
            )
        return np.arange(len(flows)), flows
    positions = np.asarray(flows.get(TEST_ROW, flows.index))
    is_position = positions.dtype.kind in "iu" and np.isin(positions, range(len(lab.test))).all()
    if not is_position or len(np.unique(positions)) < len(positions):
        raise HardsightError(
            f"The index, or a column '{TEST_ROW}', must say which test flow each row was made "
            f"from: a number from 0 to {len(lab.test) - 1}, each at most once."
        )
    return positions, lab.study.encoder.encode(read_flows(lab.study, flows).raw)


def rows_to_add(lab: Lab, frame: pd.DataFrame) -> Flows:
    """The frame as training rows, less any that only the test or validation rows hold."""
    schema = lab.study.schema
    flows = read_flows(lab.study, frame)
    if unlabelled := int((flows.y < 0).sum()):
        raise HardsightError(
            f"{unlabelled:,} rows have no class in a column 'label'. The classes are: "
            f"{', '.join(schema.classes)}."
        )
    train, validation, test = (row_hashes(schema, f.raw) for f in lab.dataset.splits.values())
    held_out = np.setdiff1d(np.concatenate([validation, test]), train)
    leaks = np.isin(row_hashes(schema, flows.raw), held_out)
    if leaks.all():
        raise HardsightError("Every row is a test or validation flow, which no model may learn.")
    if leaks.any():
        message = f"{leaks.sum():,} rows are test or validation flows, and are left out."
        warnings.warn(message, HardsightWarning, stacklevel=3)
    return flows[~leaks]
