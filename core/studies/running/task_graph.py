"""Which pieces a study consists of, and what each is a function of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.models.objectives import Objective
from core.models.regimes import ADDITIONS, BASELINE, REGIMES
from core.models.settings import Training
from core.records import Record
from core.studies.pieces import additions, explanations, scoring
from core.studies.pieces import audit_curve as curves
from core.studies.pieces import models as detectors
from core.studies.recipes import Recipe
from core.studies.results import collapse
from core.studies.store import slot


@dataclass(frozen=True)
class Ref:
    """An argument that is another piece."""

    slot: str


@dataclass(frozen=True, eq=False)
class Task:
    """`function(**arguments)` is the piece. Its key is a hash of exactly those two."""

    slot: str
    function: Callable[..., Record]
    arguments: dict[str, Any]
    label: str
    weight: float  # roughly its seconds on one core; orders the work and drives progress


@dataclass(frozen=True)
class TaskGraph:
    dataset: Dataset
    encoder: Encoder
    recipe: Recipe
    regimes: tuple[str, ...]
    seeds: int

    def stages(self, training: Training) -> dict[str, list[Task]]:
        """Each stage's tasks need only the pieces of the stages before."""
        seeds = range(self.seeds)
        kinds = [k for k in ADDITIONS if any(k in REGIMES[name].adds for name in self.regimes)]
        others = [name for name in self.regimes if name != BASELINE]
        projection = Task("projection", additions.project_training, self._training_rows, "PCA", 1)
        return {
            "Training the baseline": [
                projection,
                *(self.model(BASELINE, s, training) for s in seeds),
            ],
            "Making rows to add": [self.added(kind, s) for s in seeds for kind in kinds],
            "Training the regimes": [
                *(self.model(name, s, training) for s in seeds for name in others),
                *(self.spread(kind, s) for s in seeds for kind in kinds),
            ],
            "Attacking and explaining": [
                task for s in seeds for name in self.regimes for task in self.results(name, s)
            ],
        }

    def trial(self, number: int, training: Training) -> Task:
        arguments = {
            **self._training_rows,
            "validation": self.dataset.validation,
            "training": training,
        }
        return Task(
            slot("trial", number), detectors.run_trial, arguments, f"trial {number + 1}", 15
        )

    def model(self, name: str, seed: int, training: Training) -> Task:
        regime = REGIMES[name]
        place, label = slot("model", name, seed), self._label(regime.title, seed)
        arguments = {**self._training_rows, "seed": seed}
        if regime.classical:
            weight = 40 if name == "random-forest" else 2
            return Task(place, detectors.fit_model, arguments | {"name": name}, label, weight)
        arguments |= {"validation": self.dataset.validation, "training": training}
        if regime.adds:
            added = tuple(Ref(slot("added", kind, seed)) for kind in regime.adds)
            arguments |= {"added": added, "relabel": regime.relabels}
        if regime.objective:
            arguments["robust"] = self._robust(regime.objective)
        weight = 15 if regime.objective else 3 + 3 * len(regime.adds)
        return Task(place, detectors.train_model, arguments, label, weight)

    def working_radius(self, name: str, seed: int, training: Training) -> Task:
        """For a robust regime that collapsed with this seed."""
        arguments = {
            **self._training_rows,
            "validation": self.dataset.validation,
            "training": training,
            "baseline": Ref(slot("model", BASELINE, seed)),
            "robust": self._robust(str(REGIMES[name].objective)),
        }
        place = slot("working-radius", name)
        return Task(place, collapse.find_working_radius, arguments, REGIMES[name].title, 0)

    def added(self, kind: str, seed: int) -> Task:
        recipe = self.recipe
        limits = {"limit": recipe.counterfactual_limit, "share": recipe.counterfactual_share}
        makers: dict[str, tuple[Callable[..., Record], dict[str, Any]]] = {
            "cf": (additions.add_counterfactuals, limits),
            "shaped": (additions.add_shaped, {}),
            "noise": (additions.add_noise, {"attacker": recipe.attacker}),
        }
        attacked = (additions.add_attacked, {"attacker": recipe.attacker, "attack": kind})
        function, settings = makers.get(kind, attacked)
        baseline = Ref(slot("model", BASELINE, seed))
        arguments = {**self._training_rows, "baseline": baseline, **settings}
        label = self._label(f"{ADDITIONS[kind]} rows", seed)
        return Task(slot("added", kind, seed), function, arguments, label, 1)

    def spread(self, kind: str, seed: int) -> Task:
        pieces = {"projection": Ref("projection"), "added": Ref(slot("added", kind, seed))}
        arguments = {**self._training_rows, **pieces, "draw": seed == 0}
        label = self._label(f"{ADDITIONS[kind]} rows", seed)
        return Task(slot("spread", kind, seed), additions.summarise_added, arguments, label, 0.2)

    def results(self, name: str, seed: int) -> Iterator[Task]:
        """Everything that the results pages read about one detector."""
        attacker, is_network = self.recipe.attacker, not REGIMES[name].classical
        model = {"model": Ref(slot("model", name, seed))}
        tested = {"dataset": self.dataset, "encoder": self.encoder, **model}
        compared = {**tested, "baseline": Ref(slot("model", BASELINE, seed))}
        explained = {**self._training_rows, **model}
        radius = {"epsilon": attacker.epsilon}

        def task(what: str, function: Callable[..., Record], weight: float, **given: Any) -> Task:
            label = self._label(f"{REGIMES[name].title}: {what}", seed)
            return Task(slot(what, name, seed), function, given, label, weight)

        yield task("clean", scoring.score_clean, 0.3, **tested)
        yield task("curve", curves.score_curve, 20, **compared, **radius, threat=attacker.threat)
        yield task("exchange", scoring.score_recipe_attacks, 2, **compared, attacker=attacker)
        yield task("importance", explanations.explain_importance, 2, **explained)
        if is_network:
            attack = (attacker.threat, attacker.epsilon)
            yield task(
                "attacked-importance",
                explanations.explain_importance,
                2,
                **explained,
                attack=attack,
            )
        if self.dataset.schema.shapeable:
            yield task("shaping", scoring.score_shaping, 6, **tested)
        if seed == 0:
            yield task("shap", explanations.explain_shapley, 2, **explained)
        if seed == 0 and is_network:
            yield task("realism", scoring.score_threat_attacks, 2, **tested, **radius)

    @property
    def _training_rows(self) -> dict[str, Any]:
        return {"encoder": self.encoder, "train": self.dataset.train}

    def _robust(self, objective: str) -> tuple[Objective, str, float]:
        attacker = self.recipe.attacker
        return getattr(self.recipe, objective), attacker.threat, attacker.epsilon

    def _label(self, what: str, seed: int) -> str:
        return f"{what}, seed {seed + 1}" if self.seeds > 1 else what
