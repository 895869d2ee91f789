"""Which pieces a study consists of, and what each is a function of."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, cast

from core.caching import cached_property
from core.data.dataset import Dataset
from core.data.shaping.shaper import has_levers
from core.models.regimes import ADDITIONS, BASELINE, NETWORK, regime_of, title
from core.models.settings import Training
from core.records import Record, fingerprint
from core.studies.pieces import additions, explanations, kinds, models
from core.studies.pieces.audit_curve import score_curve
from core.studies.pieces.clean_scores import score_clean
from core.studies.pieces.clouds import CLOUD_ATTACKS, attack_sample
from core.studies.pieces.kinds import Kind
from core.studies.pieces.real_attacker import score_real_attacker
from core.studies.pieces.recipe_attacks import score_recipe_attacks
from core.studies.pieces.shaping_grid import score_shaping
from core.studies.pieces.threat_attacks import score_threat_attacks
from core.studies.pieces.working_radius import find_working_radius
from core.studies.store import Manifest

Function = Callable[..., Record]
_PREPARING = (kinds.MODEL, kinds.ADDED, kinds.ADDED_SUMMARY)


@dataclass(frozen=True)
class Ref:
    """An argument that is another piece."""

    slot: str


@dataclass(frozen=True, eq=False)
class Task:
    """`function(**arguments)` is the piece."""

    kind: Kind[Any]
    parts: tuple[object, ...]
    function: Function
    arguments: dict[str, Any]
    label: str
    weight: float  # roughly its seconds on one core; orders the work and drives progress
    inherits: bool = True  # whether format 1's piece is as good as a new one

    @property
    def slot(self) -> str:
        return self.kind.slot(*self.parts)

    @cached_property
    def needs(self) -> set[str]:
        """The slots of the pieces among its arguments."""
        items = (item for value in self.arguments.values() for item in _items(value))
        return {item.slot for item in items if isinstance(item, Ref)}

    def resolved(self, pieces: Mapping[str, Record]) -> dict[str, Any]:
        """The arguments, with each `Ref` replaced by its piece."""

        def resolve(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(resolve, value))
            return pieces[value.slot] if isinstance(value, Ref) else value

        return {name: resolve(value) for name, value in self.arguments.items()}

    def key(self, pieces: Mapping[str, Record]) -> str:
        """A hash of everything that the piece depends on."""
        kind = self.kind
        return fingerprint(
            [kind.name, kind.revision, self.function.__name__, self.resolved(pieces)]
        )


class TaskGraph:
    def __init__(self, dataset: Dataset, manifest: Manifest) -> None:
        self.dataset = dataset
        self.manifest = manifest
        self.recipe = manifest.recipe
        self._training_rows = {"encoder": manifest.encoder, "train": dataset.train}
        self._with_validation: dict[str, Any] = {
            **self._training_rows,
            "validation": dataset.validation,
        }
        if self.recipe.sampling:  # or the keys of studies without one would change
            self._with_validation["sampling"] = self.recipe.sampling

    def stages(self, training: Training) -> dict[str, list[Task]]:
        """The tasks, under what progress calls them. Each waits only for the pieces it needs."""
        regimes = self.manifest.trained_regimes
        seeds = range(self.manifest.seeds)
        adds = self._additions()
        others = [name for name in regimes if name != BASELINE]
        projection = Task(
            kinds.PROJECTION, (), additions.project_training, self._training_rows, "PCA", weight=1
        )
        return {
            "Training the baseline": [
                projection,
                *(self.model(BASELINE, seed, training) for seed in seeds),
            ],
            "Making flows to add": [self.added(each, seed) for seed in seeds for each in adds],
            "Training the regimes": [
                *(self.model(name, seed, training) for seed in seeds for name in others),
                *(self.added_summary(each, seed) for seed in seeds for each in adds),
                *self.clouds(),
            ],
            "Attacking and explaining": [
                task for seed in seeds for name in regimes for task in self.results(name, seed)
            ],
        }

    def urgency(self, task: Task) -> tuple[float, ...]:
        """Least for the task to start first: seed by seed, clean scores as soon as there is a
        detector, and the long trainings early. Then the regimes finish one after another."""
        regime, seed = task.parts if len(task.parts) == 2 else (None, 0)
        regimes = self.manifest.regimes
        if task.kind is kinds.CLEAN or (task.kind, regime) == (kinds.MODEL, BASELINE):
            phase = 0
        elif task.kind in _PREPARING or regime not in regimes:
            phase = 1
        else:
            phase = 2 + regimes.index(regime)
        return cast(int, seed), phase, -task.weight

    def trial(self, number: int, training: Training) -> Task:
        arguments = {**self._with_validation, "training": training}
        label = f"trial {number + 1}"
        return Task(kinds.TRIAL, (number,), models.run_trial, arguments, label, weight=15)

    def model(self, name: str, seed: int, training: Training) -> Task:
        regime = regime_of(name)
        label = self._label(regime.title, seed)
        if name == "monotone":
            arguments = {**self._with_validation, "seed": seed, "levers": self.recipe.levers}
            return Task(kinds.MODEL, (name, seed), models.train_monotone, arguments, label, 4)
        if regime.family != NETWORK:
            arguments = {**self._with_validation, "seed": seed, "name": name}
            weight = 40 if name == "random-forest" else 3
            fit = models.fit_scikit_learn
            return Task(kinds.MODEL, (name, seed), fit, arguments, label, weight, inherits=False)
        arguments = {**self._with_validation, "seed": seed, "training": training}
        if name in self.manifest.own_regimes:
            arguments["own_rows"] = Ref(kinds.OWN_ROWS.slot(name))
        if regime.adds:
            arguments["added"] = tuple(Ref(kinds.ADDED.slot(each, seed)) for each in regime.adds)
            arguments["relabel"] = regime.relabels
        if regime.objective:
            arguments["robust"] = self._robust(name)
        weight = 20 if regime.objective else 3 + 3 * len(regime.adds)
        return Task(kinds.MODEL, (name, seed), models.train_model, arguments, label, weight)

    def working_radius(self, name: str, seed: int, training: Training) -> Task:
        """For a robust regime that collapsed with this seed."""
        arguments = {
            **self._with_validation,
            "training": training,
            "baseline": _model(BASELINE, seed),
            "robust": self._robust(name),
        }
        return Task(
            kinds.WORKING_RADIUS, (name,), find_working_radius, arguments, title(name), weight=0
        )

    def added(self, addition: str, seed: int) -> Task:
        recipe = self.recipe
        attacker = recipe.training_attacker
        limits: dict[str, Any] = {
            "limit": recipe.counterfactual_limit,
            "share": recipe.counterfactual_share,
        }
        if recipe.augmentation:  # or the keys of studies without one would change
            limits["augmentation"] = recipe.augmentation
        makers: dict[str, tuple[Function, dict[str, Any]]] = {
            "cf": (additions.add_counterfactuals, limits),
            "shaped": (additions.add_shaped, {"levers": recipe.levers}),
            "noise": (additions.add_noise, {"attacker": attacker}),
        }
        attacked = (additions.add_attacked, {"attacker": attacker, "attack": addition})
        function, settings = makers.get(addition, attacked)
        arguments = {**self._training_rows, "baseline": _model(BASELINE, seed), **settings}
        if recipe.sampling:
            arguments |= {"maker": function.__name__, "sampling": recipe.sampling}
            function = additions.add_to_sample
        label = self._label(f"{ADDITIONS[addition]} rows", seed)
        return Task(kinds.ADDED, (addition, seed), function, arguments, label, weight=1)

    def added_summary(self, addition: str, seed: int) -> Task:
        arguments = {
            **self._training_rows,
            "projection": Ref(kinds.PROJECTION.slot()),
            "added": Ref(kinds.ADDED.slot(addition, seed)),
            "draw": seed == 0,
        }
        label = self._label(f"{ADDITIONS[addition]} rows", seed)
        function = additions.summarise_added
        return Task(kinds.ADDED_SUMMARY, (addition, seed), function, arguments, label, weight=0.2)

    def clouds(self) -> list[Task]:
        """One for each of FGSM and PGD that a regime adds. Shaping has no epsilon to follow."""
        if self.recipe.trains_on_shaping:
            return []
        arguments = {
            **self._training_rows,
            "baseline": _model(BASELINE, 0),
            "projection": Ref(kinds.PROJECTION.slot()),
            "attacker": self.recipe.attacker,
        }
        return [
            Task(
                kinds.CLOUD,
                (attack,),
                attack_sample,
                {**arguments, "attack": attack},
                f"{ADDITIONS[attack]} flows at each epsilon",
                weight=0.5,
            )
            for attack in self._additions()
            if attack in CLOUD_ATTACKS
        ]

    def results(self, name: str, seed: int) -> Iterator[Task]:
        """Everything that the results pages read about one detector."""
        attacker = self.recipe.attacker
        has_gradients = self.manifest.family(name).has_gradients
        model = {"model": _model(name, seed)}
        tested = {"dataset": self.dataset, "encoder": self.manifest.encoder, **model}
        compared = {**tested, "baseline": _model(BASELINE, seed)}
        explained = {**self._training_rows, **model}
        radius = {"epsilon": attacker.epsilon}

        def task(kind: Kind[Any], function: Function, weight: float, **arguments: Any) -> Task:
            label = self._label(f"{title(name)}: {kind.name}", seed)
            return Task(kind, (name, seed), function, arguments, label, weight)

        importance = explanations.explain_importance
        yield task(kinds.CLEAN, score_clean, 0.3, **tested)
        yield task(kinds.CURVE, score_curve, 12, **compared, **radius, threat=attacker.threat)
        yield task(kinds.TRANSFER, score_recipe_attacks, 2, **compared, attacker=attacker)
        yield task(kinds.IMPORTANCE, importance, 2, **explained)
        if has_gradients:
            attack = (attacker.threat, attacker.epsilon)
            yield task(kinds.ATTACKED_IMPORTANCE, importance, 2, **explained, attack=attack)
        if self.dataset.schema.shapeable:
            yield task(kinds.SHAPING_GRID, score_shaping, 2, **tested)
        if has_levers(self.dataset.schema):
            yield task(kinds.REAL_ATTACKER, score_real_attacker, 4, **tested)
        if seed == 0:
            yield task(kinds.SHAP, explanations.explain_shapley, 2, **explained)
        if seed == 0 and has_gradients:
            yield task(kinds.THREAT_ATTACKS, score_threat_attacks, 2, **tested, **radius)

    def _additions(self) -> list[str]:
        regimes = [regime_of(name) for name in self.manifest.trained_regimes]
        return [each for each in ADDITIONS if any(each in regime.adds for regime in regimes)]

    def _robust(self, name: str) -> models.Robust:
        objective = getattr(self.recipe, str(regime_of(name).objective))
        attacker = self.recipe.training_attacker
        return models.Robust(objective, attacker.threat, attacker.epsilon, attacker.levers)

    def _label(self, what: str, seed: int) -> str:
        return f"{what}, seed {seed}" if self.manifest.seeds > 1 else what


def _model(regime: str, seed: int) -> Ref:
    return Ref(kinds.MODEL.slot(regime, seed))


def _items(value: object) -> tuple[object, ...]:
    return value if isinstance(value, tuple) else (value,)
