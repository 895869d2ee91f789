"""Argus, under the titles that `ra` prints or the names of its fields."""

from core.data.formats.declaration import (
    ADDRESS,
    ID,
    SOURCE_PORT,
    TIME,
    Format,
    category,
    follows,
    header,
    packets_fit,
    relation,
    replier,
    sender,
    takes_time,
    total,
)
from core.data.formats.sender import ETHERNET, Header, Sender, Span, Total, Unbounded
from core.data.schema import Relation

_FLOAT = 1e-4  # Argus computes in single precision


def loads(load: str, size: str, packets: str, time: str) -> list[Relation]:
    """Argus leaves one packet out of its speeds: time runs from the first to the last."""
    size, packets, time = (f"{{{name}}}" for name in (size, packets, time))
    return [
        relation(f"{{{load}}} = 8 * ({size} - floor({size} / {packets})) / {time}", "", _FLOAT),
        relation(f"{{{load}}} = 8 * {size} / {time}", "", _FLOAT),
    ]


def _speeds(load: str, rate: str, size: str, packets: str, time: str) -> list[Relation]:
    return [
        *loads(load, size, packets, time),
        relation(f"{{{rate}}} = max({{{packets}}} - 1, 0) / {{{time}}}", "", _FLOAT),
        relation(f"{{{rate}}} = {{{packets}}} / {{{time}}}", "", _FLOAT),
    ]


FORMAT = Format(
    "argus",
    "Argus",
    telling="TotBytes|TotPkts|SrcPkts|DstPkts|SrcLoad|SrcRate|sTos|dTos|Dport|srate|drate",
    left_out={
        "StartTime|LastTime|stime|ltime": TIME,
        "SrcAddr|DstAddr|saddr|daddr|SrcMac|DstMac|smac|dmac": ADDRESS,
        "Sport": SOURCE_PORT,
        "Seq|SrcId|sIpId|dIpId|Offset": ID,
    },
    features=(
        replier("Dport", "", "Destination port"),
        category("Proto", "IP protocol"),
        category("State", "How the flow ended"),
        category("Flgs", "What Argus noted of the flow"),
        category("Dir", "Which way the packets went"),
        sender("Dur", "s", "Length of the flow", "continuous"),
        sender("SrcPkts|spkts", "packets", "Packets sent"),
        sender("SrcBytes|sbytes", "bytes", "Bytes sent, with headers"),
        sender("SAppBytes", "bytes", "Payload sent"),
        replier("DstPkts|dpkts", "packets", "Packets returned"),
        replier("DstBytes|dbytes", "bytes", "Bytes returned, with headers"),
        replier("DAppBytes", "bytes", "Payload returned"),
        sender("TotPkts|pkts", "packets", "Packets, both ways"),
        sender("TotBytes|bytes", "bytes", "Bytes, both ways"),
        sender("TotAppBytes|TotAppByte|appbytes", "bytes", "Payload, both ways"),
        header("sTos", "The sender's type of service", 255.0),
        header("sTtl", "The sender's time to live", 255.0),
        header("SrcWin|swin", "The sender's TCP window", unit="bytes"),
        header("SrcTCPBase|stcpb", "The sender's first sequence number", 2.0**32 - 1),
        replier("dTos", "", "The replier's type of service"),
        replier("dTtl", "", "The replier's time to live"),
        replier("DstWin|dwin", "bytes", "The replier's TCP window"),
        replier("DstTCPBase|dtcpb", "", "The replier's first sequence number"),
        replier("SynAck", "s", "Time from SYN to SYN-ACK", "continuous"),
        sender("AckDat", "s", "Time from SYN-ACK to ACK", "continuous"),
        follows("TcpRtt", "s", "Time that the handshake took"),
        follows("Load", "bit/s", "Bits a second, both ways"),
        follows("SrcLoad|sload", "bit/s", "Bits sent a second"),
        follows("DstLoad|dload", "bit/s", "Bits returned a second"),
        follows("Rate", "packets/s", "Packets a second, both ways"),
        follows("SrcRate|srate", "packets/s", "Packets sent a second"),
        follows("DstRate|drate", "packets/s", "Packets returned a second"),
        follows("sMeanPktSz|smeansz", "bytes", "Mean size of a packet sent"),
        replier("dMeanPktSz|dmeansz", "bytes", "Mean size of a packet returned", "continuous"),
    ),
    relations=(
        *packets_fit("SrcPkts", "SrcBytes"),
        *packets_fit("DstPkts", "DstBytes"),
        relation("{SAppBytes} <= {SrcBytes}"),
        *total("TotPkts", "SrcPkts", "DstPkts"),
        *total("TotBytes", "SrcBytes", "DstBytes"),
        *total("TotAppBytes", "SAppBytes", "DAppBytes"),
        takes_time("Dur", "{TotPkts}"),
        relation("{TcpRtt} = {SynAck} + {AckDat}", tolerance=2e-6),
        relation("{sMeanPktSz} = {SrcBytes} / {SrcPkts}", tolerance=_FLOAT),
        *_speeds("SrcLoad", "SrcRate", "SrcBytes", "SrcPkts", "Dur"),
        *_speeds("DstLoad", "DstRate", "DstBytes", "DstPkts", "Dur"),
        relation("{Load} = {SrcLoad} + {DstLoad}", tolerance=_FLOAT),
        *_speeds("Load", "Rate", "TotBytes", "TotPkts", "Dur"),
    ),
    sender=Sender(
        packets="SrcPkts",
        replies="DstPkts",
        all_packets="TotPkts",
        protocol="Proto",
        totals=(
            Total("SrcBytes", ETHERNET),
            Total("SAppBytes"),
            Total("TotBytes", ETHERNET),
            Total("TotAppBytes"),
        ),
        spans=(Span("Dur"),),
        delays=("AckDat",),
        headers=(
            Header("sTos", "the type of service"),
            Header("sTtl", "the TTL"),
            Header("SrcWin", "the TCP window", tcp_only=True),
            Header("SrcTCPBase", "the first sequence number", tcp_only=True),
        ),
        # The state may list the flags seen.
        unbounded=(Unbounded(("State", "Flgs"), ("extra",)),),
    ),
)
