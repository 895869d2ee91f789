"""What only CICFlowMeter writes: pauses, bulks, subflows, and the count of packets with data."""

from dataclasses import replace

import numpy as np

from core.data.formats.cic_meters import NOTED_PAUSES
from core.data.formats.cicflowmeter import BYTES, DURATION, IDLE_AFTER, PACKETS
from core.data.schema import Schema
from core.data.shaping.packets import LONGEST_TCP_HEADER, TCP_HEADER, UDP_HEADER, Move, Packets
from core.data.shaping.spreads import spread_with, squares_of
from core.data.shaping.tables import Box, Changed, Table, times
from core.metrics import share
from core.records import Array

CARRYING = "Fwd Act Data Pkts"
SMALLEST = "Fwd Packet Length Min"
ACTIVE, IDLE = (
    tuple(f"{state} {what}" for what in ("Mean", "Std", "Max", "Min"))
    for state in ("Active", "Idle")
)
_HEADERS = "Fwd Header Length"
_SHORTEST_HEADER = "Fwd Seg Size Min"
_BULK_PACKETS = 4  # a bulk is at least this many payloads one way,
_BULK_GAP = 1e6  # each within this many microseconds of the last
_SHORT = 2**15  # header lengths are summed in 16 bits


def _bulk(way: str) -> tuple[str, str, str]:
    return f"{way} Bytes/Bulk Avg", f"{way} Packet/Bulk Avg", f"{way} Bulk Rate Avg"


def _is_fork(schema: Schema) -> bool:
    """The original meter takes every packet for a reply when it looks for bulks."""
    return "cic.Packet Length Mean" in schema.rules


def _is_fork_of_2022(schema: Schema) -> bool:
    """It takes each packet for a subflow."""
    return "cic.Subflow Fwd Bytes" in schema.rules


def with_payloads(rows: Table, packets: Packets) -> Packets:
    """The packets, with those that have a payload told apart.

    Most meters leave the first packet out of their count. It is taken to be empty, as a SYN is,
    unless the others could not hold the bytes.
    """
    size = rows[BYTES["Fwd"]]
    largest = rows["Fwd Packet Length Max"]
    squares = squares_of(rows["Fwd Packet Length Std"], packets.sent) + share(size**2, packets.sent)
    carrying = rows[CARRYING]
    too_few = (carrying * largest < size) | (carrying * squares < size**2 * (1 - 1e-6))
    carrying = np.clip(carrying + too_few, 1, np.maximum(packets.sent - 1, 1)) * (size > 0)
    carrying = np.where(rows[SMALLEST] > 0, packets.sent, np.minimum(carrying, packets.sent))
    # The most that the smallest can be, by the inequality of Bhatia and Davis.
    mean = share(size, carrying)
    variance = np.maximum(share(squares, carrying) - mean**2, 0)
    smallest = np.maximum(np.floor(mean - share(variance, largest - mean) + 1e-3), 1)
    smallest = np.where(rows[SMALLEST] > 0, rows[SMALLEST], np.minimum(smallest, largest))
    return replace(packets, carrying=carrying, smallest_carrying=smallest)


def room_to_slow(rows: Table) -> Array:
    """Where it is not known which pauses the meter notes, the attack makes no first pause."""
    noted = any(each.formula == NOTED_PAUSES.formula for each in rows.layout.schema.relations)
    gap = rows["Flow IAT Max"]
    held = noted & (gap > 0) & (gap <= IDLE_AFTER)
    return np.where(held, share(IDLE_AFTER, gap), np.inf)


def shape(rows: Changed, packets: Packets, move: Move) -> None:
    """After the sizes and the gaps have been shaped."""
    _shape_counts(rows, packets, move)
    if (move.slow > 1).any():
        _shape_pauses(rows, packets, move)
    for way in PACKETS:
        _shape_bulk(rows, way, move)


