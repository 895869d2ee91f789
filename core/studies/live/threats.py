"""The threat model that a user asks for, with the recipe's defaults."""

from dataclasses import dataclass, replace

from core.attacks.threats import SHAPING, WHOLE_REACH, Threat, checked_epsilon
from core.data.shaping.layout import check_levers
from core.data.shaping.levers import Levers, levers_for
from core.errors import HardsightError
from core.studies.store import Study


@dataclass(frozen=True)
class LeverChoices:
    """A named attacker, and amounts in place of its own. None comes from the recipe."""

    attacker: str | None = None
    pad: float | None = None
    slow: float | None = None
    extra: float | None = None
    sets: tuple[str, ...] = ()

    def levers(self, study: Study) -> Levers:
        check_levers(study.schema)
        attacker = self.attacker or study.recipe.real_attacker
        return levers_for(attacker, self.pad, self.slow, self.extra, self.sets)

    def pad_and_slow(self, study: Study) -> Levers:
        """The levers, but only those two if one of them is all that was chosen."""
        levers = self.levers(study)
        if self != LeverChoices() and replace(self, pad=None, slow=None) == LeverChoices():
            return Levers(levers.pad, levers.slow, fields=False)
        return levers


def threat_for(
    study: Study, name: str | None, epsilon: float | None, choices: LeverChoices
) -> tuple[Threat, float]:
    """The threat, and its epsilon. Any choice of levers asks for `shaping`."""
    usual = study.recipe.attacker
    has_choices = choices != LeverChoices()
    name = name or (SHAPING if has_choices else usual.threat)
    if name != SHAPING:
        threat = Threat(name, study.encoder)
        if has_choices:
            raise HardsightError(
                f"Levers belong to the threat model '{SHAPING}', not to '{name}'.", ("threat",)
            )
        return threat, checked_epsilon(usual.epsilon if epsilon is None else epsilon)
    if epsilon is not None:
        raise HardsightError(
            "Shaping is bounded by the sender's levers. It takes no epsilon.",
            options=("attacker", "pad", "slow", "extra"),
        )
    return Threat(SHAPING, study.encoder, choices.levers(study)), WHOLE_REACH
