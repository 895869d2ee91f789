"""An attack as the user asks for it."""

from dataclasses import dataclass, field

from core.attacks.catalog import ATTACKS
from core.attacks.threats import SHAPING
from core.models.regimes import title
from core.studies.live.threats import LeverChoices

OWN = "own"  # flows that the user changed
LABELS = {"true": "True labels", "predicted": "The detector's verdicts"}
ATTACK_TITLES = {**{name: attack.title for name, attack in ATTACKS.items()}, SHAPING: "Shaping"}


@dataclass(frozen=True)
class AttackRequest:
    """What is None comes from the study's recipe."""

    regime: str
    attack: str
    epsilon: float | None = None
    threat: str | None = None
    source: str | None = None  # the regime to transfer from
    engine: str | None = None
    steps: int | None = None
    goal: str = "mistake"
    loss: str = "cross-entropy"
    rows: int | None = None
    seed: int = 0
    levers: LeverChoices = field(default_factory=LeverChoices)
    packets: str = "all"
    labels: str | None = None  # one of `LABELS`: what the attack pushes each row away from

    @property
    def title(self) -> str:
        return ATTACK_TITLES.get(self.attack, "your own attack")

    def in_words(self, levers: str = "") -> str:
        """The attack, its threat model, and its epsilon or else `levers`."""
        bound = levers or ("no epsilon" if self.epsilon is None else f"epsilon {self.epsilon:g}")
        transfer = f", transferred from {title(self.source)}" if self.source else ""
        engine = " by ART" if self.engine == "art" else ""
        return f"{self.title}{engine} ({self.threat}, {bound}{transfer})"
