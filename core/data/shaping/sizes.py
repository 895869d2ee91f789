"""Padding and added packets, in counts of packets and bytes: the attack's row, and the reach."""

import numpy as np

from core.data.formats.sender import Sizes
from core.data.shaping.levers import SEGMENT
from core.data.shaping.packets import IP_HEADER, LONGEST_HEADERS, Move, Packets
from core.data.shaping.spreads import most_shift, spread_with, squares_of
from core.data.shaping.tables import Box, Changed, Table, times
from core.records import Array


def room(rows: Table, packets: Packets) -> Array:
    """By how much each packet with a payload can be padded, as far as the row tells."""
    total = rows.layout.total
    largest = np.ceil(rows[total.name] / np.maximum(packets.sent, 1))
    for sizes in rows.layout.sender.sizes:
        alone = packets.replies == 0 if sizes.both_ways else True
        largest = np.maximum(largest, alone * rows[sizes.largest])
    payload = np.maximum(largest - packets.headers(total.link), 0)
    return np.where(packets.carrying > 0, np.maximum(SEGMENT - payload, 0), 0)


def shape(rows: Changed, packets: Packets, move: Move) -> None:
    sender = rows.layout.sender
    padding = packets.carrying * move.pad_data + (packets.sent - packets.carrying) * move.pad_empty
    adds = move.extra > 0
    changes = adds | (padding > 0)
    if not changes.any():
        return
    for name in (sender.packets, sender.all_packets):
        rows.put(name, rows.was[name] + move.extra, adds)
    for total in sender.totals:
        added = padding + move.extra * (move.extra_size + packets.headers(total.link))
        rows.put(total.name, rows.was[total.name] + added, added > 0)
    for sizes in sender.sizes:
        columns = (sizes.smallest, sizes.largest, sizes.spread)
        if any(rows.layout.position.get(name, -1) not in rows.layout.derived for name in columns):
            _shape_statistics(rows, sizes, packets, move, padding, changes)


def _shape_statistics(
    rows: Changed, sizes: Sizes, packets: Packets, move: Move, padding: Array, changes: Array
) -> None:
    was = rows.was
    total = rows.layout.total
    sent = was[total.name]
    empty = packets.sent - packets.carrying
    count = packets.going("both" if sizes.both_ways else "sent")
    whole = sent + was[rows.layout.sender.reply_bytes] if sizes.both_ways else sent
    added = move.extra_size + packets.headers(total.link)
    adds = move.extra > 0

    if sizes.both_ways:  # with replies, the row does not tell whose packets the extremes are
        growth = move.pad_data * (packets.replies == 0)
        smallest = was[sizes.smallest] + growth
        mean_sent = np.ceil((sent + padding) / np.maximum(packets.sent, 1))
        largest = np.maximum(was[sizes.largest] + growth, mean_sent)
    else:
        smallest = np.where(packets.carrying > 0, packets.smallest_carrying + move.pad_data, np.inf)
        smallest = np.where(empty > 0, np.minimum(smallest, move.pad_empty), smallest)
        largest = np.maximum(was[sizes.largest] + move.pad_data, move.pad_empty)
    rows.put(sizes.smallest, np.where(adds, np.minimum(smallest, added), smallest), changes)
    rows.put(sizes.largest, np.maximum(largest, added * adds), changes)

    shift = padding / np.maximum(count, 1)
    squares = squares_of(was[sizes.spread], count) + 2 * (move.pad_data * sent - shift * whole)
    squares += packets.carrying * move.pad_data**2 + empty * move.pad_empty**2 - shift * padding
    mean = whole / np.maximum(count, 1) + shift
    rows.put(sizes.spread, spread_with(squares, count, mean - added, move.extra), changes)


def reach(box: Box, packets: Packets) -> None:
    layout = box.layout
    sender = layout.sender
    was = box.was
    for name in (sender.packets, sender.all_packets):
        box.put(name, was[name], was[name] + layout.extra)
    for name in sender.raised:
        box.put(name, was[name], was[name] + np.where(packets.is_tcp, layout.extra, 0))
    for total in sender.totals:
        added = times(layout.extra, layout.pad + _longest_headers(total.link))
        padding = times(layout.pad, packets.most_sent)
        box.put(total.name, was[total.name], was[total.name] + padding + added)
    for sizes in sender.sizes:
        _reach_statistics(box, sizes, packets)


def _reach_statistics(box: Box, sizes: Sizes, packets: Packets) -> None:
    layout = box.layout
    was = box.was
    link = layout.sender.totals[0].link
    headers = _longest_headers(link)
    count = packets.going("both" if sizes.both_ways else "sent")

    def grown(size: Array) -> Array:
        padded = np.maximum(size, np.minimum(size + layout.pad, SEGMENT + headers))
        return np.maximum(padded, headers + layout.pad) if layout.extra else padded

    least = was[sizes.smallest]
    if layout.extra:
        least = np.minimum(least, 0 if link is None else link + IP_HEADER)
    most = grown(was[sizes.largest]) if layout.has(sizes.largest) else np.full(len(was), np.inf)
    box.put(sizes.smallest, least, grown(was[sizes.smallest]), final=False)
    box.put(sizes.largest, was[sizes.largest], most, final=False)
    for name in sizes.means:
        mean = np.maximum(was[name], headers) if layout.extra else was[name]
        low = least if layout.extra else was[name]
        box.put(name, low, (mean + layout.pad) * (1 + 1e-9 * bool(layout.pad)), final=False)

    spread = was[sizes.spread]
    is_counted = layout.has(layout.sender.packets)
    shift = most_shift(layout.pad, count) * ((count > 1) | (not is_counted))
    low = np.maximum(spread - shift, 0)
    high = spread + shift
    if layout.extra:
        gaps = np.maximum(count - 1, 0)
        low *= (1 - 1e-9) * np.sqrt(gaps / (gaps + layout.extra))
        high = most_shift(most - least, count)
    box.put(sizes.spread, low, high, final=False)


def _longest_headers(link: int | None) -> float:
    return 0.0 if link is None else link + LONGEST_HEADERS
