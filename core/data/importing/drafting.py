"""Decide what gathered columns mean, and keep count of everything that is changed or left out."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from core.data.dataset import About
from core.data.importing import inference, leaks, splitting
from core.data.importing.categories import capped
from core.data.importing.draft import Draft
from core.data.importing.gathering import Column, Gathered
from core.data.importing.times import time_order
from core.data.reading import limits, names, usual_names
from core.data.reading.cells import EMPTY, category_key, other_mark
from core.data.schema import Feature, Schema
from core.errors import HardsightError
from core.records import Array

_DRESSED = re.compile(r"\([\d.,]+\)|-?\d[\d.,]*\s*(-|[^\W\d]{1,7}(/s)?)")  # (1), 1- or 12 ms
_BENIGN = ("benign", "normal", "normal.", "legitimate", "0", "false", "-")


@dataclass(frozen=True)
class Choices:
    label: str
    benign: str
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # even if they look like identifiers or second labels
    split_time: str | None = None
    split_by: str | None = None
    test_files: int = 0  # how many of the last files are the test set


def likely_label(found: Gathered) -> str | None:
    likely = [name for name in found.columns if usual_names.LABEL.fullmatch(names.key(name))]
    return min(likely, key=lambda name: names.key(name) != "label", default=None)


def likely_benign(classes: list[str]) -> str | None:
    by_key = {category_key(name): name for name in classes}
    return next((by_key[name] for name in _BENIGN if name in by_key), None)


def labels_of(found: Gathered, label: str) -> tuple[list[str], Array]:
    """The classes, and each row's; -1 for a row with no label."""
    column = _column(
        found,
        "label" if found.headerless and usual_names.LABEL.fullmatch(names.key(label)) else label,
    )
    classes, codes = column.categories()
    limits.check(
        len(classes) - (EMPTY in classes), limits.CLASSES, "classes", f"The column '{column.name}'"
    )
    kept = [name for name in classes if name != EMPTY]
    return kept, np.array(
        [kept.index(name) if name != EMPTY else -1 for name in classes], np.int32
    )[codes]


def make_draft(name: str, found: Gathered, choices: Choices) -> Draft:
    if sum(map(bool, (choices.test_files, choices.split_time, choices.split_by))) > 1:
        raise HardsightError("Choose one way to split: a test file, by time, or by a column.")
    classes, y = labels_of(found, choices.label)
    label = names.find(choices.label, list(found.columns)) or "label"
    columns, left_out = _feature_columns(found, label, choices)
    rows, dropped = _usable_rows(found, columns, y)
    classes, y, benign = _classes(classes, y[rows], choices.benign, label)
    test = _chosen_test(found, choices, rows)
    kept = {_column(found, each).name for each in choices.keep}
    repairs = Counter(
        {
            "Repeated header lines skipped": found.repeated_headers,
            "Repeated column names numbered": len(found.repeated_names),
        }
    )
    features: list[Feature] = []
    raw: Array = np.empty((len(y), len(columns)))
    for column in columns:
        feature, values = _feature(column, rows, slice(None) if test is None else ~test, repairs)
        twin = names.find(column.name.rpartition(".")[0], [f.name for f in features])
        if twin and np.array_equal(values, raw[:, [f.name for f in features].index(twin)]):
            left_out[column.name] = f"a copy of '{twin}'"
        elif column.name not in kept and leaks.gives_label_away(
            column.name, values, bool(feature.categories), y, benign
        ):
            left_out[column.name] = "gives the label away"
        else:
            raw[:, len(features)] = values
            features.append(feature)
    raw = raw[:, : len(features)]
    schema = Schema(tuple(features), tuple(classes), classes[benign])
    schema, raw, format_name = inference.understood(schema, raw, list(found.columns))
    about = About(
        name,
        name,
        "Your own data.",
        ", ".join(found.checksums),
        checksums=found.checksums,
        dropped=dropped,
        left_out=left_out,
        repairs=dict(+repairs),
        notes=_notes(found, schema, choices),
        warnings=_text_warnings([each for each in columns if each.name not in left_out]),
        label=label,
        meter=format_name,
    )
    return Draft(about, schema, raw, y, test, bool(choices.test_files))


def _column(found: Gathered, name: str) -> Column:
    match = names.find(name, list(found.columns))
    if match is None:
        raise HardsightError(
            f"There is no column '{name}'. The columns are: {', '.join(found.columns)}."
        )
    return found.columns[match]


def _feature_columns(
    found: Gathered, label: str, choices: Choices
) -> tuple[list[Column], dict[str, str]]:
    asked = {_column(found, name).name: "dropped on request" for name in choices.drop}
    asked |= {
        _column(found, n).name: "splits the rows"
        for n in (choices.split_time, choices.split_by)
        if n
    }
    kept = {_column(found, name).name for name in choices.keep}
    columns = []
    left_out = {}
    for name, column in found.columns.items():
        if name == label or (column.is_empty and name.startswith("Unnamed: ")):
            continue
        why = asked.get(name) or ("empty" if column.is_empty else None)
        if not why and name not in kept:
            _check_decimal_mark(column)
        if why := why or (None if name in kept else leaks.identifier(column)):
            left_out[name] = why
        else:
            columns.append(column)
    return columns, left_out


