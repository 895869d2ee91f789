"""CICFlowMeter's features, under the names of its 2021 and 2022 releases, and their relations."""

import numpy as np

from core.data.formats.declaration import relation, replier, sender
from core.data.formats.sender import Header, Sender, Sizes, Span, Total
from core.data.rules.formulas import compiled, rule_of
from core.data.rules.language import Formula, Rule
from core.data.schema import Control, Feature, Kind

IDLE_AFTER = 5_000_000  # microseconds; a longer gap is a pause
FLOW_LIMIT = 120e6  # microseconds; the meter ends every flow here
DURATION = "Flow Duration"
PACKETS = {"Fwd": "Total Fwd Packet", "Bwd": "Total Bwd packets"}
BYTES = {"Fwd": "Total Length of Fwd Packet", "Bwd": "Total Length of Bwd Packet"}
_CONNECTION_TIMES = ("Total TCP Flow Time", "Total Connection Flow Time")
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


# The columns that the forks have added since, which the built-in datasets leave out.
NEWER_FEATURES = (
    *(
        Feature(f"ICMP {what}", "integer", low=-1.0, about=f"ICMP {what.lower()}")
        for what in ("Code", "Type")
    ),
    Feature(
        "Bwd Act Data Pkts", "integer", unit="packets", about="Packets returned with a payload"
    ),
    Feature(
        "Bwd Seg Size Min", "integer", low=None, unit="bytes", about="Smallest header returned"
    ),
    sender("Fwd TCP Retrans. Count", "packets", "Packets sent again"),
    replier("Bwd TCP Retrans. Count", "packets", "Packets returned again"),
    sender("Total TCP Retrans. Count", "packets", "Packets repeated, both ways"),
    *(sender(name, "µs", "Length of the whole TCP connection") for name in _CONNECTION_TIMES),
)

# Formulas, as `relation` reads them.
COUNT = {way: f"{{{name}}}" for way, name in PACKETS.items()}
COUNT["Flow"] = f"({COUNT['Fwd']} + {COUNT['Bwd']})"
_SIZE = {way: f"{{{name}}}" for way, name in BYTES.items()}
_SIZE["Flow"] = f"({_SIZE['Fwd']} + {_SIZE['Bwd']})"
_TIME = {"Fwd": "{Fwd IAT Total}", "Bwd": "{Bwd IAT Total}", "Flow": f"{{{DURATION}}}"}
_MEAN_LENGTH = {way: f"{_SIZE[way]} / {COUNT[way]}" for way in COUNT}
_MEAN_GAP = {way: f"{_TIME[way]} / max({COUNT[way]} - 1, 0)" for way in COUNT}
_SMALLEST = (
    f"where({COUNT['Bwd']}, where({COUNT['Fwd']}, "
    "min({Fwd Packet Length Min}, {Bwd Packet Length Min}), {Bwd Packet Length Min}), "
    "{Fwd Packet Length Min})"
)


def _squares(way: str) -> str:
    spread = f"{{{way} Packet Length Std}}"
    own = f"({_MEAN_LENGTH[way]} - {_MEAN_LENGTH['Flow']})"
    return f"(max({COUNT[way]} - 1, 0) * ({spread} * {spread}) + {COUNT[way]} * ({own} * {own}))"


# The sample variance of all payloads, pooled from the two directions.
_VARIANCE = f"({_squares('Fwd')} + {_squares('Bwd')}) / max({COUNT['Flow']} - 1, 0)"


def _value(formula: str) -> Formula:
    parsed = relation(f"{{}} = {formula}")
    return compiled(parsed.formula, parsed.terms)


def _follow(text: str, formulas: dict[str, str]) -> list[Rule]:
    """One rule a column, since a file may hold any of them."""
    return [
        rule_of(relation(f"{{{name}}} = {formula}", text, 1e-5), f"cic.{name}")
        for name, formula in formulas.items()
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
        high=_value(f"where({COUNT[way]} < 2, 0, inf)"),
    )


