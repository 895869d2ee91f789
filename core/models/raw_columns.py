"""The columns of a model that was trained elsewhere, each a function of one raw feature."""

from dataclasses import dataclass

import numpy as np

from core.caching import cached_property
from core.data.reach import Box, Reach
from core.ensemble import LARGEST
from core.proofs.questions import Cells
from core.records import Array, Record


@dataclass(frozen=True, eq=False)
class Column(Record):
    """The raw feature as it is, unless a table or a curve is given."""

    feature: int
    table: Array | None = None  # a value for each category; the last is for an unknown one
    knots: Array | None = None  # of a monotone curve that is straight between them
    values: Array | None = None
    fill: float | None = None  # its value where the cell is empty; by default NaN

    @property
    def is_plain(self) -> bool:
        return self.table is None and self.knots is None

    def at(self, raw: Array) -> Array:
        if self.table is not None:
            return self.table[raw.astype(np.intp)]
        if self.knots is not None and self.values is not None:
            return np.interp(raw, self.knots, self.values)
        return raw

    def between(self, low: Array, high: Array) -> Box:
        ends = self.at(low), self.at(high)
        if self.table is None:
            return np.minimum(*ends), np.maximum(*ends)
        stays = low == high
        return np.where(stays, ends[0], self.table.min()), np.where(
            stays, ends[0], self.table.max()
        )


@dataclass(frozen=True, eq=False)
class RawColumns(Record):
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.columns)

    def values(self, raw: Array) -> Array:
        """Shape (rows, columns), in float64."""
        values = np.clip(raw.take(self._features, 1), -LARGEST, LARGEST)
        empty = self._empty(values)
        for place in self._mapped:
            values[:, place] = self.columns[place].at(values[:, place])
        return np.where(empty, self._fills, values) if empty.any() else values

    def cells(self, reach: Reach) -> Cells:
        """Every value that each column can take. An empty cell may stay so, or get a value."""
        low, high = (np.clip(c.take(self._features, 1), -LARGEST, LARGEST) for c in reach.raw)
        empty = self._empty(reach.rows.raw.take(self._features, 1))
        absent = empty & (low == high)
        for place in self._mapped:
            low[:, place], high[:, place] = self.columns[place].between(
                low[:, place], high[:, place]
            )
        low[absent] = np.inf
        high[absent] = -np.inf
        fills = np.where(empty, self._fills, np.nan)
        return Cells(np.fmin(low, fills), np.fmax(high, fills), empty & np.isnan(fills))

    def point_in(self, cells: Cells, reach: Reach) -> Array:
        """Encoded points in the cells, as far as plain columns tell."""
        values = self.values(reach.rows.raw)
        inside = np.where(
            np.isnan(values), cells.missing, (cells.low <= values) & (values <= cells.high)
        )
        low, high = (corner.copy() for corner in reach.raw)
        stays = np.ones(low.shape, bool)
        for place, column in enumerate(self.columns):
            if column.is_plain:
                moves = ~inside[:, place]
                low[moves, column.feature] = cells.low[moves, place]
                high[moves, column.feature] = cells.high[moves, place]
                stays[moves, column.feature] = False
        return reach.point_between((low, high), stays)

    def _empty(self, values: Array) -> Array:
        """Raw rows hold an empty cell as -0."""
        return (values == 0) & np.signbit(values) & self._is_number

    @cached_property
    def _features(self) -> Array:
        return np.array([column.feature for column in self.columns])

    @cached_property
    def _is_number(self) -> Array:
        return np.array([column.table is None for column in self.columns])

    @cached_property
    def _mapped(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if not column.is_plain]

    @cached_property
    def _fills(self) -> Array:
        return np.array([np.nan if each.fill is None else each.fill for each in self.columns])
