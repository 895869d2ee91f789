"""Rows under their declared column names: as they were, as they become, and as they could."""

import numpy as np

from core.data.shaping.layout import Layout
from core.records import Array

Values = Array | float


class Table:
    """Some rows of `columns`, which has the shape (features, rows). A missing column is 0."""

    def __init__(self, layout: Layout, columns: Array, index: Array | None = None) -> None:
        self.layout = layout
        self.has = layout.has
        self._columns = columns
        self._index = index
        self._taken: dict[int, Array] = {}

    def __len__(self) -> int:
        return self._columns.shape[1] if self._index is None else len(self._index)

    def __getitem__(self, name: str) -> Array:
        return self.at(self.layout.position[name]) if self.has(name) else np.zeros(len(self))

    def at(self, position: int) -> Array:
        if self._index is None:
            return self._columns[position]
        if position not in self._taken:
            self._taken[position] = self._columns[position].take(self._index)
        return self._taken[position]


class Changed(Table):
    """Rows that are being shaped."""

    def __init__(self, layout: Layout, columns: Array, index: Array) -> None:
        self.columns = columns.take(index, axis=1)
        super().__init__(layout, self.columns)
        self.was = Table(layout, columns, index)
        self.moved: set[str] = set()

    def put(self, name: str, values: Values, where: Array) -> None:
        """Write the rows of `where`, if the table has the column."""
        if self.has(name):
            self.put_at(self.layout.position[name], values, where)

    def put_at(self, position: int, values: Values, where: Array) -> None:
        if position in self.layout.pinned or not where.any():
            return
        if step := self.layout.schema.steps[position]:
            values = np.rint(values) if step == 1 else np.rint(values * (1 / step)) / (1 / step)
        np.putmask(self.columns[position], where, values)
        self.moved.add(self.layout.schema.names[position])


class Box:
    """The lowest and highest values of some rows, as (features, rows). It starts as the rows."""

    def __init__(self, layout: Layout, columns: Array) -> None:
        self.layout = layout
        self.was = Table(layout, columns)
        self.low = Table(layout, columns.copy())
        self.high = Table(layout, columns.copy())
        self.bounded: set[int] = set()  # by the levers themselves
        self.final: set[int] = set()  # of those, the ones that no relation may narrow
        # Columns that can leave the bounds which the levers alone would give them.
        self.unruly = set(layout.fields)

    def put(self, name: str, low: Values, high: Values, *, final: bool = True) -> None:
        """Bound a column, if the table has it."""
        if self.layout.has(name):
            self.put_at(self.layout.position[name], low, high, final=final)

    def put_at(self, position: int, low: Values, high: Values, *, final: bool = True) -> None:
        self.bounded.add(position)
        if final:
            self.final.add(position)
        if position not in self.layout.pinned:
            least, most = self.layout.whole_range(position)
            written = self.was.at(position)
            self.low.at(position)[:] = np.minimum(np.maximum(low, least), written)
            self.high.at(position)[:] = np.maximum(np.minimum(high, most), written)

    def widen(self, position: int, falls: Array | bool, rises: Array | bool) -> None:
        """Give the rows of each mask the rest of the feature's range on that side."""
        low = np.where(falls, -np.inf, self.low.at(position))
        self.put_at(position, low, np.where(rises, np.inf, self.high.at(position)))

    def moves(self, position: int) -> Array:
        return self.low.at(position) < self.high.at(position)


def times(amount: Values, values: Values) -> Array:
    """A product in which nothing times infinity is nothing."""
    return np.where(values == 0, 0.0, amount) * np.where(amount == 0, 0.0, values)
