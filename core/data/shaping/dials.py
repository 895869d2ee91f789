"""The dials of an attack: one for each choice that the levers leave to the sender."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from core.data.schema import Feature
from core.data.shaping import cic
from core.data.shaping.layout import Layout
from core.data.shaping.levers import SEGMENT, counted

DETAILS = {"extra": "extra_size", "slow": "order"}  # of each lever that has one
_ANY_PAD: tuple[float, ...] = (8.0, 64.0, 256.0, 730.0, float(SEGMENT))
_ANY_SLOW: tuple[float, ...] = (2.0, 4.0, 16.0, 100.0, 1000.0)
_ANY_EXTRA: tuple[float, ...] = (1.0, 8.0, 64.0, 1000.0)


@dataclass(frozen=True)
class Dial:
    name: str  # a field's is its feature's
    lever: Literal["pad", "slow", "extra", "detail", "field"]  # a detail does nothing alone
    values: tuple[float, ...]  # worth trying, ascending; none for a field
    feature: int | None  # a field's raw position
    features: tuple[str, ...]  # those that it sets directly
    words: Callable[[float], str] = field(compare=False, repr=False)

    def in_words(self, value: float) -> str:
        """The move, such as "Set the TTL to 31"."""
        return self.words(value)


def moves_in_words(dials: Iterable[Dial], settings: Mapping[str, float], between: str) -> str:
    """The turned `dials` as one sentence. A detail follows its lever, and is nothing without it."""
    told = {dial.name: dial.in_words(settings[dial.name]) for dial in dials}
    for lever, detail in DETAILS.items():
        if (text := told.pop(detail, None)) and lever in told:
            told[lever] += f" {text.lower()}"
    first, *others = list(told.values()) or ["No change"]
    return between.join([first, *(text[0].lower() + text[1:] for text in others)])


def dials_of(layout: Layout) -> tuple[Dial, ...]:
    """Those of the levers that are on, then the fields."""
    sender = layout.sender
    size = layout.columns(*(total.name for total in sender.totals))[:1]
    count = layout.columns(sender.packets, sender.all_packets)[:1]
    duration = layout.columns(layout.duration)
    pads = _ANY_PAD
    if layout.pad < SEGMENT:
        pads = _ascending(np.ceil(layout.pad * np.array([1 / 32, 1 / 8, 1 / 2, 1])), 0)
    found = []
    if layout.is_on("pad") and size:
        which = "packet that has a payload" if layout.is_cic else "packet"
        found.append(Dial("pad_data", "pad", pads, None, size, partial(_padding, which)))
        if layout.is_cic:
            found.append(
                Dial("pad_empty", "pad", pads, None, size, partial(_padding, "empty packet"))
            )
    if layout.is_on("slow") and duration:
        slows = _ANY_SLOW
        if layout.slow < np.inf:
            steps = np.round(layout.slow ** np.array([1 / 4, 1 / 2, 3 / 4]), 1)
            slows = _ascending(np.append(np.minimum(steps, layout.slow), layout.slow), 1)
        found.append(Dial("slow", "slow", slows, None, duration, _slowing))
    if layout.is_on("extra") and (count or (size and layout.is_on("pad"))):
        extras = _ANY_EXTRA
        if layout.extra < np.inf:
            extras = _ascending(np.rint(layout.extra ** np.linspace(0, 1, 4)), 0)
        found.append(Dial("extra", "extra", extras, None, count or size, _adding))
        if layout.is_on("pad") and size:
            found.append(Dial("extra_size", "detail", pads, None, size, _filling))
    if layout.is_cic and layout.is_on("slow"):
        active = layout.columns(*cic.ACTIVE)
        found.append(Dial("order", "detail", (0.0, 0.5, 1.0), None, active, _ordering))
    for index, each in layout.fields.items():
        feature = layout.schema.features[index]
        words = partial(_setting, each.words, feature)
        found.append(Dial(feature.name, "field", (), index, (feature.name,), words))
    return tuple(found)


def _ascending(values: np.ndarray, neutral: float) -> tuple[float, ...]:
    return tuple(float(value) for value in np.unique(values) if value > neutral)


def _padding(which: str, value: float) -> str:
    return f"Pad each {which} by {counted(value, 'byte')}"


def _slowing(value: float) -> str:
    return f"Make each gap {round(value, 2):,g} times as long"


def _adding(value: float) -> str:
    return f"Add {counted(value, 'packet')}"


def _filling(value: float) -> str:
    return f"Of {counted(value, 'byte')}"


def _ordering(value: float) -> str:
    if 0 < value < 1:
        return f"With any pause after {value:.0%} of the packets"
    return "With any pause at the end" if value else "With any pause at the start"


def _setting(words: str, feature: Feature, value: float) -> str:
    if feature.kind != "categorical":
        shown = f"{value:,.0f}" if value % 1 == 0 else f"{value:,.6g}"
    elif value < 0:
        shown = "a new value"
    else:
        shown = f"'{feature.categories[int(value)]}'"
    return f"Set {words} to {shown}"
