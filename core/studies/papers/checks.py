"""A published figure or claim beside ours, with a computed verdict."""

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from core.metrics import Estimate
from core.models.regimes import REGIMES
from core.records import Array
from core.studies.recipes import RECIPES
from core.studies.store import Study

AGREES = "Agrees"
DIFFERS = "Differs"
NOT_COMPARABLE = "Not comparable"
SCORE_TOLERANCE = 0.04
SHARED_AT_LEAST = 0.7
ONE_SEED_LEAD = 0.01
CLAIM_RULE = (
    "A claim that one figure beats another agrees if the paired difference lies above its whole "
    f"95% interval, or, with one seed, above {ONE_SEED_LEAD}."
)


@dataclass(frozen=True)
class Check:
    what: str
    published: float | str
    ours: Estimate | str
    verdict: str
    why: str = ""


@dataclass(frozen=True)
class Checked:
    """One of a paper's tables, or its claims."""

    title: str
    rule: str  # how verdicts are reached
    checks: tuple[Check, ...]

    def not_comparable(self, why: str) -> "Checked":
        return replace(
            self, checks=tuple(replace(c, verdict=NOT_COMPARABLE, why=why) for c in self.checks)
        )


@cache
def published() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))


def follows_paper(study: Study, recipe: str, datasets: Sequence[str]) -> bool:
    """Whether the study is of a paper's recipe, with the paper's attacks, on one of `datasets`."""
    same_attacks = study.recipe.attacker == RECIPES[recipe].recipe.attacker
    return study.recipe.name == recipe and same_attacks and study.manifest.about.name in datasets


def needing(
    study: Study,
    regimes: Iterable[str],
    what: str,
    theirs: float | str,
    check: Callable[[], tuple[Estimate | str, bool, str]],
) -> Check:
    """`check` gives our figure, whether it agrees, and why. It needs `regimes` trained."""
    if missing := [REGIMES[name].title for name in regimes if name not in study.regimes]:
        return Check(what, theirs, "", NOT_COMPARABLE, f"The study lacks {', '.join(missing)}.")
    ours, agrees, why = check()
    return Check(what, theirs, ours, AGREES if agrees else DIFFERS, why)


def near(values: Array, theirs: float, tolerance: float) -> tuple[Estimate, bool, str]:
    ours = Estimate.of(values)
    gap = ours.mean - theirs
    agrees = bool(abs(gap) <= tolerance + 1e-9)
    size = f"{abs(gap):,.0f}" if abs(gap) >= 100 else f"{abs(gap):.3g}"
    return ours, agrees, "" if agrees else f"{size} {'higher' if gap > 0 else 'lower'}"


def beats(pairs: Mapping[str, tuple[Array, Array]]) -> tuple[str, bool, str]:
    """Whether, in every named pair, the first is clearly above the second."""
    leads = {name: Estimate.paired(*pair) for name, pair in pairs.items()}
    clear = {
        n: lead.mean > ONE_SEED_LEAD if np.isnan(lead.margin) else lead.clearly_positive
        for n, lead in leads.items()
    }
    name = min(leads, key=lambda each: (clear[each], leads[each].mean))
    lead = leads[name]
    holds = all(clear.values())
    ours = (
        f"{sum(clear.values())} of {len(clear)} hold"
        if len(clear) > 1
        else "Holds"
        if holds
        else "Does not hold"
    )
    interval = "" if np.isnan(lead.margin) else f" ± {lead.margin:.3f}"
    which = f"Weakest: {name}" if len(clear) > 1 else name
    return ours, holds, f"{which} {lead.mean:+.3f}{interval}"


def shared(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, bool, str]:
    """Whether enough of a published list of features is among `ours`."""
    lacking = [name for name in theirs if name not in ours]
    found = len(theirs) - len(lacking)
    return (
        f"{found} of {len(theirs)} shared",
        found >= SHARED_AT_LEAST * len(theirs),
        f"Ours lacks {', '.join(lacking)}" if lacking else "",
    )


def leading(names: Sequence[str], values: Array, count: int) -> list[str]:
    return [names[index] for index in np.argsort(-values, kind="stable")[:count]]
