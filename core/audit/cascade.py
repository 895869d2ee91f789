"""The audit: the worst case of each row over many attacks, with proofs as the other bound.

It works on a ladder of radii. A success holds for every larger radius and a proof for every
smaller one, so each row is attacked hard only where the two have not met.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from core.attacks.catalog import AttackSettings, criterion_for, run_attack
from core.attacks.criteria import GOALS, Criterion
from core.attacks.gradient import WORST_CASE, Ascent, pgd
from core.attacks.judge import judge
from core.attacks.query import query_search
from core.attacks.search import random_search
from core.attacks.threats import Threat
from core.audit.ledger import Ledger
from core.audit.proving import check_provers, prove
from core.data.encoding import Rows
from core.data.splits import stratified_sample
from core.detector import Detector, Differentiable, gradient_source, provers_of, stands_for
from core.metrics import confusion
from core.records import Array

_INDEPENDENT_ROWS = 500  # are attacked before a prover that searches, to check it by
_NEAR_MISSES = 0.08  # of the survivors
_SCREENING = (AttackSettings("pgd"), AttackSettings("fgsm"), AttackSettings("pgd", goal="benign"))
Stage = Callable[[Rows, Array], Array]  # rows and their radii -> proposed movable columns


@dataclass(frozen=True)
class Effort:
    steps: int
    restarts: int
    targets: int  # how many rival classes are aimed at, nearest first
    queries: int


QUICK = Effort(steps=15, restarts=1, targets=4, queries=8)
THOROUGH = Effort(steps=30, restarts=3, targets=1000, queries=50)
LONG = replace(THOROUGH, steps=100)


def run_audit(
    model: Detector,
    threat: Threat,
    rows: Rows,
    epsilon: float,
    *,
    other_epsilons: Sequence[float] = (),
    surrogate: Detector | None = None,
    single_attacks: Sequence[str] = (),
    near_misses: bool = False,
) -> Ledger:
    """What the attacks and proofs that `model` allows find of each row.

    The audit is thorough at `epsilon`, and quick at the others. Attacks are also transferred from
    `surrogate`. Each of `single_attacks` runs on every row at every radius, and its counts are
    kept. With `near_misses`, the rows that came nearest to falling are attacked again, for longer.

    Raises `UnsoundProofError` if a prover proves a row that an attack broke.
    """
    ledger = Ledger(model, threat, rows, [epsilon, *other_epsilons])
    level = int(np.searchsorted(ledger.radii, epsilon))
    makers = [each for each in (model, surrogate) if each and gradient_source(each)]
    for attack in single_attacks:
        ledger.single[attack] = _sweep(ledger, AttackSettings(attack), makers[0])
    screen = partial(_screen, ledger, makers, [AttackSettings(each) for each in single_attacks])
    every = np.arange(len(rows))
    if any(prover.searches for prover in provers_of(model)):  # it is the quicker attack, too
        sample = stratified_sample(rows.y, _INDEPENDENT_ROWS)
        screen(sample)
        if not makers:
            _attack(ledger, AttackSettings("search"), sample, level, model)
        prove(ledger)
        screen(every)
    else:
        screen(every)
        prove(ledger)
    for goal in GOALS:
        _cascade(ledger, goal, every, np.full(len(rows), level), THOROUGH)
        _descend(ledger, goal, skipping=level)
    if near_misses:
        _attack_near_misses(ledger, level)
    check_provers(ledger)
    return ledger


def _sweep(ledger: Ledger, settings: AttackSettings, maker: Detector) -> Array:
    """Counts under one attack on every row, shape (radii, true, predicted)."""
    every = np.arange(len(ledger.rows))
    found = [ledger.clean]
    found += [_attack(ledger, settings, every, level, maker) for level in ledger.attacked_levels]
    return np.array([confusion(ledger.rows.y, predicted, ledger.classes) for predicted in found])


def _screen(
    ledger: Ledger, makers: Sequence[Detector], swept: Sequence[AttackSettings], among: Array
) -> None:
    """Cheap attacks on those of the rows `among` that are open. The first maker's `swept` ones
    have been run."""
    for level in ledger.attacked_levels:
        for maker in makers:
            for settings in _SCREENING:
                index = among[ledger.is_open(settings.goal, among, level)]
                if len(index) and (maker is not makers[0] or settings not in swept):
                    _attack(ledger, settings, index, level, maker)


def _attack(
    ledger: Ledger, settings: AttackSettings, index: Array, level: int, maker: Detector
) -> Array:
    settings = replace(settings, epsilon=float(ledger.radii[level]))
    verdict = run_attack(settings, ledger.model, ledger.threat, ledger.rows[index], maker)
    ledger.record(index, level, verdict.predicted)
    return verdict.predicted


def _descend(ledger: Ledger, goal: str, skipping: int) -> None:
    """Attack each row one radius below that at which it fell, for as long as it falls again."""
    index = np.arange(len(ledger.rows))
    while len(index):
        level = ledger.falls[goal][index] - 1
        index = index[level != skipping]
        level = level[level != skipping]
        _cascade(ledger, goal, index, level, QUICK)
        index = index[ledger.falls[goal][index] <= level]


def _attack_near_misses(ledger: Ledger, level: int) -> None:
    model = ledger.model
    threat = ledger.threat
    if gradient_source(model) is None:
        return
    for goal in GOALS:
        index = np.flatnonzero(ledger.is_open(goal, slice(None), level))
        rows = ledger.rows[index]
        radii = np.full(len(index), ledger.radii[level])
        ascent = replace(WORST_CASE, steps=QUICK.steps, loss="margin")
        proposed = _climb(ledger, goal, rows, radii, ascent=ascent)
        scores = model.scores(judge(model, threat, rows, proposed, radii))
        margins = criterion_for(goal, model, threat, rows.y).margin(scores)
        nearest = index[np.argsort(-margins)[: max(64, int(_NEAR_MISSES * len(index)))]]
        _cascade(ledger, goal, nearest, np.full(len(nearest), level), LONG)


def _cascade(ledger: Ledger, goal: str, index: Array, level: Array, effort: Effort) -> None:
    """Run each stage on the rows that have neither fallen nor been proven at their level."""
    for stage in _stages(ledger, goal, effort):
        is_open = ledger.is_open(goal, index, level)
        index = index[is_open]
        level = level[is_open]
        if not len(index):
            return
        ledger.judge(index, level, stage(ledger.rows[index], ledger.radii[level]))


def _stages(ledger: Ledger, goal: str, effort: Effort) -> Iterator[Stage]:
    model = ledger.model
    threat = ledger.threat

    def search(how: Callable[..., Array], amount: int, rows: Rows, radii: Array) -> Array:
        return how(model, threat, rows, criterion_for(goal, model, threat, rows.y), radii, amount)

    has_gradients = gradient_source(model) is not None
    if has_gradients:
        climb = partial(_climb, ledger, goal)
        ascent = replace(WORST_CASE, steps=effort.steps)
        yield partial(climb, ascent=replace(ascent, loss="margin"))
        if goal == "mistake" and stands_for(model) is None:
            for rival in range(min(effort.targets, ledger.classes - 1)):
                yield partial(climb, ascent=ascent, rival=rival)
        restart = replace(ascent, random_start=True)
        for seed in range(effort.restarts):
            yield partial(climb, ascent=restart, seed=2 * seed)
            yield partial(climb, ascent=replace(restart, loss="margin"), seed=2 * seed + 1)
    yield partial(search, random_search, effort.queries)
    if not has_gradients:
        yield partial(search, query_search, effort.restarts)


def _climb(
    ledger: Ledger,
    goal: str,
    rows: Rows,
    radii: Array,
    *,
    ascent: Ascent,
    seed: int = 0,
    rival: int | None = None,
) -> Array:
    """PGD towards the goal, or towards each row's `rival`-th nearest other class, from 0."""
    criterion = criterion_for(goal, ledger.model, ledger.threat, rows.y)
    if rival is not None:
        nearest = np.argsort(-(ledger.model.scores(rows) + criterion.toward), 1)
        criterion = Criterion.overtake(nearest[:, rival], rows.y, ledger.classes)
    source = cast(Differentiable, gradient_source(ledger.model))
    return pgd(source, ledger.threat, rows, criterion, radii, ascent, seed)
