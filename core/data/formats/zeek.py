"""Zeek's conn.log. The originator is the sender."""

from core.data.formats.declaration import (
    ADDRESS,
    ID,
    SOURCE_PORT,
    TIME,
    Format,
    category,
    follows,
    relation,
    replier,
    sender,
    takes_time,
)
from core.data.formats.sender import Sender, Span, Total, Unbounded

_HEADER = "min(max(floor(({orig_ip_bytes} - {orig_bytes}) / {orig_pkts}), 28), 80)"
FORMAT = Format(
    "zeek",
    "Zeek conn.log",
    telling="orig_bytes|resp_bytes|conn_state|orig_pkts|resp_pkts|orig_ip_bytes|resp_ip_bytes",
    left_out={
        "ts": TIME,
        "uid|community_id|tunnel_parents": ID,
        "id.orig_h|id.resp_h|orig_l2_addr|resp_l2_addr": ADDRESS,
        "id.orig_p": SOURCE_PORT,
    },
    features=(
        replier("id.resp_p", "", "Destination port"),
        category("proto", "Transport protocol"),
        category("ip_proto", "IP protocol number"),
        category("service", "The application protocol that Zeek recognised"),
        category("conn_state", "How the connection ended"),
        category("history", "Its packets' flags in order; capitals are the sender's"),
        category("local_orig", "The sender is on the local network"),
        category("local_resp", "The replier is on the local network"),
        sender("duration", "s", "Length of the connection", "continuous"),
        sender("orig_bytes", "bytes", "Payload sent"),
        sender("orig_pkts", "packets", "Packets sent"),
        follows("orig_ip_bytes", "bytes", "Bytes sent, with headers", "integer"),
        replier("resp_bytes", "bytes", "Payload returned"),
        replier("resp_pkts", "packets", "Packets returned"),
        replier("resp_ip_bytes", "bytes", "Bytes returned, with headers"),
        replier("missed_bytes", "bytes", "Bytes that the sensor did not see"),
    ),
    relations=(
        takes_time("duration", "{orig_pkts} + {resp_pkts}"),
        relation("{orig_bytes} <= 65535 * {orig_pkts}", "Payload needs packets"),
        relation("{resp_bytes} <= 65535 * {resp_pkts}", "Payload needs packets"),
        relation("{resp_ip_bytes} <= 65535 * {resp_pkts}", "Bytes need packets"),
        relation("{resp_ip_bytes} >= {resp_bytes} + 20 * {resp_pkts}", "Each packet has a header"),
        relation(
            "{orig_ip_bytes} = ({orig_pkts} > 0) * "
            "({orig_bytes} + was({orig_ip_bytes} - {orig_bytes})"
            f" + ({{orig_pkts}} - was({{orig_pkts}})) * was({_HEADER}))",
            "Bytes with headers follow the payload and the packets",
        ),
    ),
    sender=Sender(
        packets="orig_pkts",
        replies="resp_pkts",
        protocol="proto",
        totals=(Total("orig_bytes"), Total("orig_ip_bytes", 0)),
        spans=(Span("duration"),),
        unbounded=(Unbounded(("history",), ("pad", "extra")),),
    ),
)
