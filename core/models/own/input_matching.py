"""Find each of a model's columns among a dataset's features."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.data.dataset import EMPTY_CELLS, Dataset
from core.data.formats import cic_meters, cicflowmeter
from core.data.importing.class_map import listed
from core.data.reading import names
from core.data.reading.cells import EMPTY, OTHER, category_key
from core.data.schema import EMPTY_CELL, Feature, Schema, is_empty_cell
from core.errors import HardsightError
from core.models.own.inputs import Input, ModelInputs
from core.models.own.predictor import Predictor, Value, Wants
from core.records import Array

_UNKNOWN = "(unknown)"
_SEPARATORS = "_=.:- "
_TRUTH = {"false": 0, "true": 1}


def match_inputs(
    predictor: Predictor, dataset: Dataset, columns: Sequence[str] = ()
) -> tuple[ModelInputs, list[str]]:
    """What the model is shown, and what the user must know about that.

    `columns` are the features that it takes, in order, where it has no names or other ones.
    """
    wanted, warnings = _wanted(predictor, dataset.schema, columns)
    own_names = predictor.columns or wanted
    found = [_input(name, dataset) for name in wanted]
    flagged = {each.feature for each in found if each and _is_flag(each)}
    absent = []
    inputs = []
    for place, (name, each) in enumerate(zip(wanted, found, strict=True)):
        if each is None and (each := _absent_flag(name, dataset.schema, flagged)):
            absent.append(name)
        if each is not None:
            wants = predictor.wants.get(place, predictor.usually_wants)
            each = replace(each, name=own_names[place])
            inputs.append(_as_wanted(each, dataset.schema.features[each.feature], wants))
    if len(inputs) < len(wanted):
        pairs = zip(wanted, found, strict=True)
        raise _lacking([name for name, each in pairs if not each and name not in absent], dataset)
    if absent:
        warnings.append(f"No row has these categories, so they are always 0: {listed(absent)}.")
    inputs = _with_empty_cells_tried(predictor, inputs, dataset.test.raw[:8] + 0.0)
    return ModelInputs(tuple(inputs)), [*warnings, *_value_warnings(inputs, dataset)]


def _wanted(
    predictor: Predictor, schema: Schema, columns: Sequence[str]
) -> tuple[Sequence[str], list[str]]:
    width = len(predictor.columns) or predictor.width
    if len(set(columns)) < len(columns):
        raise HardsightError("A column is named twice.", options=("columns",))
    if columns and width not in (None, len(columns)):
        raise HardsightError(
            f"The model takes {width} columns, but {len(columns)} are named.", options=("columns",)
        )
    if columns or predictor.columns:
        return columns or predictor.columns, []
    every = [name for each in schema.features for name in each.one_hot or [each.name]]
    numeric = [each.name for each in schema.features if each.kind != "categorical"]
    if width is None and predictor.usually_wants.form == "any":
        return every, []
    for what, guess in (("features", every), ("numeric features", numeric)):
        if width in (None, len(guess)):
            return guess, [
                f"The model has no column names. It is given all {len(guess)} {what} in the "
                f"dataset's order: {listed(guess)}."
            ]
    raise HardsightError(
        f"The model takes {width} columns without names, but the dataset has {len(every)} "
        f"features, {len(numeric)} of them numeric. Name its columns, in order.",
        options=("columns",),
    )


def _input(name: str, dataset: Dataset) -> Input | None:
    schema = dataset.schema
    # Before the loose match, which takes the one-hot column `service_-` for `service`.
    if name not in schema.position and (flag := _flag(name, schema)):
        return flag
    left_out = dataset.about.left_out
    copy = re.fullmatch("a copy of '(.*)'", left_out.get(names.find(name, [*left_out]) or "", ""))
    match = names.find(copy[1] if copy else name, schema.names)
    if match is None:
        return None
    feature = schema[match]
    if feature.kind == "categorical":
        return Input(name, schema.position[match], (*feature.categories, _UNKNOWN))
    known = cicflowmeter.FEATURES.get(match)
    in_seconds = dataset.about.meter == cic_meters.PYTHON.name and known and known.unit == "µs"
    return Input(name, schema.position[match], per_unit=1e6 if in_seconds else 1.0)


def _flag(name: str, schema: Schema) -> Input | None:
    """A one-hot column, as the file had it or as `get_dummies` names it."""
    for index, feature in enumerate(schema.features):
        keys = [category_key(each, feature.name) for each in feature.categories]
        suffix = _suffix(name, feature)
        if own := names.find(name, feature.one_hot):
            code = feature.one_hot.index(own)
        elif suffix is not None and category_key(suffix, feature.name) in keys:
            code = keys.index(category_key(suffix, feature.name))
        else:
            continue
        return Input(name, index, tuple(float(each == code) for each in range(len(keys) + 1)))
    return None


def _absent_flag(name: str, schema: Schema, flagged: set[int]) -> Input | None:
    """A one-hot column, among others of its feature, for a category that the dataset lacks."""
    for index in sorted(flagged):
        feature = schema.features[index]
        if _suffix(name, feature) is not None:
            return Input(name, index, (0.0,) * (len(feature.categories) + 1))
    return None


def _suffix(name: str, feature: Feature) -> str | None:
    for end, letter in enumerate(name if feature.categories else ""):
        if letter in _SEPARATORS and names.key(name[:end]) == names.key(feature.name):
            return name[end + 1 :]
    return None


def _is_flag(column: Input) -> bool:
    return bool(column.table) and isinstance(column.table[0], float)


def _as_wanted(column: Input, feature: Feature, wants: Wants) -> Input:
    if wants.form == "code":
        raise HardsightError(
            f"The model takes '{column.name}' as a category's number, and does not hold the "
            "categories' names. Train it on a DataFrame with XGBoost 3.1 or later, or give it as "
            "a function that encodes the column."
        )
    if wants.form == "category":
        column = replace(column, categories=wants.categories)
    if not column.table or _is_flag(column):
        return column
    texts = [str(each) for each in column.table]
    words = [each for each in texts if each not in (EMPTY, OTHER, _UNKNOWN)]
    word = next((each for each in words if _number(each) is None), None)
    if word is not None and wants.form == "number":
        raise HardsightError(
            f"The model takes '{column.name}' as a number, but the dataset has text there, such "
            f"as '{word}'. Give it as a pipeline with its encoder, or import the encoded flows."
        )
    is_text = word or wants.form == "text" or any(isinstance(c, str) for c in wants.categories)
    # The import took spellings that differ only in case for one category.
    spelling = {category_key(str(each), feature.name): each for each in wants.categories}

    def value(text: str) -> Value:
        if text in wants.categories:
            return text
        usual = text if is_text and text != EMPTY else _number(text)
        return spelling.get(category_key(text, feature.name), usual)

    return replace(column, table=tuple(map(value, texts)))


def _number(text: str) -> Value:
    if not re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", text):
        return _TRUTH.get(text.lower())
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _with_empty_cells_tried(predictor: Predictor, inputs: list[Input], raw: Array) -> list[Input]:
    """The inputs, each marked by whether the model takes NaN in it."""
    filled = [replace(column, takes_empty=False) for column in inputs]
    predictor.ask(ModelInputs(tuple(filled)).frame(raw))  # any other failure is told as it is

    def takes(tried: list[Input]) -> bool:
        rows = raw.copy()
        for column in tried:
            if None in column.table or not column.table:
                rows[:, column.feature] = column.table.index(None) if column.table else EMPTY_CELL
        columns = (
            one if one in tried else other for one, other in zip(inputs, filled, strict=True)
        )
        try:
            predictor.ask(ModelInputs(tuple(columns)).frame(rows))
        except HardsightError:
            return False
        return True

    if not predictor.takes_empty:
        return filled
    if takes(inputs):
        return inputs
    return [replace(column, takes_empty=takes([column])) for column in inputs]


def _value_warnings(inputs: list[Input], dataset: Dataset) -> list[str]:
    features = dataset.schema.features
    splits = [flows.raw for flows in dataset.splits.values()]
    read = sorted({column.feature for column in inputs})
    zeroed = [
        column.name
        for column in inputs
        if not column.takes_empty and any(column.is_empty(raw).any() for raw in splits)
    ]
    merged = [
        features[index].name
        for index in read
        if OTHER in features[index].categories
        and np.any(dataset.test.raw[:, index] == features[index].categories.index(OTHER))
    ]
    unused = [features[index].name for index in read if not features[index].modelled]
    had_empty = dataset.about.repairs.get(EMPTY_CELLS)
    warnings = {
        f"The model cannot take an empty cell, so it is given 0 in: {listed(zeroed)}.": zeroed,
        f"The dataset does not hold the names of the rarest categories of {listed(merged)}. The "
        f"model is given '{OTHER}' for them.": merged,
        "The model reads features that the dataset's schema leaves out. No attack moves them, "
        f"and no explanation shows them: {listed(unused)}.": unused,
        "The import stored empty cells as 0, and the model is given 0 for them. If it was an "
        "older Hardsight's, import the file and train again.": had_empty
        and not any(is_empty_cell(raw).any() for raw in splits),
    }
    return [warning for warning, applies in warnings.items() if applies]


def _lacking(missing: list[str], dataset: Dataset) -> HardsightError:
    text = f"The model needs columns that the dataset lacks: {listed(missing)}."
    left_out = dataset.about.left_out
    matches = [match for name in missing if (match := names.find(name, list(left_out)))]
    if matches:
        why = "; ".join(f"{name} ({left_out[name]})" for name in matches[:5])
        return HardsightError(f"{text} The import left out {why}. Import it again, keeping them.")
    return HardsightError(
        f"{text} If they go by other names there, list all its columns by those.",
        options=("columns",),
    )
