"""Keep changed rows valid: in range, on their value grid, and true to the dataset's rules.

Nothing is asked of a changed row that its source row already broke.
"""

from collections.abc import Callable

import numpy as np

from core.caching import cached_property
from core.data.rules.language import Columns, Rule
from core.data.rules.rulebook import rules_of
from core.data.schema import Schema
from core.records import Array

OUT_OF_RANGE = "A value is outside its feature's range"
OFF_GRID = "A count, flag or rate has a value that it cannot take"
NEAR = 0.01  # relative: how far off a spreadsheet's 6.46E+07 can be


def snap(values: Array, steps: Array, how: Callable[[Array], Array] = np.rint) -> Array:
    """Move values to multiples of `steps` by `how`; a step of 0 leaves the value alone."""
    per_unit = 1 / np.where(steps > 0, steps, 1.0)  # 0.07 is 7 / 100, but not 7 * 0.01
    return np.where(steps > 0, how(values * per_unit) / per_unit, values)


def _near(written: Array, exact: Array) -> Array:
    return np.abs(written - exact) < NEAR * np.abs(written)


class Check:
    """A rule, with what it says of the source rows."""

    def __init__(self, rule: Rule, schema: Schema, source: Array) -> None:
        self.rule = rule
        self.targets = [schema.position[name] for name in rule.targets]
        self.obeyed = rule.holds(schema, source)
        self._schema = schema
        self._source = source
        columns = Columns(schema, source[:1])
        rule.bounds(columns)
        self.reads = columns.read
        self._all_obey = bool(self.obeyed.all())

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        least, most = self.rule.bounds(Columns(self._schema, self._source))
        shape = (len(self._source), 1)
        return np.broadcast_to(least, shape), np.broadcast_to(most, shape)

    @cached_property
    def formula_was(self) -> Array:
        """For a rule that derives: its value in each source row."""
        return self._bounds[0][:, 0]

    @cached_property
    def follows(self) -> Array:
        """For a rule that derives: the source rows that obey it, or nearly."""
        return self.obeyed | _near(self._source[:, self.targets[0]], self.formula_was)

    def apply(self, raw: Array, rows: Array | slice) -> bool:
        """Recompute or bound the targets in place. Returns whether any may have changed."""
        low, high = self.rule.bounds(Columns(self._schema, raw, self._source, rows))
        if self.rule.derives:
            [target] = self.targets
            moves = low[:, 0] != self.formula_was[rows]
            if not self._all_obey:
                moves &= self.follows[rows]
            raw[:, target] = np.where(moves, low[:, 0], self._source[:, target][rows])
            return True
        changed = [self._bound(raw, rows, each, low[:, 0], high[:, 0]) for each in self.targets]
        return any(changed)

    def _bound(self, raw: Array, rows: Array | slice, target: int, low: Array, high: Array) -> bool:
        values = raw[:, target]
        if not ((values < low) | (values > high)).any():
            return False
        if not self._all_obey:  # a row that broke one side is still held to the other
            written = self._source[:, target][rows]
            least, most = (side[:, 0][rows] for side in self._bounds)
            spare = self.rule.leeway(written)
            above = (written >= least - spare) | (_near(written, least) & (low != least))
            below = (written <= most + spare) | (_near(written, most) & (high != most))
            low, high = np.where(above, low, -np.inf), np.where(below, high, np.inf)
        slack = self.rule.leeway(values)
        outside = (values < low - slack) | (values > high + slack)
        if not outside.any():
            return False
        bounded = snap(np.clip(values, low, high), self._schema.steps[target])
        raw[:, target] = np.where(outside, bounded, values)
        return True


class Validity:
    """The valid variations of some source rows. `rows` picks a subset of them."""

    def __init__(self, schema: Schema, source: Array) -> None:
        self.schema = schema
        self.source = source
        self.rules = rules_of(schema)
        self.checks = [Check(rule, schema, source) for rule in self.rules]
        self.derived = np.zeros(len(schema.features), bool)
        self.drivers = np.zeros(len(schema.features), bool)  # what derived features follow
        for check in self.checks:
            if check.rule.derives:
                self.derived[check.targets] = True
                self.drivers[[schema.position[name] for name in check.reads]] = True
        self.drivers &= ~self.derived

    @cached_property
    def pushed_by(self) -> Array:
        """A mask (features, features): for each feature, those whose change can move it."""
        position = self.schema.position
        follows = np.eye(len(position), dtype=bool)
        for check in self.checks:
            if check.rule.derives:
                follows[check.targets] |= follows[[position[name] for name in check.reads]].any(0)
        pushed = follows.copy()
        for check in self.checks:
            if not check.rule.derives:
                pushed[check.targets] |= follows[[position[name] for name in check.reads]].any(0)
        return np.where(self.derived[:, None], follows, pushed)

    def limits(self) -> tuple[Array, Array]:
        """How low and how high each value of the source rows can go if it moves alone."""
        low, high = self._range(self.source)
        columns = Columns(self.schema, self.source)
        for check in self.checks:
            if not check.rule.derives:
                least, most = check.rule.bounds(columns)
                targets = check.targets
                obeyed = check.obeyed[:, None]
                low[:, targets] = np.maximum(low[:, targets], np.where(obeyed, least, -np.inf))
                high[:, targets] = np.minimum(high[:, targets], np.where(obeyed, most, np.inf))
        return np.minimum(low, self.source), np.maximum(high, self.source)

    def repair(self, raw: Array, rows: Array | slice = slice(None)) -> Array:
        """Round and clip what changed, then `settle`."""
        source = self.source[rows]
        tidy = np.clip(snap(raw, self.schema.steps), *self._range(source))
        return self.settle(np.where((raw == source) | self.derived, source, tidy), rows)

    def settle(
        self, raw: Array, rows: Array | slice = slice(None), moved: set[str] | None = None
    ) -> Array:
        """Apply each rule in turn, in place: recompute derived features, bound the others.

        If `moved` names every feature that differs from the source, other rules are skipped, and
        it gains the features that the rules move.
        """
        is_whole = moved is None
        moved = set(self.schema.names) if moved is None else moved
        for check in self.checks:
            is_touched = not (
                moved.isdisjoint(check.reads) and moved.isdisjoint(check.rule.targets)
            )
            if is_touched and check.apply(raw, rows):
                moved.update(check.rule.targets)
        if is_whole:  # no cell is emptied, or filled with 0
            raw[:] = np.where(raw == self.source[rows], self.source[rows], raw + 0.0)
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
        for check in self.checks:
            rule = check.rule
            breaks = check.obeyed[rows] & ~rule.holds(self.schema, raw, source)
            found[rule.text] = found.get(rule.text, False) | breaks
        return found

    def valid(self, raw: Array, rows: Array | slice = slice(None)) -> Array:
        return ~np.logical_or.reduce(list(self.broken(raw, rows).values()))

    def _range(self, source: Array) -> tuple[Array, Array]:
        return np.minimum(self.schema.lows, source), np.maximum(self.schema.highs, source)
