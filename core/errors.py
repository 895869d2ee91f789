"""The one error that users are meant to read."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class HardsightError(Exception):
    """A mistake in the user's input or surroundings. The message names the cause.

    It names no command-line flag, since pages and Python show it too. `options` names the
    arguments that would mend the mistake, for each interface to spell in its own way.
    """

    def __init__(self, message: str, options: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.options = options


class HardsightWarning(UserWarning):
    """Something that the user must know before trusting a result."""


def choose(table: Mapping[str, T], name: str, what: str) -> T:
    """Look `name` up in `table`, or say which names there are."""
    if name not in table:
        known = ", ".join(table) or "none"
        raise HardsightError(f"There is no {what} '{name}'. Choose from: {known}.")
    return table[name]


def describe(error: BaseException) -> str:
    """One line for the user about an expected failure."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error) or type(error).__name__
