"""Each row's label: from a column, from its file, or from an attacker's address."""

from dataclasses import dataclass, replace

import numpy as np

from core.data.dataset import ClassMap
from core.data.importing import addresses
from core.data.importing.choices import Choices, column_named
from core.data.importing.class_map import BENIGN, label_key, make_class_map
from core.data.importing.gathering import Column, Gathered, check_complete
from core.data.reading import limits, names, usual_names
from core.data.reading.cells import EMPTY
from core.errors import HardsightError
from core.records import Array

_USUALLY_BENIGN = ("benign", "normal", "legitimate", "0", "false", "-")
_MOST_LABELS = 100 * limits.CLASSES  # before any are merged


@dataclass(frozen=True, eq=False)
class RowLabels:
    """The labels as given, before any is renamed or merged."""

    labels: list[str]  # those that occur; the blank one is `EMPTY`
    codes: Array  # (rows,) positions in `labels`
    column: str  # empty if no column holds them
    address_columns: tuple[str, ...]
    unnamed: str | None  # the benign label of flows that no attacker is part of, if nothing else is

    @property
    def source(self) -> str:
        return f"'{self.column}'" if self.column else "the flows"


@dataclass(frozen=True, eq=False)
class RowClasses:
    classes: list[str]  # the benign one first
    y: Array  # (rows,) positions in `classes`; -1 for a row with no label
    class_map: ClassMap


def likely_label(found: Gathered) -> str | None:
    likely = [name for name in found.columns if usual_names.LABEL.fullmatch(names.key(name))]
    return min(likely, key=lambda name: names.key(name) != "label", default=None)


def likely_benign(labels: list[str]) -> str | None:
    by_key = {label_key(name): name for name in labels}
    return next((by_key[name] for name in _USUALLY_BENIGN if name in by_key), None)


def row_labels(found: Gathered, choices: Choices) -> RowLabels:
    """An attacker's address comes before the file's label, and that before the column's."""
    column = _label_column(found, choices.label)
    unnamed = None
    if column:
        labels, codes = column.categories()
        if len(labels) > _MOST_LABELS:
            limits.check(len(labels), limits.CLASSES, "classes", f"The column '{column.name}'")
    else:
        unnamed = _unnamed_label(found, choices)
        labels = [unnamed or EMPTY]
        codes = np.zeros(found.rows, np.int32)
    starts = [0, *found.ends]
    for file, label in choices.file_labels.items():
        codes[starts[file] : starts[file + 1]] = _position(labels, label)
    ends = _address_columns(found) if choices.attackers else []
    if ends:
        check_complete(found, [end.name for end in ends])
        _label_attackers(ends, choices.attackers, labels, codes)
    if column and column.name in found.lacking and EMPTY in labels:
        _check_files_have_labels(found, column, codes == labels.index(EMPTY))
    used = np.flatnonzero(np.bincount(codes))
    return RowLabels(
        labels=[labels[index] for index in used],
        codes=np.searchsorted(used, codes),
        column=column.name if column else "",
        address_columns=tuple(end.name for end in ends),
        unnamed=unnamed,
    )


def row_classes(given: RowLabels, choices: Choices) -> RowClasses:
    benign = choices.benign_labels
    if given.unnamed in given.labels:
        benign = (*benign, given.unnamed)
    if given.labels != [EMPTY] and len(given.labels) == 1:
        raise HardsightError(one_class_message(given.source, given.labels[0]))
    if not benign:
        raise HardsightError("Say which labels are benign.", options=("benign",))
    source = f"The column {given.source}" if given.column else "The data"
    if not choices.renames and "*" not in "".join(benign):  # likely the wrong column
        limits.check(len(given.labels) - len(benign), limits.CLASSES, "classes", source)
    class_map, benign_class = make_class_map(given.labels, benign, choices.renames, given.source)
    attacks = sorted(set(class_map.classes.values()) - {benign_class}, key=label_key)
    classes = [benign_class, *attacks]
    limits.check(len(classes), limits.CLASSES, "classes", source)
    positions = {label: classes.index(name) for label, name in class_map.classes.items()}
    y = np.array([positions.get(label, -1) for label in given.labels], np.int32)[given.codes]
    class_map = replace(
        class_map, attackers=choices.attackers, address_columns=given.address_columns
    )
    return RowClasses(classes, y, class_map)


def one_class_message(source: str, name: str) -> str:
    return (
        f"Every row of {source} is of one class, {name}, and training takes at least two. "
        "The file can still be scored."
    )


def _label_column(found: Gathered, name: str | None) -> Column | None:
    if name is None:
        return None
    if found.headerless and not names.find(name, list(found.columns)):
        name = "label" if usual_names.LABEL.fullmatch(names.key(name)) else name
    return column_named(found, name)


def _check_files_have_labels(found: Gathered, column: Column, blank: Array) -> None:
    """A file without the label column would lose all its rows, or pass for benign."""
    for name, own in zip(found.checksums, np.split(blank, found.ends[:-1]), strict=True):
        if own.all():
            raise HardsightError(
                f"{name} has no labels in '{column.name}'. Add them, or give the file one label.",
                options=("labelled",),
            )


def _unnamed_label(found: Gathered, choices: Choices) -> str | None:
    """With no label column, the label of the rows whose file has none, if there are such rows."""
    unlabelled = [name for n, name in enumerate(found.checksums) if n not in choices.file_labels]
    if not unlabelled:
        return None
    if not choices.attackers:
        raise HardsightError(
            f"Nothing labels the flows of {unlabelled[0]}. Name the label column, give the file "
            "one label, or give the attacker's address.",
            options=("label", "labelled", "attack-from"),
        )
    plain = (each for each in choices.benign_labels if "*" not in each and label_key(each) != EMPTY)
    return next(plain, BENIGN)


def _position(labels: list[str], label: str) -> int:
    """Where the label is among `labels`, to which it is added if it is new."""
    keys = [label_key(each) for each in labels]
    if label_key(label) == EMPTY:
        raise HardsightError("The label of a file or of an attacker cannot be blank.")
    if label_key(label) in keys:
        return keys.index(label_key(label))
    labels.append(" ".join(label.split()))
    return len(labels) - 1


def _address_columns(found: Gathered) -> list[Column]:
    """The two ends by name, which passes over routers and next hops; or else by their values."""
    holding = [
        column
        for column in found.columns.values()
        if any(addresses.addresses_in(cell) for cell in column.sample(200))
    ]
    named = [column for column in found.columns.values() if _is_end(column.name)]
    ends = named if len(named) >= 2 else [*named, *(c for c in holding if c not in named)]
    if not ends:
        raise HardsightError(
            "No column holds IP addresses, so the attacker's flows cannot be found.",
            options=("label", "labelled"),
        )
    return ends


def _is_end(name: str) -> bool:
    key = names.key(name)
    is_host = usual_names.SOURCE_HOST.fullmatch(key) or usual_names.TARGET_HOST.fullmatch(key)
    return bool(is_host) and "mac" not in key


def _label_attackers(
    ends: list[Column], attackers: dict[str, str], labels: list[str], codes: Array
) -> None:
    networks = [addresses.network_of(text) for text in attackers]
    attacker = addresses.attacker_of([end.texts() for end in ends], networks)
    for index, (address, label) in enumerate(attackers.items()):
        rows = attacker == index
        if not rows.any():
            raise HardsightError(
                f"No flow is labelled by {address}: it is not in "
                f"{' or '.join(repr(end.name) for end in ends)}, or another address comes first.",
                options=("attack-from",),
            )
        codes[rows] = _position(labels, label)
