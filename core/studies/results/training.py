"""How a study's detectors were trained, and on which rows."""

from dataclasses import dataclass, replace

import numpy as np

from core.explain.projection import Projection
from core.metrics import share
from core.models.regimes import ADDITIONS, NETWORK, regime_of
from core.models.training import History
from core.models.tuning import Trial
from core.records import Array
from core.studies.pieces import kinds
from core.studies.pieces.additions import AddedSummary as AddedSummary
from core.studies.pieces.clouds import CLOUD_ATTACKS, Cloud
from core.studies.store import Study

_WITHIN_EPSILON = (*CLOUD_ATTACKS, "noise")


@dataclass(frozen=True, eq=False)
class AddedFlows:
    """One kind of added flow: as detectors were trained on it, or made at another epsilon."""

    kind: str  # one of `ADDITIONS`
    epsilon: float | None  # None for a kind that has none
    seeds: list[AddedSummary]  # the first holds the points
    trained_on: bool = True  # if not, there is one seed, and its distances are from the sample

    @property
    def title(self) -> str:
        name = ADDITIONS[self.kind]
        return name if self.epsilon is None else f"{name}, epsilon {self.epsilon:g}"


def histories(study: Study) -> dict[str, History]:
    """The first seed's losses, for each regime that is trained in epochs."""
    networks = [name for name in study.regimes if study.manifest.family(name) == NETWORK]
    models = {regime: study.read(kinds.MODEL, regime, 0) for regime in networks}
    return {regime: model.history for regime, model in models.items() if model.history}


def trials(study: Study) -> list[Trial]:
    return [study.read(kinds.TRIAL, number) for number in range(study.recipe.tune)]


def training_counts(study: Study, regime: str) -> Array:
    """The rows that the regime was trained on, added ones included, shape (seeds, classes)."""
    return np.array([model.class_counts for model in study.read_seeds(kinds.MODEL, regime)])


def projection(study: Study) -> Projection:
    return study.read(kinds.PROJECTION)


def added_summaries(study: Study) -> dict[str, list[AddedSummary]]:
    """For each kind of added row, its summary for each seed."""
    seeds = {
        kind: max(
            (n for name, n in study.regimes.items() if kind in regime_of(name).adds), default=0
        )
        for kind in ADDITIONS
    }
    return {
        kind: [study.read(kinds.ADDED_SUMMARY, kind, seed) for seed in range(count)]
        for kind, count in seeds.items()
        if count
    }


def cloud_attacks(study: Study) -> list[str]:
    """Those of FGSM and PGD whose flows a detector of the study was trained on."""
    added = {kind for name in study.regimes for kind in regime_of(name).adds}
    return [attack for attack in CLOUD_ATTACKS if attack in added]


def has_clouds(study: Study) -> bool:
    return any(study.has(kinds.CLOUD, attack) for attack in cloud_attacks(study))


def clouds(study: Study) -> dict[str, Cloud]:
    """The kinds of added flow that are stored at every epsilon. Older studies have none."""
    stored = (attack for attack in cloud_attacks(study) if study.has(kinds.CLOUD, attack))
    return {attack: study.read(kinds.CLOUD, attack) for attack in stored}


def added_flows(study: Study, epsilon: float | None = None) -> list[AddedFlows]:
    """Each kind that a regime adds: at `epsilon` if it has a cloud, and else as trained on."""
    recipe = study.recipe
    stored = {} if epsilon in (None, recipe.attacker.epsilon) else clouds(study)
    found = []
    for kind, seeds in added_summaries(study).items():
        if epsilon is not None and kind in stored:
            summary = _at_epsilon(seeds[0], projection(study), stored[kind], epsilon)
            found.append(AddedFlows(kind, epsilon, [summary], trained_on=False))
        elif kind in _WITHIN_EPSILON and not recipe.trains_on_shaping:
            found.append(AddedFlows(kind, recipe.attacker.epsilon, seeds))
        else:
            found.append(AddedFlows(kind, None, seeds))
    return found


def _at_epsilon(
    trained_on: AddedSummary, original: Projection, cloud: Cloud, epsilon: float
) -> AddedSummary:
    level = cloud.epsilons.index(epsilon)
    return replace(
        trained_on,
        displacement=float(cloud.displacement[level]),
        distance=float(cloud.distance[level]),
        features_changed=float(cloud.features_changed[level]),
        starts=original.points,
        points=original.points + cloud.shifts[level],
        y=original.y,
        source=original.shown,
    )


def counterfactual_yield(study: Study) -> tuple[Array, Array]:
    """How many training rows have a counterfactual, and which share: each of shape (seeds,
    classes + 1), with the total last."""
    available = np.array(study.manifest.class_counts["train"])
    if sampling := study.recipe.sampling:
        available = sampling.sampled_counts(available)
    made = np.array([[*each.made, each.made.sum()] for each in added_summaries(study)["cf"]])
    return made, share(made, np.array([*available, available.sum()]))
