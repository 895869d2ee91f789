"""CICFlowMeter's features, under the names of its 2021 and 2022 releases, and their relations."""

import numpy as np

from core.data.rules.language import Columns, Formula, Rule, derived
from core.data.schema import Control, Feature, Kind
from core.metrics import share
from core.records import Array

IDLE_AFTER = 5_000_000  # microseconds; a longer gap is a pause
FLOW_LIMIT = 120e6  # microseconds; the meter ends every flow here
DURATION = "Flow Duration"
PACKETS = {"Fwd": "Total Fwd Packet", "Bwd": "Total Bwd packets"}
BYTES = {"Fwd": "Total Length of Fwd Packet", "Bwd": "Total Length of Bwd Packet"}
_WAYS = {"Fwd": "sent", "Bwd": "returned"}
_STATISTICS = {"Mean": "Mean", "Std": "Spread of the", "Max": "Largest", "Min": "Smallest"}


def _statistics(prefix: str, what: str, unit: str, control: Control) -> list[Feature]:
    kinds: dict[str, Kind] = {"Max": "integer", "Min": "integer"}
    return [
        Feature(
            f"{prefix} {name}",
            kinds.get(name, "continuous"),
            control=control,
            unit=unit,
            about=f"{word} {what}",
        )
        for name, word in _STATISTICS.items()
    ]


def _one_way(way: str) -> list[Feature]:
    verb = _WAYS[way]
    sizes: Control = "up" if way == "Fwd" else "fixed"
    return [
        Feature(PACKETS[way], "integer", unit="packets", about=f"Packets {verb}"),
        Feature(BYTES[way], "integer", control=sizes, unit="bytes", about=f"Payload {verb}"),
        *_statistics(f"{way} Packet Length", f"payload of a packet {verb}", "bytes", sizes),
        Feature(
            f"{way} IAT Total",
            "integer",
            control="up",
            unit="µs",
            about=f"Time from the first packet {verb} to the last",
        ),
        *_statistics(f"{way} IAT", f"gap between packets {verb}", "µs", "up"),
        *(
            Feature(
                f"{way} {flag} Flags",
                "integer",
                unit="packets",
                about=f"Packets {verb} with {flag}",
            )
            for flag in ("PSH", "URG", "RST")
        ),
        # The meter's 16-bit counter overflows, so real files hold negative header lengths.
        Feature(
            f"{way} Header Length", "integer", low=None, unit="bytes", about=f"Header bytes {verb}"
        ),
        Feature(f"{way} Packets/s", unit="packets/s", about=f"Packets {verb} a second"),
        Feature(f"{way} Segment Size Avg", unit="bytes", about=f"Mean payload {verb}"),
        Feature(f"{way} Bytes/Bulk Avg", "integer", unit="bytes", about=f"Bytes {verb} in a burst"),
        Feature(
            f"{way} Packet/Bulk Avg", "integer", unit="packets", about=f"Packets {verb} in a burst"
        ),
        Feature(f"{way} Bulk Rate Avg", "integer", unit="bytes/s", about=f"Speed of bursts {verb}"),
        Feature(f"Subflow {way} Packets", "integer", about=f"Packets {verb} a subflow"),
        Feature(f"Subflow {way} Bytes", "integer", unit="bytes", about=f"Bytes {verb} a subflow"),
    ]


FEATURES = {
    feature.name: feature
    for feature in (
        Feature("Dst Port", "integer", high=65535.0, about="Destination port"),
        Feature("Protocol", "categorical", about="IP protocol number: 6 is TCP, 17 is UDP"),
        Feature(
            DURATION,
            "integer",
            high=FLOW_LIMIT,
            control="up",
            unit="µs",
            about="Length of the flow",
        ),
        *_one_way("Fwd"),
        *_one_way("Bwd"),
        Feature("Flow Bytes/s", unit="bytes/s", about="Payload a second, both ways"),
        Feature("Flow Packets/s", unit="packets/s", about="Packets a second, both ways"),
        *_statistics("Flow IAT", "gap between packets", "µs", "up"),
        *_statistics("Packet Length", "payload of a packet", "bytes", "fixed"),
        Feature("Packet Length Variance", unit="bytes²", about="Variance of a packet's payload"),
        *(
            Feature(f"{flag} Flag Count", "integer", unit="packets", about=f"Packets with {flag}")
            for flag in ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "CWR", "ECE")
        ),
        Feature("Down/Up Ratio", about="Packets returned for each one sent"),
        Feature("Average Packet Size", unit="bytes", about="Mean payload of a packet"),
        Feature(
            "FWD Init Win Bytes",
            "integer",
            low=-1.0,
            unit="bytes",
            about="The sender's first TCP window",
        ),
        Feature(
            "Bwd Init Win Bytes",
            "integer",
            low=-1.0,
            unit="bytes",
            about="The replier's first TCP window",
        ),
        Feature(
            "Fwd Act Data Pkts", "integer", unit="packets", about="Packets sent with a payload"
        ),
        Feature(
            "Fwd Seg Size Min", "integer", low=None, unit="bytes", about="Smallest header sent"
        ),
        *_statistics("Active", "stretch of activity", "µs", "up"),
        *_statistics("Idle", "pause", "µs", "up"),
    )
}


def _packets(c: Columns, way: str) -> Array:
    return c[PACKETS[way]] if way in PACKETS else c[PACKETS["Fwd"]] + c[PACKETS["Bwd"]]


