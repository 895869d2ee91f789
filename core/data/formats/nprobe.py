"""NetFlow and IPFIX under nProbe's names, or IANA's. What comes IN is the sender's."""

from core.data.formats.declaration import (
    ADDRESS,
    ID,
    SOURCE_PORT,
    TIME,
    Format,
    category,
    follows,
    header,
    in_proportion,
    packets_fit,
    relation,
    replier,
    sender,
    takes_time,
)
from core.data.formats.sender import Header, Sender, Sizes, Span, Total, Unbounded

_SIZES = ("UP_TO_128", "128_TO_256", "256_TO_512", "512_TO_1024", "1024_TO_1514")
FORMAT = Format(
    "nprobe",
    "NetFlow or IPFIX, with nProbe's names",
    telling="IN_BYTES|IN_PKTS|OUT_BYTES|OUT_PKTS|octetDeltaCount|packetDeltaCount",
    left_out={
        "IPV4_SRC_ADDR|IPV4_DST_ADDR|IPV6_SRC_ADDR|IPV6_DST_ADDR|IPV4_NEXT_HOP": ADDRESS,
        "sourceIPv4Address|destinationIPv4Address": ADDRESS,
        "sourceIPv6Address|destinationIPv6Address": ADDRESS,
        "L4_SRC_PORT|sourceTransportPort": SOURCE_PORT,
        "FIRST_SWITCHED|LAST_SWITCHED|FLOW_START_MILLISECONDS|FLOW_END_MILLISECONDS": TIME,
        "DNS_QUERY_ID|FLOW_ID": ID,
    },
    features=(
        replier("L4_DST_PORT|destinationTransportPort", "", "Destination port"),
        category("PROTOCOL|protocolIdentifier", "IP protocol number"),
        category("L7_PROTO", "The application protocol that nDPI recognised"),
        sender("IN_BYTES|octetDeltaCount", "bytes", "Bytes sent, with headers"),
        sender("IN_PKTS|packetDeltaCount", "packets", "Packets sent"),
        replier("OUT_BYTES|reverseOctetDeltaCount", "bytes", "Bytes returned, with headers"),
        replier("OUT_PKTS|reversePacketDeltaCount", "packets", "Packets returned"),
        sender("FLOW_DURATION_MILLISECONDS", "ms", "Length of the flow"),
        sender("DURATION_IN", "ms", "Time from the first packet sent to the last"),
        sender("DURATION_OUT", "ms", "Time from the first packet returned to the last"),
        replier("TCP_FLAGS|tcpControlBits", "", "The flags seen, as bits"),
        replier("CLIENT_TCP_FLAGS", "", "The sender's flags"),
        replier("SERVER_TCP_FLAGS", "", "The replier's flags"),
        header("MIN_TTL|minimumTTL", "Lowest time to live", 255.0),
        header("MAX_TTL|maximumTTL", "Highest time to live", 255.0),
        header("SRC_TOS|ipClassOfService", "The sender's type of service", 255.0),
        header("TCP_WIN_MAX_IN", "The sender's largest TCP window", 65535.0, "bytes"),
        replier("TCP_WIN_MAX_OUT", "bytes", "The replier's largest TCP window"),
        sender("LONGEST_FLOW_PKT", "bytes", "Largest packet"),
        sender("SHORTEST_FLOW_PKT", "bytes", "Smallest packet"),
        follows("MAX_IP_PKT_LEN", "bytes", "Largest IP packet", "integer"),
        sender("MIN_IP_PKT_LEN", "bytes", "Smallest IP packet"),
        follows("SRC_TO_DST_SECOND_BYTES", "bytes/s", "Bytes sent a second"),
        follows("DST_TO_SRC_SECOND_BYTES", "bytes/s", "Bytes returned a second"),
        follows("SRC_TO_DST_AVG_THROUGHPUT", "bit/s", "Speed of sending"),
        follows("DST_TO_SRC_AVG_THROUGHPUT", "bit/s", "Speed of replying"),
        sender("RETRANSMITTED_IN_BYTES", "bytes", "Bytes sent again"),
        sender("RETRANSMITTED_IN_PKTS", "packets", "Packets sent again"),
        replier("RETRANSMITTED_OUT_BYTES", "bytes", "Bytes returned again"),
        replier("RETRANSMITTED_OUT_PKTS", "packets", "Packets returned again"),
        *(
            follows(f"NUM_PKTS_{s}_BYTES", "packets", "Packets of that size", "integer")
            for s in _SIZES
        ),
        replier("ICMP_TYPE", "", "ICMP type times 256, plus its code"),
        replier("ICMP_IPV4_TYPE", "", "ICMP type"),
        replier("DNS_QUERY_TYPE", "", "The type of record asked for"),
        replier("DNS_TTL_ANSWER", "s", "Time to live of the first answer"),
        replier("FTP_COMMAND_RET_CODE", "", "The FTP server's last return code"),
    ),
    relations=(
        *packets_fit("IN_PKTS", "IN_BYTES"),
        *packets_fit("OUT_PKTS", "OUT_BYTES"),
        takes_time("FLOW_DURATION_MILLISECONDS", "{IN_PKTS} + {OUT_PKTS}"),
        relation("{DURATION_IN} <= {FLOW_DURATION_MILLISECONDS}"),
        relation("{DURATION_OUT} <= {FLOW_DURATION_MILLISECONDS}"),
        relation("{MIN_TTL} <= {MAX_TTL}"),
        relation("{SHORTEST_FLOW_PKT} <= {LONGEST_FLOW_PKT}"),
        relation("{MIN_IP_PKT_LEN} <= {LONGEST_FLOW_PKT}"),
        relation("{MAX_IP_PKT_LEN} = {LONGEST_FLOW_PKT}"),
        relation("{RETRANSMITTED_IN_BYTES} <= {IN_BYTES}"),
        relation("{RETRANSMITTED_IN_PKTS} <= {IN_PKTS}"),
        *(
            in_proportion(
                f"{way}_{rate}",
                f"{{{side}_BYTES}} / max({{DURATION_{side}}}, 1)",
                "Speeds follow bytes over time",
            )
            for way, side in (("SRC_TO_DST", "IN"), ("DST_TO_SRC", "OUT"))
            for rate in ("SECOND_BYTES", "AVG_THROUGHPUT")
        ),
    ),
    sender=Sender(
        packets="IN_PKTS",
        replies="OUT_PKTS",
        reply_bytes="OUT_BYTES",
        protocol="PROTOCOL",
        totals=(Total("IN_BYTES", 0),),
        sizes=(
            Sizes("SHORTEST_FLOW_PKT", "LONGEST_FLOW_PKT", both_ways=True),
            Sizes("MIN_IP_PKT_LEN", "MAX_IP_PKT_LEN", both_ways=True),
        ),
        spans=(
            Span("FLOW_DURATION_MILLISECONDS"),
            Span("DURATION_IN", "sent"),
            Span("DURATION_OUT", "returned"),
        ),
        rounding=1.0,
        raised=("RETRANSMITTED_IN_PKTS",),
        headers=(
            Header("MIN_TTL", "the lowest TTL"),
            Header("MAX_TTL", "the highest TTL"),
            Header("SRC_TOS", "the type of service"),
            Header("TCP_WIN_MAX_IN", "the TCP window", tcp_only=True),
        ),
        unbounded=(
            Unbounded(("TCP_FLAGS", "CLIENT_TCP_FLAGS"), ("extra",), "TCP_FLAGS", only_rise=True),
        ),
    ),
)
