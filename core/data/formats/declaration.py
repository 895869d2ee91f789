"""The words in which a flow format is declared.

A column's names are separated by bars: "IN_BYTES|octetDeltaCount". Case, spaces, dots, dashes and
underscores never matter. Relations name columns in braces, by their first name.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, cast

from core.data.formats.sender import Sender
from core.data.rules.language import Rule
from core.data.schema import Feature, Kind, Relation

ID = "an id"
ADDRESS = "an address"
SOURCE_PORT = "a source port"
TIME = "a timestamp"
VERDICT = "another detector's verdict"
_NAME = re.compile(r"\{([^}]+)\}")


@dataclass(frozen=True)
class Format:
    name: str  # stored with datasets, so never changed
    title: str
    features: tuple[Feature, ...]
    telling: str  # names, of which a table needs `least` to be taken for this format
    least: int = 2
    left_out: dict[str, str] = field(default_factory=dict)  # names -> why they are no features
    # In the order of repair. Of several equations for one column, the one that fits is used.
    relations: tuple[Relation, ...] = ()
    rules: tuple[Rule, ...] = ()  # those that take more than arithmetic
    sender: Sender = field(default_factory=Sender)


def sender(names: str, unit: str, about: str, kind: Kind = "integer") -> Feature:
    """A size, a count or a time that the sender can add to."""
    return Feature(names, kind, control="up", unit=unit, about=about)


def header(names: str, about: str, high: float | None = None, unit: str = "") -> Feature:
    """A field of the sender's packets, which it sets as it likes."""
    return Feature(names, "integer", high=high, control="free", unit=unit, about=about)


def recent(names: str, about: str) -> Feature:
    """A count over recent connections, this one included, which pacing moves."""
    return Feature(names, "integer", low=1.0, control="free", unit="connections", about=about)


def replier(names: str, unit: str, about: str, kind: Kind = "integer") -> Feature:
    """Set by the other side, by the network, or by what the attack is."""
    return Feature(names, kind, unit=unit, about=about)


def follows(names: str, unit: str, about: str, kind: Kind = "continuous") -> Feature:
    """Derived by a relation. Where none fits the rows it is free, which understates robustness."""
    return Feature(names, kind, control="free", unit=unit, about=about)


def category(names: str, about: str) -> Feature:
    return Feature(names, "categorical", about=about)


def relation(statement: str, text: str = "", tolerance: float = 1e-6) -> Relation:
    """From a statement such as "{total} = {sent} + {returned}"."""
    target, sign, formula = re.split(" (=|<=|>=) ", statement, maxsplit=1)
    terms = list(dict.fromkeys(_NAME.findall(formula)))
    return Relation(
        target.strip("{}"),
        cast(Literal["=", "<=", ">="], sign),
        _NAME.sub(lambda name: f"x{terms.index(name[1])}", formula),
        tuple(terms),
        tolerance,
        text=text,
    )


def total(whole: str, sent: str, returned: str) -> list[Relation]:
    """A total follows the sender's part, whether or not the table has the other."""
    return [
        relation(f"{{{whole}}} = {{{sent}}} + {{{returned}}}"),
        relation(
            f"{{{whole}}} = {{{sent}}} + was(max({{{whole}}} - {{{sent}}}, 0))",
            "A total follows the sender's part of it",
        ),
    ]


def in_proportion(
    target: str, formula: str, text: str, within: tuple[str, str] = ("0", "inf")
) -> Relation:
    """For a column that the row does not settle: it grows as the formula does, `within` bounds."""
    scaled = f"({formula}) * was({{{target}}} / ({formula}))"
    value = f"where(was({formula}) > 0, {scaled}, {formula})"
    return relation(f"{{{target}}} = min(max({value}, {within[0]}), {within[1]})", text, 1e-5)


def is_approximate(relation: Relation) -> bool:
    """Whether `in_proportion` made it."""
    return "min(max(where(was(" in relation.formula


def packets_fit(packets: str, size: str) -> list[Relation]:
    """For a size that counts headers. Offloading can make a packet larger than the link's."""
    return [
        relation(f"{{{packets}}} <= floor({{{size}}} / 20)", "Each packet has a header"),
        relation(f"{{{size}}} <= 65535 * {{{packets}}}", "No packet has more than 65,535 bytes"),
    ]


def takes_time(time: str, packets: str) -> Relation:
    return relation(f"{{{time}}} <= where({packets} < 2, 0, inf)", "One packet has no gaps")


def spread_fits(pattern: str, words: Iterable[str], count: str | None = None) -> list[Relation]:
    """For the minimum, maximum and spread of some values, whose names `words` make of `pattern`.

    `count` is a formula for how many values there are.
    """
    low, high, spread = (f"{{{pattern.replace('*', word)}}}" for word in words)
    text = "A spread is at most the largest value less the smallest"
    found = [
        relation(f"{low} <= max(floor({high} - min({spread}, was({spread}))), 0)", text),
        relation(f"{spread} <= max({high} - {low}, 0)", text),
    ]
    if count is None:
        return found
    single = "A single value is both the largest and the smallest"
    return [relation(f"{low} >= where({count} < 2, {high}, 0)", single), *found]
