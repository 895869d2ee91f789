"""Keep changed rows valid: in range, on their value grid, and true to the dataset's rules.

Nothing is asked of a changed row that its source row already broke.
"""

from collections.abc import Callable

import numpy as np

from core.data.rules.language import Columns
from core.data.rules.rulebook import rules_of
from core.data.schema import Schema
from core.records import Array

OUT_OF_RANGE = "A value is outside its feature's range"
OFF_GRID = "A count, flag or rate has a value that it cannot take"


def snap(values: Array, steps: Array, how: Callable[[Array], Array] = np.rint) -> Array:
    """Move values to multiples of `steps` by `how`; a step of 0 leaves the value alone."""
    per_unit = 1 / np.where(steps > 0, steps, 1.0)  # 0.07 is 7 / 100, but not 7 * 0.01
    return np.where(steps > 0, how(values * per_unit) / per_unit, values)


def _near(written: Array, exact: Array) -> Array:
    """Whether the values are off by no more than a spreadsheet's 6.46E+07."""
    return np.abs(written - exact) < 0.01 * np.abs(written)


class Validity:
    """The valid variations of some source rows. `rows` picks a subset of them."""

    def __init__(self, schema: Schema, source: Array) -> None:
        self.schema = schema
        self.source = source
        self.rules = rules_of(schema)
        self._obeyed = [rule.holds(schema, source) for rule in self.rules]
        self._targets = [[schema.position[name] for name in rule.targets] for rule in self.rules]
        self.derived = np.zeros(len(schema.features), bool)
        self.drivers = np.zeros(len(schema.features), bool)  # what derived features follow
        for rule, targets in zip(self.rules, self._targets, strict=True):
            if rule.derives:
                columns = Columns(schema, source[:1])
                rule.bounds(columns)
                self.derived[targets] = True
                self.drivers[[schema.position[name] for name in columns.read]] = True
        self.drivers &= ~self.derived

    def limits(self) -> tuple[Array, Array]:
        """How low and how high each value of the source rows can go if it moves alone."""
        low, high = self._range(self.source)
        columns = Columns(self.schema, self.source)
        for rule, targets, obeyed in zip(self.rules, self._targets, self._obeyed, strict=True):
            if not rule.derives:
                least, most = rule.bounds(columns)
                low[:, targets] = np.maximum(
                    low[:, targets], np.where(obeyed[:, None], least, -np.inf)
                )
                high[:, targets] = np.minimum(
                    high[:, targets], np.where(obeyed[:, None], most, np.inf)
                )
        return np.minimum(low, self.source), np.maximum(high, self.source)

    def repair(self, raw: Array, rows: Array | slice = slice(None)) -> Array:
        """Round and clip what changed, then `settle`."""
        source = self.source[rows]
        tidy = np.clip(snap(raw, self.schema.steps), *self._range(source))
        return self.settle(np.where((raw == source) | self.derived, source, tidy), rows)

    def settle(self, raw: Array, rows: Array | slice = slice(None)) -> Array:
        """Apply each rule in turn, in place: recompute derived features, bound the others."""
        source = self.source[rows]
        now = Columns(self.schema, raw, source)
        before = Columns(self.schema, source)
        for rule, targets, obeyed in zip(self.rules, self._targets, self._obeyed, strict=True):
            low, high = rule.bounds(now)
            applies = obeyed[rows, None]
            values = raw[:, targets]
            if rule.derives:
                was, written = rule.bounds(before)[0], source[:, targets]
                follows = applies | _near(written, was)
                raw[:, targets] = np.where(follows & (low != was), low, written)
            else:
                if not applies.all():  # a row that broke one side is still held to the other
                    written = source[:, targets]
                    least, most = rule.bounds(before)
                    spare = rule.leeway(written)
                    above = (written >= least - spare) | (_near(written, least) & (low != least))
                    below = (written <= most + spare) | (_near(written, most) & (high != most))
                    low, high = np.where(above, low, -np.inf), np.where(below, high, np.inf)
                slack = rule.leeway(values)
                outside = (values < low - slack) | (values > high + slack)
                if outside.any():
                    bounded = snap(np.clip(values, low, high), self.schema.steps[targets])
                    raw[:, targets] = np.where(outside, bounded, values)
        raw[:] = np.where(raw == source, source, raw + 0.0)  # no cell is emptied or filled with 0
        return raw

    def broken(self, raw: Array, rows: Array | slice = slice(None)) -> dict[str, Array]:
        """For each requirement, in words, the rows that break it."""
        source = self.source[rows]
        steps = self.schema.steps
        low, high = self._range(source)
        off_grid = np.abs(raw - snap(raw, steps)) > 1e-3 * steps
        found = {
            OUT_OF_RANGE: ~((raw >= low) & (raw <= high)).all(1),
            OFF_GRID: (off_grid & (raw != source) & ~self.derived).any(1),
        }
        for rule, obeyed in zip(self.rules, self._obeyed, strict=True):
            breaks = obeyed[rows] & ~rule.holds(self.schema, raw, source)
            found[rule.text] = found.get(rule.text, False) | breaks
        return found

    def valid(self, raw: Array, rows: Array | slice = slice(None)) -> Array:
        return ~np.logical_or.reduce(list(self.broken(raw, rows).values()))

    def _range(self, source: Array) -> tuple[Array, Array]:
        return np.minimum(self.schema.lows, source), np.maximum(self.schema.highs, source)
