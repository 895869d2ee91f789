"""The attacks that a row gets on its own: PGD aimed and restarted, then searches."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from core.attacks.catalog import criterion_for
from core.attacks.criteria import Criterion
from core.attacks.gradient import LOSSES, WORST_CASE, Ascent, pgd
from core.attacks.judge import judge
from core.attacks.query import query_search
from core.attacks.search import random_search
from core.audit.ledger import Ledger
from core.detector import Differentiable, gradient_source, stands_for
from core.records import Array

# Rows and their levels -> proposed movable columns, for one try of all the rows after another.
Stage = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Effort:
    steps: int
    restarts: int
    queries: int


QUICK = Effort(steps=15, restarts=1, queries=8)
THOROUGH = Effort(steps=30, restarts=3, queries=50)
LONG = replace(THOROUGH, steps=100)
AIMED = "aimed at each class"
_FIRST_STEPS = replace(WORST_CASE, steps=3, shrink=0.3)
_AIMED_ON = 0.1  # the share of pairs of a row and a class that get more than the first steps
_LEAST_AIMED = 512


def attack_alone(
    ledger: Ledger,
    goal: str,
    index: Array,
    level: Array,
    effort: Effort,
    only: Container[str] | None = None,
) -> set[str]:
    """Run each stage, or `only` some, on the rows that have neither fallen nor been proven at
    their level. Returns the names of those that made a row fall."""
    succeeded = set()
    for name, stage in _stages(ledger, goal, effort):
        is_open = ledger.is_open(goal, index, level)
        index = index[is_open]
        level = level[is_open]
        if not len(index) or (only is not None and name not in only):
            continue
        for proposed in stage(index, level).reshape(-1, len(index), ledger.threat.width):
            ledger.judge(index, level, proposed)
        if (ledger.falls[goal][index] <= level).any():
            succeeded.add(name)
    return succeeded


def _stages(ledger: Ledger, goal: str, effort: Effort) -> Iterator[tuple[str, Stage]]:
    has_gradients = gradient_source(ledger.model) is not None
    if has_gradients:
        ascent = replace(WORST_CASE, steps=effort.steps)
        yield "margin", partial(_climb, ledger, goal, replace(ascent, loss="margin"), 1)
        if goal == "mistake" and stands_for(ledger.model) is None:
            yield AIMED, partial(_aim_at_each_class, ledger, ascent)
        for loss in LOSSES:
            restart = replace(ascent, loss=loss, random_start=True)
            yield f"{loss}, restarted", partial(_climb, ledger, goal, restart, effort.restarts)
    yield "random search", partial(_search, ledger, goal, random_search, effort.queries)
    if not has_gradients:
        yield "query search", partial(_search, ledger, goal, query_search, effort.restarts)


def _climb(
    ledger: Ledger, goal: str, ascent: Ascent, tries: int, index: Array, level: Array
) -> Array:
    index = np.tile(index, tries)
    criterion = criterion_for(goal, ledger.model, ledger.threat, ledger.rows.y[index])
    return _pgd(ledger, index, np.tile(level, tries), criterion, ascent)


def _aim_at_each_class(ledger: Ledger, ascent: Ascent, index: Array, level: Array) -> Array:
    """A few steps towards every rival class, and the whole ascent where those come nearest."""
    rivals = ledger.classes - 1
    shifts = np.repeat(np.arange(1, ledger.classes), len(index))
    index = np.tile(index, rivals)
    level = np.tile(level, rivals)
    rows = ledger.rows[index]
    criterion = Criterion.overtake((rows.y + shifts) % ledger.classes, rows.y, ledger.classes)
    proposed = _pgd(ledger, index, level, criterion, _FIRST_STEPS).copy()
    reached = judge(ledger.model, ledger.threat, rows, proposed, ledger.radii[level])
    margin = criterion.margin(reached.scores)
    short = np.flatnonzero(margin <= 0)
    near = short[np.argsort(-margin[short])[: max(_LEAST_AIMED, int(_AIMED_ON * len(short)))]]
    proposed[near] = _pgd(ledger, index[near], level[near], criterion[near], ascent)
    return proposed


def _pgd(ledger: Ledger, index: Array, level: Array, criterion: Criterion, ascent: Ascent) -> Array:
    source = cast(Differentiable, gradient_source(ledger.model))
    seed = list(LOSSES).index(ascent.loss)
    rows = ledger.rows[index]
    return pgd(source, ledger.threat, rows, criterion, ledger.radii[level], ascent, seed)


def _search(
    ledger: Ledger, goal: str, how: Callable[..., Array], amount: int, index: Array, level: Array
) -> Array:
    rows = ledger.rows[index]
    criterion = criterion_for(goal, ledger.model, ledger.threat, rows.y)
    return how(ledger.model, ledger.threat, rows, criterion, ledger.radii[level], amount)
