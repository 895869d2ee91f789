"""All that attacks know of a detector."""

from collections.abc import Sequence
from typing import Protocol

from core.records import Array

Layers = Sequence[tuple[Array, Array]]  # (weights (inputs, outputs), bias), a ReLU between each
_ORDINARY_COST = 100_000


class Detector(Protocol):
    @property
    def layers(self) -> Layers:
        """A network's folded affine layers, ending in logits. Empty if there are no gradients."""

    @property
    def guide(self) -> Layers:
        """Layers whose gradients the audit follows: `layers`, or the weights of a linear model."""

    @property
    def cost(self) -> int:
        """The work of scoring one row, in multiplications or their like."""

    def scores(self, x: Array) -> Array:
        """(rows, classes) logits, or other scores, for encoded rows. The largest is the verdict."""

    def probabilities(self, x: Array) -> Array: ...


def affordable(model: Detector, usual: int, least: int) -> int:
    """`usual` rows or rounds for a model of ordinary size, and fewer for a costlier one."""
    return max(least, min(usual, usual * _ORDINARY_COST // model.cost))