# In the order of repair: each rule reads only columns that the rules before it have settled.
RULES = (
    Rule(
        "cic.no-pause",
        "A flow with no pause has no gap over 5 s",
        (DURATION,),
        high=_value(f"where({{Idle Max}} > 0, inf, {IDLE_AFTER} * ({COUNT['Flow']} - 1))"),
    ),
    *map(_one_packet, PACKETS),
    Rule(
        "cic.directions-fit",
        "Neither direction outlasts the flow",
        ("Fwd IAT Total", "Bwd IAT Total"),
        high=_value(_TIME["Flow"]),
    ),
    *(
        rule
        for way in PACKETS
        for rule in _around(
            f"{way} Packet Length", "packet", _value(_MEAN_LENGTH[way]), _value(_SIZE[way])
        )
    ),
    *(
        rule
        for way, total in _TIME.items()
        for rule in _around(f"{way} IAT", "gap", _value(_MEAN_GAP[way]), _value(total))
    ),
    *_follow(
        "Mean length is bytes over packets",
        {
            **{f"{way} Packet Length Mean": _MEAN_LENGTH[way] for way in PACKETS},
            **{f"{way} Segment Size Avg": _MEAN_LENGTH[way] for way in PACKETS},
            "Packet Length Mean": _MEAN_LENGTH["Flow"],
            "Average Packet Size": _MEAN_LENGTH["Flow"],
        },
    ),
    *_follow(
        "Rates are totals over the duration",
        {
            "Flow Bytes/s": f"1e6 * {_SIZE['Flow']} / {_TIME['Flow']}",
            **{
                f"{way} Packets/s": f"1e6 * {COUNT[way]} / {_TIME['Flow']}"
                for way in ("Flow", *PACKETS)
            },
        },
    ),
    *_follow(
        "Mean gaps are time over the number of gaps",
        {f"{way} IAT Mean": _MEAN_GAP[way] for way in ("Flow", *PACKETS)},
    ),
    *_follow(
        "Overall sizes follow from the two directions",
        {
            "Packet Length Min": _SMALLEST,
            "Packet Length Max": "max({Fwd Packet Length Max}, {Bwd Packet Length Max})",
            "Packet Length Variance": _VARIANCE,
            "Packet Length Std": f"sqrt({_VARIANCE})",
        },
    ),
    *_follow(
        "The down/up ratio is packets returned over packets sent",
        {"Down/Up Ratio": f"{COUNT['Bwd']} / {COUNT['Fwd']}"},
    ),
    *_follow(
        "Subflow bytes are bytes over all packets",
        {f"Subflow {way} Bytes": f"floor({_SIZE[way]} / {COUNT['Flow']})" for way in PACKETS},
    ),
)


def _extremes(prefix: str) -> tuple[str, str, str]:
    return f"{prefix} Min", f"{prefix} Max", f"{prefix} Std"


# Pauses, bulks and subflows take more than a declaration: see `core.data.shaping.cic`.
SENDER = Sender(
    packets=PACKETS["Fwd"],
    replies=PACKETS["Bwd"],
    reply_bytes=BYTES["Bwd"],
    protocol="Protocol",
    totals=(Total(BYTES["Fwd"]),),
    sizes=(
        Sizes(*_extremes("Fwd Packet Length"), ("Fwd Packet Length Mean", "Fwd Segment Size Avg")),
        Sizes(*_extremes("Packet Length"), ("Packet Length Mean",), both_ways=True),
    ),
    spans=(
        Span(DURATION, "both", *_extremes("Flow IAT"), "Flow IAT Mean"),
        Span("Fwd IAT Total", "sent", *_extremes("Fwd IAT"), "Fwd IAT Mean"),
        Span("Bwd IAT Total", "returned", *_extremes("Bwd IAT"), "Bwd IAT Mean"),
    ),
    limit=FLOW_LIMIT,
    delays=_CONNECTION_TIMES,
    raised=(
        "Fwd PSH Flags",
        "PSH Flag Count",
        "ACK Flag Count",
        "Fwd TCP Retrans. Count",
        "Total TCP Retrans. Count",
    ),
    headers=(Header("FWD Init Win Bytes", "the TCP window", tcp_only=True, high=65535.0),),
)
