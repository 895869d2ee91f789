"""What is within a threat's reach of some rows: a box, and a way to make valid rows in it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.attacks.chain import Chain
from core.caching import cached_property
from core.data.encoding import Inputs, LazyInputs, Rows
from core.data.reach import Box
from core.data.rules.validity import Validity, snap
from core.data.shaping.shaper import Shaper
from core.records import Array

if TYPE_CHECKING:
    from core.attacks.threats import Threat

TOLERANCE = 1e-6  # float32 rounding of x + epsilon
Subset = Array | slice
ALL = slice(None)


@dataclass(frozen=True)
class Settled:
    """Changed rows after repair: their movable columns, and whether each is allowed."""

    z: Array
    allowed: Array
    raw: Array | None = None  # only where repair works in raw units

    def put(self, rows: Array, others: "Settled") -> None:
        """Replace some of the rows, in place."""
        self.z[rows] = others.z
        self.allowed[rows] = others.allowed
        if self.raw is not None:
            self.raw[rows] = others.raw


@dataclass(frozen=True, eq=False)
class Region:
    """A box about each source row. Points `z` hold only the threat's movable columns."""

    threat: "Threat"
    source: Rows
    epsilon: Array

    @cached_property
    def origin(self) -> Array:
        return np.ascontiguousarray(self.source.x[:, : self.threat.width])

    @cached_property
    def box(self) -> Box:
        """Lowest and highest corner. Every allowed row lies between them."""
        return np.maximum(self.origin - self.epsilon, 0), np.minimum(self.origin + self.epsilon, 1)

    @property
    def movable(self) -> Array:
        """A mask of the columns that an attacker sets directly in each row."""
        return np.ones(self.origin.shape, bool)

    def whole(self, z: Array, rows: Subset = ALL) -> Array:
        """Encoded rows from their movable columns."""
        return np.concatenate([z, self.source.x[rows, z.shape[1] :]], axis=1)

    def inputs(self, settled: Settled, rows: Subset = ALL) -> Inputs:
        """Settled rows as a detector is shown them."""
        x = self.whole(settled.z, rows)
        raw = settled.raw
        if raw is None:
            return LazyInputs(x, lambda: self.threat.encoder.decode(x, self.source[rows]))
        return LazyInputs(x, lambda: raw)

    def random_point(self, random: np.random.Generator) -> Array:
        low, high = self.box
        return low + (high - low) * random.random(low.shape, np.float32)

    def settle(self, z: Array, rows: Subset = ALL) -> Settled:
        z = np.clip(z, 0, 1)
        return Settled(z, ~np.any(self._too_far(z, rows), axis=1))

    def approach(self, start: Array, goal: Array) -> tuple[Array, Settled]:
        """The furthest allowed point from `start` towards `goal`, before and after repair."""
        z = np.clip(goal, *self.box)
        return z, Settled(z, np.ones(len(z), bool))

    def _too_far(self, z: Array, rows: Subset) -> Array:
        return ~(np.abs(z - self.origin[rows]) <= self.epsilon[rows] + TOLERANCE)  # NaN is too far


