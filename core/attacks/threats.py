"""Threat models: what an attacker may do to a row."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from core.attacks.regions import Region, RuledRegion, ShapedRegion
from core.blocks import BLOCK, map_blocks
from core.caching import cached_property
from core.data.encoding import Encoder, Rows
from core.data.reach import Box, Reach
from core.data.shaping.layout import Layout
from core.data.shaping.levers import Levers
from core.errors import HardsightError, choose
from core.records import Array

SHAPING = "shaping"
WHOLE_REACH = 1.0  # the epsilon under `shaping`, which has none: it holds nothing back


def checked_epsilon(epsilon: float) -> float:
    if not 0 <= epsilon <= 1:
        raise HardsightError(f"Epsilon must be between 0 and 1, not {epsilon:g}.")
    return float(epsilon)


@dataclass(frozen=True)
class Threat:
    """One of `ALL_THREATS`, over one encoding."""

    name: str
    encoder: Encoder
    levers: Levers = field(default_factory=Levers)  # under `shaping`

    def __post_init__(self) -> None:
        choose(ALL_THREATS, self.name, "threat model")

    @property
    def kind(self) -> "ThreatKind":
        return ALL_THREATS[self.name]

    @cached_property
    def width(self) -> int:
        """How many of the leading encoded columns may move."""
        moves_categories = self.kind.blends_categories
        if self.name == SHAPING:
            moves_categories = Layout(self.encoder.schema, self.levers).moves_categories
        return len(self.encoder.columns if moves_categories else self.encoder.numeric)

    @property
    def block(self) -> int:
        """How many rows to attack together. Rules cost much for each call, and little a row."""
        return BLOCK if self.kind.region is Region else 3 * BLOCK

    def region(self, source: Rows, epsilon: float | Array) -> Region:
        """What is within reach of each row. `epsilon` is one radius, or one for each row."""
        radii = np.broadcast_to(np.asarray(epsilon, np.float32), len(source))[:, None]
        return self.kind.region(self, source, radii)

    def box(self, source: Rows, epsilon: float | Array) -> Box:
        """The corners of each row's region. Attacks, proofs and robust training all use these."""
        radii = np.broadcast_to(epsilon, len(source))
        blocks = map_blocks(lambda part: self.region(source[part], radii[part]).box, len(source))
        lows, highs = zip(*blocks, strict=True)
        return np.concatenate(lows), np.concatenate(highs)

    def reach(self, source: Rows, epsilon: float | Array) -> Reach:
        """The same box, as provers take it."""
        if self.name == SHAPING:
            region = cast(ShapedRegion, self.region(source, epsilon))
            return Reach(self.encoder, source, region.box, region.raw_box)
        return Reach(self.encoder, source, self.box(source, epsilon))


@dataclass(frozen=True)
class ThreatKind:
    about: str
    region: type[Region]
    blends_categories: bool = False  # one-hot columns move too


# Those that have an epsilon, from the widest to the narrowest: each lies inside the one before.
THREATS = {
    "unconstrained": ThreatKind(
        "Every encoded column may move, parts of a category included, as in the papers.",
        Region,
        blends_categories=True,
    ),
    "numeric": ThreatKind("Numeric features may move either way. Categories stay.", Region),
    "realistic": ThreatKind(
        "Only what the sender controls may move, and the flow must stay a possible one.",
        RuledRegion,
    ),
}
ALL_THREATS = {
    **THREATS,
    SHAPING: ThreatKind(
        "The real attacker: it pads, slows, adds packets and sets its own header fields. It has "
        "no epsilon.",
        ShapedRegion,
    ),
}
