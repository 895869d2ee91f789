"""The table of flow formats, and which of them a table's column names belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.data.formats import (
    argus,
    cic_meters,
    nfdump,
    nfstream,
    nprobe,
    nsl_kdd,
    suricata,
    unsw_nb15,
    zeek,
)
from core.data.formats.declaration import Format
from core.data.reading.names import key
from core.data.schema import Feature

_BY_NAMES = (
    cic_meters.CORRECTED,  # its relatives have the same names, and are told apart by their rows
    *(
        each.FORMAT
        for each in (nsl_kdd, unsw_nb15, zeek, suricata, nprobe, nfdump, argus, nfstream)
    ),
)
FORMATS = {each.name: each for each in (*_BY_NAMES, *cic_meters.METERS)}
CATEGORY_KEYS = {
    key(name)
    for each in _BY_NAMES
    for feature in each.features
    for name in feature.name.split("|")
    if feature.kind == "categorical"
}


@dataclass(frozen=True)
class Recognised:
    format: Format
    features: dict[str, Feature]  # the table's column -> its declaration
    left_out: dict[str, str]  # the table's column -> why it is no feature

    @property
    def columns(self) -> dict[str, str]:
        """The table's column for each name that relations use."""
        return {feature.name.split("|")[0]: column for column, feature in self.features.items()}


def recognise(columns: Sequence[str]) -> Recognised | None:
    """Of the formats whose telling names the table has, the one that declares most of it."""
    keys = {key(column): column for column in columns}

    def among(names: str) -> list[str]:
        return [keys[key(name)] for name in names.split("|") if key(name) in keys]

    found = [
        Recognised(
            each,
            {column: feature for feature in each.features for column in among(feature.name)[:1]},
            {column: why for names, why in each.left_out.items() for column in among(names)},
        )
        for each in _BY_NAMES
        if len(among(each.telling)) >= each.least
    ]
    return max(found, key=lambda each: len(each.features) + len(each.left_out), default=None)