class RuledRegion(Region):
    """The part of the box that the attacker controls and the dataset's rules allow."""

    @cached_property
    def validity(self) -> Validity:
        return Validity(self.threat.encoder.schema, self.source.raw)

    @cached_property
    def box(self) -> Box:
        encoder = self.threat.encoder
        numeric = encoder.numeric
        steps = encoder.schema.steps[encoder.numeric]
        follows = self.validity.derived[numeric]
        corners = []
        for sign, inward, may in zip((-1, 1), (np.ceil, np.floor), self._directions, strict=True):
            reach = np.clip(self.origin + sign * (self.epsilon + TOLERANCE / 2), 0, 1)
            # Corners lie on the value grid, so rounding a point never takes it out of the box.
            on_grid = encoder.scale(snap(encoder.unscale(reach), steps, _forgiving(inward, sign)))
            corner = np.where(follows, reach, np.where(may[:, numeric], on_grid, self.origin))
            corners.append(np.where(sign * (corner - self.origin) > 0, corner, self.origin))
        return corners[0], corners[1]

    @property
    def movable(self) -> Array:
        low, high = self.box
        return (low < high) & ~self.validity.derived[self.threat.encoder.numeric]

    def settle(self, z: Array, rows: Subset = ALL) -> Settled:
        encoder = self.threat.encoder
        source = self.source[rows]
        down, up = (mask[rows] for mask in self._directions)
        finite = np.isfinite(z).all(1)
        raw = encoder.decode(np.clip(np.where(finite[:, None], z, self.origin[rows]), 0, 1), source)
        raw = np.where(np.where(raw < source.raw, down, up), raw, source.raw)
        raw = self.validity.repair(raw, rows)
        z = encoder.scale(raw[:, encoder.numeric])
        controlled = (raw == source.raw) | np.where(raw < source.raw, down, up)
        allowed = finite & (controlled | self.validity.derived).all(1)
        allowed &= self.validity.valid(raw, rows) & ~self._too_far(z, rows).any(1)
        return Settled(z, allowed, raw)

    def approach(self, start: Array, goal: Array, rows: Subset = ALL) -> tuple[Array, Settled]:
        index = np.arange(len(self.source))[rows]
        z = np.clip(goal, *(corner[rows] for corner in self.box))
        settled = self.settle(z, rows)
        left = np.flatnonzero(~settled.allowed)
        for keep in (0.5, 0.5, 0.0, None):
            if not len(left):
                break
            # Hold back only what is to blame; at last, everything.
            blamed = keep is None or self.to_blame(
                settled.z[left], z[left] - start[left], index[left]
            )
            shorter = start[left] + (keep or 0.0) * (z[left] - start[left])
            z[left] = np.where(blamed, shorter, z[left])
            again = self.settle(z[left], index[left])
            settled.put(left, again)
            left = left[~again.allowed]
        return z, settled

    def to_blame(self, refused: Array, move: Array, rows: Subset) -> Array:
        """For settled rows that are not allowed, a mask of the columns whose `move` pushed a
        feature out of reach. Where none is out of reach, it marks them all."""
        too_far = self._too_far(refused, rows)
        numeric = self.threat.encoder.numeric
        pushed_by = self.validity.pushed_by[np.ix_(numeric, numeric)].astype(np.float32)
        suspects = (too_far.astype(np.float32) @ pushed_by > 0) | ~too_far.any(1, keepdims=True)
        # The slopes clear some of those, unless they miss a jump.
        outward = np.where(too_far, np.sign(refused - self.origin[rows]), 0)
        pushing = suspects & (self.chain.total(outward, rows) * move > 0)
        return np.where(pushing.any(1, keepdims=True), pushing, suspects)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.threat.encoder, self.validity, self.origin)

    @cached_property
    def _directions(self) -> tuple[Array, Array]:
        return self.threat.encoder.schema.directions(self.source.y)


class ShapedRegion(RuledRegion):
    """The flows that a sender's levers make of each attack flow. Benign flows stay as they are."""

    @cached_property
    def shaper(self) -> Shaper:
        schema = self.threat.encoder.schema
        return Shaper(schema, self.threat.levers, self.source.raw, self.source.y)

    @cached_property
    def validity(self) -> Validity:
        return self.shaper.validity

    @cached_property
    def raw_box(self) -> Box:
        low, high = (
            np.where(self._is_attack[:, None], corner, self.source.raw)
            for corner in self.shaper.reach
        )
        return low, high

    @cached_property
    def box(self) -> Box:
        encoder = self.threat.encoder
        count = len(encoder.numeric)
        low, high = self.origin.copy(), self.origin.copy()
        for corner, raw in zip((low, high), self.raw_box, strict=True):
            corner[:, :count] = encoder.scale(raw[:, encoder.numeric])
        for name in encoder.categories if self.threat.width > count else ():
            index = encoder.schema.position[name]
            changes = np.flatnonzero(self.raw_box[0][:, index] < self.raw_box[1][:, index])
            low[changes[:, None], encoder.groups[name]] = 0
            high[changes[:, None], encoder.groups[name]] = 1
        return low, high

    @property
    def movable(self) -> Array:
        low, high = self.box
        movable = low < high
        numeric = self.threat.encoder.numeric
        movable[:, : len(numeric)] &= ~self.validity.derived[numeric]
        return movable

    def settle(self, z: Array, rows: Subset = ALL) -> Settled:
        """The flow of the levers' settings that come nearest to `z`."""
        encoder = self.threat.encoder
        index = np.arange(len(self.source))[rows]
        z = np.clip(np.where(np.isfinite(z), z, self.origin[rows]), 0, 1)
        settings = self.shaper.settings_towards(encoder.decode(z, self.source[rows]), index)
        settings = np.where(self._is_attack[index, None], settings, self.shaper.neutral[index])
        raw = self.shaper.shape(settings, index)
        return Settled(encoder.encode(raw)[:, : self.threat.width], self.allows(raw, rows), raw)

    def allows(self, raw: Array, rows: Subset = ALL) -> Array:
        """Whether each flow is a valid one, and within its source's reach."""
        low, high = (corner[rows] for corner in self.raw_box)
        return ((low <= raw) & (raw <= high)).all(1) & self.validity.valid(raw, rows)

    @cached_property
    def _is_attack(self) -> Array:
        return self.source.y != self.threat.encoder.schema.benign_index


def _forgiving(how: Callable[[Array], Array], sign: int) -> Callable[[Array], Array]:
    """`how`, but a value a rounding error short of a whole number counts as that number."""
    return lambda values: how(values + sign * 1e-6)
