"""The piece that holds a recipe's own attacks, transferred and adaptive."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from core.attacks.catalog import propose, run_attack
from core.attacks.judge import Verdict, judge
from core.attacks.threats import Threat
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.detector import gradient_source
from core.models.model import Model
from core.records import Array, Record
from core.shared import Shared
from core.studies.grids import RECIPE_ATTACKS
from core.studies.pieces.evaluation import Evaluation, attacked_sample, evaluate
from core.studies.recipes import Attacker

# Every regime of a seed is shown the same attacks on the baseline.
_against_the_baseline: Shared[Array] = Shared(2 * len(RECIPE_ATTACKS))


@dataclass(frozen=True, eq=False)
class Perturbation(Record):
    participation: Array  # (columns,): the share of rows in which each encoded column moved
    mean_change: float  # absolute, over all columns and rows
    median_distance: float  # L2, over the rows that moved


@dataclass(frozen=True, eq=False)
class RecipeAttacks(Record):
    """The recipe's attacks at the training radius, each by its name."""

    clean: Evaluation  # on the same rows
    transferred: dict[str, Evaluation]  # made against the baseline
    adaptive: dict[str, Evaluation]  # made against the model itself; empty if it has no gradients
    perturbations: dict[str, Perturbation]  # of the adaptive attacks


def score_recipe_attacks(
    dataset: Dataset, encoder: Encoder, model: Model, baseline: Model, attacker: Attacker
) -> RecipeAttacks:
    target, surrogate = (each.detector(encoder, dataset.train) for each in (model, baseline))
    rows = encoder.rows(attacked_sample(dataset.test))
    threat = Threat(attacker.threat, encoder)
    found = RecipeAttacks(evaluate(target, rows, rows.y), {}, {}, {})
    for attack in RECIPE_ATTACKS:
        settings = attacker.settings(attack)
        proposed = _against_the_baseline.get(
            (baseline.digest, dataset.rows_digest, encoder.digest, threat.name, settings),
            partial(propose, settings, surrogate, threat, rows),
        )
        verdict = judge(target, threat, rows, proposed, settings.epsilon)
        result = found.transferred[attack] = evaluate(target, verdict, rows.y)
        if gradient_source(target) is not None:
            if model.digest != baseline.digest:
                verdict = run_attack(settings, target, threat, rows)
                result = evaluate(target, verdict, rows.y)
            found.adaptive[attack], found.perturbations[attack] = result, perturbation_of(verdict)
    return found


def perturbation_of(verdict: Verdict) -> Perturbation:
    change = np.abs(verdict.x - verdict.source.x)
    distances = np.linalg.norm(change[change.any(1)], axis=1)
    median = float(np.median(distances)) if len(distances) else 0.0
    return Perturbation((change > 0).mean(0), float(change.mean()), median)
