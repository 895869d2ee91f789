"""The piece that lets a cloud of attacked training flows follow the attack epsilon."""

from dataclasses import dataclass

import numpy as np

from core.attacks.catalog import run_attack
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.explain.projection import Projection
from core.models.model import Model
from core.records import Array, Record
from core.studies.grids import radii_for
from core.studies.pieces.additions import features_changed
from core.studies.recipes import Attacker

CLOUD_ATTACKS = ("fgsm", "pgd")


@dataclass(frozen=True, eq=False)
class Cloud(Record):
    """Where one attack takes the projection's sample of training flows, at each epsilon.

    The distances are those of `AddedSummary`, estimated from the sample. It favours rare classes,
    so each class is weighted back to its share of the training flows.
    """

    epsilons: tuple[float, ...]
    shifts: Array  # (epsilons, sample, 2): from each of the projection's points, in float16
    displacement: Array  # (epsilons,)
    distance: Array  # (epsilons,)
    features_changed: Array  # (epsilons,)


def attack_sample(
    encoder: Encoder,
    train: Flows,
    baseline: Model,
    projection: Projection,
    attacker: Attacker,
    attack: str,
) -> Cloud:
    model = baseline.detector(encoder, train)
    threat = attacker.threat_over(encoder)
    rows = encoder.rows(train[projection.shown])
    weights = np.bincount(train.y)[rows.y] / np.bincount(rows.y)[rows.y]
    epsilons = radii_for(attacker.epsilon)

    def attacked(epsilon: float) -> Array:
        if epsilon == 0:
            return rows.x
        return run_attack(attacker.settings(attack, epsilon=epsilon), model, threat, rows).x

    moved = np.array([attacked(epsilon) for epsilon in epsilons])
    shifts = (moved - rows.x) @ projection.components.T
    changed = np.array([features_changed(encoder, rows.x, x).sum(1) for x in moved])
    return Cloud(
        epsilons,
        shifts.astype(np.float16),
        displacement=np.average(np.linalg.norm(shifts, axis=2), 1, weights),
        distance=np.average(np.abs(moved - rows.x).sum(2), 1, weights),
        features_changed=np.quantile(changed, 0.5, 1, method="inverted_cdf", weights=weights),
    )
