"""How a study spends its time on a very large training set."""

from dataclasses import dataclass

import numpy as np

from core.data.splits import stratified_sample
from core.records import Array, Record


@dataclass(frozen=True)
class Sampling(Record):
    """Networks draw each epoch's rows afresh from the whole set. Trees, and the rows that regimes
    add, are made from one sample of it."""

    rows: int = 120_000  # of the sample; a training set of no more is not sampled at all
    class_rows: int = 2000  # a class keeps at least so many in the sample, or all that it has
    epoch_rows: int = 50_000
    validation_rows: int = 25_000  # that decide when training stops

    @property
    def about(self) -> str:
        return (
            f"The training set is very large, so networks draw {self.epoch_rows:,} of its flows "
            f"afresh for each epoch. Trees and added flows are made from {self.rows:,} of them, "
            f"among which a class keeps at least {self.class_rows:,}, or all that it has."
        )

    def sample(self, y: Array) -> Array:
        """The positions of the sample among training rows of the classes `y`."""
        return stratified_sample(y, self.rows, at_least=self.class_rows)

    def checked(self, y: Array) -> Array:
        """The same among validation rows."""
        return stratified_sample(y, self.validation_rows)

    def sampled_counts(self, class_counts: Array) -> Array:
        """How many rows of each class the sample holds."""
        y = np.repeat(np.arange(len(class_counts)), class_counts)
        return np.bincount(y[self.sample(y)], minlength=len(class_counts))

    def weights(self, y: Array) -> Array:
        """For each class, how many training rows one row of the sample stands for."""
        counts = np.bincount(y)
        return counts / np.maximum(self.sampled_counts(counts), 1)
