"""NetFlow and IPFIX as nfdump prints them, in CSV or under its column titles."""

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
)
from core.data.formats.sender import Header, Sender, Span, Total, Unbounded

FORMAT = Format(
    "nfdump",
    "NetFlow or IPFIX, with nfdump's names",
    telling="ipkt|ibyt|opkt|obyt|In Pkt|In Byte|Date first seen|Src IP Addr|Src Pt|Dst Pt|bpp",
    left_out={
        "ts|te|tr|Date first seen|Date last seen|firstSeen|lastSeen": TIME,
        "sa|da|nh|nhb|ra|Src IP Addr|Dst IP Addr|srcAddr|dstAddr|ismc|odmc|idmc|osmc": ADDRESS,
        "sp|Src Pt|srcPort": SOURCE_PORT,
        "in|out|sas|das|smk|dmk|svln|dvln|eng|exid": ID,
    },
    features=(
        replier("dp|Dst Pt|dstPort", "", "Destination port"),
        category("pr|Proto", "IP protocol"),
        category("flg|Flags", "The TCP flags seen"),
        sender("td|Duration", "s", "Length of the flow", "continuous"),
        sender("ipkt|pkt|Packets|In Pkt", "packets", "Packets sent"),
        sender("ibyt|byt|Bytes|In Byte", "bytes", "Bytes sent, with headers"),
        replier("opkt|Out Pkt", "packets", "Packets returned"),
        replier("obyt|Out Byte", "bytes", "Bytes returned, with headers"),
        header("stos|Tos", "The sender's type of service", 255.0),
        replier("dtos", "", "The replier's type of service"),
        replier("fl|Flows", "flows", "Records that were joined into this one"),
        follows("bps", "bit/s", "Bits a second"),
        follows("pps", "packets/s", "Packets a second"),
        follows("bpp", "bytes", "Mean size of a packet"),
    ),
    relations=(
        *packets_fit("ipkt", "ibyt"),
        *packets_fit("opkt", "obyt"),
        takes_time("td", "{ipkt} + {opkt}"),
        relation("{bps} = 8 * {ibyt} / {td}"),
        relation("{pps} = {ipkt} / {td}"),
        relation("{bpp} = {ibyt} / {ipkt}"),
    ),
    sender=Sender(
        packets="ipkt",
        replies="opkt",
        protocol="pr",
        totals=(Total("ibyt", 0),),
        spans=(Span("td"),),
        rounding=0.001,
        headers=(Header("stos", "the type of service"),),
        unbounded=(Unbounded(("flg",), ("extra",)),),
    ),
)
