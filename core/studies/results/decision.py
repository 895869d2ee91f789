"""What to deploy: every detector at one false-alarm budget, against the real attacker."""

from dataclasses import dataclass

import numpy as np

from core.data.shaping.layout import check_levers
from core.data.shaping.levers import ATTACKERS
from core.errors import HardsightError, choose
from core.metrics import share
from core.models.monotone import Way
from core.records import Array
from core.studies.grids import BUDGETS
from core.studies.pieces import kinds
from core.studies.recipes import DEFAULT_RECIPE
from core.studies.results.alerts import alerts_at
from core.studies.results.collapse import collapses
from core.studies.store import Study

_USUAL_BUDGET = 0.01
_CLOSE = 0.01  # of attack flows


@dataclass(frozen=True, eq=False)
class Candidate:
    """Shares of attack flows that raise an alert. Every array holds one value a seed."""

    regime: str
    flows: int  # attack flows, of which these are shares
    clean: Array
    attacked: Array
    proven: Array | None
    false_alarms: Array  # of all benign test flows
    has_collapsed: bool

    @property
    def merit(self) -> float:
        """False alarms count against it, since test flows need not keep to the budget."""
        return float(self.attacked.mean() - self.false_alarms.mean())

    @property
    def guarantee(self) -> float:
        return 0.0 if self.proven is None else float(self.proven.mean())


@dataclass(frozen=True, eq=False)
class Decision:
    study: Study
    budget: float
    attacker: str
    candidates: list[Candidate]  # the advised one first, and then by merit
    advised: Candidate | None  # None if no detector that has a proof catches anything
    warnings: list[str]  # of the budget
    notes: list[str]  # on single detectors' thresholds


def has_decision(study: Study) -> bool:
    """Whether every detector has been put before the real attacker."""
    return bool(study.regimes) and all(
        study.lists(kinds.REAL_ATTACKER, regime, seed)
        for regime, seeds in study.regimes.items()
        for seed in range(seeds)
    )


def leads_with_decision(study: Study) -> bool:
    """A study that follows a paper leads with the paper's view."""
    return study.recipe.name == DEFAULT_RECIPE and has_decision(study)


def usual_budget(study: Study) -> float:
    """1%, or the least that the benign validation flows can set."""
    quiet = study.manifest.class_counts["validation"][study.schema.benign_index]
    return next((b for b in BUDGETS if b >= _USUAL_BUDGET and b * quiet >= 1), BUDGETS[-1])


def decide(study: Study, budget: float | None = None, attacker: str | None = None) -> Decision:
    """Advise the best merit; among those within a point of it, the best guarantee."""
    budget = usual_budget(study) if budget is None else budget
    attacker = attacker or study.recipe.real_attacker
    choose(ATTACKERS, attacker, "attacker")
    if budget not in BUDGETS:
        stored = ", ".join(f"{each:g}" for each in BUDGETS)
        raise HardsightError(f"The study holds results at these false-alarm budgets: {stored}.")
    if not has_decision(study):
        check_levers(study.schema)
        raise HardsightError(f"{study.name} has not met the real attacker yet. Train it again.")
    collapsed = collapses(study)
    found = [_candidate(study, name, budget, attacker, name in collapsed) for name in study.regimes]
    found.sort(key=lambda each: -each.merit)
    trusted = [
        e for e in found if e.proven is not None and not e.has_collapsed and e.merit > _CLOSE
    ]
    close = [each for each in trusted if each.merit >= trusted[0].merit - _CLOSE]
    advised = max(close, key=lambda each: each.guarantee, default=None)
    found.sort(key=lambda each: each is not advised)
    alerts = [alerts_at(study, each.regime, budget, 0.0) for each in found]
    notes = [note for each in alerts for note in each.notes]
    return Decision(study, budget, attacker, found, advised, alerts[0].warnings, notes)


def monotone_ways(study: Study) -> dict[str, Way]:
    """How the levers move each input. The alert of `monotone` sees none that moves both ways."""
    return study.read(kinds.MODEL, "monotone", 0).ways


def _candidate(
    study: Study, regime: str, budget: float, attacker: str, has_collapsed: bool
) -> Candidate:
    pieces = study.read_seeds(kinds.REAL_ATTACKER, regime)
    flows = pieces[0].flows

    def shares(counts: list[Array]) -> Array:
        return share(np.array(counts)[:, BUDGETS.index(budget)], flows)

    return Candidate(
        regime,
        flows,
        clean=shares([each.clean for each in pieces]),
        attacked=shares([each.attacked[attacker] for each in pieces]),
        proven=shares([each.proven[attacker] for each in pieces]) if pieces[0].proven else None,
        false_alarms=alerts_at(study, regime, budget, 0.0).false_alarms,
        has_collapsed=has_collapsed,
    )
