"""The piece that scores a detector on the clean test rows, and sets its alert thresholds."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np

from core.data.dataset import Dataset, Flows
from core.data.encoding import Encoder
from core.detector import Detector, alert_scores
from core.errors import HardsightError
from core.metrics import share
from core.models.model import Model
from core.records import Array, Record
from core.studies.grids import BUDGETS
from core.studies.pieces.evaluation import Evaluation, evaluate

# What sets the thresholds. Only a user's own model can have another than the first.
Basis = Literal["validation", "test", "verdicts"]
_BASES = {
    "test": "It is far quieter on the validation flows than on the test flows, as if it had been "
    "trained on them. So half of the benign test flows set its threshold.",
    "verdicts": "It gives no probabilities, so no budget can be set: these are its own verdicts.",
}
_CHECKED_BUDGETS = np.array([0.01, 0.05, 0.1])


@dataclass(frozen=True, eq=False)
class CleanScores(Record):
    result: Evaluation
    top_benign_scores: Array  # the highest alert scores of benign validation rows, descending
    benign_validation_rows: int
    detection: Array  # (budgets,): on test rows, at the threshold chosen for each of `BUDGETS`
    false_alarms: Array  # (budgets,)
    basis: Basis = "validation"

    def threshold(self, budget: float) -> float:
        """Alert above this score, and at most `budget` of benign validation rows raise one."""
        return _threshold(self.top_benign_scores, self.benign_validation_rows, budget)

    def warnings(self, budget: float) -> list[str]:
        """Why this model's threshold is not what the budget suggests."""
        if self.basis != "validation":
            return [_BASES[self.basis]]
        rows = self.benign_validation_rows
        passing = int((self.top_benign_scores > self.threshold(budget)).sum())
        if budget * rows < 10 or passing >= budget * rows / 2:
            return []
        return [
            f"Many benign flows share one score, so its threshold lets only {passing / rows:.1%} "
            "of them alert, and attacks with that score pass."
        ]


def score_clean(dataset: Dataset, encoder: Encoder, model: Model) -> CleanScores:
    detector = model.detector(encoder, dataset.train)
    benign = encoder.schema.benign_index
    test = encoder.rows(dataset.test)
    scores, basis = _setting_scores(dataset, encoder, model, detector)
    top = scores[: int(BUDGETS[-1] * len(scores)) + 1]
    alerts = alert_scores(detector.probabilities(test), benign) > _thresholds(scores)[:, None]
    quiet = np.flatnonzero(test.y == benign)
    detection, false_alarms = (
        share(alerts[:, chosen].sum(1), len(chosen))
        for chosen in (np.flatnonzero(test.y != benign), quiet[1::2] if basis == "test" else quiet)
    )
    result = evaluate(detector, test, test.y)
    return CleanScores(result, top, len(scores), detection, false_alarms, basis)


def thresholds_for(dataset: Dataset, encoder: Encoder, model: Model, detector: Detector) -> Array:
    """The alert threshold of the model's `detector` for each of `BUDGETS`."""
    return _thresholds(_setting_scores(dataset, encoder, model, detector)[0])


def budget_warnings(budget: float, rows: int) -> list[str]:
    """What to say if `rows` benign validation flows cannot set the false-alarm budget."""
    if budget * rows >= 1 - 1e-9:
        return []
    needed = f": that takes {ceil(1 / budget - 1e-9):,}" if budget else ""
    instead = (
        f"The threshold is their highest score, which about 1 benign flow in {rows + 1:,} passes."
        if rows
        else "The threshold is an attack probability of 0.5."
    )
    return [
        f"{rows:,} benign validation flows are too few to set a false-alarm budget of "
        f"{100 * budget:g}%{needed}. {instead}"
    ]


def _setting_scores(
    dataset: Dataset, encoder: Encoder, model: Model, detector: Detector
) -> tuple[Array, Basis]:
    """The alert scores of benign flows that set the thresholds, descending.

    Validation flows are cut from the training file, so a user's model may have learnt them.
    """
    benign = encoder.schema.benign_index

    def scores_of(flows: Flows) -> Array:
        return np.sort(alert_scores(detector.probabilities(encoder.rows(flows)), benign))[::-1]

    scores = scores_of(dataset.validation[dataset.validation.y == benign])
    if model.own is None:
        return scores, "validation"
    every = scores_of(dataset.validation)
    if (np.minimum(every, 1 - every) < 1e-9).all():
        return np.full(len(scores), 0.5), "verdicts"
    unseen = scores_of(dataset.test[np.flatnonzero(dataset.test.y == benign)[::2]])
    if not len(scores) or not len(unseen):
        return scores, "validation"
    budgets = _CHECKED_BUDGETS
    rates = np.array([(unseen > _threshold(scores, len(scores), b)).mean() for b in budgets])
    chance = np.sqrt(budgets * (1 - budgets) * (1 / len(scores) + 1 / len(unseen)))
    return (unseen, "test") if (rates > budgets + 3 * chance).any() else (scores, "validation")


def _thresholds(scores: Array) -> Array:
    return np.array([_threshold(scores, len(scores), budget) for budget in BUDGETS])


def _threshold(top: Array, rows: int, budget: float) -> float:
    if not 0 <= budget <= BUDGETS[-1]:
        raise HardsightError(f"The false-alarm budget must be between 0 and {BUDGETS[-1]}.")
    return float(top[int(budget * rows)]) if rows else 0.5
