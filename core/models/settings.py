"""The shape of a network, and how it is trained."""

from dataclasses import dataclass
from itertools import pairwise

from core.records import Record


@dataclass(frozen=True)
class Training(Record):
    hidden: tuple[int, ...] = (256, 128, 64)
    dropout: float = 0.1
    # One dropout and one batch normalisation before the last hidden layer. If False: dropout
    # after every hidden layer, and no normalisation.
    normalise: bool = True
    batch_size: int = 128
    learning_rate: float = 1e-3
    max_epochs: int = 150
    patience: int = 10
    prior_weight: float = 0.0  # how much of the log class prior joins the logits in the loss

    def shapes(self, inputs: int, classes: int) -> list[tuple[int, int]]:
        return list(pairwise((inputs, *self.hidden, classes)))

    def parameters(self, inputs: int, classes: int) -> int:
        return sum((rows + 1) * columns for rows, columns in self.shapes(inputs, classes))
