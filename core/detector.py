"""A detector scores flows. Gradients and proofs are separate things that it may also offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from core.data.encoding import Inputs, Rows
from core.data.reach import Reach
from core.records import Array
from core.relu import Layers

ABSENT = -1e6  # the score of a class that a detector never gives
_ORDINARY_COST = 100_000


class Detector(Protocol):
    """One that cannot name attacks also has `stands_for`: see `expected`."""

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
    def stand_in(self) -> Differentiable | None:
        """A model that scores much as this one does, whose gradients attacks follow."""


@dataclass(frozen=True)
class Alarm:
    """Alert where the probability of any attack exceeds a threshold."""

    benign: int
    threshold: float

    @property
    def log_odds(self) -> float:
        threshold = np.clip(self.threshold, 1e-300, 1 - 1e-16)
        return float(np.log(threshold) - np.log1p(-threshold))

    @property
    def sure_log_odds(self) -> float:
        """Log odds above these raise the alarm however they are rounded."""
        return self.log_odds + self.rounding

    @property
    def rounding(self) -> float:
        """How far rounding can move the log odds of a probability near the threshold."""
        return 1e-15 / max(1 - self.threshold, 1e-18)


@dataclass(frozen=True, eq=False)
class Proof:
    """A prover's answer. A row with neither a proof nor a counterexample is unknown."""

    # Shape (rows, classes): nowhere in the box is that class the verdict. True at the row's label.
    proven: Array
    # Shape (rows, box columns): a point of the box with another verdict; NaN where none was found.
    counterexamples: Array | None = None
    # From a prover by bounds, as `proven`: by how much each holds, or below 0 falls short. With
    # an alarm, it is in the log odds of an attack.
    spare: Array | None = None


class Prover(Protocol):
    @property
    def searches(self) -> bool:
        """Whether it looks for counterexamples, and so answers no more than it is asked."""

    def cost(self, columns: int) -> int:
        """The work of proving one row whose box has that many columns."""

    def prove(self, reach: Reach, labels: Array, rival: int | None = None) -> Proof:
        """`labels` are the verdicts on the clean rows. With `rival`, only that class matters."""


@runtime_checkable
class Provable(Protocol):
    def provers(self, alarm: Alarm | None = None) -> Sequence[Prover]:
        """The cheapest first. With `alarm`, they prove the verdicts that it gives."""


def gradient_source(model: Detector) -> Differentiable | None:
    """The model itself or its stand-in, if either has gradients."""
    if isinstance(model, Differentiable):
        return model
    return model.stand_in() if isinstance(model, HasStandIn) else None


def provers_of(model: Detector, alarm: Alarm | None = None) -> Sequence[Prover]:
    return model.provers(alarm) if isinstance(model, Provable) else ()


def affordable(model: Detector, usual: int, least: int) -> int:
    """`usual` rows or rounds for a model of ordinary size, and fewer for a costlier one."""
    return max(least, min(usual, usual * _ORDINARY_COST // model.cost))


def alert_columns(classes: int, benign: int) -> Array:
    """The `stands_for` of a detector that only alerts: it does so under the first attack class."""
    return np.where(np.arange(classes) == benign, benign, int(benign == 0))


def stands_for(model: Detector) -> Array | None:
    """For a detector that only alerts, the score that stands for each class."""
    return getattr(model, "stands_for", None)


def expected(model: Detector, y: Array) -> Array:
    """The score that should be the largest for rows of the classes `y`."""
    columns = stands_for(model)
    return y if columns is None else columns[y]


def verdicts(model: Detector, rows: Inputs, y: Array) -> Array:
    """Predicted class of each row. If the detector only alerts, an alert on an attack is right."""
    return verdicts_from(model, model.scores(rows), y)


def verdicts_from(model: Detector, scores: Array, y: Array) -> Array:
    predicted = scores.argmax(1)
    return np.where(predicted == expected(model, y), y, predicted)


def clean_verdicts(model: Detector, rows: Rows) -> Array:
    return verdicts(model, rows, rows.y)


def alert_scores(probabilities: Array, benign: int) -> Array:
    """The probability of any attack."""
    return np.delete(probabilities, benign, 1).sum(1)
