"""Counterfactuals: the smallest valid change, in encoded L1 distance, that alters the verdict.

For a linear model the answer is to move the steepest feature as far as it goes, then the next.
The search does that with the local gradient. Every candidate is made in raw units, repaired by
the dataset's rules and scored again, so what it returns is valid and flips as it stands.
"""

from dataclasses import dataclass

import numpy as np

from core.attacks.chain import Chain
from core.attacks.criteria import Criterion
from core.attacks.gradient import gradient_at
from core.blocks import map_blocks, stack_blocks
from core.data.encoding import Encoder, LazyInputs, Rows
from core.data.rules.validity import Validity, snap
from core.detector import Differentiable
from core.records import Array

_BLOCK = 4096
_MOVES = 24
_HALVINGS = 4
_FEATURE_PRICE = 0.05  # added to the L1 cost of each further feature, so near-ties stay sparse


@dataclass(frozen=True, eq=False)
class Counterfactuals:
    """One entry for each source row; where none was `found`, the row is the source's."""

    found: Array
    raw: Array
    x: Array
    predicted: Array
    distance: Array


def find_counterfactuals(
    model: Differentiable, encoder: Encoder, source: Rows, limit: float
) -> Counterfactuals:
    """Search within L1 distance `limit`. Categories stay; any other feature may move."""
    searches = map_blocks(
        lambda part: _Search(model, encoder, source[part], limit).run(), len(source), _BLOCK
    )
    raw: Array = np.concatenate(searches)
    changed = encoder.inputs(raw)
    x = changed.x
    before, after = (model.scores(rows).argmax(1) for rows in (source, changed))
    distance = np.abs(x - source.x).sum(1)
    found = (
        (after != before) & (distance <= limit) & Validity(encoder.schema, source.raw).valid(raw)
    )
    raw[~found] = source.raw[~found]
    x[~found] = source.x[~found]
    return Counterfactuals(found, raw, x, np.where(found, after, before), distance * found)


def part_way(encoder: Encoder, source: Rows, x: Array, fractions: Array) -> Array:
    """Valid raw rows that lie `fractions` of the encoded way from each source row to its `x`.

    A row that the dataset's rules cannot repair stays at its source.
    """

    def block(part: slice) -> Array:
        rows = source[part]
        validity = Validity(encoder.schema, rows.raw)
        between = rows.x + fractions[part, None].astype(np.float32) * (x[part] - rows.x)
        raw = validity.repair(encoder.decode(between, rows))
        return np.where(validity.valid(raw)[:, None], raw, rows.raw)

    return stack_blocks(block, len(source), _BLOCK)


