"""Scores, all derived from confusion counts, and their spread over seeds."""

from dataclasses import dataclass, replace

import numpy as np

from core.records import Array


def confusion(true: Array, predicted: Array, classes: int) -> Array:
    """Counts of shape (true class, predicted class)."""
    cells = true.astype(np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def share(part: Array | float, whole: Array | float) -> Array:
    """`part / whole`, and 0 where there is no whole."""
    part, whole = np.broadcast_arrays(part, whole)
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole != 0)


def whole_counts(means: Array) -> Array:
    """Mean counts as whole numbers with the same totals along the last axis (largest remainder)."""
    floors = np.floor(means)
    spare = np.rint(means.sum(-1, keepdims=True)) - floors.sum(-1, keepdims=True)
    places = np.argsort(np.argsort(floors - means, kind="stable"))
    return (floors + (places < spare)).astype(np.int64)


@dataclass(frozen=True)
class Scores:
    """Scores of confusion counts of shape (..., true, predicted). Leading axes are kept."""

    counts: Array
    benign: int
    # The detector names no attack class. An alert on an attack is then counted as right, and its
    # false alarms are shared among the attack classes as its true alerts are.
    alerts_only: bool = False

    @property
    def support(self) -> Array:
        return self.counts.sum(-1)

    @property
    def precision(self) -> Array:
        return share(self._right, self._predicted)

    @property
    def recall(self) -> Array:
        return share(self._right, self.support)

    @property
    def f1(self) -> Array:
        return share(2 * self._right, self.support + self._predicted)

    @property
    def accuracy(self) -> Array:
        return share(self._right.sum(-1), self.support.sum(-1))

    @property
    def macro_f1(self) -> Array:
        """The mean over the classes that occur, so that all models are divided by the same."""
        return share(self.f1.sum(-1), (self.support > 0).sum(-1))

    @property
    def weighted_f1(self) -> Array:
        return share((self.f1 * self.support).sum(-1), self.support.sum(-1))

    @property
    def false_alarm_rate(self) -> Array:
        """Benign flows scored as any attack, over all benign flows."""
        benign = self.support[..., self.benign]
        return share(benign - self._right[..., self.benign], benign)

    @property
    def evasion_rate(self) -> Array:
        """Attack flows scored benign, over all attack flows."""
        return share(self._attacks[..., self.benign].sum(-1), self._attacks.sum((-1, -2)))

    @property
    def informedness(self) -> Array:
        """The share of attack flows that raise an alert, less that of benign flows (Youden's J).

        It is 0 for a detector that never alerts, always alerts, or guesses.
        """
        return 1 - self.evasion_rate - self.false_alarm_rate

    @property
    def mix_up_rate(self) -> Array:
        """Attack flows scored as another attack class, over all attack flows. Still alerts."""
        right = np.delete(self._right, self.benign, -1).sum(-1)
        alerts = np.delete(self._attacks, self.benign, -1).sum((-1, -2))
        return share(alerts - right, self._attacks.sum((-1, -2)))

    @property
    def evasion_by_class(self) -> Array:
        return share(self.counts[..., self.benign], self.support)

    def reweighted(self, class_shares: Array) -> "Scores":
        """The scores if the classes came in these shares, each behaving as it does here."""
        rows = share(self.counts, self.support[..., None])
        total = self.support.sum(-1)[..., None, None]
        return replace(self, counts=rows * (class_shares / class_shares.sum())[:, None] * total)

    @property
    def _predicted(self) -> Array:
        predicted = self.counts.sum(-2)
        if not self.alerts_only:
            return predicted
        is_attack = np.arange(predicted.shape[-1]) != self.benign
        alerts, caught = (
            (each * is_attack).sum(-1)[..., None] for each in (predicted, self._right)
        )
        return np.where(is_attack, self._right * share(alerts, caught), predicted)

    @property
    def _right(self) -> Array:
        return np.diagonal(self.counts, axis1=-2, axis2=-1)

    @property
    def _attacks(self) -> Array:
        return np.delete(self.counts, self.benign, -2)


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds, and half its 95% interval: NaN for a single seed."""

    mean: float
    margin: float

    @classmethod
    def of(cls, values: Array) -> "Estimate":
        return cls(float(np.mean(values)), float(margin_of_error(np.asarray(values))))

    @classmethod
    def paired(cls, first: Array, second: Array) -> "Estimate":
        """`first - second`, seed by seed."""
        return cls.of(differences(first, second))

    @property
    def clearly_positive(self) -> bool:
        """Whether the whole interval lies above 0. One seed has none, so it never is."""
        return self.mean > self.margin


def differences(first: Array, second: Array) -> Array:
    """`first - second` over the seeds that both have."""
    count = min(len(first), len(second))
    return np.subtract(first[:count], second[:count])


def margin_of_error(values: Array, comparisons: int = 1) -> Array:
    """Half the 95% Student's t interval of the mean over axis 0; NaN for a single value.

    With several `comparisons`, it is wide enough for all of them to hold together (Bonferroni).
    """
    count = len(values)
    if count < 2:
        return np.full(np.shape(values)[1:], np.nan)
    from scipy.special import stdtrit

    quantile = stdtrit(count - 1, 1 - 0.025 / comparisons)
    return quantile * np.std(values, axis=0, ddof=1) / np.sqrt(count)
