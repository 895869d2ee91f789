"""What a row tells of its packets, and what is done to them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from core.data.shaping.levers import SEGMENT
from core.data.shaping.tables import Table
from core.records import Array

IP_HEADER = 20
TCP_HEADER = 20
UDP_HEADER = 8
LONGEST_TCP_HEADER = 60
LONGEST_HEADERS = 60 + LONGEST_TCP_HEADER


@dataclass(frozen=True, eq=False)
class Packets:
    """One value a row. Counts are those that the attack assumes, where the row has none."""

    sent: Array
    most_sent: Array  # infinite where the row does not tell
    replies: Array
    has_gaps: Array  # False only where the flow surely is one packet
    is_tcp: Array  # True too where the row does not tell
    carrying: Array  # packets sent with a payload; all of them where the row does not tell
    smallest_carrying: Array  # the size of the smallest of those

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(getattr(self, each.name).take(index) for each in fields(self)))

    def going(self, way: str) -> Array:
        if way == "both":
            return self.sent + self.replies
        return self.sent if way == "sent" else self.replies

    def headers(self, link: int | None) -> Array | float:
        """The bytes of an empty packet, in a total that counts from `link`."""
        if link is None:
            return 0.0
        return link + IP_HEADER + np.where(self.is_tcp, TCP_HEADER, UDP_HEADER)


@dataclass(frozen=True, eq=False)
class Move:
    """The settings of the dials that act on packets, one value a row."""

    pad_data: Array
    pad_empty: Array
    slow: Array
    extra: Array
    extra_size: Array
    order: Array


def packets_of(rows: Table) -> Packets:
    sender = rows.layout.sender
    every = rows[sender.all_packets] if rows.has(sender.all_packets) else np.full(len(rows), np.inf)
    if rows.has(sender.packets):
        sent = np.maximum(rows[sender.packets], 0)
        most_sent = sent
    else:
        sent = np.minimum(np.maximum(np.ceil(rows[rows.layout.total.name] / SEGMENT), 1), every)
        most_sent = every
    if rows.has(sender.replies):
        replies = np.maximum(rows[sender.replies], 0)
        every = np.minimum(every, most_sent + replies)
    else:
        replies = np.where(np.isfinite(every), np.maximum(every - sent, 0), 0)
    own_sizes = next((each.smallest for each in sender.sizes if not each.both_ways), "")
    return Packets(sent, most_sent, replies, every > 1, _is_tcp(rows), sent, rows[own_sizes])


def _is_tcp(rows: Table) -> Array:
    position = rows.layout.position.get(rows.layout.sender.protocol)
    if position is None:
        return np.ones(len(rows), bool)
    feature = rows.layout.schema.features[position]
    if feature.kind != "categorical":
        return rows.at(position) == 6
    named = [name.strip().lower() in ("6", "6.0", "tcp") for name in feature.categories]
    return np.array([*named, True])[rows.at(position).astype(np.intp)]
