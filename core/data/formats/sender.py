"""The words in which a format says what a sender's levers act on; `core.data.shaping` reads them.

Columns go by their first name. A table may lack any of them.
"""

from dataclasses import dataclass
from typing import Literal

Way = Literal["both", "sent", "returned"]
ETHERNET = 14  # bytes before the IP header


@dataclass(frozen=True)
class Total:
    """Bytes, which include all that were sent."""

    name: str
    link: int | None = None  # bytes that it counts before each IP header; None for payload alone


@dataclass(frozen=True)
class Sizes:
    """Statistics of the packets sent, or of all, counted as the first `Total` counts them."""

    smallest: str = ""
    largest: str = ""
    spread: str = ""
    means: tuple[str, ...] = ()
    both_ways: bool = False


@dataclass(frozen=True)
class Span:
    """The time from the first of some packets to the last, and statistics of their gaps."""

    total: str
    way: Way = "both"
    smallest: str = ""
    largest: str = ""
    spread: str = ""
    mean: str = ""


@dataclass(frozen=True)
class Header:
    """A field of the sender's packets."""

    name: str
    words: str  # such as "the TTL"
    tcp_only: bool = False
    high: float = float("inf")  # where the feature states none


@dataclass(frozen=True)
class Code:
    """A code for some usual values of a header field, which is 0 for any other."""

    name: str
    header: str
    usual: tuple[float, ...]


@dataclass(frozen=True)
class Unbounded:
    """Columns that these levers can move in ways that the row does not tell."""

    names: tuple[str, ...]
    levers: tuple[Literal["pad", "slow", "extra"], ...]
    needs: str = ""  # they stay where this column is 0
    only_rise: bool = False


@dataclass(frozen=True)
class Sender:
    packets: str = ""  # sent
    replies: str = ""  # packets returned
    all_packets: str = ""
    reply_bytes: str = ""
    protocol: str = ""
    totals: tuple[Total, ...] = ()
    sizes: tuple[Sizes, ...] = ()
    spans: tuple[Span, ...] = ()  # the flow's duration first
    rounding: float = 0.0  # what timestamps are cut to, in the spans' unit; 0 if they are exact
    limit: float = float("inf")  # the meter ends a flow of this duration
    longest_gap: float = float("inf")  # by default, it ends one after such a gap
    delays: tuple[str, ...] = ()  # other times, in any unit, that stretch with the gaps
    raised: tuple[str, ...] = ()  # counts that each added TCP packet may raise by one
    headers: tuple[Header, ...] = ()
    codes: tuple[Code, ...] = ()
    paced: tuple[str, ...] = ()  # counts and rates over recent connections
    unbounded: tuple[Unbounded, ...] = ()
