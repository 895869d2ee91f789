"""What a sender may do to a flow, in real units."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.errors import HardsightError, choose
from core.records import Record

SEGMENT = 1460  # bytes: no payload is padded past this
MAX_SLOW = 1000
MAX_EXTRA = 10_000


@dataclass(frozen=True)
class Levers(Record):
    """Each amount includes every smaller one, and None is any amount."""

    pad: float | None = 0.0  # bytes more in each packet sent
    slow: float | None = 1.0  # how many times as long each gap may become
    extra: float | None = 0.0  # packets added
    pace: bool = False  # whether counts over recent connections can move
    sets: tuple[str, ...] = ()  # further features that are the sender's to set
    fields: bool = True  # whether it sets its header fields, and what the schema says it can

    @property
    def amounts(self) -> tuple[float, float, float]:
        """`pad`, `slow` and `extra` as numbers, of which the last two may be infinite."""
        return (
            SEGMENT if self.pad is None else self.pad,
            math.inf if self.slow is None else self.slow,
            math.inf if self.extra is None else self.extra,
        )

    def contains(self, other: "Levers") -> bool:
        """Whether these levers can do all that `other` can."""
        return (
            all(own >= theirs for own, theirs in zip(self.amounts, other.amounts, strict=True))
            and self.pace >= other.pace
            and self.fields >= other.fields
            and set(self.sets) >= set(other.sets)
        )

    def at_any_amount(self) -> "Levers":
        """The levers that are on, without their limits."""
        return replace(
            self,
            pad=0.0 if self.pad == 0 else None,
            slow=1.0 if self.slow == 1 else None,
            extra=0.0 if self.extra == 0 else None,
        )

    def in_words(self) -> str:
        """What the sender can do, such as "add up to 8 packets and set its header fields"."""
        *most, last = self.phrases() or ["do nothing"]
        return f"{', '.join(most)} and {last}" if most else last

    def phrases(self) -> list[str]:
        parts = []
        if self.pad != 0:
            amount = "any amount" if self.pad is None else f"up to {counted(self.pad, 'byte')}"
            parts.append(f"pad each packet by {amount}")
        if self.slow != 1:
            amount = "by any amount" if self.slow is None else f"up to {self.slow:g} times"
            parts.append(f"stretch each gap {amount}")
        if self.extra is None:
            parts.append("add any number of packets")
        elif self.extra:
            parts.append(f"add up to {counted(self.extra, 'packet')}")
        if self.pace:
            parts.append("pace its connections")
        if self.fields:
            parts.append("set its header fields")
        if self.sets:
            parts.append(f"set {', '.join(self.sets)}")
        return parts


ATTACKERS = {
    "light": Levers(32.0, 2.0, 0.0),
    "standard": Levers(256.0, 4.0, 8.0),
    "unlimited": Levers(None, None, None, pace=True),
}
DEFAULT_ATTACKER = "standard"


def levers_for(
    attacker: str | None = None,
    pad: float | None = None,
    slow: float | None = None,
    extra: float | None = None,
    sets: Iterable[str] = (),
) -> Levers:
    """The attacker's levers, with each amount that is given in place of its own."""
    levers = choose(ATTACKERS, DEFAULT_ATTACKER if attacker is None else attacker, "attacker")
    if pad is not None:
        if not 0 <= pad <= SEGMENT or pad % 1:
            raise HardsightError(f"Padding must be a whole number of bytes from 0 to {SEGMENT}.")
        levers = replace(levers, pad=float(pad))
    if slow is not None:
        if not 1 <= slow <= MAX_SLOW:
            raise HardsightError(f"The slow-down must be between 1 and {MAX_SLOW}.")
        levers = replace(levers, slow=float(slow))
    if extra is not None:
        if not 0 <= extra <= MAX_EXTRA or extra % 1:
            raise HardsightError(f"Added packets must be a whole number from 0 to {MAX_EXTRA:,}.")
        levers = replace(levers, extra=float(extra))
    return replace(levers, sets=(sets,) if isinstance(sets, str) else tuple(sorted(set(sets))))


def counted(number: float, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,.0f} {thing}s"
