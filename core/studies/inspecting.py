"""One flow at a time: finding it, and what each detector makes of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.attacks.counterfactuals import Counterfactuals, find_counterfactuals
from core.attacks.radius import Radii, flip_radii
from core.attacks.threats import Threat
from core.data.encoding import Rows
from core.explain import local
from core.records import Array
from core.studies.lab import Lab

FILTERS = {
    "missed": "Missed attacks",
    "false": "False alarms",
    "disagree": "Regimes disagree",
    "alerts": "Alerts",
    "all": "All test flows",
}


def matching_flows(lab: Lab, regime: str, wanted: str | tuple[int, int]) -> Array:
    """Positions of the test flows in one of `FILTERS`, or in a confusion cell (true, predicted)."""
    y, predicted, benign = lab.test.y, lab.verdicts(regime), lab.study.schema.benign_index
    if isinstance(wanted, tuple):
        return np.flatnonzero((y == wanted[0]) & (predicted == wanted[1]))
    if wanted == "disagree":
        return np.flatnonzero(np.any([lab.verdicts(r) != predicted for r in lab.at_hand()], 0))
    masks = {
        "missed": (y != benign) & (predicted == benign),
        "false": (y == benign) & (predicted != benign),
        "alerts": predicted != benign,
    }
    return np.flatnonzero(masks.get(wanted, np.ones(len(y), bool)))


@dataclass(frozen=True, eq=False)
class Flow:
    lab: Lab
    raw: Array  # (features,)
    y: int

    @cached_property
    def rows(self) -> Rows:
        return Rows(
            self.raw[None], self.lab.study.encoder.encode(self.raw[None]), np.array([self.y])
        )

    def value(self, name: str) -> float | str:
        schema = self.lab.study.schema
        value = float(self.raw[schema.position[name]])
        return schema[name].categories[int(value)] if schema[name].kind == "categorical" else value

    def edited(self, name: str, value: float) -> "Flow":
        return Flow(
            self.lab,
            local.with_values(self.lab.study.encoder, self.raw, name, np.array([value]))[0],
            self.y,
        )

    def probabilities(self, regime: str) -> Array:
        return self.lab.detector(regime).probabilities(self.rows.x)[0]

    def verdict(self, regime: str) -> int:
        return int(self.probabilities(regime).argmax())

    def attribution(self, regime: str, method: str) -> local.Attribution:
        """By "shap" or "break-down", for the class that the regime gives the flow."""
        explain = local.local_shap if method == "shap" else local.break_down
        model, encoder = self.lab.detector(regime), self.lab.study.encoder
        return explain(model, encoder, self.lab.background, self.raw, self.verdict(regime))

    def profile(self, regime: str, name: str) -> tuple[Array, Array]:
        """Values of one feature, and the probabilities (values, classes) that each would give."""
        encoder = self.lab.study.encoder
        values = local.profile_values(encoder, self.raw, name)
        x = encoder.encode(local.with_values(encoder, self.raw, name, values))
        return values, self.lab.detector(regime).probabilities(x)

    def counterfactual(self, regime: str) -> Counterfactuals:
        """Only for a network."""
        study = self.lab.study
        return find_counterfactuals(
            self.lab.detector(regime), study.encoder, self.rows, study.recipe.counterfactual_limit
        )

    def radii(self, regime: str) -> Radii:
        threat = Threat(self.lab.study.recipe.attacker.threat, self.lab.study.encoder)
        return flip_radii(self.lab.detector(regime), threat, self.rows, self.lab.surrogate(regime))


def flow_at(lab: Lab, split: str, position: int) -> Flow:
    flows = lab.dataset.splits[split]
    return Flow(lab, flows.raw[position], int(flows.y[position]))