def _check_decimal_mark(column: Column) -> None:
    """Numbers with the other mark would otherwise pass for categories, or for ids."""
    cells = [] if column.is_numeric else column.sample()
    for decimal, other in (".,", ",."):
        odd = [cell for cell in cells if re.match(other_mark(decimal), cell)]
        if 2 * len(odd) > len(cells):
            raise HardsightError(
                f"'{column.name}' holds '{odd[0]}', but the file was read with '{decimal}' as its "
                f"decimal mark. Choose '{other}' as the mark, or write all numbers one way. If the "
                "column holds no numbers, keep it as it is or drop it.",
                options=("decimal", "keep", "drop"),
            )


def _text_warnings(columns: list[Column]) -> tuple[str, ...]:
    found = []
    for column in columns:
        cells = [] if column.is_numeric else column.sample()
        dressed = sum(bool(_DRESSED.fullmatch(cell.strip())) for cell in cells)
        if cells and (column.counts[0] > column.counts[1] or 2 * dressed > len(cells)):
            found.append(
                f"'{column.name}' looks numeric, but is read as categories, since "
                f"{column.counts[1]:,} cells are text such as '{cells[0]}'. To use it as a number, "
                "make those cells plain numbers, or empty."
            )
    return tuple(found)


def _usable_rows(found: Gathered, columns: list[Column], y: Array) -> tuple[Array, dict[str, int]]:
    malformed, totals = np.zeros((2, found.rows), bool)
    malformed[found.malformed] = totals[found.totals] = True
    reasons = {
        "Has too few cells, or too many": malformed,
        "Is a total, not a flow": totals,
        "Has no label": y < 0,
    }
    for column in columns:
        if not inference.is_category(column) and (unreadable := column.unreadable()).any():
            reasons[f"'{column.name}' is not a number, as in '{column.sample(1)[0]}'"] = unreadable
    usable = np.ones(found.rows, bool)
    dropped = {}
    for why, rows in reasons.items():
        if count := int((rows & usable).sum()):
            dropped[why] = count
        usable &= ~rows
    if usable.sum() < found.rows / 2:
        why = max(dropped, key=lambda each: dropped[each])
        raise HardsightError(
            f"Most rows cannot be used. {why}: {dropped[why]:,} of {found.rows:,} rows."
        )
    return np.flatnonzero(usable), dropped


def _classes(classes: list[str], y: Array, benign: str, label: str) -> tuple[list[str], Array, int]:
    """The classes that occur, the benign one first."""
    present = [classes[index] for index in np.unique(y)]
    if len(present) < 2:
        raise HardsightError(
            f"Every row of '{label}' is of one class, {present[0]}, and training takes at least "
            "two. The file can still be scored."
        )
    wanted = category_key(" ".join(benign.split()))
    ordered = sorted(present, key=lambda name: category_key(name) != wanted)
    if category_key(ordered[0]) != wanted:
        raise HardsightError(
            f"No row of '{label}' is '{benign}'. The labels are: {', '.join(present)}."
        )
    place = np.array([ordered.index(name) if name in ordered else -1 for name in classes], np.int32)
    return ordered, place[y], 0


def _feature(
    column: Column, rows: Array, counted: Array | slice, repairs: Counter[str]
) -> tuple[Feature, Array]:
    if inference.is_category(column):
        every, codes = column.categories()
        used, codes = np.unique(codes[rows], return_inverse=True)
        categories, codes = capped([every[index] for index in used], codes, counted)
        if len(used) > len(categories):
            merged = len(used) - len(categories) + 1
            repairs[f"Rare categories of '{column.name}' merged into one"] = merged
        if EMPTY in categories:
            repairs["Empty categories kept as a category of their own"] += int(
                (codes == categories.index(EMPTY)).sum()
            )
        return Feature(column.name, "categorical", categories=categories), codes
    values = column.numbers()[rows]
    missing = np.isnan(values)
    values[missing] = 0
    values += 0.0  # makes -0 equal to 0, bit for bit
    repairs["Empty or NaN cells set to 0"] += int(missing.sum())
    repairs["Infinity set to the most extreme training value"] += int(np.isinf(values).sum())
    if not ((values < 0) & (values > -1)).any():
        repairs["-1 markers kept as the value -1"] += int((values == -1).sum())
    return inference.numeric_feature(column.name, values), values


def _chosen_test(found: Gathered, choices: Choices, rows: Array) -> Array | None:
    if choices.test_files:
        return rows >= found.ends[-1 - choices.test_files]
    name = choices.split_time or choices.split_by
    if name is None:
        return None
    column = _column(found, name)
    values = time_order(column)[rows] if choices.split_time else column.categories()[1][rows]
    if np.isnan(values).any() or values.min() == values.max():
        raise HardsightError(
            f"'{column.name}' cannot split the rows: it has one value only, or rows without a time."
        )
    return splitting.latest(values) if choices.split_time else splitting.whole_values(values)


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
