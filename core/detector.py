"""A detector scores flows. Gradients and proofs are separate things that it may also offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from core.data.encoding import Inputs, Rows
from core.records import Array
from core.relu import Layers

Box = tuple[Array, Array]  # the lowest and highest corner of each row's leading encoded columns
_ORDINARY_COST = 100_000


class Detector(Protocol):
    @property
    def cost(self) -> int:
        """The work of scoring one row, in multiplications or their like."""

    def scores(self, rows: Inputs) -> Array:
        """Logits or other scores, shape (rows, classes). The largest is the verdict."""

    def probabilities(self, rows: Inputs) -> Array:
        """Probabilities, shape (rows, classes)."""


@runtime_checkable
class Differentiable(Detector, Protocol):
    """Gradient attacks are made against such a detector itself. Others get them by transfer."""

    def relu_layers(self) -> Layers:
        """Dense layers that compute its scores from encoded rows."""


@runtime_checkable
class HasStandIn(Protocol):
    def stand_in(self) -> Differentiable:
        """A model that scores much as this one does, whose gradients the audit follows."""


@dataclass(frozen=True, eq=False)
class Proof:
    """A prover's answer. A row with neither a proof nor a counterexample is unknown."""

    # Shape (rows, classes): everywhere in the box, that class stays below the row's label. True at
    # the label itself.
    proven: Array
    # Shape (rows, box columns): a point of the box with another verdict; NaN where none was found.
    counterexamples: Array | None = None


class Prover(Protocol):
    def cost(self, columns: int) -> int:
        """The work of proving one row whose box has that many columns."""

    def prove(self, rows: Rows, box: Box, labels: Array) -> Proof: ...


@runtime_checkable
class Provable(Protocol):
    def provers(self) -> Sequence[Prover]:
        """The cheapest first."""


def gradient_source(model: Detector) -> Differentiable | None:
    """The model itself or its stand-in, if either has gradients."""
    if isinstance(model, Differentiable):
        return model
    return model.stand_in() if isinstance(model, HasStandIn) else None


def provers_of(model: Detector) -> Sequence[Prover]:
    return model.provers() if isinstance(model, Provable) else ()


def affordable(model: Detector, usual: int, least: int) -> int:
    """`usual` rows or rounds for a model of ordinary size, and fewer for a costlier one."""
    return max(least, min(usual, usual * _ORDINARY_COST // model.cost))
