"""What people call identifiers and labels, as patterns over `names.key`."""

import re


def _matcher(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_SOURCE = "(src|source|orig|idorig|client|s)"
_TARGET = "(dst|dest|destination|resp|idresp|server|d)"
_ADDRESS = "(ip|ipv[46]|addr|address|ipaddr|ipaddress|host|hostname|mac)"
SOURCE_HOST = _matcher(
    f"(ipv[46])?{_SOURCE}{_ADDRESS}", "idorigh", "src|source|host|hostname|ip|ipsrc"
)
LABEL = _matcher(
    ".*labels?",
    "class(name)?|target|y|attack(s|type|name|cat|category|class)?|(attempted|sub)?category",
    "is(attack|malicious|anomaly)",
)
IDENTIFIERS = {
    "an address": _matcher(
        SOURCE_HOST.pattern,
        f"(ipv[46])?{_TARGET}{_ADDRESS}",
        "idresph|dst|destination|ipdst|mac|address",
    ),
    "a source port": _matcher(f"(l4|tcp|udp)?{_SOURCE}port", "idorigp"),
    "a timestamp": _matcher(
        "ts|time|date|datetime|.*timestamp|(start|end|first|last|s|l)(time|date|seen)"
    ),
    "an id": _matcher(
        "(flow|row|record|session|conn|connection|community|event|pkseq|u|uu|gu)?id",
        "index|row|no|#|unnamed:\\d+|tunnelparents",
    ),
    "a difficulty score": _matcher("difficulty(level|score)?"),
}
