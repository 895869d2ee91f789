"""The language of rules: each bounds some columns by a formula of the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.data.schema import Relation, Schema
from core.records import Array


class Columns:
    """Raw rows by column name, as formulas read them. Notes which columns were read."""

    def __init__(
        self,
        schema: Schema,
        raw: Array,
        source: Array | None = None,
        rows: Array | slice = slice(None),
    ) -> None:
        """`raw` are changes of the `rows` of `source`; by default they are unchanged."""
        self._source = raw if source is None else source
        self._rows = rows
        self._schema = schema
        self._raw = raw
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        return self._raw[:, self._schema.position[name]]

    def __len__(self) -> int:
        return len(self._raw)

    def unchanged(self) -> "Columns":
        return _Unchanged(self._schema, self._raw, self._source, self._rows)

    def among(self, name: str, *categories: str) -> Array:
        """Rows whose categorical feature `name` is one of `categories`."""
        chosen = np.array([known in categories for known in self._schema[name].categories])
        return chosen[self[name].astype(np.intp)]


class _Unchanged(Columns):
    def __getitem__(self, name: str) -> Array:
        return self._source[:, self._schema.position[name]][self._rows]


Formula = Callable[[Columns], Array]


@dataclass(frozen=True)
class Rule:
    name: str  # stored in schemas, so never changed
    text: str
    targets: tuple[str, ...]
    low: Formula | None = None
    high: Formula | None = None
    tolerance: float = 1e-6  # relative, and absolute below 1
    slack: float = 0.0  # absolute
    relation: Relation | None = None  # the arithmetic that it was made from, if any

    @property
    def derives(self) -> bool:
        """Whether the targets are computed from other columns, and never set directly."""
        return self.low is self.high

    def bounds(self, columns: Columns) -> tuple[Array, Array]:
        """The lowest and highest value of the targets, each of shape (rows, 1) or (1, 1)."""
        low = self.low(columns)[:, None] if self.low else np.full((1, 1), -np.inf)
        if self.derives:
            return low, low
        return low, self.high(columns)[:, None] if self.high else np.full((1, 1), np.inf)

    def leeway(self, values: Array) -> Array:
        """How far values of the targets may lie outside the bounds."""
        return self.tolerance * np.maximum(1.0, np.abs(values)) + self.slack

    def holds(self, schema: Schema, raw: Array, source: Array | None = None) -> Array:
        low, high = self.bounds(Columns(schema, raw, source))
        values = raw[:, [schema.position[name] for name in self.targets]]
        slack = self.leeway(values)
        return ((values >= low - slack) & (values <= high + slack)).all(1)


def zero_when(name: str, text: str, *targets: str, condition: Formula) -> Rule:
    return Rule(name, text, targets, high=lambda c: np.where(condition(c), 0.0, np.inf))
