"""Column names: when two are the same, and what CICFlowMeter's releases call each feature."""

import re
from collections.abc import Sequence

from core.data.formats import cicflowmeter

_LEAST_CIC_COLUMNS = 12


def key(name: str) -> str:
    """Equal for names that differ only in case, spacing or separators."""
    return re.sub(r"[\s_\-.\ufeff]+", "", name).casefold()


# Each step takes the 2017 and 2018 spellings nearer to those of 2021 and 2022.
_RESPELL = (
    ("pkts", "packets"),
    ("pkt", "packet"),
    ("byts", "bytes"),
    ("cnt$", "count"),
    ("^totlen", "totallengthof"),
    ("^tot(?=[fb]wd)", "total"),
    ("len(?!gth)", "length"),
    ("var$", "variance"),
    ("iattot$", "iattotal"),
    ("backward", "bwd"),
    ("forward", "fwd"),
    ("destination", "dst"),
    ("^cwe", "cwr"),
    ("segsize", "segmentsize"),
    ("bavg|bulkavg", "bulk"),
    ("blk", "bulk"),
    ("^packetsizeavg$", "averagepacketsize"),
    ("packets", "packet"),
    ("^(min|max)packetlength$", r"packetlength\1"),
    ("^avg([fb]wd)segmentsize$", r"\1segmentsizeavg"),
    ("^([fb]wd)avgbulkrate$", r"\1bulkrateavg"),
    ("^([fb]wd)avg(?=bytes|packet)", r"\1"),
    ("^init([fb]wd)winbytes$|^initwinbytes([fb]wd)$", r"\1\2initwinbytes"),
    ("^actdatapacketfwd$", "fwdactdatapacket"),
    ("^minsegmentsizefwd$", "fwdsegmentsizemin"),
)


def _respelt(name: str) -> str:
    name = key(name).replace("/", "")
    for pattern, replacement in _RESPELL:
        name = re.sub(pattern, replacement, name)
    return name


_CIC = {_respelt(name): name for name in cicflowmeter.FEATURES}


def standard_names(header: Sequence[str]) -> list[str]:
    """The header trimmed, with CICFlowMeter's columns under one name each, and no name twice."""
    names = [" ".join(name.replace("\ufeff", "").split()) for name in header]
    known = [_CIC.get(_respelt(name)) for name in names]
    if sum(map(bool, known)) >= _LEAST_CIC_COLUMNS:
        names = [standard or name for standard, name in zip(known, names, strict=True)]
    seen: dict[str, int] = {}
    for place, name in enumerate(names):
        names[place] = name = name or f"Unnamed: {place}"
        while key(names[place]) in seen:
            seen[key(name)] += 1
            names[place] = f"{name}.{seen[key(name)]}"
        seen[key(names[place])] = 0
    return names


def find(name: str, names: Sequence[str]) -> str | None:
    """The one of the standard `names` that a user means by `name`."""
    by_key = {key(each): each for each in names}
    return by_key.get(key(name)) or by_key.get(key(_CIC.get(_respelt(name), "\0")))
