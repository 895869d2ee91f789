"""What the user asks to be trained, checked before any work starts."""

from dataclasses import dataclass, replace

from core.attacks.threats import ALL_THREATS, SHAPING
from core.data.shaping.levers import ATTACKERS
from core.errors import HardsightError, choose
from core.models.regimes import BASELINE, REGIMES
from core.records import Record
from core.studies.consistency import MAX_SEEDS
from core.studies.recipes import DEFAULT_RECIPE, RECIPES, Recipe
from core.studies.store import own_folder

MAX_TRIALS = 1000
MAX_LAYERS = 8
MAX_UNITS = 4096


@dataclass(frozen=True)
class Request(Record):
    dataset: str
    recipe: str = DEFAULT_RECIPE
    regimes: tuple[str, ...] = ()  # none: the recipe's
    seeds: int = 1
    epsilon: float | None = None  # the training radius; none: the recipe's
    tune: int = 0
    max_parameters: int | None = None
    name: str | None = None
    layers: tuple[int, ...] | None = None  # the hidden layers' sizes; none: the recipe's
    learning_rate: float | None = None
    robust_weight: float | None = None  # the share of a robust regime's loss taken under attack
    threat: str | None = None  # to train against; none: the recipe's
    attacker: str | None = None  # whose levers to train against, one of `ATTACKERS`
    all_rows: bool = False  # never sample a very large training set

    def __post_init__(self) -> None:
        choose(RECIPES, self.recipe, "recipe")
        for regime in self.regimes:
            choose(REGIMES, regime, "regime")
        if self.threat is not None:
            choose(ALL_THREATS, self.threat, "threat model")
        if self.attacker is not None:
            choose(ATTACKERS, self.attacker, "attacker")
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise HardsightError(f"Seeds must be between 1 and {MAX_SEEDS}, not {self.seeds}.")
        if not 0 <= self.tune <= MAX_TRIALS:
            raise HardsightError(f"Trials must be between 0 and {MAX_TRIALS}, not {self.tune}.")
        if self.epsilon is not None and not 0 < self.epsilon <= 1:
            raise HardsightError(
                f"The training epsilon must be above 0 and at most 1, not {self.epsilon:g}."
            )
        if self.max_parameters is not None and not self.tune:
            raise HardsightError(
                "A limit of parameters applies to tuning only. Ask for some trials.", ("tune",)
            )
        if self.name is not None:
            own_folder(self.name)
        self._check_network()

    def _check_network(self) -> None:
        if self.tune and (self.layers is not None or self.learning_rate is not None):
            raise HardsightError(
                "Tuning chooses the layers and the learning rate: do not set them."
            )
        if self.layers is not None and not (
            1 <= len(self.layers) <= MAX_LAYERS
            and all(isinstance(units, int) and 1 <= units <= MAX_UNITS for units in self.layers)
        ):
            raise HardsightError(
                f"Layers are 1 to {MAX_LAYERS} whole numbers, each between 1 and {MAX_UNITS:,}, "
                f"not {list(self.layers)}."
            )
        for what, value in (
            ("learning rate", self.learning_rate),
            ("robust weight", self.robust_weight),
        ):
            if value is not None and not 0 < value <= 1:
                raise HardsightError(f"The {what} must be above 0 and at most 1, not {value:g}.")

    @property
    def settings(self) -> Recipe:
        recipe = RECIPES[self.recipe].recipe
        attacker = replace(recipe.attacker, epsilon=float(self.epsilon or recipe.attacker.epsilon))
        if self.threat not in (None, SHAPING):
            attacker = replace(attacker, threat=str(self.threat))
        training = replace(
            recipe.training,
            hidden=self.layers or recipe.training.hidden,
            learning_rate=float(self.learning_rate or recipe.training.learning_rate),
        )
        hardened = recipe.hardened
        certified = recipe.certified
        if self.robust_weight is not None:
            hardened = replace(hardened, robust_weight=float(self.robust_weight))
            certified = replace(certified, robust_weight=float(self.robust_weight))
        return replace(
            recipe,
            attacker=attacker,
            training=training,
            hardened=hardened,
            certified=certified,
            tune=self.tune,
            max_parameters=self.max_parameters,
            real_attacker=self.attacker or recipe.real_attacker,
            trains_on_shaping=self.threat == SHAPING,
        )

    def settings_for(self, training_rows: int) -> Recipe:
        sampling = RECIPES[self.recipe].sampling
        if self.all_rows or sampling is None or training_rows <= sampling.rows:
            return self.settings
        return replace(self.settings, sampling=sampling)

    def wanted_regimes(self, has_levers: bool) -> set[str]:
        """The baseline is always among them: every other regime is made or measured against it."""
        usual = RECIPES[self.recipe].regimes
        possible = (name for name in usual if has_levers or not REGIMES[name].needs_levers)
        return {BASELINE, *(self.regimes or possible)}

    @property
    def needs_levers(self) -> bool:
        asked = self.threat == SHAPING or self.attacker is not None
        return asked or any(REGIMES[name].needs_levers for name in self.regimes)

    @property
    def study_name(self) -> str:
        if self.name:
            return self.name
        parts = [self.dataset, self.recipe]
        chosen = self.settings
        usual = RECIPES[self.recipe].recipe
        if self.threat not in (None, usual.attacker.threat):
            parts.append(str(self.threat))
        if chosen.real_attacker != usual.real_attacker:
            parts.append(chosen.real_attacker)
        if chosen.attacker.epsilon != usual.attacker.epsilon:
            parts.append(f"eps{self.epsilon:g}")
        if chosen.training.hidden != usual.training.hidden:
            parts.append(f"layers{'x'.join(map(str, chosen.training.hidden))}")
        if chosen.training.learning_rate != usual.training.learning_rate:
            parts.append(f"lr{self.learning_rate:g}")
        if chosen.hardened != usual.hardened:
            parts.append(f"weight{self.robust_weight:g}")
        if self.tune:
            parts.append(f"tune{self.tune}")
        if self.max_parameters:
            parts.append(f"max{self.max_parameters}")
        if self.all_rows:
            parts.append("all-rows")
        return "-".join(parts)
