"""Where a format's declaration meets a schema: which columns the levers act on, or set."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from core.data.builtin import demo
from core.data.formats import cic_meters
from core.data.formats.catalog import Recognised, recognise
from core.data.formats.declaration import Format
from core.data.formats.sender import Header, Total
from core.data.reading import names
from core.data.roles import derived_features
from core.data.schema import Control, Schema
from core.data.shaping.levers import Levers
from core.errors import HardsightError

_NO_FORMAT = Format("", "", (), telling="")


@dataclass(frozen=True)
class Field:
    """A feature that the sender sets directly."""

    position: int
    words: str
    control: Control = "free"
    fixed_for: tuple[str, ...] = ()
    header: Header | None = None


@lru_cache(maxsize=64)
def _recognised(columns: tuple[str, ...]) -> Recognised:
    if set(demo.SCHEMA.names) <= set(columns):
        return Recognised(demo.FORMAT, {each.name: each for each in demo.FEATURES}, {})
    return recognise(columns) or Recognised(_NO_FORMAT, {}, {})


def has_levers(schema: Schema) -> bool:
    """Whether it is known what a sender can do to such rows."""
    found = _recognised(schema.names).format
    if found is cic_meters.CORRECTED:
        return schema.shapeable
    return found is not _NO_FORMAT or schema.roles_known


def check_levers(schema: Schema) -> None:
    if has_levers(schema):
        return
    if _recognised(schema.names).format is cic_meters.CORRECTED:
        raise HardsightError(
            "These CICFlowMeter rows cannot be shaped: they lack a column of the packets sent, or "
            "do not follow the meter's formulas."
        )
    raise HardsightError(
        "Nothing is known of what a sender controls in this data, so its flows cannot be shaped. "
        "Give its features their roles when you add it."
    )


class Layout:
    """The schema's columns under their declared names, and the levers that its roles leave on."""

    def __init__(self, schema: Schema, levers: Levers) -> None:
        known = _recognised(schema.names)
        self.is_cic = known.format is cic_meters.CORRECTED
        check_levers(schema)
        self.schema = schema
        self.format = known.format
        self.sender = known.format.sender
        self.position = {name: schema.position[column] for name, column in known.columns.items()}
        self.derived = {schema.position[name] for name in derived_features(schema)}
        # Features whose role is the user's word or a guess, and not the format's.
        self._own_roles = {
            index: feature
            for index, feature in enumerate(schema.features)
            if index not in self.derived
            and (
                feature.name not in known.features
                or feature.control != known.features[feature.name].control
            )
        }
        self.fields = self._fields(levers)
        self.pinned = {
            index
            for index, feature in self._own_roles.items()
            if feature.control == "fixed" and index not in self.fields
        }
        self.total = next((each for each in self.sender.totals if self.has(each.name)), Total(""))
        self.duration = self.sender.spans[0].total if self.sender.spans else ""
        self.levers = self._left_on(levers)
        self.pad, self.slow, self.extra = self.levers.amounts

    def has(self, name: str) -> bool:
        """Whether the table holds that declared column, as numbers."""
        index = self.position.get(name)
        return index is not None and self.schema.features[index].kind != "categorical"

    def columns(self, *declared: str) -> tuple[str, ...]:
        """The table's own names for those that it holds."""
        return tuple(self.schema.names[self.position[name]] for name in declared if self.has(name))

    def is_on(self, lever: str) -> bool:
        return {"pad": self.pad > 0, "slow": self.slow > 1, "extra": self.extra > 0}[lever]

    @property
    def moves_categories(self) -> bool:
        loose = (name for each in self.sender.unbounded for name in each.names)
        moving = {*self.fields, *(self.position[name] for name in loose if name in self.position)}
        return any(self.schema.features[index].kind == "categorical" for index in moving)

    def whole_range(self, index: int) -> tuple[float, float]:
        """The lowest and highest value of a feature. Category -1 is one that was never seen."""
        feature = self.schema.features[index]
        if feature.kind == "categorical":
            return -1.0, len(feature.categories) - 1.0
        return float(self.schema.lows[index]), float(self.schema.highs[index])

    def _left_on(self, levers: Levers) -> Levers:
        def is_pinned(name: str) -> bool:
            return self.has(name) and self.position[name] in self.pinned

        if self.format is _NO_FORMAT:
            return Levers()
        if is_pinned(self.total.name):
            levers = replace(levers, pad=0.0, extra=levers.extra if self.total.link is None else 0)
        if is_pinned(self.duration):
            levers = replace(levers, slow=1.0)
        if is_pinned(self.sender.packets):
            levers = replace(levers, extra=0.0)
        return levers

    def _fields(self, levers: Levers) -> dict[int, Field]:
        found = {}
        for header in self.sender.headers if levers.fields else ():
            if self.has(header.name):
                index = self.position[header.name]
                found[index] = Field(index, header.words, header=header)
        for name in filter(self.has, self.sender.paced if levers.pace else ()):
            index = self.position[name]
            found[index] = Field(index, self.schema.names[index])
        for index, feature in self._own_roles.items():
            declared = found.pop(index, Field(index, feature.name))
            if feature.control != "fixed" and levers.fields:
                found[index] = replace(declared, control=feature.control)
        found = {
            index: replace(field, fixed_for=self.schema.features[index].fixed_for)
            for index, field in found.items()
            if index not in self.derived
        }
        for index in map(self._marked, levers.sets):
            name = self.schema.names[index]
            found[index] = Field(index, found[index].words if index in found else name)
        return dict(sorted(found.items()))

    def _marked(self, asked: str) -> int:
        name = names.find(asked, self.schema.names)
        if name is None:
            raise HardsightError(
                f"There is no feature '{asked}'. The features are: {', '.join(self.schema.names)}."
            )
        if self.schema.position[name] in self.derived:
            raise HardsightError(f"'{name}' follows from other features, so no sender sets it.")
        return self.schema.position[name]

    def free_rows(self, field: Field, y: np.ndarray) -> np.ndarray:
        """The rows whose class would still be that attack if the field moved."""
        return np.array([name not in field.fixed_for for name in self.schema.classes])[y]
