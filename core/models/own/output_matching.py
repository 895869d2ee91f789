"""Which of the study's classes a user's model means by each of its own."""

from collections.abc import Sequence

import numpy as np

from core.data.dataset import Dataset
from core.data.formats import nsl_kdd
from core.data.importing.class_map import class_by_wildcard, label_key, listed
from core.detector import alert_columns
from core.errors import HardsightError
from core.models.own.outputs import Outputs
from core.models.own.predictor import Answer

_HARMLESS = ("benign", "normal", "0", "false")
_PAIRS = (("0", "1"), ("false", "true"))


def match_outputs(
    answer: Answer, dataset: Dataset, classes: Sequence[str] = ()
) -> tuple[Outputs, list[str]]:
    """From the model's answer on many rows: its classes, and what was assumed about them.

    `classes` are the study's names for the model's classes, in the model's order.
    """
    schema = dataset.schema
    known = _known_labels(dataset)
    own = _own_labels(answer, dataset, len(classes))
    if classes and len(classes) != len(own):
        raise HardsightError(
            f"The model has {len(own)} classes, but {len(classes)} are named.", options=("classes",)
        )

    def position(label: str) -> int | None:
        by_wildcard = class_by_wildcard(dataset.about.class_map, label) or ""
        return known.get(
            label_key(label), known.get(label_key(by_wildcard)) if by_wildcard else None
        )

    meant = list(classes or own)
    warnings = []
    if len(own) > 2 and meant == _indices(len(own)) and None in map(position, meant):
        meant = _sorted_names(dataset, len(own))
        warnings.append(
            "The model's classes have only numbers. They are taken in sorted order, as "
            f"LabelEncoder gives them: {listed(meant)}."
        )
    found = [position(label) for label in meant]
    benign = schema.benign_index
    alert = int(alert_columns(len(schema.classes), benign)[benign - 1])
    if len(own) == 2:
        harmless = [benign if label_key(label) in _HARMLESS else None for label in meant]
        if benign not in found and benign in harmless:
            found = harmless
        if benign in found:
            found = [benign if index == benign else alert for index in found]
    if unknown := [label for label, index in zip(meant, found, strict=True) if index is None]:
        raise HardsightError(
            f"The model has classes that the dataset lacks: {listed(unknown)}. Say which of these "
            f"each of its classes is, in its own order: {listed(schema.classes)}.",
            options=("classes",),
        )
    columns = tuple(index for index in found if index is not None)
    if benign not in columns or {*columns} == {benign}:
        raise HardsightError(
            f"The model's classes must include {schema.benign} and an attack, but are: "
            f"{listed(meant)}.",
            options=("classes",),
        )
    labels = dict(zip(map(label_key, own), columns, strict=True))
    alerts_only = len(own) == 2 and len(schema.classes) > 2
    if answer.probabilities is None and meant == own:  # it may have labels that these rows missed
        alerts = {key: benign if index == benign else alert for key, index in known.items()}
        labels = (alerts if alerts_only else known) | labels
    return Outputs(len(schema.classes), benign, columns, labels, alerts_only), warnings


def _known_labels(dataset: Dataset) -> dict[str, int]:
    classes = dataset.schema.classes
    renamed = nsl_kdd.CLASS_OF if dataset.about.subtypes else dataset.about.class_map.classes
    known = {label_key(name): index for index, name in enumerate(classes)}
    return known | {label_key(k): classes.index(c) for k, c in renamed.items() if c in classes}


def _own_labels(answer: Answer, dataset: Dataset, named: int) -> list[str]:
    """What the model calls each of its classes."""
    if answer.classes:
        return list(answer.classes)
    given = [] if answer.labels is None else np.unique(answer.labels.astype(str)).tolist()
    if answer.probabilities is not None:
        count = answer.probabilities.shape[1]
        return _indices(count) if {*given} <= {*_indices(count)} else _winners(answer, dataset)
    for pair in _PAIRS:
        if set(map(label_key, given)) <= set(pair) and named <= 2:
            return list(pair)
    indices = _indices(named or len(dataset.schema.classes))
    return indices if {*given} <= {*indices} else given


def _winners(answer: Answer, dataset: Dataset) -> list[str]:
    """The names of bare columns, from the label that the model gives where each is the largest."""
    probabilities = np.asarray(answer.probabilities)
    count = probabilities.shape[1]
    labels = np.asarray(answer.labels).astype(str)
    winner = probabilities.argmax(1)
    found = {}
    for column in np.unique(winner).tolist():
        texts, counts = np.unique(labels[winner == column], return_counts=True)
        found[column] = str(texts[counts.argmax()])
    if len(found) == count:
        return list(found.values())
    others = _sorted_names(dataset, count)
    return [found.get(column, others[column]) for column in range(count)]


def _indices(count: int) -> list[str]:
    return [str(index) for index in range(count)]


def _sorted_names(dataset: Dataset, count: int) -> list[str]:
    for names in (dataset.about.class_map.classes, dataset.schema.classes):
        if len(names) == count:
            return sorted(names)
    raise HardsightError(
        f"The model has {count} classes without names, and the dataset has "
        f"{len(dataset.schema.classes)}. Say which each of its classes is, in its own order.",
        options=("classes",),
    )