def _shape_counts(rows: Changed, packets: Packets, move: Move) -> None:
    was = rows.was
    schema = rows.layout.schema
    adds = move.extra > 0
    counts_first = rows.has("Bwd Act Data Pkts")  # the same releases do both
    filled = np.maximum(was[CARRYING], packets.sent - (not counts_first))
    carrying = np.where(move.pad_empty > 0, filled, was[CARRYING])
    carrying += move.extra * (move.extra_size > 0)
    rows.put(CARRYING, carrying, carrying != was[CARRYING])
    if not adds.any():
        return
    if rows.has(_HEADERS):
        usual = np.where(packets.is_tcp, TCP_HEADER, UDP_HEADER)
        shortest = was[_SHORTEST_HEADER] if rows.has(_SHORTEST_HEADER) else usual
        headers = was[_HEADERS] + move.extra * np.clip(shortest, 0, LONGEST_TCP_HEADER)
        if _is_fork_of_2022(schema):
            wrapped = (headers + _SHORT) % (2 * _SHORT) - _SHORT
            headers = np.where(was[_HEADERS] < _SHORT, wrapped, headers)
        rows.put(_HEADERS, headers, adds)
    if not _is_fork_of_2022(schema):
        growth = share(packets.sent + move.extra, packets.sent)
        rows.put("Subflow Fwd Packets", was["Subflow Fwd Packets"] * growth, adds)


def _shape_pauses(rows: Changed, packets: Packets, move: Move) -> None:
    was = rows.was
    slows = move.slow > 1
    had_pause = was["Idle Max"] > 0
    for name in (*ACTIVE, *IDLE):
        rows.put(name, was[name] * move.slow, slows & had_pause)
    gaps = np.maximum(packets.going("both") - 1, 1)
    longest = rows["Flow IAT Max"] if rows.has("Flow IAT Max") else np.ceil(rows[DURATION] / gaps)
    first = slows & ~had_pause & (longest > IDLE_AFTER) & (was["Flow IAT Max"] <= IDLE_AFTER)
    if not first.any():
        return
    # The other gaps are taken to be some of one length, with their sum and their squares. The
    # second longest is at least that long.
    rest = np.maximum(rows[DURATION] - longest, 0)
    squares = squares_of(was["Flow IAT Std"] * move.slow, gaps) + rows[DURATION] ** 2 / gaps
    second = np.clip(np.rint((squares - longest**2) / np.maximum(rest, 1)), 1, longest)
    second = np.minimum(second, np.maximum(rest, 1))
    more = np.minimum(np.floor(rest / second + 1e-6), gaps - 1) * (second > IDLE_AFTER)
    paused = longest + more * second
    spread = spread_with(np.zeros(len(rows)), np.ones(len(rows)), longest - second, more)
    shortest = np.where(more > 0, second, longest)
    for name, values in zip(IDLE, (paused / (1 + more), spread, longest, shortest), strict=True):
        rows.put(name, values, first)
    # `order` is the share of the short gaps that come before the pauses.
    short = gaps - 1 - more
    before = np.rint(move.order * short) / np.maximum(short, 1)
    active = np.floor(before * np.maximum(rows[DURATION] - paused, 0))
    for name in ("Active Mean", "Active Max", "Active Min"):
        rows.put(name, active, first)


