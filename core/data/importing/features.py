"""Which columns become features, and their values."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from core.data.dataset import EMPTY_CELLS
from core.data.importing import inference, second_labels
from core.data.importing.categories import capped
from core.data.importing.choices import Choices, column_named
from core.data.importing.gathering import Column, Gathered
from core.data.importing.identifiers import identifier
from core.data.reading import names
from core.data.reading.cells import EMPTY, other_mark
from core.data.schema import Feature
from core.errors import HardsightError
from core.records import Array

_GIVES_LABEL = "gives the label away"


def feature_columns(
    found: Gathered, label: str, choices: Choices
) -> tuple[list[Column], dict[str, str]]:
    """The columns that may be features, and why each other one is not."""
    asked = {column_named(found, name).name: "dropped on request" for name in choices.drop}
    for name in filter(None, (choices.split_time, choices.split_by)):
        asked[column_named(found, name).name] = "splits the rows"
    kept = {column_named(found, name).name for name in choices.keep}
    declared = inference.declared_columns(list(found.columns))
    columns = []
    left_out = {}
    for name, column in found.columns.items():
        if name == label or (column.is_empty and name.startswith("Unnamed: ")):
            continue
        why = asked.get(name) or ("empty" if column.is_empty else None)
        if not why and name not in kept:
            why = declared.get(name)
            if not why:
                _check_decimal_mark(column)
            if name not in declared:
                why = _GIVES_LABEL if second_labels.is_named_as_label(name) else identifier(column)
        if why:
            left_out[name] = why
        else:
            columns.append(column)
    return columns, left_out


def read_feature(
    column: Column, rows: Array, counted: Array | slice, repairs: Counter[str]
) -> tuple[Feature, Array]:
    """The feature and its values in `rows`. The `counted` ones choose the commonest categories."""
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
    repairs[EMPTY_CELLS] += int(missing.sum())
    repairs["Infinity set to the most extreme training value"] += int(np.isinf(values).sum())
    if not ((values < 0) & (values > -1)).any():
        repairs["-1 markers kept as the value -1"] += int((values == -1).sum())
    return inference.numeric_feature(column.name, values), values


def redundant(
    features: list[Feature], raw: Array, truth: second_labels.Truth, kept: Collection[str]
) -> dict[str, str]:
    """The features that copy a column of the same name or restate the label, each with why."""
    found = {}
    binary = {}
    for index, feature in enumerate(features):
        values = raw[:, index]
        earlier = [each.name for each in features[:index]]
        twin = names.find(feature.name.rpartition(".")[0], earlier)
        if twin and np.array_equal(values, raw[:, earlier.index(twin)]):
            found[feature.name] = f"a copy of '{twin}'"
            continue
        if feature.name not in kept and second_labels.restates_label(feature, values, truth):
            found[feature.name] = _GIVES_LABEL
        if _is_yes_or_no(feature):
            binary[feature.name] = values == 1
    copies = second_labels.one_hot_copies(binary, truth)
    return found | {name: _GIVES_LABEL for name in binary if name in copies and name not in kept}


def _is_yes_or_no(feature: Feature) -> bool:
    words = tuple(each.lower() for each in feature.categories)
    return feature.kind == "binary" or words in (("false", "true"), ("f", "t"), ("no", "yes"))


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
