"""A box about each row, in encoded and in raw values: what provers are given."""

from dataclasses import dataclass

import numpy as np

from core.caching import cached_property
from core.data.encoding import Encoder, Rows
from core.records import Array

Box = tuple[Array, Array]  # the lowest and the highest corner of each row


@dataclass(frozen=True, eq=False)
class Reach:
    encoder: Encoder
    rows: Rows
    encoded: Box  # of the leading columns; the others stay
    given_raw: Box | None = None  # where the threat works in raw units

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Array | slice) -> "Reach":
        low, high = self.encoded
        raw = self.given_raw and (self.given_raw[0][rows], self.given_raw[1][rows])
        return Reach(self.encoder, self.rows[rows], (low[rows], high[rows]), raw)

    @cached_property
    def raw(self) -> Box:
        """Shape (rows, features). A category that can change spans all codes, from -1."""
        if self.given_raw is not None:
            return self.given_raw
        encoder = self.encoder
        count = len(encoder.numeric)
        ends = [encoder.decode(corner[:, :count], self.rows) for corner in self.encoded]
        low = np.minimum(np.minimum(*ends), self.rows.raw)
        high = np.maximum(np.maximum(*ends), self.rows.raw)
        if self.encoded[0].shape[1] > count:
            for name in encoder.categories:
                index = encoder.schema.position[name]
                changes = self._can_change(encoder.groups[name])
                low[changes, index] = -1
                high[changes, index] = len(encoder.schema[name].categories) - 1
        return low, high

    def point_between(self, raw: Box, stays: Array) -> Array:
        """Encoded points whose numbers lie in a part of the raw box, or else `stay` as they are."""
        numeric = self.encoder.numeric
        point = self.rows.x[:, : self.encoded[0].shape[1]].copy()
        low, high = (self.encoder.scale(corner[:, numeric]) for corner in raw)
        point[:, : len(numeric)] = np.where(
            stays[:, numeric], point[:, : len(numeric)], (low + high) / 2
        )
        return np.clip(point, *self.encoded)

    def _can_change(self, group: Array) -> Array:
        """A blend counts as its largest part."""
        low, high = (corner[:, group] for corner in self.encoded)
        own = self.rows.x[:, group] > 0
        return (low < high).any(1) & (np.where(own, 0, high).max(1) >= (low * own).max(1))