class _Search:
    """The state of a search over one block of rows."""

    def __init__(self, model: Differentiable, encoder: Encoder, source: Rows, limit: float) -> None:
        self.model = model
        self.encoder = encoder
        self.source = source
        self.limit = limit
        numeric = encoder.numeric
        self.validity = Validity(encoder.schema, source.raw)
        self.origin = np.ascontiguousarray(source.x[:, : len(numeric)])
        self.chain = Chain(encoder, self.validity, self.origin)
        self.least, self.most = (bound[:, numeric] for bound in self.validity.limits())
        self.low = encoder.scale(self.least)
        self.high = encoder.scale(self.most)
        self.steps = encoder.schema.steps[numeric]
        # The shortest move that there is: a flag goes all the way or not at all.
        self.grain = encoder.scale(source.raw[:, numeric] + self.steps) - self.origin
        self.grain = np.maximum(
            self.grain, [encoder.schema.features[i].kind == "binary" for i in numeric]
        )
        scores = model.scores(source)
        self.criterion = Criterion.leave(scores.argmax(1), scores.shape[1])
        self.raw = source.raw.copy()
        self.z = self.origin.copy()
        self.gradient, self.margin = self._look(self.z, slice(None))
        self.open = np.tile(~self.validity.derived[numeric], (len(source), 1))
        self.column = np.zeros(len(source), np.intp)  # each row's last move: which, and from where
        self.start = np.zeros(len(source), np.float32)

    def run(self) -> Array:
        rows = np.arange(len(self.source))
        for _ in range(_MOVES):
            if len(rows):
                rows = self._move(rows)
        rows = np.flatnonzero(self.margin > 0)
        for _ in range(_HALVINGS):
            self._shorten(rows)
        return self.raw

    def _move(self, rows: Array) -> Array:
        """Try each row's most promising move, and return the rows that have yet to flip."""
        z = self.z[rows]
        gradient = self.gradient[rows]
        gap = -self.margin[rows, None]
        slope = np.abs(gradient) + 1e-12
        room = np.where(gradient > 0, self.high[rows] - z, z - self.low[rows])
        length = np.minimum(room, np.maximum(1.1 * gap / slope + 0.005, self.grain[rows]))
        cost = length + _FEATURE_PRICE * (z == self.origin[rows])
        worth = np.minimum(slope * length, gap + 1e-3) / (cost + 1e-9) * self.open[rows]
        picks = np.arange(len(rows)), worth.argmax(1)
        column = picks[1]
        direction = np.sign(gradient[picks])
        raw, moved, allowed = self._set(
            rows, column, z[picks] + direction * length[picks], direction
        )
        new_gradient, margin = self._look(moved, rows)
        better = allowed & (margin > self.margin[rows])
        # A move that gains far less than promised has run into a flat region.
        stalled = margin - self.margin[rows] < 0.05 * (slope * length)[picks]
        self.open[rows, column] = better & ~stalled
        kept = rows[better]
        self.column[kept] = column[better]
        self.start[kept] = z[picks][better]
        self.raw[kept] = raw[better]
        self.z[kept] = moved[better]
        self.gradient[kept] = new_gradient[better]
        self.margin[kept] = margin[better]
        return rows[(self.margin[rows] <= 0) & (worth[picks] > 0)]

    def _shorten(self, rows: Array) -> None:
        """Halve what is unknown about how much of the last move was needed."""
        column = self.column[rows]
        end = self.z[rows, column]
        middle = (self.start[rows] + end) / 2
        raw, moved, allowed = self._set(rows, column, middle, np.sign(end - middle))
        x = np.concatenate([moved, self.source.x[rows, moved.shape[1] :]], axis=1)
        enough = allowed & (
            self.criterion[rows].margin(self.model.scores(LazyInputs(x, lambda: raw))) > 1e-3
        )
        self.raw[rows[enough]] = raw[enough]
        self.z[rows[enough]] = moved[enough]
        self.start[rows[~enough]] = middle[~enough]

    def _set(
        self, rows: Array, column: Array, value: Array, direction: Array
    ) -> tuple[Array, Array, Array]:
        """Rows with one column moved to `value`, or on to the next value that it can take."""
        numeric = self.encoder.numeric
        each = np.arange(len(rows))
        wanted = direction * self.encoder.unscale(np.clip(value, 0, 1), column)
        onward = direction * snap(wanted, self.steps[column], lambda count: np.ceil(count - 1e-3))
        raw = self.raw[rows]
        z = self.z[rows]
        onward = np.clip(onward, self.least[rows, column], self.most[rows, column]) + 0.0
        raw[each, numeric[column]] = np.where(direction == 0, raw[each, numeric[column]], onward)
        raw = self.validity.settle(raw, rows)
        changed = np.nonzero((raw != self.raw[rows])[:, numeric])
        z[changed] = self.encoder.scale(raw[changed[0], numeric[changed[1]]], changed[1])
        near = np.abs(z - self.origin[rows]).sum(1) <= self.limit
        return raw, z, near & self.validity.valid(raw, rows)

    def _look(self, z: Array, rows: Array | slice) -> tuple[Array, Array]:
        gradient, margin = gradient_at(
            self.model.relu_layers(), self.source.x[rows], z, self.criterion[rows]
        )
        return self.chain.total(gradient, rows), margin - 1e-3
