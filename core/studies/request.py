"""What the user asks to be trained, checked before any work starts."""

from dataclasses import dataclass, replace

from core.errors import HardsightError, choose
from core.models.regimes import BASELINE, REGIMES
from core.records import Record
from core.studies.consistency import MAX_SEEDS
from core.studies.recipes import DEFAULT_RECIPE, RECIPES, Recipe
from core.studies.store import own_folder

MAX_TRIALS = 1000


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

    def __post_init__(self) -> None:
        choose(RECIPES, self.recipe, "recipe")
        for regime in self.regimes:
            choose(REGIMES, regime, "regime")
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise HardsightError(f"Seeds must be between 1 and {MAX_SEEDS}, not {self.seeds}.")
        if not 0 <= self.tune <= MAX_TRIALS:
            raise HardsightError(f"Trials must be between 0 and {MAX_TRIALS}, not {self.tune}.")
        if self.epsilon is not None and not 0 < self.epsilon <= 1:
            raise HardsightError(
                f"The training epsilon must be above 0 and at most 1, not {self.epsilon:g}."
            )
        if self.max_parameters is not None and not self.tune:
            raise HardsightError("A limit of parameters applies to tuning only: add --tune.")
        if self.name is not None:
            own_folder(self.name)

    @property
    def settings(self) -> Recipe:
        recipe = RECIPES[self.recipe].recipe
        attacker = replace(recipe.attacker, epsilon=float(self.epsilon or recipe.attacker.epsilon))
        return replace(
            recipe, attacker=attacker, tune=self.tune, max_parameters=self.max_parameters
        )

    @property
    def wanted_regimes(self) -> set[str]:
        """The baseline is always among them: every other regime is made or measured against it."""
        return {BASELINE, *(self.regimes or RECIPES[self.recipe].regimes)}

    @property
    def study_name(self) -> str:
        if self.name:
            return self.name
        parts = [self.dataset, self.recipe]
        if self.settings.attacker != RECIPES[self.recipe].recipe.attacker:
            parts.append(f"eps{self.epsilon:g}")
        if self.tune:
            parts.append(f"tune{self.tune}")
        if self.max_parameters:
            parts.append(f"max{self.max_parameters}")
        return "-".join(parts)
