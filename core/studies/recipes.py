"""Recipes: how to encode, which network, how to train and attack."""

from dataclasses import dataclass, field, replace
from typing import Any

from core.attacks.catalog import AttackSettings
from core.attacks.threats import SHAPING, WHOLE_REACH, Threat
from core.data.encoding import Encoder, Scaling
from core.data.shaping.levers import ATTACKERS, DEFAULT_ATTACKER, Levers
from core.models.objectives import Certified, Hardened
from core.models.sampling import Sampling
from core.models.settings import Training
from core.records import Record


@dataclass(frozen=True)
class Attacker(Record):
    """The attacks that a recipe makes its added rows with, and tests its models by."""

    threat: str
    epsilon: float  # the training radius
    steps: int = 10
    step: float | None = None  # PGD's step; by default 2.5 x radius / steps
    own_labels: bool = False  # attack the model's predictions, not the true labels
    levers: Levers = field(default_factory=Levers)  # under `shaping`

    def threat_over(self, encoder: Encoder) -> Threat:
        return Threat(self.threat, encoder, self.levers)

    def settings(self, attack: str, **chosen: Any) -> AttackSettings:
        """The recipe's `attack`, with any of `AttackSettings`'s fields `chosen` otherwise."""
        settings = AttackSettings(attack, **chosen)
        usual: dict[str, Any] = {"own_labels": self.own_labels and settings.goal == "mistake"}
        if settings.kind.has_radius:
            usual["epsilon"] = self.epsilon
        if attack == "pgd":
            usual["steps"] = self.steps
        settings = replace(settings, **(usual | chosen))
        if attack != "pgd" or not self.step or not settings.epsilon:
            return settings
        # The recipe's step, unless there are too few steps to reach the radius with it.
        return replace(
            settings,
            relative_step=max(min(1.0, self.step / settings.epsilon), settings.ascent.first_step),
        )


@dataclass(frozen=True)
class Augmentation(Record):
    """How counterfactuals become rows that are trained on under their source's label."""

    limit: float | None = None  # only those within this encoded L1 distance
    fraction: float = 1.0  # of the way from the source; below 1, rows stop short of the boundary
    class_rows: int = 0  # a class with fewer gets more, at random points on the same ways


@dataclass(frozen=True)
class Recipe(Record):
    name: str
    scaling: Scaling
    training: Training
    attacker: Attacker
    counterfactual_limit: float = 3.0  # in encoded L1 distance
    counterfactual_share: float | None = None  # tighten the limit until this share of rows remains
    hardened: Hardened = field(default=Hardened(robust_weight=0.5, ramp_epochs=5, batch_size=256))
    certified: Certified = field(
        default=Certified(
            robust_weight=0.5, ramp_epochs=20, batch_size=256, least_steps=20, tight_start=True
        )
    )
    tune: int = 0  # trials
    max_parameters: int | None = None  # for tuning
    real_attacker: str = DEFAULT_ATTACKER  # whose levers `shaped` and `monotone` are trained for
    trains_on_shaping: bool = False  # and the other regimes too, in place of `attacker`
    augmentation: Augmentation | None = None  # none: counterfactuals are trained on as found
    sampling: Sampling | None = None  # only a study of a very large training set has one

    @property
    def levers(self) -> Levers:
        return ATTACKERS[self.real_attacker]

    @property
    def training_attacker(self) -> Attacker:
        """Whom the regimes are trained against."""
        if not self.trains_on_shaping:
            return self.attacker
        return Attacker(SHAPING, WHOLE_REACH, self.attacker.steps, levers=self.levers)


@dataclass(frozen=True)
class Preset:
    recipe: Recipe
    regimes: tuple[str, ...]
    about: str
    sampling: Sampling | None = None  # for a training set that is larger than its sample


DEFAULT_RECIPE = "recommended"
RECIPES = {
    preset.recipe.name: preset
    for preset in (
        Preset(
            Recipe(
                DEFAULT_RECIPE,
                "log",
                Training(prior_weight=0.5),
                Attacker("numeric", 0.1),
                augmentation=Augmentation(fraction=0.5),
            ),
            ("baseline", "fgsm", "pgd", "cf-aug", "hardened", "certified", "boosted", "monotone"),
            "Log scaling, a loss that heeds rare classes, and the regimes that hold under attack.",
            Sampling(),
        ),
        Preset(
            Recipe(
                "al-essa",
                "min-max",
                Training(dropout=0.2, learning_rate=5e-4),
                Attacker("unconstrained", 0.01),
                counterfactual_share=0.16,
            ),
            ("baseline", "fgsm", "pgd", "cf-aug", "cf-flip", "noise"),
            "Al-Essa et al. (2026): adversarial training against counterfactual augmentation.",
        ),
        Preset(
            Recipe(
                "sauka",
                "min-max",
                Training(hidden=(120, 90, 60), dropout=0.5, normalise=False),
                Attacker("unconstrained", 0.6, steps=100, step=0.1, own_labels=True),
            ),
            ("baseline", "fgsm", "pgd", "deepfool", "decision-tree", "random-forest", "linear-svm"),
            "Sauka et al. (2022): one round of adversarial rows, beside three classical models.",
        ),
    )
}
