"""Slowing and added packets, in a flow's times: the attack's row, and the reach."""

import numpy as np

from core.data.formats.sender import Span
from core.data.shaping.packets import Move, Packets
from core.data.shaping.spreads import most_shift, spread_with, squares_of
from core.data.shaping.tables import Box, Changed, Table, Values, times
from core.records import Array

_WRITTEN = 1e-6  # times that are not whole numbers are written to six decimals


def room(rows: Table) -> Array:
    """How many times as slow each flow can be before the meter would end it."""
    sender = rows.layout.sender
    duration = rows[rows.layout.duration]
    gap = rows[sender.spans[0].largest] if sender.spans else duration
    with np.errstate(divide="ignore"):
        most = np.minimum(sender.limit / np.abs(duration), (sender.longest_gap - 1) / np.abs(gap))
    return np.where(duration > 0, np.maximum(most, 1), 1)


def shape(rows: Changed, packets: Packets, move: Move) -> None:
    """Added packets come right behind the first, so each adds a gap of 0."""
    was = rows.was
    slows = move.slow > 1
    adds = move.extra > 0
    if not (slows.any() or adds.any()):
        return

    def stretch(name: str) -> None:
        if rows.has(name):
            rows.put(name, was[name] * move.slow, slows & (was[name] > 0))

    for name in rows.layout.sender.delays:
        stretch(name)
    for span in rows.layout.sender.spans:
        for name in (span.total, span.smallest, span.largest, span.spread):
            stretch(name)
        if span.way != "returned" and adds.any():
            count = np.maximum(packets.going(span.way) - 1, 0)
            squares = squares_of(rows[span.spread], count)
            mean = rows[span.total] / np.maximum(count, 1)
            rows.put(span.smallest, 0.0, adds & (was[span.smallest] > 0))
            rows.put(span.spread, spread_with(squares, count, mean, move.extra), adds)


def reach(box: Box, packets: Packets) -> None:
    layout = box.layout
    for span in layout.sender.spans:
        _reach_span(box, span, packets)
    for name in layout.sender.delays:
        written = box.was[name]
        box.put(name, written, _stretched(box, name, written > 0))


def _stretched(box: Box, name: str, can: Array, rounding: float = 0.0) -> Array:
    """The most that a time becomes in the rows that `can` stretch it."""
    written = box.was[name]
    if box.layout.slow == 1 or not box.layout.has(name):
        return written
    if box.layout.slow == np.inf:
        return np.where(can, np.inf, written)
    most = box.layout.slow * (np.maximum(written, 0) + rounding)
    if box.layout.schema.steps[box.layout.position[name]]:
        return np.where(can, np.ceil(most), written)
    return np.where(can, most + rounding + box.layout.slow * _WRITTEN, written)


def _reach_span(box: Box, span: Span, packets: Packets) -> None:
    layout = box.layout
    sender = layout.sender
    was = box.was
    count = packets.going(span.way)
    counted_by = sender.packets if span.way == "sent" else sender.replies
    has_gaps = packets.has_gaps
    if span.way != "both" and layout.has(counted_by):
        has_gaps = count > 1
    has_gaps = has_gaps | (was[span.total] > 0)
    spare = np.maximum(sender.limit - np.maximum(was[layout.duration], 0), 0)
    # Timestamps are cut, so a gap that comes later can be written as one unit shorter.
    slip = sender.rounding * has_gaps * layout.is_on("slow")
    splits = layout.is_on("extra") and span.way != "returned"

    def stretched(name: str) -> Array:
        if not layout.has(name):
            return np.full(len(was), np.inf)
        most = _stretched(box, name, has_gaps, sender.rounding)
        return np.minimum(most, np.maximum(was[name], 0) + spare + slip)

    total = stretched(span.total)
    largest = np.minimum(stretched(span.largest), np.maximum(total, was[span.largest]))
    smallest = stretched(span.smallest)
    growth = np.where(has_gaps, largest - was[span.largest] + 2 * slip, 0)
    if splits and span.way == "sent":  # an added packet may follow the last one sent
        whole = box.high[layout.duration] if layout.has(layout.duration) else np.inf
        total = np.maximum(total, whole)
        largest = np.maximum(largest, whole - was[span.total])
        smallest = np.where(has_gaps, smallest, total)
    box.put(span.total, was[span.total] - slip * (span.way == "returned"), total)

    least: Values = 0.0 if splits else np.maximum(was[span.smallest] - slip, 0)
    pieces = layout.extra + 1 if splits else 1
    box.put(span.smallest, least, smallest)
    box.put(span.largest, np.floor(np.maximum(was[span.largest] - slip, 0) / pieces), largest)
    box.put(span.mean, least, largest, final=False)

    spread = was[span.spread]
    widest = most_shift(largest - least, count - 1)
    if splits:
        box.put(span.spread, 0.0, widest)
    else:
        shift = times(most_shift(growth, count - 1), (count != 2) | (not layout.has(counted_by)))
        box.put(span.spread, np.maximum(spread - shift, 0), np.minimum(spread + shift, widest))
