"""Raw rows to the unit cube and back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from core.blocks import stack_blocks
from core.caching import cached_property
from core.data.dataset import Flows
from core.data.schema import Schema
from core.errors import HardsightError
from core.records import Array, Record

Scaling = Literal["min-max", "log"]
_BLOCK = 8192


class Inputs(Protocol):
    """Rows as a detector is shown them. A model with preprocessing of its own reads `raw`: the
    encoding clips, drops unseen categories, and is float32."""

    @property
    def raw(self) -> Array:
        """Values in raw units, shape (rows, features)."""

    @property
    def x(self) -> Array:
        """Encoded values, shape (rows, columns)."""


@dataclass(frozen=True, eq=False)
class LazyInputs:
    """Inputs whose raw values are worked out only if the detector asks for them."""

    x: Array
    find_raw: Callable[[], Array]

    @cached_property
    def raw(self) -> Array:
        return self.find_raw()


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows in both forms."""

    raw: Array
    x: Array
    y: Array

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Array | slice) -> "Rows":
        return Rows(self.raw[rows], self.x[rows], self.y[rows])


@dataclass(frozen=True)
class Encoder(Record):
    """Encoded rows hold the numeric features first, then one one-hot group a category feature.

    A numeric value v becomes (t(v) - offset) / span, clipped to [0, 1], where t is the identity
    or the signed logarithm. A category that training lacked leaves its group all zero.
    """

    schema: Schema
    scaling: Scaling
    offsets: tuple[float, ...]
    spans: tuple[float, ...]
    categories: dict[str, tuple[str, ...]]

    @classmethod
    def fit(cls, schema: Schema, raw: Array, scaling: Scaling) -> "Encoder":
        numeric = _numeric(schema)
        low, high = (_transform(end[numeric] + 0.0, scaling) for end in (raw.min(0), raw.max(0)))
        categories = {
            feature.name: tuple(
                feature.categories[int(code)] for code in np.unique(feature.merged(raw[:, index]))
            )
            for index, feature in enumerate(schema.features)
            if feature.modelled and feature.kind == "categorical"
        }
        spans = np.where(high > low, high - low, 1.0)
        return cls(schema, scaling, tuple(low.tolist()), tuple(spans.tolist()), categories)

    @cached_property
    def numeric(self) -> Array:
        """The raw position of each numeric encoded column."""
        return _numeric(self.schema)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        one_hot = [f"{name}={value}" for name, seen in self.categories.items() for value in seen]
        return (*(self.schema.names[index] for index in self.numeric), *one_hot)

    @cached_property
    def groups(self) -> dict[str, Array]:
        """The encoded columns of each model input, in the schema's order."""
        found = {self.schema.names[raw]: np.array([i]) for i, raw in enumerate(self.numeric)}
        start = len(found)
        for name, seen in self.categories.items():
            found[name] = np.arange(start, start + len(seen))
            start += len(seen)
        return {name: found[name] for name in self.schema.names if name in found}

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.groups)

    @cached_property
    def feature_of(self) -> Array:
        """Each encoded column's place in `features`."""
        places = np.empty(len(self.columns), np.intp)
        for place, columns in enumerate(self.groups.values()):
            places[columns] = place
        return places

    def rows(self, flows: Flows) -> Rows:
        return Rows(flows.raw, self.encode(flows.raw), flows.y)

    def inputs(self, raw: Array) -> Inputs:
        return LazyInputs(self.encode(raw), lambda: raw)

    def moved(self, x: Array, source: Rows) -> Inputs:
        """The inputs for `x`, a copy of `source` that was changed in its encoded form."""
        return LazyInputs(x, lambda: self.decode(x, source))

    def encode(self, raw: Array) -> Array:
        """(rows, features) raw values as (rows, columns) float32."""
        return stack_blocks(lambda part: self._encode(raw[part]), len(raw), _BLOCK)

    def scale(self, values: Array, columns: Array | slice | int = slice(None)) -> Array:
        """Encode raw values of numeric columns."""
        scaled = (_transform(values, self.scaling) - self._offsets[columns]) / self._spans[columns]
        scaled += 0.0  # an empty cell is encoded as 0, bit for bit
        return np.clip(scaled, 0, 1, out=scaled).astype(np.float32)

    def unscale(self, scaled: Array, columns: Array | slice | int = slice(None)) -> Array:
        """The raw values of encoded numeric columns."""
        # No offset is -0.0, so no value is: that would be an empty cell.
        values = scaled * self._spans[columns] + self._offsets[columns]
        return np.copysign(np.expm1(np.abs(values)), values) if self.scaling == "log" else values

    def decode(self, x: Array, source: Rows) -> Array:
        """Raw rows for `x`, a changed copy of `source`. What did not change keeps its exact value.

        `x` may stop after the numeric columns. A changed group takes its largest category.
        """
        raw = source.raw.copy()
        count = len(self.numeric)
        same = x[:, :count] == source.x[:, :count]
        raw[:, self.numeric] = np.where(same, raw[:, self.numeric], self.unscale(x[:, :count]))
        if x.shape[1] > count:
            for name, lookup in self._lookups.items():
                group = self.groups[name]
                index = self.schema.position[name]
                changed = (x[:, group] != source.x[:, group]).any(1)
                raw[changed, index] = np.flatnonzero(lookup >= 0)[x[changed][:, group].argmax(1)]
        return raw

    def _encode(self, raw: Array) -> Array:
        if not np.isfinite(raw).all():
            name = self.schema.names[int(np.argmin(np.isfinite(raw).all(0)))]
            raise HardsightError(f"'{name}' holds a value that is not a finite number.")
        x = np.zeros((len(raw), len(self.columns)), np.float32)
        x[:, : len(self.numeric)] = self.scale(raw[:, self.numeric])
        for name, lookup in self._lookups.items():
            codes = raw[:, self.schema.position[name]].astype(np.intp)
            column = lookup[codes]
            seen = np.flatnonzero((codes >= 0) & (column >= 0))
            x[seen, column[seen]] = 1
        return x

    @cached_property
    def _lookups(self) -> dict[str, Array]:
        """For each category code, its encoded column, or -1."""
        lookups = {}
        for name, seen in self.categories.items():
            column = dict(zip(seen, self.groups[name], strict=True))
            feature = self.schema[name]
            own = np.array([column.get(c, -1) for c in feature.categories])
            lookups[name] = own[feature.merged(np.arange(len(own))).astype(np.intp)]
        return lookups

    @cached_property
    def _offsets(self) -> Array:
        return np.array(self.offsets) + 0.0

    @cached_property
    def _spans(self) -> Array:
        return np.array(self.spans)


def _numeric(schema: Schema) -> Array:
    return np.flatnonzero([f.modelled and f.kind != "categorical" for f in schema.features])


def _transform(values: Array, scaling: Scaling) -> Array:
    return np.copysign(np.log1p(np.abs(values)), values) if scaling == "log" else values
