"""Decide what gathered columns mean, and keep count of everything that is changed or left out."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from core.data.dataset import About
from core.data.importing import inference, odd_cells, own_roles, splitting
from core.data.importing.as_written import restore_cells
from core.data.importing.choices import Choices, column_named
from core.data.importing.class_map import listed
from core.data.importing.draft import Draft
from core.data.importing.features import feature_columns, read_feature, redundant
from core.data.importing.gathering import Column, Gathered, check_complete
from core.data.importing.labelling import RowClasses, one_class_message, row_classes, row_labels
from core.data.importing.second_labels import Truth
from core.data.importing.times import time_order
from core.data.schema import Feature, Schema
from core.errors import HardsightError
from core.records import Array

__all__ = ["Choices", "make_draft"]

_TOTAL = "Is a total, not a flow"


def make_draft(name: str, found: Gathered, choices: Choices) -> Draft:
    if sum(map(bool, (choices.test_files, choices.split_time, choices.split_by))) > 1:
        raise HardsightError("Choose one way to split: a test file, by time, or by a column.")
    given = row_labels(found, choices)
    labelled = row_classes(given, choices)
    columns, left_out = feature_columns(found, given.column, choices)
    check_complete(found, [column.name for column in columns])
    rows, dropped = _usable_rows(found, columns, labelled.y)
    lost = _lost_classes(labelled, rows, dropped)
    classes, y = _remaining_classes(labelled, rows, lost, given.source)
    test = _chosen_test(found, choices, rows)
    repairs = Counter(
        {
            "Repeated header lines skipped": found.repeated_headers,
            "Repeated column names numbered": len(found.repeated_names),
            "Events that are not flows skipped": found.skipped_events.total(),
        }
    )
    features, raw = _read_features(columns, rows, test, repairs)
    kept = {column_named(found, each).name for each in choices.keep}
    left_out |= redundant(features, raw, Truth(given.codes[rows], y != 0), kept)
    warnings = (*lost.values(), *_cell_warnings(found, features, raw, rows, left_out))
    features, raw = _without(left_out, features, raw)
    schema = Schema(tuple(features), tuple(classes), classes[0])
    schema, raw, format_name = inference.understood(schema, raw, list(found.columns))
    with_roles = own_roles.with_roles(schema, choices.roles, left_out)
    about = About(
        name,
        name,
        "Your own data.",
        ", ".join(found.checksums),
        checksums=found.checksums,
        dropped={why: len(each) for why, each in dropped.items()},
        left_out=left_out,
        repairs=dict(+repairs),
        notes=(*_label_notes(labelled), *_notes(found, schema, choices)),
        warnings=(*warnings, *own_roles.idle_roles(with_roles, schema)),
        label=given.column,
        meter=format_name,
        class_map=labelled.class_map,
    )
    return Draft(
        about,
        restore_cells(with_roles, raw, found, rows),
        raw,
        y,
        test,
        test_is_given=bool(choices.test_files),
        trains_on_huge_groups=True,
        names_rare_categories=True,
    )


def _usable_rows(
    found: Gathered, columns: list[Column], y: Array
) -> tuple[Array, dict[str, Array]]:
    """Positions of the rows that can be used, and of the others by reason."""
    malformed, totals = np.zeros((2, found.rows), bool)
    malformed[found.malformed] = totals[found.totals] = True
    reasons = {
        "Has too few cells, or too many": malformed,
        _TOTAL: totals,
        "Has no label": y < 0,
    }
    for column in columns:
        if not inference.is_category(column) and (unreadable := column.unreadable()).any():
            reasons[f"'{column.name}' is not a number, as in '{column.sample(1)[0]}'"] = unreadable
    usable = np.ones(found.rows, bool)
    dropped = {}
    for why, rows in reasons.items():
        if (rows & usable).any():
            dropped[why] = np.flatnonzero(rows & usable)
        usable &= ~rows
    if usable.sum() < found.rows / 2:
        why = max(dropped, key=lambda each: len(dropped[each]))
        raise HardsightError(
            f"Most rows cannot be used. {why}: {len(dropped[why]):,} of {found.rows:,} rows."
        )
    return np.flatnonzero(usable), dropped


def _lost_classes(labelled: RowClasses, rows: Array, dropped: dict[str, Array]) -> dict[int, str]:
    """For each class that has flows but no usable one, a sentence that says why."""
    lost = {}
    for index in np.setdiff1d(range(len(labelled.classes)), labelled.y[rows]).tolist():
        counts = {why: int((labelled.y[each] == index).sum()) for why, each in dropped.items()}
        counts.pop(_TOTAL, None)
        if total := sum(counts.values()):
            lost[index] = (
                f"The class '{labelled.classes[index]}' loses all its rows ({total:,}). "
                f"{max(counts, key=counts.__getitem__)}."
            )
    return lost


def _remaining_classes(
    labelled: RowClasses, rows: Array, lost: dict[int, str], source: str
) -> tuple[list[str], Array]:
    """The classes that the rows have, the benign one first, and each row's."""
    y = labelled.y[rows]
    present = np.flatnonzero(np.bincount(y))
    classes = [labelled.classes[index] for index in present]
    if len(classes) < 2:
        one_class = one_class_message(source, classes[0])
        raise HardsightError(" ".join([*lost.values(), one_class]))
    if present[0] != 0:
        raise HardsightError(" ".join([*lost.values(), "Training takes benign flows."]))
    return classes, np.searchsorted(present, y).astype(np.int32)


