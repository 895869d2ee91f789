"""A plane through one flow, spanned by an attack on it and its counterfactual."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.live.flow import Flow, a_class_at_a_time
from core.studies.live.lab import Lab

_STEPS = 10
_CELLS = 110
_CANDIDATES = 500


@dataclass(frozen=True, eq=False)
class Plane:
    """Points are (along the attack, across it), in encoded L2 units from the flow."""

    across: Array  # grid lines
    along: Array
    verdicts: dict[str, Array]  # regime -> classes (across, along)
    box: Array  # the outline of where the plane meets the epsilon box
    path: Array  # PGD's steps against the baseline; only its ends lie exactly on the plane
    counterfactual: Array

    def verdict_at_end(self, regime: str) -> int:
        """The regime's class at the end of the attack's path."""
        row = np.abs(self.across - self.path[-1, 1]).argmin()
        column = np.abs(self.along - self.path[-1, 0]).argmin()
        return int(self.verdicts[regime][row, column])


@lru_cache(maxsize=16)
def evading_flows(lab: Lab, epsilon: float, holding: tuple[str, ...] = ()) -> Array:
    """Positions of a sample of test flows, the most telling first, a class at a time.

    Most telling is an attack that the baseline gets right and PGD turns benign, while each of the
    `holding` detectors stays right under PGD against itself.
    """
    positions = lab.positions(_CANDIDATES)
    rows = lab.test[positions]
    threat = Threat(lab.study.recipe.attacker.threat, lab.study.encoder)

    def attacked(regime: str) -> tuple[Array, Array]:
        """Which flows it gets right unchanged, and its verdicts under PGD."""
        model = lab.detector(regime)
        after = run_attack(AttackSettings("pgd", epsilon), model, threat, rows).predicted
        return model.scores(rows).argmax(1) == rows.y, after

    right, after = attacked(BASELINE)
    turned = right & (after != rows.y)
    held = np.ones(len(rows), bool)
    for right, verdicts in map(attacked, holding):
        held &= right & (verdicts == rows.y)
    merit = turned * (1 + (after == lab.study.schema.benign_index) + 2 * held)
    groups = (np.flatnonzero(merit == each) for each in np.unique(merit)[::-1])
    return positions[np.concatenate([each[a_class_at_a_time(rows.y[each])] for each in groups])]


def plane_through(flow: Flow, regimes: list[str], epsilon: float) -> Plane:
    lab = flow.lab
    origin = flow.rows.x[0]
    threat = Threat(lab.study.recipe.attacker.threat, lab.study.encoder)
    model = lab.detector(BASELINE)
    relative_step = AttackSettings("pgd", steps=_STEPS).ascent.first_step
    steps = [
        run_attack(
            AttackSettings("pgd", epsilon, n, relative_step=relative_step), model, threat, flow.rows
        ).x[0]
        for n in range(1, _STEPS + 1)
    ]
    moves = np.array([origin, *steps]) - origin
    nearest = flow.counterfactual(BASELINE).x[0] - origin
    # The two unit vectors stand in if there is no attack or no counterfactual to span the plane.
    spanning = [v for v in (moves[-1], nearest, *np.eye(2, len(origin))) if v.any()]
    basis = np.linalg.qr(np.column_stack(spanning))[0][:, :2]
    basis *= np.where([moves[-1] @ basis[:, 0], nearest @ basis[:, 1]] < np.zeros(2), -1, 1)
    angles = np.linspace(0, 2 * np.pi, 721)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    box = rays * epsilon / np.abs(rays @ basis.T).max(1, keepdims=True)
    path = moves @ basis
    counterfactual = nearest @ basis
    marks = np.vstack([box, path, counterfactual])
    low, high = marks.min(0), marks.max(0)
    along, across = np.linspace(low - 0.2 * (high - low), high + 0.2 * (high - low), _CELLS).T
    grid = np.stack(np.meshgrid(along, across), -1).reshape(-1, 2)
    x = np.clip(origin + grid @ basis.T, 0, 1).astype(np.float32)
    rows = lab.study.encoder.moved(x, flow.rows[np.zeros(len(x), int)])
    verdicts = {r: lab.detector(r).scores(rows).argmax(1).reshape(_CELLS, _CELLS) for r in regimes}
    return Plane(across, along, verdicts, box, path, counterfactual)
