"""A published table with our figures in it, with a computed verdict."""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from core.metrics import Estimate
from core.models.regimes import title
from core.records import Array
from core.studies.recipes import RECIPES
from core.studies.store import Study

AGREES = "Agrees"
DIFFERS = "Differs"
NOT_COMPARABLE = "Not comparable"
SCORE_TOLERANCE = 0.04
SHARED_AT_LEAST = 0.7


@dataclass(frozen=True)
class Place:
    """Where the paper prints a figure."""

    row: str
    column: str
    reading: str = ""  # which of ours this is, where the paper can be read in two ways


@dataclass(frozen=True)
class Cell:
    place: Place
    published: float
    ours: Estimate | None  # None if the study has no such result
    verdict: str
    scored: bool = True  # whether it adds to the score of agreement


@dataclass(frozen=True)
class Table:
    """One of a paper's tables of numbers. Rows and columns stand in the order of `cells`."""

    title: str
    rule: str  # how verdicts are reached
    row_title: str
    cells: tuple[Cell, ...]
    decimals: int = 3  # of our figures

    @property
    def agreement(self) -> Counter[str]:
        return Counter(cell.verdict for cell in self.cells if cell.scored)

    def not_comparable(self, why: str) -> "Table":
        cells = tuple(replace(cell, verdict=NOT_COMPARABLE) for cell in self.cells)
        return replace(self, rule=why, cells=cells)


@dataclass(frozen=True)
class FeatureList:
    row: str
    published: Sequence[str]
    ours: Sequence[str]  # empty if the study has no such result

    @property
    def shared(self) -> int:
        return sum(name in self.ours for name in self.published)

    @property
    def verdict(self) -> str:
        if not self.ours:
            return NOT_COMPARABLE
        return AGREES if self.shared >= SHARED_AT_LEAST * len(self.published) else DIFFERS


@dataclass(frozen=True)
class FeatureLists:
    """One of a paper's tables of leading features."""

    title: str
    row_title: str
    lists: tuple[FeatureList, ...]

    @property
    def agreement(self) -> Counter[str]:
        return Counter(each.verdict for each in self.lists)


@cache
def published() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("published.toml").read_text("utf-8"))


def follows_paper(study: Study, recipe: str, datasets: Sequence[str]) -> bool:
    """Whether the study is of a paper's recipe, with the paper's attacks, on one of `datasets`."""
    same_attacks = study.recipe.attacker == RECIPES[recipe].recipe.attacker
    return study.recipe.name == recipe and same_attacks and study.manifest.about.name in datasets


def lacking(study: Study, regimes: Iterable[str]) -> str:
    """A sentence that names those of `regimes` that are not trained, or "" if all are."""
    missing = [title(name) for name in dict.fromkeys(regimes) if name not in study.regimes]
    return f"The study lacks {', '.join(missing)}." if missing else ""


def trained(study: Study, regime: str, values: Callable[[str], Array]) -> Array:
    """The regime's values by seed, or one NaN if the study lacks it."""
    return values(regime) if regime in study.regimes else np.array([np.nan])


def near(
    place: Place, theirs: float, values: Array, tolerance: float, *, scored: bool = True
) -> Cell:
    """A cell that agrees if the mean of our `values` is within `tolerance` of the paper's."""
    if np.isnan(values).any():
        return Cell(place, theirs, None, NOT_COMPARABLE, scored)
    ours = Estimate.of(values)
    agrees = abs(ours.mean - theirs) <= tolerance + 1e-9
    return Cell(place, theirs, ours, AGREES if agrees else DIFFERS, scored)


def leading(names: Sequence[str], values: Array, count: int) -> list[str]:
    return [names[index] for index in np.argsort(-values, kind="stable")[:count]]
