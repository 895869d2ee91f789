"""A model's classes as the study's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.detector import ABSENT
from core.errors import HardsightError
from core.models.own.predictor import Answer
from core.records import Array, Record

_LEAD = 1e-9  # of the model's own verdict, where its probabilities are tied or say otherwise


@dataclass(frozen=True)
class Outputs(Record):
    count: int  # of the study's classes
    benign: int
    columns: tuple[int, ...]  # the study's class for each of the model's
    labels: dict[str, int]  # the same by label
    alerts_only: bool  # it tells only benign from alert, which stands for every attack class

    def scores(self, answer: Answer) -> Array:
        """Log-probabilities, shape (rows, classes). The largest is the model's own verdict."""
        own, classes = self._own(answer)
        logs = np.log(np.maximum(own, 1e-30))
        scores = np.full((len(own), self.count), ABSENT)
        for column, index in enumerate(classes):
            np.maximum(scores[:, index], logs[:, column], out=scores[:, index])
        if answer.labels is None:
            verdicts = np.array(classes)[own.argmax(1)]
        else:
            verdicts = self._verdicts(answer.labels)
        differ = np.flatnonzero(scores.argmax(1) != verdicts)
        scores[differ, verdicts[differ]] = scores[differ].max(1) + _LEAD
        return scores

    def probabilities(self, answer: Answer) -> Array:
        own, classes = self._own(answer)
        summed = (own + 1e-30) @ np.eye(self.count)[list(classes)]
        summed[:, self.benign] += 1e-12  # votes that equal a threshold do not exceed it
        return summed / summed.sum(1, keepdims=True)

    def _own(self, answer: Answer) -> tuple[Array, Sequence[int]]:
        """The model's probabilities, and the study's class for each column of them."""
        if answer.probabilities is None:
            classes = sorted(set(self.labels.values()))
            return np.equal.outer(self._verdicts(np.asarray(answer.labels)), classes) * 1.0, classes
        if answer.probabilities.shape[1] != len(self.columns):
            raise HardsightError(
                f"The model gave {answer.probabilities.shape[1]} probabilities a row, where it "
                f"has {len(self.columns)} classes."
            )
        return answer.probabilities, self.columns

    def _verdicts(self, labels: Array) -> Array:
        from core.data.importing.class_map import label_key

        texts, member = np.unique(labels.astype(str), return_inverse=True)
        for text in texts:
            if label_key(text) not in self.labels:
                raise HardsightError(f"The model gave the label '{text}', which is no known class.")
        return np.array([self.labels[label_key(text)] for text in texts])[member]