def _bytes(c: Columns, way: str) -> Array:
    return c[BYTES[way]] if way in BYTES else c[BYTES["Fwd"]] + c[BYTES["Bwd"]]


def _mean_length(way: str) -> Formula:
    return lambda c: share(_bytes(c, way), _packets(c, way))


def _packet_rate(way: str) -> Formula:
    return lambda c: share(1e6 * _packets(c, way), c[DURATION])


def _mean_gap(way: str) -> Formula:
    total = f"{way} IAT Total" if way in PACKETS else DURATION
    return lambda c: share(c[total], np.maximum(_packets(c, way) - 1, 0))


def _subflow_bytes(way: str) -> Formula:
    return lambda c: np.floor(share(_bytes(c, way), _packets(c, "Flow")))


def _smallest(c: Columns) -> Array:
    sent = c["Fwd Packet Length Min"]
    returned = c["Bwd Packet Length Min"]
    return np.where(
        c[PACKETS["Bwd"]] == 0,
        sent,
        np.where(c[PACKETS["Fwd"]] == 0, returned, np.minimum(sent, returned)),
    )


def _variance(c: Columns) -> Array:
    """The sample variance of all payloads, pooled from the two directions."""
    mean = _mean_length("Flow")(c)
    squares = sum(
        np.maximum(_packets(c, way) - 1, 0) * c[f"{way} Packet Length Std"] ** 2
        + _packets(c, way) * (_mean_length(way)(c) - mean) ** 2
        for way in PACKETS
    )
    return share(squares, np.maximum(_packets(c, "Flow") - 1, 0))


def _follow(text: str, formulas: dict[str, Formula]) -> list[Rule]:
    """One rule a column, since a file may hold any of them."""
    return [
        derived(f"cic.{name}", text, name, formula=f, tolerance=1e-5)
        for name, f in formulas.items()
    ]


def _around(prefix: str, what: str, mean: Formula, total: Formula) -> list[Rule]:
    """The largest lies between the mean and the total, and the smallest below the mean."""
    return [
        Rule(
            f"cic.{prefix} Max",
            f"The largest {what} lies between the mean and the total",
            (f"{prefix} Max",),
            low=lambda c: np.ceil(mean(c) - 1e-6),
            high=total,
        ),
        Rule(
            f"cic.{prefix} Min",
            f"The smallest {what} is at most the mean",
            (f"{prefix} Min",),
            high=lambda c: np.floor(mean(c) + 1e-6),
        ),
    ]


def _one_packet(way: str) -> Rule:
    return Rule(
        f"cic.{way} one-packet",
        "One packet has no gaps",
        (f"{way} IAT Total",),
        high=lambda c: np.where(_packets(c, way) < 2, 0, np.inf),
    )


def _column(name: str) -> Formula:
    return lambda c: c[name]


# In the order of repair: each rule reads only columns that the rules before it have settled.
RULES = (
    Rule(
        "cic.no-pause",
        "A flow with no pause has no gap over 5 s",
        (DURATION,),
        high=lambda c: np.where(c["Idle Max"] > 0, np.inf, IDLE_AFTER * (_packets(c, "Flow") - 1)),
    ),
    *map(_one_packet, PACKETS),
    Rule(
        "cic.directions-fit",
        "Neither direction outlasts the flow",
        ("Fwd IAT Total", "Bwd IAT Total"),
        high=_column(DURATION),
    ),
    *(
        rule
        for way in PACKETS
        for rule in _around(
            f"{way} Packet Length", "packet", _mean_length(way), _column(BYTES[way])
        )
    ),
    *(
        rule
        for way, total in {"Fwd": "Fwd IAT Total", "Bwd": "Bwd IAT Total", "Flow": DURATION}.items()
        for rule in _around(f"{way} IAT", "gap", _mean_gap(way), _column(total))
    ),
    *_follow(
        "Mean length is bytes over packets",
        {
            **{f"{way} Packet Length Mean": _mean_length(way) for way in PACKETS},
            **{f"{way} Segment Size Avg": _mean_length(way) for way in PACKETS},
            "Packet Length Mean": _mean_length("Flow"),
            "Average Packet Size": _mean_length("Flow"),
        },
    ),
    *_follow(
        "Rates are totals over the duration",
        {
            "Flow Bytes/s": lambda c: share(1e6 * _bytes(c, "Flow"), c[DURATION]),
            **{f"{way} Packets/s": _packet_rate(way) for way in ("Flow", *PACKETS)},
        },
    ),
    *_follow(
        "Mean gaps are time over the number of gaps",
        {f"{way} IAT Mean": _mean_gap(way) for way in ("Flow", *PACKETS)},
    ),
    *_follow(
        "Overall sizes follow from the two directions",
        {
            "Packet Length Min": _smallest,
            "Packet Length Max": lambda c: np.maximum(
                c["Fwd Packet Length Max"], c["Bwd Packet Length Max"]
            ),
            "Packet Length Variance": _variance,
            "Packet Length Std": lambda c: np.sqrt(_variance(c)),
        },
    ),
    *_follow(
        "The down/up ratio is packets returned over packets sent",
        {"Down/Up Ratio": lambda c: share(c[PACKETS["Bwd"]], c[PACKETS["Fwd"]])},
    ),
    *_follow(
        "Subflow bytes are bytes over all packets",
        {f"Subflow {way} Bytes": _subflow_bytes(way) for way in PACKETS},
    ),
)
