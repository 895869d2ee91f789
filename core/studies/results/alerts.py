"""What a detector's alerts would be like at a false-alarm budget, on the user's network."""

from dataclasses import dataclass

import numpy as np

from core.metrics import share
from core.models.regimes import title
from core.records import Array
from core.studies.grids import BUDGETS
from core.studies.pieces import kinds
from core.studies.pieces.clean_scores import budget_warnings
from core.studies.store import Study


@dataclass(frozen=True, eq=False)
class Alerts:
    """Each array holds one value a seed, from test rows."""

    detection: Array
    false_alarms: Array
    precision: Array  # the share of alerts that are attacks
    volume: Array  # the share of all flows that raise an alert
    benign_validation_rows: int  # which set the threshold
    budget: float
    notes: list[str]  # on this detector's threshold, for its first seed

    @property
    def warnings(self) -> list[str]:
        return budget_warnings(self.budget, self.benign_validation_rows)


def alerts_at(study: Study, regime: str, budget: float, prevalence: float) -> Alerts:
    """`budget` is one of `BUDGETS`, and `prevalence` the share of flows that are attacks."""
    pieces = study.read_seeds(kinds.CLEAN, regime)
    place = BUDGETS.index(budget)
    detection = np.array([piece.detection[place] for piece in pieces])
    false_alarms = np.array([piece.false_alarms[place] for piece in pieces])
    volume = prevalence * detection + (1 - prevalence) * false_alarms
    precision = share(prevalence * detection, volume)
    notes = [f"{title(regime)}: {text}" for text in pieces[0].warnings(budget)]
    rows = study.manifest.class_counts["validation"][study.schema.benign_index]
    return Alerts(detection, false_alarms, precision, volume, rows, budget, notes)
