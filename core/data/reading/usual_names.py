"""What people call identifiers and labels, as patterns over `names.key`."""

import re


def _matcher(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_SOURCE = "(src|scr|source|orig|origin|idorig|client|s)"
_TARGET = "(dst|dest|destination|resp|idresp|server|d)"
_ADDRESS = "(ip|ipv[46]|addr|address|ip(v[46])?addr(ess)?|host|hostname|mac)"
SOURCE_HOST = _matcher(
    f"(ipv[46])?{_SOURCE}{_ADDRESS}", "(id)?orig(in)?h", "src|source|host|hostname|ip|ipsrc|sa"
)
TARGET_HOST = _matcher(
    f"(ipv[46])?{_TARGET}{_ADDRESS}", "(id)?resp(on)?h", "dst|destination|ipdst|da"
)
LABEL = _matcher(
    ".*labels?",
    "class(name)?|target|y|(attempted|sub)?category",
    "attack(s|type|name|cat|category|class|id|description)?",
    "is(attack|malicious|anomaly)",
)
# Found anywhere in the name of something that was measured, or of the port that was asked for.
MEASURE = _matcher(
    "byte|byts|octet|packet|pkt|dur|len|size|rate|load|mean|avg|std|iat|jit|rtt|win",
    f"^(l4|tcp|udp)?{_TARGET}(port|pt|p)$",
)
IDENTIFIERS = {
    "an address": _matcher(
        SOURCE_HOST.pattern,
        TARGET_HOST.pattern,
        f"({_SOURCE}|{_TARGET})oui|mac|address|eth(src|dst)",
    ),
    "a source port": _matcher(
        f"(l4|tcp|udp)?{_SOURCE}(transport)?(port|pt|p)", "(src|source)port.*"
    ),
    "a timestamp": _matcher(
        "ts|time|date|datetime|.*timestamp|(start|end|first|last|s|l)(time|date|seen)",
        "(time|date)(start|end|first|last)|(start|end|time)offset|frametime(relative|epoch)?",
        ".*(first|last)(seen|switched)(ms)?|flow(start|end)((milli|micro|nano)?seconds)?",
    ),
    "an id": _matcher(
        "(flow|row|record|session|conn|connection|community|event|pkseq|u|uu|gu)?id",
        "index|row|no|#|unnamed:\\d+|tunnelparents|flowkey",
    ),
    "a difficulty score": _matcher("difficulty(level|score)?"),
}
