"""The audit: the worst case of each row over many attacks, with proofs as the other bound.

It works on a ladder of radii. A success holds for every larger radius and a proof for every
smaller one, so each row is attacked only at the largest radius that it has withstood, and only if
it is not proven there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.attacks.catalog import AttackSettings, propose
from core.attacks.criteria import GOALS
from core.attacks.threats import Threat
from core.audit.ledger import Ledger
from core.audit.neighbours import NeighbourAttack
from core.audit.proving import check_provers, prove
from core.audit.stages import AIMED, LONG, QUICK, THOROUGH, attack_alone
from core.data.encoding import Rows
from core.data.splits import stratified_sample
from core.detector import Detector, gradient_source, provers_of
from core.metrics import confusion
from core.records import Array

_INDEPENDENT_ROWS = 500  # are attacked before a prover that searches, to check it by
_SCREENING = (AttackSettings("pgd"), AttackSettings("fgsm"), AttackSettings("pgd", goal="benign"))
_SCOUTING = 8  # one row in so many is aimed at each class, so that hardly a cluster is missed
_LARGEST_BATCH = 4096  # rows; each is copied once for every class
OnStep = Callable[[str, float], object]  # what the audit does next, and the share that is done


@dataclass(frozen=True)
class Depth:
    """How far the audit goes with the rows that survive PGD from their neighbours."""

    batch: int  # so many get every attack; while more than one in so many falls, twice as many
    near_misses: int  # so many of those that came nearest are attacked for longer


STORED = Depth(batch=256, near_misses=0)
FULL = Depth(batch=1024, near_misses=64)


def run_audit(
    model: Detector,
    threat: Threat,
    rows: Rows,
    epsilon: float,
    *,
    other_epsilons: Sequence[float] = (),
    surrogate: Detector | None = None,
    single_attacks: Sequence[str] = (),
    depth: Depth = STORED,
    on_step: OnStep = lambda *_: None,
) -> Ledger:
    """What the attacks and proofs that `model` allows find of each row, at each radius.

    Attacks are also transferred from `surrogate`. The counts under each of `single_attacks` alone
    are kept.

    Raises `UnsoundProofError` if a prover proves a row that an attack broke.
    """
    ledger = Ledger(model, threat, rows, [epsilon, *other_epsilons])
    level = int(np.searchsorted(ledger.radii, epsilon))
    makers = [each for each in (model, surrogate) if each and gradient_source(each)]
    on_step("Trying the quick attacks", 0.0)
    _attack_before_proofs(ledger, makers, single_attacks, level)
    on_step("Proving", 0.15)
    prove(ledger)
    on_step("Trying the quick attacks", 0.3)
    _attack_after_proofs(ledger, makers, single_attacks)
    for number, goal in enumerate(GOALS):
        on_step(f"Attacking the survivors: {GOALS[goal].lower()}", 0.4 + 0.3 * number)
        _attack_survivors(ledger, goal, level, depth)
    on_step("Checking the proofs", 0.97)
    check_provers(ledger)
    return ledger


def _attack_before_proofs(
    ledger: Ledger, makers: Sequence[Detector], single_attacks: Sequence[str], level: int
) -> None:
    """Break the easy rows, which then need no proof and check the prover."""
    for attack in single_attacks[:1]:
        _sweep(ledger, attack, makers[0])
    if _prover_searches(ledger):  # it is then the quicker attack, so a sample is enough
        sample = stratified_sample(ledger.rows.y, _INDEPENDENT_ROWS)
        if makers:
            _screen(ledger, makers[0], _SCREENING, sample)
        else:
            levels = np.full(len(sample), level)
            _attack(ledger, AttackSettings("search"), ledger.model, sample, levels)
    elif makers and not single_attacks:
        _screen(ledger, makers[0], _SCREENING, np.arange(len(ledger.rows)))


def _attack_after_proofs(
    ledger: Ledger, makers: Sequence[Detector], single_attacks: Sequence[str]
) -> None:
    """The quick attacks that `_attack_before_proofs` has not run on every row."""
    every = np.arange(len(ledger.rows))
    for attack in single_attacks[1:]:
        _sweep(ledger, attack, makers[0])
    if makers and (single_attacks or _prover_searches(ledger)):
        left = [a for a in _SCREENING if a.goal == "benign" or a.attack not in single_attacks]
        _screen(ledger, makers[0], left, every)
    for maker in makers[1:]:
        _screen(ledger, maker, _SCREENING, every)


def _prover_searches(ledger: Ledger) -> bool:
    return any(prover.searches for prover in provers_of(ledger.model))


def _sweep(ledger: Ledger, attack: str, maker: Detector) -> None:
    """Keep the counts under one attack at every radius. It cannot move a row that is proven."""
    found = np.tile(ledger.clean, (len(ledger.radii), 1))
    for level in ledger.attacked_levels:
        index = np.flatnonzero(ledger.proven["mistake"] < level)
        levels = np.full(len(index), level)
        found[level, index] = _attack(ledger, AttackSettings(attack), maker, index, levels)
    counts = [confusion(ledger.rows.y, predicted, ledger.classes) for predicted in found]
    ledger.single[attack] = np.array(counts)


def _screen(
    ledger: Ledger, maker: Detector, attacks: Sequence[AttackSettings], among: Array
) -> None:
    for settings in attacks:
        _descend(ledger, settings.goal, among, partial(_attack, ledger, settings, maker))


def _attack(
    ledger: Ledger, settings: AttackSettings, maker: Detector, index: Array, level: Array
) -> Array:
    """The predicted classes of the rows `index`, each attacked at its level."""
    predicted = np.empty(len(index), int)
    for each in np.unique(level):
        at = level == each
        at_radius = replace(settings, epsilon=float(ledger.radii[each]))
        proposed = propose(at_radius, maker, ledger.threat, ledger.rows[index[at]])
        predicted[at] = ledger.judge(index[at], level[at], proposed).predicted
    return predicted


def _descend(
    ledger: Ledger, goal: str, index: Array, attack: Callable[[Array, Array], object]
) -> Array:
    """Attack each row one radius below that at which it fell, for as long as it falls again.
    Returns those of the rows `index` that fell at all."""
    falls = ledger.falls[goal]
    before = falls[index]
    left = index
    while len(left := left[ledger.is_open(goal, left, falls[left] - 1)]):
        level = falls[left] - 1
        attack(left, level)
        left = left[falls[left] <= level]
    return index[falls[index] < before]


def _attack_survivors(ledger: Ledger, goal: str, level: int, depth: Depth) -> None:
    falls = ledger.falls[goal]
    source = gradient_source(ledger.model)
    if source is None:
        attack_alone(ledger, goal, np.arange(len(falls)), np.full(len(falls), level), THOROUGH)
        others = np.flatnonzero(falls != level + 1)
        _descend(ledger, goal, others, partial(attack_alone, ledger, goal, effort=QUICK))
        _in_batches(ledger, goal, np.flatnonzero(falls != level + 1), depth.batch)
        return
    neighbours = NeighbourAttack(ledger, goal, source)
    neighbours.run()
    aim = partial(attack_alone, ledger, goal, effort=THOROUGH, only={AIMED})
    neighbours.spread(_descend(ledger, goal, ledger.order[::_SCOUTING], aim))
    for survivors in (falls == level + 1, falls != level + 1):
        _in_batches(ledger, goal, np.flatnonzero(survivors), depth.batch, neighbours)
    if depth.near_misses:
        index = np.flatnonzero(ledger.is_open(goal, slice(None), level))
        nearest = index[np.argsort(neighbours.margin_left()[index])[: depth.near_misses]]
        attack_alone(ledger, goal, nearest, np.full(len(nearest), level), LONG)
        neighbours.spread(nearest[falls[nearest] <= level])


def _in_batches(
    ledger: Ledger, goal: str, index: Array, first: int, neighbours: NeighbourAttack | None = None
) -> None:
    """Give `first` of the rows `index` every attack, and ever more of them those that broke any,
    until that finds hardly anything new.

    They come in a random order, in which those that came near to falling tend to be early.
    """
    falls = ledger.falls[goal]
    turn = np.random.default_rng(0).random(len(index))
    if neighbours:
        turn *= 0.5 + neighbours.margin_left()[index].clip(0, 1)
    waiting = index[np.argsort(turn)]
    size = first
    succeeded: set[str] = set()

    def attack(only: set[str] | None, index: Array, level: Array) -> None:
        succeeded.update(attack_alone(ledger, goal, index, level, THOROUGH, only))

    while len(waiting := waiting[ledger.is_open(goal, waiting, falls[waiting] - 1)]):
        batch, waiting = np.split(waiting, [size])
        fallen = _descend(ledger, goal, batch, partial(attack, succeeded.copy() or None))
        if neighbours:
            neighbours.spread(fallen)
        if len(fallen) / len(batch) <= 1 / first:
            return
        size = min(2 * size, _LARGEST_BATCH)
