"""What becomes of the sample standard deviation of some values."""

import numpy as np

from core.data.shaping.tables import Values
from core.records import Array


def squares_of(spread: Array, count: Array) -> Array:
    """The sum of squared deviations."""
    return spread * spread * np.maximum(count - 1, 0)


def spread_with(squares: Array, count: Array, distance: Array, added: Array) -> Array:
    """The spread after `added` equal values join, `distance` from the mean of the others."""
    joined = np.maximum(count + added, 1)
    squares = np.maximum(squares, 0) + count * added / joined * distance * distance
    return np.sqrt(squares / np.maximum(joined - 1, 1))


def most_shift(width: Values, count: Array) -> Array:
    """The largest spread of `count` values or more that lie within `width` of each other.

    Adding such values to others moves the spread of those by no more than this.
    """
    count = np.maximum(count, 2)
    return (1 + 1e-9) * width / 2 * np.sqrt(count / (count - 1))
