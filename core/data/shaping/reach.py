"""Each flow's reach: a box of raw values that holds every flow which the levers can make of it."""

import numpy as np

from core.data.formats.declaration import is_approximate
from core.data.rules.intervals import Interval, formula_range
from core.data.rules.language import Columns
from core.data.rules.validity import NEAR, Check, Validity
from core.data.schema import Relation
from core.data.shaping import cic, gaps, sizes
from core.data.shaping.layout import Layout
from core.data.shaping.packets import Packets
from core.data.shaping.tables import Box
from core.records import Array


def reach_of(layout: Layout, validity: Validity, packets: Packets, y: Array) -> Box:
    box = Box(layout, validity.source.T)
    sizes.reach(box, packets)
    gaps.reach(box, packets)
    if layout.is_cic:
        cic.reach(box, packets)
    _widen_unbounded(box)
    _widen_fields(box, packets, y)
    _widen_unexplained(box)
    for check in validity.checks:
        if not check.rule.derives:
            _push(box, check)
            _narrow(box, check, validity.source)
    for check in validity.checks:
        if check.rule.derives:
            _derive(box, check, validity.source)
    return box


def _widen_unbounded(box: Box) -> None:
    layout = box.layout
    for each in layout.sender.unbounded:
        moves = any(map(layout.is_on, each.levers))
        rows = moves & ((box.was[each.needs] > 0) | (not layout.has(each.needs)))
        for name in each.names:
            if name in layout.position:
                box.widen(layout.position[name], rows & (not each.only_rise), rows)


def _widen_fields(box: Box, packets: Packets, y: Array) -> None:
    layout = box.layout
    for index, field in layout.fields.items():
        rows = layout.free_rows(field, y)
        if field.header and field.header.tcp_only:
            rows = rows & packets.is_tcp
        box.widen(index, rows & (field.control != "up"), rows & (field.control != "down"))
        if field.header:
            low = np.maximum(box.low.at(index), 0)
            box.put_at(index, low, np.minimum(box.high.at(index), field.header.high))
    for code in layout.sender.codes:
        if layout.has(code.name):
            moves = box.moves(layout.position[code.header]) if layout.has(code.header) else True
            box.widen(layout.position[code.name], moves, moves)


def _widen_unexplained(box: Box) -> None:
    """Declared columns that the levers may move, by a formula that does not fit these rows."""
    layout = box.layout
    if not any(map(layout.is_on, ("pad", "slow", "extra"))):
        return
    declared = {each.name.split("|")[0]: each for each in layout.format.features}
    moving = {name for name, feature in declared.items() if feature.control != "fixed"}
    moving -= set(layout.sender.paced)
    moving |= {layout.sender.packets}
    named = (rule.relation for rule in layout.format.rules if rule.relation)
    for relation in (*layout.format.relations, *named):
        if relation.sign == "=" and not moving.isdisjoint(relation.terms):
            moving.add(relation.target)
    for name in filter(layout.has, moving):
        index = layout.position[name]
        if index not in box.bounded and index not in layout.derived:
            box.widen(index, declared[name].control != "up", True)


def _push(box: Box, check: Check) -> None:
    """A feature that is set directly takes along those that it bounds, if they can move at all."""
    layout = box.layout
    setting = box.unruly.intersection(layout.schema.position[name] for name in check.reads)
    if not setting:
        return
    rows = np.logical_or.reduce([box.moves(index) for index in setting])
    for index in set(check.targets) - layout.fields.keys() - layout.derived:
        if layout.schema.features[index].control != "fixed":
            box.widen(index, rows & bool(check.rule.high), rows & bool(check.rule.low))
            box.unruly.add(index)


def _narrow(box: Box, check: Check, source: Array) -> None:
    """Apply a bound in the rows where nothing that it rests on can move."""
    schema = box.layout.schema
    still = check.obeyed
    for index in (schema.position[name] for name in check.reads):
        still = still & ~box.moves(index) & (index not in box.layout.derived)
    if still.any():
        least, most = (side[:, 0] for side in check.rule.bounds(Columns(schema, source)))
        for index in set(check.targets) & box.bounded - box.layout.derived:
            low = np.maximum(box.low.at(index), np.where(still, least, -np.inf))
            high = np.minimum(box.high.at(index), np.where(still, most, np.inf))
            box.put_at(index, low, high)


def _derive(box: Box, check: Check, source: Array) -> None:
    """Bound a derived column by its formula, and by what the levers themselves allow."""
    [index] = check.targets
    relation = check.rule.relation
    assert relation is not None  # every rule that derives is made from one
    reads = [box.layout.schema.position[name] for name in check.reads]
    is_unruly = not box.unruly.isdisjoint(reads)
    if index in box.final and not is_unruly:
        return
    low, high = _formula_reach(box, check, relation, source)
    unsettled = np.logical_or.reduce([box.moves(each) for each in reads], initial=False)
    if not is_approximate(relation):
        unsettled = unsettled & ~check.follows
    if is_unruly or is_approximate(relation):
        box.unruly.add(index)
    if index not in box.bounded:
        box.put_at(index, low, high)
        box.widen(index, unsettled, unsettled)
        return
    least, most = box.low.at(index), box.high.at(index)
    joins = ~check.obeyed | (index in box.unruly)
    box.put_at(
        index,
        np.where(joins, np.minimum(low, least), np.maximum(low, least)),
        np.where(joins, np.maximum(high, most), np.minimum(high, most)),
    )


def _formula_reach(box: Box, check: Check, relation: Relation, source: Array) -> Interval:
    """On a side to which the formula cannot move, this is the written value."""
    schema = box.layout.schema

    def of(name: str) -> Interval:
        return box.low.at(schema.position[name]), box.high.at(schema.position[name])

    def leeway(values: Array) -> Array:
        finite = np.nan_to_num(values, posinf=0, neginf=0)
        return check.rule.leeway(finite) + np.where(check.obeyed, 0, 2 * NEAR * np.abs(finite))

    written = box.was.at(check.targets[0])
    low, high = formula_range(relation, of, Columns(schema, source))
    return (
        np.where(low < check.formula_was, np.minimum(low - leeway(low), written), written),
        np.where(high > check.formula_was, np.maximum(high + leeway(high), written), written),
    )
