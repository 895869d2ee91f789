"""What a user decides about an import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from core.data.importing.gathering import Column, Gathered
from core.data.reading import names
from core.data.reading.files import Source, name_of
from core.errors import HardsightError


@dataclass(frozen=True)
class Choices:
    label: str | None = None  # the column of labels
    benign: str | tuple[str, ...] = ()  # labels, where `*` is any text and "" the blank label
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()  # even if they look like identifiers or second labels
    split_time: str | None = None
    split_by: str | None = None
    test_files: int = 0  # how many of the last files are the test set
    file_labels: dict[int, str] = field(default_factory=dict)  # a file's position -> its label
    attackers: dict[str, str] = field(default_factory=dict)  # address or network -> label
    renames: dict[str, str] = field(default_factory=dict)  # label, where `*` is any text -> class
    roles: dict[str, str] = field(default_factory=dict)  # feature -> what a sender can do to it

    @property
    def benign_labels(self) -> tuple[str, ...]:
        return (self.benign,) if isinstance(self.benign, str) else self.benign


def column_named(found: Gathered, name: str) -> Column:
    match = names.find(name, list(found.columns))
    if match is None:
        raise HardsightError(
            f"There is no column '{name}'. The columns are: {', '.join(found.columns)}."
        )
    return found.columns[match]


def arrange_sources(
    plain: Sequence[Source], labelled: Mapping[str, Sequence[Source]], tests: Sequence[Source]
) -> tuple[list[Source], dict[int, str]]:
    """The sources in the order to read them, the tests last, and `Choices.file_labels`.

    A labelled source that is also among the others is read once, in that place.
    """
    label_of: dict[object, str] = {}
    placed = {_identity(source) for source in (*plain, *tests)}
    sources = list(plain)
    for label, own in labelled.items():
        for source in own:
            if label_of.setdefault(_identity(source), label) != label:
                raise HardsightError(
                    f"{name_of(source)} is given two labels.", options=("labelled",)
                )
            if _identity(source) not in placed:
                placed.add(_identity(source))
                sources.append(source)
    if not sources:
        raise HardsightError("Give at least one DataFrame or file of flows.")
    sources += tests
    identities = enumerate(map(_identity, sources))
    return sources, {place: label_of[each] for place, each in identities if each in label_of}


def _identity(source: Source) -> object:
    return source.resolve() if isinstance(source, Path) else id(source)
