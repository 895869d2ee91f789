"""NFStream's flows, with its statistical features. Sizes count every header."""

from core.data.formats.declaration import (
    ADDRESS,
    ID,
    SOURCE_PORT,
    TIME,
    Format,
    category,
    follows,
    packets_fit,
    relation,
    replier,
    sender,
    spread_fits,
    takes_time,
    total,
)
from core.data.formats.sender import ETHERNET, Sender, Sizes, Span, Total, Way
from core.data.schema import Feature, Relation

_BOTH, _SENT, _RETURNED = _WAYS = ("bidirectional", "src2dst", "dst2src")
_VERBS = dict(zip(_WAYS, ("both ways", "sent", "returned"), strict=True))
_FLAGS = ("syn", "cwr", "ece", "urg", "ack", "psh", "rst", "fin")
_SPREAD = ("min", "max", "stddev")


def _one_way(way: str) -> list[Feature]:
    verb = _VERBS[way]
    size = replier if way == _RETURNED else sender
    return [
        sender(f"{way}_duration_ms", "ms", f"Time from the first packet to the last, {verb}"),
        size(f"{way}_packets", "packets", f"Packets, {verb}"),
        size(f"{way}_bytes", "bytes", f"Bytes, {verb}"),
        size(f"{way}_min_ps", "bytes", f"Smallest packet, {verb}"),
        size(f"{way}_max_ps", "bytes", f"Largest packet, {verb}"),
        size(f"{way}_stddev_ps", "bytes", f"Spread of packet sizes, {verb}", "continuous"),
        size(f"{way}_mean_ps", "bytes", f"Mean packet size, {verb}", "continuous"),
        sender(f"{way}_min_piat_ms", "ms", f"Smallest gap, {verb}"),
        sender(f"{way}_max_piat_ms", "ms", f"Largest gap, {verb}"),
        sender(f"{way}_stddev_piat_ms", "ms", f"Spread of the gaps, {verb}", "continuous"),
        follows(f"{way}_mean_piat_ms", "ms", f"Mean gap, {verb}"),
        *(replier(f"{way}_{f}_packets", "packets", f"With {f.upper()}, {verb}") for f in _FLAGS),
    ]


def _family(way: str, what: str, whole: str, count: str) -> list[Relation]:
    """The statistics of `count` sizes or gaps that sum to `whole`."""
    mean = f"{{{way}_{whole}}} / ({count})"
    ordered = "The mean lies between the smallest and the largest"
    return [
        relation(f"{{{way}_max_{what}}} <= {{{way}_{whole}}}", "No part exceeds its total"),
        relation(f"{{{way}_max_{what}}} >= ceil({mean})", ordered),
        relation(f"{{{way}_min_{what}}} <= floor({mean})", ordered),
        *spread_fits(f"{way}_*_{what}", _SPREAD, count),
        relation(f"{{{way}_mean_{what}}} = {mean}", "A mean is a total over a count", 1e-5),
    ]


def _gaps(way: str) -> list[Relation]:
    return [
        takes_time(f"{way}_duration_ms", f"{{{way}_packets}}"),
        *_family(way, "piat_ms", "duration_ms", f"max({{{way}_packets}} - 1, 0)"),
    ]


def _sizes(way: str) -> Sizes:
    smallest, largest, spread = (f"{way}_{word}_ps" for word in _SPREAD)
    return Sizes(smallest, largest, spread, (f"{way}_mean_ps",), both_ways=way == _BOTH)


def _span(way: str, going: Way) -> Span:
    statistics = (f"{way}_{word}_piat_ms" for word in (*_SPREAD, "mean"))
    return Span(f"{way}_duration_ms", going, *statistics)


FORMAT = Format(
    "nfstream",
    "NFStream",
    telling="|".join(f"{way}_{what}" for way in _WAYS for what in ("packets", "bytes")),
    left_out={
        "id|vlan_id|tunnel_id": ID,
        "src_ip|dst_ip|src_mac|dst_mac|src_oui|dst_oui": ADDRESS,
        "src_port": SOURCE_PORT,
        "|".join(f"{way}_{end}_seen_ms" for way in _WAYS for end in ("first", "last")): TIME,
    },
    features=(
        replier("dst_port", "", "Destination port"),
        category("protocol", "IP protocol number"),
        category("ip_version", "IP version"),
        category("expiration_id", "Why the flow ended: 0 is idle, 1 is too long"),
        *(feature for way in _WAYS for feature in _one_way(way)),
    ),
    relations=(
        *packets_fit("src2dst_packets", "src2dst_bytes"),
        *packets_fit("dst2src_packets", "dst2src_bytes"),
        *total("bidirectional_packets", "src2dst_packets", "dst2src_packets"),
        *total("bidirectional_bytes", "src2dst_bytes", "dst2src_bytes"),
        *_family(_SENT, "ps", "bytes", "{src2dst_packets}"),
        *_family(_RETURNED, "ps", "bytes", "{dst2src_packets}"),
        relation("{bidirectional_max_ps} = max({src2dst_max_ps}, {dst2src_max_ps})"),
        relation(
            "{bidirectional_min_ps} = "
            "min({src2dst_min_ps}, where({dst2src_packets} > 0, {dst2src_min_ps}, inf))",
            "The smallest packet is the smaller of the two directions'",
        ),
        relation("{bidirectional_mean_ps} = {bidirectional_bytes} / {bidirectional_packets}"),
        relation("{bidirectional_stddev_ps} <= {bidirectional_max_ps} - {bidirectional_min_ps}"),
        *_gaps(_BOTH),
        *(relation(f"{{{w}_duration_ms}} <= {{bidirectional_duration_ms}}") for w in _WAYS[1:]),
        *_gaps(_SENT),
        *_gaps(_RETURNED),
    ),
    sender=Sender(
        packets="src2dst_packets",
        replies="dst2src_packets",
        all_packets="bidirectional_packets",
        reply_bytes="dst2src_bytes",
        protocol="protocol",
        totals=(Total("src2dst_bytes", ETHERNET), Total("bidirectional_bytes", ETHERNET)),
        sizes=(_sizes(_SENT), _sizes(_BOTH)),
        spans=(_span(_BOTH, "both"), _span(_SENT, "sent"), _span(_RETURNED, "returned")),
        rounding=1.0,
        limit=1_800_000.0,
        longest_gap=120_000.0,
        raised=tuple(f"{way}_{flag}_packets" for way in (_BOTH, _SENT) for flag in ("ack", "psh")),
    ),
)
