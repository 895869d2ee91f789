"""Shape flows with a sender's levers, and derive their features as the meter would."""

from dataclasses import fields

import numpy as np

from core.caching import cached_property
from core.data.formats.cicflowmeter import DURATION
from core.data.rules.validity import Validity, snap
from core.data.schema import Schema
from core.data.shaping import cic, gaps, sizes
from core.data.shaping.dials import Dial, dials_of
from core.data.shaping.layout import Layout, has_levers
from core.data.shaping.levers import MAX_EXTRA, MAX_SLOW, Levers
from core.data.shaping.packets import Move, packets_of
from core.data.shaping.reach import reach_of
from core.data.shaping.tables import Box, Changed, Table
from core.metrics import share
from core.records import Array

__all__ = ["Dial", "Shaper", "directions", "has_levers"]

_RARE = 0.005  # the share of rows that `directions` overlooks
_LARGEST = 2.0**53  # of a field with no stated end
_NEUTRAL = {each.name: float(each.name == "slow") for each in fields(Move)}


class Shaper:
    """What the levers can make of some source rows, whose classes are `y`."""

    def __init__(self, schema: Schema, levers: Levers, raw: Array, y: Array) -> None:
        self.schema = schema
        self.levers = levers
        self._layout = Layout(schema, levers)
        self._columns = np.ascontiguousarray(raw.T, float)
        self._y = y
        self._source = Table(self._layout, self._columns)
        self.validity = Validity(schema, self._columns.T)
        self._packets = packets_of(self._source)
        if self._layout.is_cic:
            self._packets = cic.with_payloads(self._source, self._packets)
        self.dials = dials_of(self._layout)
        self.neutral = np.empty((len(raw), len(self.dials)))
        for column, dial in zip(self.neutral.T, self.dials, strict=True):
            column[:] = _NEUTRAL[dial.name] if dial.feature is None else raw[:, dial.feature]

    @cached_property
    def reach(self) -> tuple[Array, Array]:
        """The lowest and highest raw values (rows, features) that the levers can give each row."""
        low, high = (
            np.column_stack([side.at(index) for index in range(len(self._columns))])
            for side in (self._box.low, self._box.high)
        )
        return low, high

    def clipped(self, settings: Array, index: Array) -> Array:
        """The settings (rows, dials) as `shape` applies them to the source rows of `index`."""
        found = np.empty((len(self.dials), len(index)))
        for place in range(len(self.dials)):
            found[place] = self.within_limits(place, settings[:, place], index)
        return found.T

    def within_limits(self, place: int, values: Array, index: Array) -> Array:
        """The same for the values of one dial."""
        dial = self.dials[place]
        least, most = (side.take(index) for side in self._limits[place])
        if dial.feature is not None:
            was = self._columns[dial.feature].take(index)
            values = np.where(values == was, was, snap(values, self.schema.steps[dial.feature]))
        elif dial.name not in ("slow", "order"):
            values = np.rint(values)
        return np.minimum(np.maximum(values, least), most)

    def shape(self, settings: Array, index: Array) -> Array:
        """Raw rows: the source rows of `index`, each changed by its row of `settings`."""
        index = np.asarray(index, np.intp)
        settings = self.clipped(settings, index)
        rows = Changed(self._layout, self._columns, index)
        packets = self._packets[index]
        move = self._move(settings)
        sizes.shape(rows, packets, move)
        gaps.shape(rows, packets, move)
        if self._layout.is_cic:
            cic.shape(rows, packets, move)
        self._set_fields(rows, settings)
        self.validity.settle(rows.columns.T, index, rows.moved)
        self._keep_in_reach(rows, index)
        return rows.columns.T

    def settings_towards(self, goal: Array, index: Array) -> Array:
        """The settings (rows, dials) that bring the source rows of `index` nearest to `goal`."""
        layout = self._layout
        index = np.asarray(index, np.intp)
        goal = np.clip(goal, -_LARGEST, _LARGEST)
        wanted = Table(layout, goal.T)
        was = Table(layout, self._columns, index)
        packets = self._packets[index]
        settings = self.neutral[index]

        def turn(name: str, values: Array) -> Array:
            """Set a dial, if there is one, and return what it then does."""
            for place, dial in enumerate(self.dials):
                if dial.feature is None and dial.name == name:
                    settings[:, place] = values
                    return self.clipped(settings, index)[:, place]
            return np.zeros(len(index))

        counted_by = (
            layout.sender.packets
            if layout.has(layout.sender.packets)
            else layout.sender.all_packets
        )
        extra = turn("extra", wanted[counted_by] - was[counted_by])
        missing = wanted[layout.total.name] - was[layout.total.name]
        missing -= extra * packets.headers(layout.total.link)
        empty = packets.sent - packets.carrying
        filled = turn("pad_empty", np.minimum(wanted[cic.SMALLEST], share(missing, empty)))
        missing -= empty * filled
        missing -= packets.carrying * turn("pad_data", share(missing, packets.carrying))
        missing -= extra * turn("extra_size", share(missing, extra))
        turn("pad_empty", filled + share(np.maximum(missing, 0), empty))
        turn("slow", share(wanted[layout.duration], was[layout.duration]))
        turn("order", share(wanted["Active Max"], wanted[DURATION] - wanted["Idle Max"]))
        for place, dial in enumerate(self.dials):
            if dial.feature is not None:
                settings[:, place] = goal[:, dial.feature]
        return self.clipped(settings, index)

    @cached_property
    def _box(self) -> Box:
        return reach_of(self._layout, self.validity, self._packets, self._y)

    @cached_property
    def _limits(self) -> list[tuple[Array, Array]]:
        """For each dial, its lowest and highest setting in each source row."""
        layout = self._layout
        packets = self._packets
        slow = np.minimum(gaps.room(self._source), MAX_SLOW)
        if layout.is_cic:
            slow = np.minimum(slow, cic.room_to_slow(self._source))
        most = {
            "pad_data": np.minimum(layout.pad, sizes.room(self._source, packets)),
            "pad_empty": layout.pad * (packets.sent > packets.carrying),
            "slow": np.minimum(layout.slow, slow),
            "extra": min(layout.extra, MAX_EXTRA) * (packets.sent > 0),
            "extra_size": np.full(len(slow), layout.pad),
            "order": np.ones(len(slow)),
        }
        found = []
        for dial, neutral in zip(self.dials, self.neutral.T, strict=True):
            if dial.feature is None:
                found.append((neutral.copy(), most[dial.name]))
            else:
                least = np.minimum(max(self.schema.lows[dial.feature], -_LARGEST), neutral)
                low = np.maximum(self._box.low.at(dial.feature), least)
                found.append((low, np.minimum(self._box.high.at(dial.feature), _LARGEST)))
        return found

    def _move(self, settings: Array) -> Move:
        turned = {name: np.full(len(settings), value) for name, value in _NEUTRAL.items()}
        for dial, values in zip(self.dials, settings.T, strict=True):
            if dial.feature is None:
                turned[dial.name] = values
        return Move(**turned)

    def _set_fields(self, rows: Changed, settings: Array) -> None:
        for dial, values in zip(self.dials, settings.T, strict=True):
            if dial.feature is not None:
                rows.put_at(dial.feature, values, values != rows.was.at(dial.feature))
        for code in self._layout.sender.codes:
            header = rows[code.header]
            leaves = (header != rows.was[code.header]) & ~np.isin(header, code.usual)
            rows.put(code.name, 0.0, leaves & (rows[code.name] == rows.was[code.name]))

    def _keep_in_reach(self, rows: Changed, index: Array) -> None:
        """A rule may push a value that the sender cannot move; such a row stays as it was."""
        pushed = np.zeros(len(index), bool)
        for position in (self.schema.position[name] for name in rows.moved):
            values = rows.at(position)
            kept = np.maximum(values, self._box.low.at(position).take(index))
            np.minimum(kept, self._box.high.at(position).take(index), out=kept)
            pushed |= kept != values
            np.add(kept, 0.0, out=values)  # -0.0 marks an empty cell
            if position in self._with_empty_cells:
                was = rows.was.at(position)
                np.putmask(values, values == was, was)
        if pushed.any():
            doubtful = np.flatnonzero(pushed)
            broken = doubtful[~self.validity.valid(rows.columns.T[doubtful], index[doubtful])]
            rows.columns[:, broken] = self._columns[:, index[broken]]

    @cached_property
    def _with_empty_cells(self) -> set[int]:
        empty = (self._columns == 0) & np.signbit(self._columns)
        return set(np.flatnonzero(empty.any(1)).tolist())


def directions(schema: Schema, levers: Levers, raw: Array, y: Array) -> tuple[Array, Array]:
    """Masks (features,) of what any amount of the levers that are on can lower, and can raise."""
    low, high = Shaper(schema, levers.at_any_amount(), raw, y).reach
    rare = _RARE * len(raw)
    return (low < raw).sum(0) > rare, (high > raw).sum(0) > rare
