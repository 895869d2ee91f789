"""Signs that a figure under attack flatters the model."""

from collections.abc import Mapping

import numpy as np

from core.attacks.catalog import AttackSettings, criterion_for, run_attack
from core.attacks.gradient import flat_rows
from core.attacks.threats import Threat
from core.data.encoding import Rows
from core.data.splits import stratified_sample
from core.detector import Detector, affordable, clean_verdicts, gradient_source

_ROWS = 1000
_TOLERANCE = 0.005  # five rows of the sample
_FLAT_SHARE = 0.01


def diagnose(
    model: Detector, threat: Threat, rows: Rows, epsilon: float, surrogate: Detector | None
) -> tuple[str, ...]:
    """Run single attacks side by side on a sample, and warn of what should not happen."""
    rows = rows[stratified_sample(rows.y, affordable(model, _ROWS, 250))]

    def accuracy(attack: str, attacker: Detector | None = None) -> float:
        verdict = run_attack(AttackSettings(attack, epsilon), model, threat, rows, attacker)
        return float(np.mean(verdict.predicted == rows.y))

    left = {"random search": accuracy("search")}
    flat = 0.0
    if surrogate:
        left["transfer from the baseline"] = accuracy("pgd", surrogate)
    if source := gradient_source(model):
        left |= {"PGD": accuracy("pgd"), "FGSM": accuracy("fgsm")}
        criterion = criterion_for("mistake", model, threat, rows.y)
        flat = float(flat_rows(source, threat.region(rows, epsilon), criterion).mean())
    return warnings_for(float(np.mean(clean_verdicts(model, rows) == rows.y)), left, flat)


def warnings_for(clean: float, left: Mapping[str, float], flat: float = 0.0) -> tuple[str, ...]:
    """`left` is the accuracy under each attack, `flat` the share of rows with no gradient."""
    found = []
    if flat > _FLAT_SHARE:
        found.append(f"Gradients vanish on {flat:.1%} of flows, so gradient attacks stall there.")
    for name, accuracy in left.items():
        if accuracy < left.get("PGD", 0.0) - _TOLERANCE:
            found.append(
                f"{name[0].upper()}{name[1:]} beats PGD ({accuracy:.1%} accuracy left against "
                f"{left['PGD']:.1%}), so PGD alone overstates this model's robustness."
            )
        if accuracy > clean + _TOLERANCE:
            found.append(
                f"Accuracy under {name} ({accuracy:.1%}) exceeds clean accuracy ({clean:.1%}): "
                "the changes give the label away, and say nothing of robustness."
            )
    return tuple(found)