def _read_features(
    columns: list[Column], rows: Array, test: Array | None, repairs: Counter[str]
) -> tuple[list[Feature], Array]:
    features = []
    raw = np.empty((len(columns), len(rows))).T  # column by column in memory, as they are judged
    for index, column in enumerate(columns):
        feature, raw[:, index] = read_feature(
            column, rows, slice(None) if test is None else ~test, repairs
        )
        features.append(feature)
    return features, raw


def _without(
    left_out: Collection[str], features: list[Feature], raw: Array
) -> tuple[list[Feature], Array]:
    """The other features and their values, row by row in memory. It overwrites `raw`."""
    staying = [index for index, feature in enumerate(features) if feature.name not in left_out]
    for place, index in enumerate(staying):
        if place != index:
            raw[:, place] = raw[:, index]
    return [features[index] for index in staying], np.ascontiguousarray(raw[:, : len(staying)])


def _cell_warnings(
    found: Gathered, features: list[Feature], raw: Array, rows: Array, left_out: Collection[str]
) -> list[str]:
    warnings = [
        odd_cells.numbers_as_text(found.columns[feature.name])
        if feature.categories
        else odd_cells.absurd_values(found, feature.name, values, rows)
        for feature, values in zip(features, raw.T, strict=True)
        if feature.name not in left_out
    ]
    return [warning for warning in warnings if warning]


def _chosen_test(found: Gathered, choices: Choices, rows: Array) -> Array | None:
    if choices.test_files:
        return rows >= found.ends[-1 - choices.test_files]
    name = choices.split_time or choices.split_by
    if name is None:
        return None
    column = column_named(found, name)
    check_complete(found, [column.name])
    values = time_order(column)[rows] if choices.split_time else column.categories()[1][rows]
    if np.isnan(values).any() or values.min() == values.max():
        raise HardsightError(
            f"'{column.name}' cannot split the rows: it has one value only, or rows without a time."
        )
    return splitting.latest(values) if choices.split_time else splitting.whole_values(values)


def _label_notes(labelled: RowClasses) -> list[str]:
    class_map = labelled.class_map
    ends = " or ".join(f"'{name}'" for name in class_map.address_columns)
    notes = [
        f"Flows with {address} in {ends} are labelled '{label}'."
        for address, label in class_map.attackers.items()
    ]
    for name in labelled.classes:
        labels = [label for label, own in class_map.classes.items() if own == name]
        if labels != [name]:
            notes.append(f"The class '{name}' is made of: {listed(labels)}.")
    return notes


def _notes(found: Gathered, schema: Schema, choices: Choices) -> tuple[str, ...]:
    time = choices.split_time
    by = choices.split_by
    notes = {
        "The file has no header, and was read as NSL-KDD.": found.headerless,
        "CICFlowMeter's columns go by the names of its 2022 release.": found.renamed,
        f"{len(schema.rules)} known rules hold on these rows, and are used.": schema.rules,
        "Shaping attacks apply to these flows.": schema.shapeable,
        f"The latest fifth of the rows by '{time}' is the test set.": time,
        f"No value of '{by}' is in both the training and the test set.": by,
    }
    return tuple(note for note, applies in notes.items() if applies)
