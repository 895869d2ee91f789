"""The piece that scores a detector on the clean test rows, and sets its alert thresholds."""

from dataclasses import dataclass
from math import ceil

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


@dataclass(frozen=True, eq=False)
class CleanScores(Record):
    result: Evaluation
    top_benign_scores: Array  # the highest alert scores of benign validation rows, descending
    benign_validation_rows: int
    detection: Array  # (budgets,): on test rows, at the threshold chosen for each of `BUDGETS`
    false_alarms: Array  # (budgets,)

    def threshold(self, budget: float) -> float:
        """Alert above this score, and at most `budget` of benign validation rows raise one."""
        return _threshold(self.top_benign_scores, self.benign_validation_rows, budget)


def score_clean(dataset: Dataset, encoder: Encoder, model: Model) -> CleanScores:
    detector = model.detector(encoder, dataset.train)
    benign = encoder.schema.benign_index
    test = encoder.rows(dataset.test)
    scores = _benign_scores(detector, encoder, dataset.validation)
    top = scores[: int(BUDGETS[-1] * len(scores)) + 1]
    thresholds = thresholds_for(detector, encoder, dataset.validation)
    alerts = alert_scores(detector.probabilities(test), benign) > thresholds[:, None]
    detection, false_alarms = (
        share(alerts[:, chosen].sum(1), chosen.sum())
        for chosen in (test.y != benign, test.y == benign)
    )
    return CleanScores(evaluate(detector, test, test.y), top, len(scores), detection, false_alarms)


def thresholds_for(detector: Detector, encoder: Encoder, validation: Flows) -> Array:
    """The alert threshold for each of `BUDGETS`."""
    scores = _benign_scores(detector, encoder, validation)
    return np.array([_threshold(scores, len(scores), budget) for budget in BUDGETS])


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


def _benign_scores(detector: Detector, encoder: Encoder, flows: Flows) -> Array:
    """The alert scores of the benign flows, descending."""
    benign = encoder.schema.benign_index
    quiet = encoder.rows(flows[flows.y == benign])
    return np.sort(alert_scores(detector.probabilities(quiet), benign))[::-1]


def _threshold(top: Array, rows: int, budget: float) -> float:
    if not 0 <= budget <= BUDGETS[-1]:
        raise HardsightError(f"The false-alarm budget must be between 0 and {BUDGETS[-1]}.")
    return float(top[int(budget * rows)]) if rows else 0.5
