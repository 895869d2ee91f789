"""What a sender may do to the flows of one schema, in words."""

from dataclasses import replace

from core.data.schema import Schema
from core.data.shaping.layout import Layout
from core.data.shaping.levers import Levers

_VERBS = {"free": "set", "up": "raise", "down": "lower"}


def what_it_may_do(schema: Schema, levers: Levers) -> str:
    """To follow "The sender may". It leaves out the levers that these flows do not have."""
    layout = Layout(schema, levers)
    fields = layout.fields.values()
    paced = set(layout.columns(*layout.sender.paced)) if levers.pace else set()
    parts = replace(
        layout.levers,
        pace=bool(paced),
        fields=any(field.header for field in fields),
        sets=(),
    ).phrases()
    for control, verb in _VERBS.items():
        named = [schema.names[f.position] for f in fields if f.control == control and not f.header]
        if others := [name for name in named if name not in paced]:
            parts.append(f"{verb} {', '.join(others)}")
    *most, last = parts or ["do nothing"]
    text = f"{', '.join(most)} and {last}" if most else last
    if layout.format.name:
        return text
    return f"{text} (the format is unknown, so this rests on roles that were given or guessed)"
