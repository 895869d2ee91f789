"""Confusion counts and ROC curves of a detector on some test rows."""

from dataclasses import dataclass

import numpy as np

from core.data.dataset import Flows
from core.data.encoding import Inputs
from core.data.splits import stratified_sample
from core.detector import Detector, expected, verdicts
from core.metrics import confusion
from core.records import Array, Record
from core.studies.grids import ATTACKED_ROWS, FALSE_POSITIVE_GRID


@dataclass(frozen=True, eq=False)
class Evaluation(Record):
    """Confusion counts and ROC curves: each class against the rest, then the micro-average."""

    counts: Array
    curves: Array  # (classes + 1, grid): true-positive rates at `FALSE_POSITIVE_GRID`
    auc: Array  # (classes + 1,): NaN for a class with no test row

    @property
    def hard_auc(self) -> float:
        """The micro-averaged AUC of hard predictions, which follows from accuracy alone."""
        accuracy = np.trace(self.counts) / self.counts.sum()
        return float((1 + accuracy - (1 - accuracy) / (len(self.counts) - 1)) / 2)


def evaluate(model: Detector, rows: Inputs, y: Array) -> Evaluation:
    from sklearn.metrics import auc, roc_curve

    probabilities = model.probabilities(rows)
    classes = probabilities.shape[1]
    probabilities = probabilities[:, expected(model, np.arange(classes))]
    truth = np.eye(classes, dtype=bool)[y]
    curves = np.full((classes + 1, len(FALSE_POSITIVE_GRID)), np.nan)
    areas = []
    pairs = [*zip(truth.T, probabilities.T, strict=True), (truth.ravel(), probabilities.ravel())]
    for index, (positive, score) in enumerate(pairs):
        if positive.any() and not positive.all():
            false, true, _ = roc_curve(positive, score)
            curves[index] = np.interp(FALSE_POSITIVE_GRID, false, true)
            areas.append(auc(false, true))
        else:
            areas.append(np.nan)
    counts = confusion(y, verdicts(model, rows, y), classes)
    return Evaluation(counts, curves.astype(np.float16), np.array(areas))


def attacked_sample(test: Flows, size: int = ATTACKED_ROWS) -> Flows:
    return test[stratified_sample(test.y, size)]
