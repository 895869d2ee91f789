"""Load and trace what live pages need, ahead of the first click."""

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.models.regimes import BASELINE
from core.studies.live.flow import flow_at
from core.studies.live.lab import Lab


def warm_attacks(lab: Lab) -> None:
    model = lab.detector(BASELINE)
    threat = Threat("numeric", lab.study.encoder)
    for attack in ("pgd", "deepfool"):
        run_attack(AttackSettings(attack, 0.1), model, threat, lab.test[:8])


def warm_inspector(lab: Lab) -> None:
    flow = flow_at(lab, "test", 0)
    flow.attribution(BASELINE, "break-down")
    flow.counterfactual(BASELINE)
    flow.radii(BASELINE)
