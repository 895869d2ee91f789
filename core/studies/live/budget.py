"""A detector as it is deployed at a false-alarm budget: for scoring, attacks and proofs alike."""

from core.detector import Alarm, Detector
from core.models.thresholded import Thresholded
from core.studies.pieces import kinds
from core.studies.pieces.clean_scores import budget_warnings
from core.studies.store import Study


def at_budget(
    model: Detector, study: Study, regime: str, seed: int, budget: float | None
) -> tuple[Detector, tuple[str, ...]]:
    """The regime's `model` at the threshold that validation flows set, and any warning of that."""
    if budget is None:
        return model, ()
    scores = study.read(kinds.CLEAN, regime, seed)
    alarm = Alarm(study.schema.benign_index, scores.threshold(budget))
    warnings = budget_warnings(budget, scores.benign_validation_rows) + scores.warnings(budget)
    return Thresholded(model, alarm), tuple(warnings)
