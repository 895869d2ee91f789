"""Which class each label belongs to: the benign labels merged, and any renamed."""

import re
from collections.abc import Iterable, Mapping, Sequence

from core.data.dataset import ClassMap
from core.data.reading.cells import EMPTY, category_key
from core.errors import HardsightError

BENIGN = "benign"  # the class of several benign labels, or of a blank one
_LISTED = 30


def label_key(label: str) -> str:
    return category_key(" ".join(label.split()))


def matching(pattern: str, labels: Iterable[str]) -> list[str]:
    """The label that is spelt as the pattern, or else those that fit it with any text for `*`."""
    wanted = label_key(pattern)
    keys = {label: label_key(label) for label in labels}
    if exact := [label for label, key in keys.items() if key == wanted]:
        return exact
    return [label for label, key in keys.items() if _fits(wanted, key)]


def parse_renames(entries: Iterable[str]) -> dict[str, str]:
    """Entries `OLD=NEW`. The old label may itself hold `=`."""
    renames: dict[str, str] = {}
    for entry in entries:
        old, equals, new = (part.strip() for part in entry.rpartition("="))
        if not equals:
            raise HardsightError(f"Write '{entry}' as OLD=NEW.", options=("rename",))
        if renames.setdefault(old, new) != new:
            raise HardsightError(f"'{old}' is given two new names.", options=("rename",))
    return renames


def make_class_map(
    labels: Sequence[str], benign: Sequence[str], renames: Mapping[str, str], source: str
) -> tuple[ClassMap, str]:
    """The class of each of the `labels`, and the benign class. A blank label has none, unless it
    is chosen as benign or renamed. `source` says where the labels are from, for messages."""
    chosen = {label for pattern in benign for label in matching(pattern, labels)}
    names = _renamed(labels, chosen, renames)
    for pattern in benign:
        new_names = matching(pattern, names.values())
        if not new_names and not matching(pattern, labels):
            raise HardsightError(
                f"No row of {source} is '{pattern}'. The labels are: {listed(labels)}.",
                options=("benign",),
            )
        chosen |= {label for label in labels if names[label] in new_names}
    benign_class = _benign_class(names, chosen, renames)
    for old in renames:
        if not matching(old, labels) and label_key(old) != BENIGN:
            raise HardsightError(
                f"There is no label '{old}' to rename. The labels are: {listed(labels)}.",
                options=("rename",),
            )
    classes = {label: benign_class if label in chosen else names[label] for label in labels}
    spellings = {label_key(benign_class): benign_class}
    classes = {
        label: spellings.setdefault(label_key(name), name)
        for label, name in classes.items()
        if name != EMPTY
    }
    patterns = dict.fromkeys(benign, benign_class)
    patterns |= {old: new for old, new in renames.items() if old not in patterns}
    wildcards = {pattern: name for pattern, name in patterns.items() if "*" in pattern}
    return ClassMap(classes, wildcards), benign_class


def class_by_wildcard(class_map: ClassMap, label: str) -> str | None:
    """The class of a label that the imported rows did not have."""
    key = label_key(label)
    fitting = (name for each, name in class_map.wildcards.items() if _fits(label_key(each), key))
    return next(fitting, None)


def listed(labels: Sequence[str]) -> str:
    more = f", and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else ""
    return ", ".join(labels[:_LISTED]) + more


def _fits(pattern: str, key: str) -> bool:
    if "*" not in pattern or key == EMPTY:
        return False
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", pattern))), key))


def _renamed(labels: Sequence[str], benign: set[str], renames: Mapping[str, str]) -> dict[str, str]:
    """Each label's new name. A label's own entry comes before any wildcard, and a wildcard that
    fits benign labels and attacks renames only the attacks."""
    names: dict[str, str] = {}
    for old in sorted(renames, key=lambda each: "*" in each):
        new = " ".join(renames[old].split())
        if label_key(new) == EMPTY:
            raise HardsightError(f"The new name of '{old}' is blank.", options=("rename",))
        fitting = matching(old, labels)
        for label in [each for each in fitting if each not in benign] or fitting:
            names.setdefault(label, new)
    return {label: names.get(label, label) for label in labels}


def _benign_class(names: Mapping[str, str], benign: set[str], renames: Mapping[str, str]) -> str:
    own = {label_key(names[label]): names[label] for label in sorted(benign)}
    if len(own) == 1 and EMPTY not in own:
        return next(iter(own.values()))
    given = (" ".join(new.split()) for old, new in renames.items() if label_key(old) == BENIGN)
    if name := next(given, None):
        return name
    for label in names.keys() - benign:
        if label_key(label) == label_key(names[label]) == BENIGN:
            raise HardsightError(
                f"The benign labels become the class '{BENIGN}', but the label '{label}' is not "
                "among them. Add it, or rename it.",
                options=("benign", "rename"),
            )
    return own.get(BENIGN, BENIGN)
