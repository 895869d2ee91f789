"""What files call a detector's verdicts."""

from core.studies.store import Study

ALERT = "Alert"  # the prediction of a detector that names no attack class


def verdict_names(study: Study, regime: str) -> list[str]:
    """One for each class."""
    schema = study.schema
    if not study.alerts_only(regime):
        return list(schema.classes)
    return [name if name == schema.benign else ALERT for name in schema.classes]
