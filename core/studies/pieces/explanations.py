"""Pieces that explain a detector. They use training rows, on which its loss is meaningful."""

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.data.dataset import Flows
from core.data.encoding import Encoder, Inputs
from core.data.splits import stratified_sample
from core.detector import affordable
from core.explain.importance import Importance, permutation_importance
from core.explain.shapley import Shapley, class_shapley
from core.models.model import Model

IMPORTANCE_ROWS = 1000


def explain_importance(
    encoder: Encoder, train: Flows, model: Model, attack: tuple[str, float] | None = None
) -> Importance:
    """With `attack`, a threat model and a radius, the rows are first attacked by PGD."""
    detector = model.detector(encoder, train)
    rows = encoder.rows(train[stratified_sample(train.y, IMPORTANCE_ROWS, at_least=50)])
    shown: Inputs = rows
    if attack:
        shown = run_attack(
            AttackSettings("pgd", attack[1]), detector, Threat(attack[0], encoder), rows
        )
    rounds = affordable(detector, 10, 3)
    return permutation_importance(detector, encoder, shown, rows.y, rounds=rounds, seed=model.seed)


def explain_shapley(encoder: Encoder, train: Flows, model: Model) -> Shapley:
    return class_shapley(model.detector(encoder, train), encoder, train, model.seed)
