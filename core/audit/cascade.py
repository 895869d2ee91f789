"""The audit: the worst case of each row over many attacks, with proofs as the other bound.

It works on a ladder of radii. A success holds for every larger radius and a proof for every
smaller one, so each row is attacked hard only where the two have not met.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from core.attacks.catalog import AttackSettings, criterion_for, run_attack
from core.attacks.criteria import GOALS, Criterion
from core.attacks.gradient import WORST_CASE, Ascent, pgd
from core.attacks.judge import judge
from core.attacks.search import random_search
from core.attacks.threats import Threat
from core.data.encoding import Rows
from core.data.splits import stratified_sample
from core.detector import Detector
from core.metrics import Scores, confusion, share
from core.proofs.networks import SLACK, leads, linear_cost
from core.records import Array, Record

_PROOF_BUDGET = 400e9  # multiplications for one pass of linear bounds; past it, a sample
_SEARCH_BUDGET = 1e6  # the cost of scoring a row, times how much longer it is then searched
_NEAR_MISSES = 0.08  # of the survivors
Stage = Callable[[Rows, Array], Array]  # rows and their radii -> proposed movable columns


@dataclass(frozen=True)
class Effort:
    steps: int
    restarts: int
    targets: int  # how many rival classes are aimed at, nearest first
    queries: int


THOROUGH = Effort(steps=30, restarts=3, targets=1000, queries=50)
DOGGED = replace(THOROUGH, steps=100)
BRISK = Effort(steps=15, restarts=1, targets=4, queries=8)


@dataclass(frozen=True, eq=False)
class Band(Record):
    """Results at each radius of `radii`, the first of which is 0."""

    radii: tuple[float, ...]
    worst: Array  # (radii, true, predicted): each row under the worst attack found
    proven_accuracy: Array | None = None  # (radii,): no attack can push accuracy below this
    proven_evasion: Array | None = None  # (radii,): nor evasion above this
    proof_rows: int = 0  # fewer than all if the network is too wide; the proofs are then estimates


class Audit:
    """What is known so far of each row: the radii at which it fell, and up to which it cannot."""

    def __init__(
        self,
        model: Detector,
        threat: Threat,
        rows: Rows,
        radii: Sequence[float],
        surrogate: Detector | None = None,
    ) -> None:
        self.model, self.threat, self.rows, self.surrogate = model, threat, rows, surrogate
        self.radii = np.array(sorted({0.0, *radii}))
        schema = threat.encoder.schema
        self.benign, self.classes = schema.benign_index, len(schema.classes)
        self.clean = model.scores(rows.x).argmax(1)
        self.mistaken_for = self.clean.copy()
        # For each goal, the first level at which the row falls, and the last that is proven.
        self.falls = {goal: np.full(len(rows), len(self.radii)) for goal in GOALS}
        self.proven = {goal: np.zeros(len(rows), int) for goal in GOALS}
        self.proof_sample = np.zeros(len(rows), bool)
        self._swept: set[tuple[AttackSettings, int]] = set()
        self.falls["benign"][rows.y == self.benign] = 0  # nothing to attack there
        self.record(np.arange(len(rows)), 0, self.clean)

    def record(self, index: Array, level: Array | int, predicted: Array) -> None:
        """Note the judge's verdicts on rows `index`, changed within the radius at `level`."""
        level = np.broadcast_to(level, len(index))
        met = {"mistake": predicted != self.rows.y[index], "benign": predicted == self.benign}
        for goal, success in met.items():
            sooner = success & (level < self.falls[goal][index])
            self.falls[goal][index[sooner]] = level[sooner]
            if goal == "mistake":
                self.mistaken_for[index[sooner]] = predicted[sooner]

    def sweep(self, settings: AttackSettings, surrogate: Detector | None = None) -> Array:
        """Run one attack on every row at every radius. Its counts: (radii, true, predicted)."""
        self._swept.add((settings, id(surrogate or self.model)))
        found = [self.clean]
        for level in range(1, len(self.radii)):
            found.append(self._run(settings, np.arange(len(self.rows)), level, surrogate))
        return np.array([confusion(self.rows.y, predicted, self.classes) for predicted in found])

    def run(self, thorough_at: float) -> None:
        """Screen, prove, then cascade: thoroughly at one radius, briskly at any others."""
        attackers = [model for model in (self.model, self.surrogate) if model and model.layers]
        for level in range(1, len(self.radii)):
            for attacker in attackers:
                for settings in (
                    AttackSettings("pgd"),
                    AttackSettings("fgsm"),
                    AttackSettings("pgd", goal="benign"),
                ):
                    if (settings, id(attacker)) not in self._swept:
                        standing = np.flatnonzero(self.falls[settings.goal] > level)
                        self._run(settings, standing, level, attacker)
        if self.model.layers:
            self._prove()
        main = int(np.searchsorted(self.radii, thorough_at))
        for goal in GOALS:
            self._cascade(goal, np.arange(len(self.rows)), np.full(len(self.rows), main), THOROUGH)
            index = np.arange(len(self.rows))
            while len(index):
                level = self.falls[goal][index] - 1
                index, level = index[level != main], level[level != main]
                self._cascade(goal, index, level, BRISK)
                index = index[self.falls[goal][index] <= level]  # it fell: try one radius lower

    def press(self) -> None:
        """After `run`: go on, with longer climbs, against the rows that came nearest to falling at
        the largest radius."""
        if not self.model.guide:
            return
        level = len(self.radii) - 1
        for goal in GOALS:
            index = np.flatnonzero((self.falls[goal] > level) & (self.proven[goal] < level))
            rows, radii = self.rows[index], np.full(len(index), self.radii[level])
            proposed = next(self._stages(goal, BRISK))(rows, radii)
            judged = judge(self.model, self.threat, rows, proposed, radii).x
            margins = criterion_for(goal, self.threat, rows.y).margin(self.model.scores(judged))
            nearest = index[np.argsort(-margins)[: max(64, int(_NEAR_MISSES * len(index)))]]
            self._cascade(goal, nearest, np.full(len(nearest), level), DOGGED)

    def worst(self, chosen: Array | slice = slice(None)) -> Array:
        """Counts (radii, true, predicted) of the chosen rows. Evasion is the worst mistake."""
        y, counts = self.rows.y, []
        for level in range(len(self.radii)):
            predicted = np.where(self.falls["mistake"] <= level, self.mistaken_for, y)
            evaded = (self.falls["benign"] <= level) & (y != self.benign)
            predicted = np.where(evaded, self.benign, predicted)
            counts.append(confusion(y[chosen], predicted[chosen], self.classes))
        return np.array(counts)

    def band(self) -> Band:
        band = Band(tuple(self.radii.tolist()), self.worst())
        if not self.model.layers:
            return band
        # The share of survivors that is proven, in the sample, times the share that survives.
        levels, scores = np.arange(len(self.radii))[:, None], Scores(band.worst, self.benign)
        kept = {}
        for goal in GOALS:
            standing = (self.falls[goal] > levels) & self.proof_sample
            kept[goal] = share((standing & (self.proven[goal] >= levels)).sum(1), standing.sum(1))
        return replace(
            band,
            proven_accuracy=scores.accuracy * kept["mistake"],
            proven_evasion=scores.evasion_rate + (1 - scores.evasion_rate) * (1 - kept["benign"]),
            proof_rows=int(self.proof_sample.sum()),
        )

    def _run(
        self, settings: AttackSettings, index: Array, level: int, attacker: Detector | None
    ) -> Array:
        settings = replace(settings, epsilon=float(self.radii[level]))
        predicted = run_attack(
            settings, self.model, self.threat, self.rows[index], attacker
        ).predicted
        self.record(index, level, predicted)
        return predicted

    def _prove(self) -> None:
        """Bisect each row's levels with interval bounds, then what is left with linear bounds."""
        layers = self.model.layers
        size = int(_PROOF_BUDGET // max(1, linear_cost(layers, self.threat.width)))
        self.proof_sample[stratified_sample(self.rows.y, max(size, 100))] = True
        for linear in (False, True):
            unproven = {goal: falls.copy() for goal, falls in self.falls.items()}
            for goal in GOALS:
                while True:
                    is_open = unproven[goal] - self.proven[goal] > 1
                    index = np.flatnonzero(is_open & (self.proof_sample | (not linear)))
                    if not len(index):
                        break
                    level = (self.proven[goal][index] + unproven[goal][index]) // 2
                    rows, verdict = self.rows[index], self.clean[index]
                    lead = leads(layers, self.threat, rows, verdict, self.radii[level], linear)
                    for each, least in (("mistake", lead.min(1)), ("benign", lead[:, self.benign])):
                        holds, proven = least > SLACK, self.proven[each]
                        proven[index] = np.maximum(proven[index], np.where(holds, level, 0))
                        fails = index[~holds]
                        unproven[each][fails] = np.minimum(unproven[each][fails], level[~holds])

    def _cascade(self, goal: str, index: Array, level: Array, effort: Effort) -> None:
        """Run each stage on the rows that have neither fallen nor been proven at their level."""
        for stage in self._stages(goal, effort):
            standing = (self.falls[goal][index] > level) & (self.proven[goal][index] < level)
            index, level = index[standing], level[standing]
            if not len(index):
                return
            rows, radii = self.rows[index], self.radii[level]
            verdict = judge(self.model, self.threat, rows, stage(rows, radii), radii)
            self.record(index, level, verdict.predicted)

    def _stages(self, goal: str, effort: Effort) -> Iterator[Stage]:
        def climb(ascent: Ascent, seed: int, rank: int | None, rows: Rows, radii: Array) -> Array:
            criterion = criterion_for(goal, self.threat, rows.y)
            if rank is not None:
                rivals = np.argsort(-(self.model.scores(rows.x) + criterion.toward), 1)
                criterion = Criterion.overtake(rivals[:, rank], rows.y, self.classes)
            return pgd(self.model.guide, self.threat, rows, criterion, radii, ascent, seed)

        queries = effort.queries
        if not self.model.guide:  # the search is all that there is
            queries *= int(np.clip(_SEARCH_BUDGET / self.model.cost, 3, 10))
        else:
            base = replace(WORST_CASE, steps=effort.steps)
            yield partial(climb, replace(base, loss="margin"), 0, None)
            for rank in range(min(effort.targets, self.classes - 1) if goal == "mistake" else 0):
                yield partial(climb, base, 0, rank)
            for seed in range(effort.restarts):
                restart = replace(base, random_start=True)
                yield partial(climb, restart, 2 * seed, None)
                yield partial(climb, replace(restart, loss="margin"), 2 * seed + 1, None)
        yield lambda rows, radii: random_search(
            self.model, self.threat, rows, criterion_for(goal, self.threat, rows.y), radii, queries
        )
