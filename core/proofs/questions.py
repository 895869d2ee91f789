"""What a prover of trees is asked, about which values, and what it can answer."""

from typing import NamedTuple

from core.records import Array

OPEN, PROVEN, BROKEN = range(3)
SLACK = 1e-10  # more than rounding can take from a sum of leaves


class Question(NamedTuple):
    """Can the largest of some *forms*, `weights @ sums + constants`, get past 0?"""

    weights: Array  # (forms, outputs)
    constants: Array  # (forms,)
    rises: bool  # it is below 0 on the clean row; else above
    soft: bool = False  # ask it of their log-sum-exp, not of their maximum
    slack: float = SLACK  # a bound must clear 0 by this


class Cells(NamedTuple):
    """The values that trees may be shown, each array of shape (rows, columns).

    A value that can only be missing has a `low` of infinity, and a `high` of minus infinity.
    """

    low: Array
    high: Array
    missing: Array

    def take(self, rows: Array | slice) -> "Cells":
        return Cells(*(each[rows].copy() for each in self))