def _shape_bulk(rows: Changed, way: str, move: Move) -> None:
    names = _bulk(way)
    size, count, rate = (rows.was[name] for name in names)
    changes = (count > 0) & (move.slow > 1)
    seconds = size / np.maximum(rate, 1e-9) * (rate > 0)
    # With `order`, its longest gap goes from the mean one to the longest that the row allows.
    mean = 1e6 * seconds / np.maximum(count - 1, 1)
    longest = np.maximum(np.minimum(1e6 * seconds, rows.was[f"{way} IAT Max"]), mean)
    halves_are_short = count <= 2 * (_BULK_PACKETS - 1)
    gap = np.minimum(mean + move.order * halves_are_short * (longest - mean), _BULK_GAP)
    bulks = 1.0 * ((count > 0) & (gap * move.slow <= _BULK_GAP))
    padded = size
    joined = bulks
    new_size = new_count = np.zeros(len(rows))
    if way == "Fwd":
        padded = size + move.pad_data * count
        is_new = (move.extra >= _BULK_PACKETS) & (move.extra_size > 0)
        is_new &= _is_fork(rows.layout.schema)
        new_count = move.extra * is_new
        new_size = new_count * move.extra_size
        joined = bulks + is_new
        changes |= is_new | (padded != size)
    joined = np.maximum(joined, 1)
    total = bulks * padded + new_size
    rows.put(names[0], total / joined, changes)
    rows.put(names[1], np.floor((bulks * count + new_count) / joined), changes)
    rows.put(names[2], bulks * rate * total / np.maximum(size, 1) / move.slow, changes)


def reach(box: Box, packets: Packets) -> None:
    """After the sizes and the gaps have been bounded."""
    layout = box.layout
    was = box.was
    sent = box.high[PACKETS["Fwd"]]
    box.put(CARRYING, was[CARRYING], sent if layout.pad else was[CARRYING])
    headers = was[_HEADERS] + times(layout.extra, LONGEST_TCP_HEADER)
    overflows = layout.is_on("extra") & (headers >= _SHORT)
    box.put(_HEADERS, np.where(overflows, -_SHORT, was[_HEADERS]), headers)
    shortest = np.where(packets.is_tcp, TCP_HEADER, UDP_HEADER) if layout.extra else np.inf
    box.put(_SHORTEST_HEADER, shortest, was[_SHORTEST_HEADER])
    if layout.has("Packet Length Std"):
        low, high = (side["Packet Length Std"] ** 2 for side in (box.low, box.high))
        if layout.pad or layout.extra:
            box.put("Packet Length Variance", low, high, final=False)
    _reach_pauses(box)
    for way in PACKETS:
        _reach_bulk(box, way)
        _reach_subflows(box, way)


def _reach_pauses(box: Box) -> None:
    layout = box.layout
    was = box.was
    duration = box.high[DURATION]
    longest = box.high["Flow IAT Max"] if layout.has("Flow IAT Max") else duration
    moves = (longest > IDLE_AFTER) | (was["Idle Max"] > 0)
    moves &= layout.is_on("slow") or layout.is_on("extra")
    for names, most in ((ACTIVE, duration), (IDLE, longest)):
        for name in names:
            written = was[name]
            # Some builds of the original meter write a timestamp here.
            high = np.where(written > most, np.inf, most)
            falls = moves & (name != "Idle Max" or layout.is_on("extra"))
            box.put(name, np.where(falls, 0, written), np.where(moves, high, written))


def _reach_bulk(box: Box, way: str) -> None:
    layout = box.layout
    ways = [way] if way == "Fwd" or _is_fork(layout.schema) else list(PACKETS)
    count = sum(box.high[PACKETS[each]] for each in ways)
    size = sum(box.high[BYTES[each]] for each in ways)
    moves = (count >= _BULK_PACKETS) & (size > 0) & any(map(layout.is_on, ("pad", "slow", "extra")))
    for name, most in zip(_bulk(way), (size, count, np.inf), strict=True):
        written = box.was[name]
        box.put(name, np.where(moves, 0, written), np.where(moves, most, written))


def _reach_subflows(box: Box, way: str) -> None:
    """A gap over a second starts a subflow, and a flow with no such gap may be written as 0."""
    layout = box.layout
    if _is_fork_of_2022(layout.schema):
        return
    regroups = layout.is_on("slow") or layout.is_on("extra")
    for what, whole in (("Packets", PACKETS[way]), ("Bytes", BYTES[way])):
        name = f"Subflow {way} {what}"
        written = box.was[name]
        moves = regroups | box.moves(layout.position[whole])
        box.put(name, 0.0 if regroups else written, np.where(moves, box.high[whole], written))
