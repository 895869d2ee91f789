"""What an attack wants of each row: some classes up, some classes down."""

from dataclasses import dataclass

import numpy as np

from core.records import Array

GOALS = {"mistake": "Any mistake", "benign": "Attacks pass as benign"}
LEFT_OUT = -1e9  # added to a class's score to leave it out of a maximum


@dataclass(frozen=True, eq=False)
class Criterion:
    """Masks of shape (rows, classes) that hold 0 for the chosen classes, else `LEFT_OUT`."""

    toward: Array
    away: Array

    @classmethod
    def leave(cls, y: Array, classes: int) -> "Criterion":
        """Any class but `y`."""
        return cls(_mask(y, classes, chosen=False), _mask(y, classes, chosen=True))

    @classmethod
    def reach(cls, target: Array, classes: int) -> "Criterion":
        """`target` above every other class."""
        return cls(_mask(target, classes, chosen=True), _mask(target, classes, chosen=False))

    @classmethod
    def overtake(cls, target: Array, y: Array, classes: int) -> "Criterion":
        """`target` above `y`."""
        return cls(_mask(target, classes, chosen=True), _mask(y, classes, chosen=True))

    def __getitem__(self, rows: Array | slice) -> "Criterion":
        return Criterion(self.toward[rows], self.away[rows])

    def margin(self, scores: Array) -> Array:
        """Above 0 where the aim is met."""
        return (scores + self.toward).max(1) - (scores + self.away).max(1)


def _mask(labels: Array, classes: int, chosen: bool) -> Array:
    return np.where(np.eye(classes, dtype=bool) == chosen, 0, LEFT_OUT).astype(np.float32)[labels]
