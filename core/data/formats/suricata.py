"""The events of type `flow` in Suricata's eve.json. The client is the sender."""

from core.data.formats.declaration import (
    ADDRESS,
    ID,
    SOURCE_PORT,
    TIME,
    VERDICT,
    Format,
    category,
    packets_fit,
    replier,
    sender,
    takes_time,
)
from core.data.formats.sender import ETHERNET, Sender, Span, Total, Unbounded

_FLAGS = ("syn", "fin", "rst", "psh", "ack", "urg", "ecn", "cwr")
FORMAT = Format(
    "suricata",
    "Suricata eve.json",
    telling="flow.pkts_toserver|flow.pkts_toclient|flow.bytes_toserver|flow.bytes_toclient",
    left_out={
        "timestamp|flow.start|flow.end": TIME,
        "flow_id|community_id|event_type|in_iface|host": ID,
        "src_ip|dest_ip": ADDRESS,
        "src_port": SOURCE_PORT,
        "flow.alerted|flow.action": VERDICT,
    },
    features=(
        replier("dest_port", "", "Destination port"),
        category("proto", "Transport protocol"),
        category("app_proto", "The application protocol that Suricata recognised"),
        category("icmp_type", "ICMP type"),
        category("icmp_code", "ICMP code"),
        category("flow.state", "How far the flow got"),
        category("flow.reason", "Why it was logged"),
        category("tcp.state", "The last state of the TCP connection"),
        category("tcp.tcp_flags", "The flags seen, in hexadecimal"),
        category("tcp.tcp_flags_ts", "The sender's flags"),
        category("tcp.tcp_flags_tc", "The replier's flags"),
        *(category(f"tcp.{flag}", f"A packet had {flag.upper()}") for flag in _FLAGS),
        sender("flow.age", "s", "Length of the flow"),
        sender("flow.pkts_toserver", "packets", "Packets sent"),
        sender("flow.bytes_toserver", "bytes", "Bytes sent, with headers"),
        replier("flow.pkts_toclient", "packets", "Packets returned"),
        replier("flow.bytes_toclient", "bytes", "Bytes returned, with headers"),
    ),
    relations=(
        *packets_fit("flow.pkts_toserver", "flow.bytes_toserver"),
        *packets_fit("flow.pkts_toclient", "flow.bytes_toclient"),
        takes_time("flow.age", "{flow.pkts_toserver} + {flow.pkts_toclient}"),
    ),
    sender=Sender(
        packets="flow.pkts_toserver",
        replies="flow.pkts_toclient",
        protocol="proto",
        totals=(Total("flow.bytes_toserver", ETHERNET),),
        spans=(Span("flow.age"),),
        rounding=1.0,
        unbounded=(
            Unbounded(("tcp.tcp_flags", "tcp.tcp_flags_ts", "tcp.ack", "tcp.psh"), ("extra",)),
        ),
    ),
)
