"""What each feature is, which values it takes, and who controls it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from core.caching import cached_property
from core.errors import HardsightError
from core.records import PROSE, Array, Record

Kind = Literal["continuous", "integer", "binary", "categorical"]
Control = Literal["fixed", "up", "down", "free"]
# In raw rows, a numeric cell that the file left empty. All arithmetic takes it for 0, and only a
# user's own model is told the difference.
EMPTY_CELL = -0.0


def is_empty_cell(values: Array) -> Array:
    return (values == 0) & np.signbit(values)


@dataclass(frozen=True)
class Feature(Record):
    name: str
    kind: Kind = "continuous"
    low: float | None = 0.0
    high: float | None = None
    step: float | None = None  # the spacing of a continuous feature's values, if it has one
    categories: tuple[str, ...] = ()
    control: Control = "fixed"  # which way a realistic attacker can move it
    fixed_for: tuple[str, ...] = ()  # classes that would stop being that attack if it moved
    modelled: bool = True  # False for a column that only rules need
    one_hot: tuple[str, ...] = ()  # the file's own column for each category, if it had them
    unit: str = field(default="", metadata=PROSE)
    about: str = field(default="", metadata=PROSE)
    rare: int = 0  # how many of the last categories our models see as the "(other)" before them

    def merged(self, values: Array) -> Array:
        """Raw values as our own models see them: rare categories as one, an empty cell as 0."""
        if self.rare:
            return np.minimum(values, len(self.categories) - self.rare - 1)
        return values + 0.0


@dataclass(frozen=True)
class Relation(Record):
    """A feature that equals, or is bounded by, some arithmetic on others."""

    target: str
    sign: Literal["=", "<=", ">="]
    formula: str  # over x0, x1, ...; see `core.data.rules.formulas`
    terms: tuple[str, ...]  # the feature that each of those stands for
    tolerance: float = 1e-6  # relative, and absolute below 1
    slack: float = 0.0  # absolute: what the file's rounding may add
    text: str = field(default="", metadata=PROSE)  # by default the formula itself


@dataclass(frozen=True)
class Schema(Record):
    """Describes raw rows: one float64 column a feature, categories as their positions."""

    features: tuple[Feature, ...]
    classes: tuple[str, ...]
    benign: str
    rules: tuple[str, ...] = ()  # names in `core.data.rules.rulebook`
    shapeable: bool = False  # whether padding and slow-down can be derived for these rows
    relations: tuple[Relation, ...] = ()  # in the order of repair
    roles_known: bool = True  # False where what a sender controls is only guessed from names

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            raise HardsightError("Two features have the same name.")
        if self.benign not in self.classes:
            raise HardsightError(
                f"The benign class '{self.benign}' is not one of: {', '.join(self.classes)}."
            )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Feature:
        return self.features[self.position[name]]

    @property
    def benign_index(self) -> int:
        return self.classes.index(self.benign)

    @cached_property
    def lows(self) -> Array:
        return np.array([-np.inf if f.low is None else f.low for f in self.features], float)

    @cached_property
    def highs(self) -> Array:
        stated = np.array([np.inf if f.high is None else f.high for f in self.features], float)
        return np.where([f.kind == "binary" for f in self.features], 1.0, stated)

    @cached_property
    def steps(self) -> Array:
        """The spacing of each feature's values; 0 where any value goes."""
        return np.array([f.step or 0.0 if f.kind == "continuous" else 1.0 for f in self.features])

    def directions(self, y: Array) -> tuple[Array, Array]:
        """Masks (rows, features) of what an attacker may lower, and may raise, in each row."""
        free = np.array([[c not in f.fixed_for for f in self.features] for c in self.classes])
        free &= [f.kind != "categorical" for f in self.features]
        down = free & [f.control in ("down", "free") for f in self.features]
        up = free & [f.control in ("up", "free") for f in self.features]
        return down[y], up[y]
