"""A schema's format, roles and relations in words."""

from core.data.dataset import About
from core.data.formats.catalog import FORMATS
from core.data.rules.rulebook import rules_of
from core.data.schema import Schema

GUESSED = (
    "Nothing is known of what a sender controls in this data, so the realistic threat model rests "
    "on roles that were guessed from the names of columns."
)
MOVES = {
    "fixed": "Cannot move it",
    "up": "Can raise it",
    "down": "Can lower it",
    "free": "Can move it",
}


def format_title(about: About) -> str | None:
    """The format that the rows were recognised as, if any."""
    return FORMATS[about.meter].title if about.meter in FORMATS else None


def derived_features(schema: Schema) -> set[str]:
    """Those that follow from others, and that nobody sets."""
    return {name for rule in rules_of(schema) if rule.derives for name in rule.targets}


def roles(schema: Schema) -> dict[str, str]:
    """What a sender can do to each feature."""
    derived = derived_features(schema)
    found = {}
    for feature in schema.features:
        text = "Moves it through others" if feature.name in derived else MOVES[feature.control]
        exceptions = f", except in {' and '.join(feature.fixed_for)}" if feature.fixed_for else ""
        found[feature.name] = text + exceptions
    return found


def relations(schema: Schema) -> list[str]:
    """What changed flows must obey."""
    return list(dict.fromkeys(rule.text for rule in rules_of(schema)))


def role_warnings(schema: Schema, threat: str | None) -> tuple[str, ...]:
    """What must stand beside a figure under the threat model."""
    return (GUESSED,) if threat == "realistic" and not schema.roles_known else ()
