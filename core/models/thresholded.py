"""A detector as it is deployed at an alert threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.data.encoding import Inputs
from core.detector import (
    ABSENT,
    Alarm,
    Detector,
    Prover,
    alert_scores,
    gradient_source,
    provers_of,
    stands_for,
)
from core.models.network import Network
from core.records import Array

_LEAST = 1e-300


@dataclass(frozen=True, eq=False)
class Thresholded:
    """The likeliest attack class where the alarm goes off, and the benign one elsewhere."""

    detector: Detector
    alarm: Alarm

    @property
    def cost(self) -> int:
        return self.detector.cost

    @property
    def stands_for(self) -> Array | None:
        return stands_for(self.detector)

    def scores(self, rows: Inputs) -> Array:
        return self.scores_of(self.detector.probabilities(rows))

    def scores_of(self, probabilities: Array) -> Array:
        """0 for benign, and for the likeliest attack how far the log odds pass the alarm's."""
        benign = self.alarm.benign
        alert = alert_scores(probabilities, benign)
        logs = np.log(np.maximum(probabilities, _LEAST))
        lead = np.log(np.maximum(alert, _LEAST)) - logs[:, benign] - self.alarm.log_odds
        lead = np.where(
            alert > self.alarm.threshold, np.maximum(lead, 1e-12), np.minimum(lead, -1e-12)
        )
        logs[:, benign] = ABSENT
        scores = logs - logs.max(1, keepdims=True) + lead[:, None]
        scores[:, benign] = 0
        return scores

    def probabilities(self, rows: Inputs) -> Array:
        return self.detector.probabilities(rows)

    def stand_in(self) -> Network | None:
        source = gradient_source(self.detector)
        if source is None:
            return None
        *hidden, (weights, bias) = source.relu_layers()
        shifted = bias.copy()
        shifted[self.alarm.benign] += self.alarm.log_odds - self._own_log_odds
        return Network((*hidden, (weights, shifted)))

    def provers(self, alarm: Alarm | None = None) -> Sequence[Prover]:
        return provers_of(self.detector, alarm or self.alarm)

    @property
    def _own_log_odds(self) -> float:
        """A detector that had a threshold has it in its stand-in already."""
        return self.detector.alarm.log_odds if isinstance(self.detector, Thresholded) else 0.0
