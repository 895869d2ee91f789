"""PGD that starts from what worked on flows that are alike.

Flows come in dense clusters, and PGD from the flow itself often ends on the wrong hill. So a
change that one flow's restart finds by luck is worth more to its neighbours than restarts of
their own. Each row is attacked at the largest radius that it has withstood.
"""

from dataclasses import replace

import numpy as np

from core.attacks.catalog import criterion_for
from core.attacks.criteria import Criterion
from core.attacks.gradient import Ascent, pgd
from core.audit.ledger import Ledger
from core.detector import Differentiable, expected, stands_for
from core.records import Array

_FROM_NEIGHBOURS = Ascent(12, "margin", relative_step=0.4, shrink=0.1, keep_best=True)
_FROM_ANYWHERE = replace(_FROM_NEIGHBOURS, relative_step=0.7, random_start=True)
_EXPLORING = 0.25  # the share of a round's rows that start from anywhere
_AIMED = 0.7  # the share of those that aim at a class drawn at random
_OFFERS = 4  # neighbours' changes that a row chooses its start from
_FURTHEST = 128  # places in `Ledger.order`
_NEAR = 0.5  # a row is attacked again once no more than this share of its margin is left
_PATIENCE = 3  # rounds at a radius in which hardly any row falls
_HARDLY_ANY = 0.0005  # of all rows


class NeighbourAttack:
    def __init__(self, ledger: Ledger, goal: str, source: Differentiable) -> None:
        self.ledger = ledger
        self.goal = goal
        self.source = source
        rows = ledger.rows
        self.criterion = criterion_for(goal, ledger.model, ledger.threat, rows.y)
        self.clean_margin = self.criterion.margin(ledger.model.scores(rows))
        self.place = np.argsort(ledger.order)
        self.random = np.random.default_rng(0)
        # For each row: the level at which it was last attacked, and its best try there.
        self.level = np.full(len(rows), -1)
        self.margin = np.full(len(rows), -np.inf)
        self.best = np.zeros_like(ledger.changes[goal])

    def run(self) -> None:
        """Attack until each radius has had some rounds in a row that changed hardly anything."""
        falls = self.ledger.falls[self.goal]
        idle = np.zeros(len(self.ledger.radii), int)
        while len(index := self._due(idle[falls - 1] < _PATIENCE)):
            level = falls[index] - 1
            self._attack(index, level)
            fell = np.bincount(level[falls[index] <= level], minlength=len(idle))
            idle = np.where(fell > _HARDLY_ANY * len(falls), 0, idle + 1)

    def spread(self, fallen: Array) -> None:
        """Attack the neighbours of rows that have just `fallen`, and theirs for as long as any
        falls."""
        falls = self.ledger.falls[self.goal]
        while len(fallen) and len(index := self._due(self._beside(fallen))):
            level = falls[index] - 1
            self._attack(index, level)
            fallen = index[falls[index] <= level]

    def margin_left(self) -> Array:
        """The share of each row's clean margin that its best try has left."""
        return self.margin / np.minimum(self.clean_margin, -1e-6)

    def _due(self, wanted: Array) -> Array:
        """The open rows that are new at their level, or `wanted` and near to falling."""
        level = self.ledger.falls[self.goal] - 1
        again = wanted & (self.margin_left() <= _NEAR)
        is_open = self.ledger.is_open(self.goal, slice(None), level)
        return np.flatnonzero(is_open & ((level != self.level) | again))

    def _beside(self, index: Array) -> Array:
        """A mask of the rows that may be offered the changes of the rows `index`."""
        marked = np.bincount(self.place[index], minlength=len(self.place))
        within = np.convolve(marked, np.ones(2 * _FURTHEST + 1))[_FURTHEST:-_FURTHEST]
        return within[self.place] > 0

    def _attack(self, index: Array, level: Array) -> None:
        ledger = self.ledger
        is_new = level != self.level[index]
        self.level[index] = level
        self.margin[index[is_new]] = -np.inf
        self.best[index[is_new]] = ledger.changes[self.goal][index[is_new]]
        explores = ~is_new & (self.random.random(len(index)) < _EXPLORING)
        proposed = np.empty((len(index), ledger.threat.width), np.float32)
        proposed[~explores] = self._follow(index[~explores], level[~explores], is_new[~explores])
        proposed[explores] = self._explore(index[explores], level[explores])
        verdict = ledger.judge(index, level, proposed)
        margin = self.criterion[index].margin(verdict.scores)
        better = margin > self.margin[index]
        self.margin[index[better]] = margin[better]
        self.best[index[better]] = ledger.change(index, level, verdict.x)[better]

    def _follow(self, index: Array, level: Array, is_new: Array) -> Array:
        """Climb from the best of some neighbours' changes. A new row also has its own to offer,
        from the radius at which it fell."""
        ledger = self.ledger
        threat = ledger.threat
        rows = ledger.rows[index]
        radii = ledger.radii[level].astype(np.float32)
        criterion = self.criterion[index]
        origin = rows.x[:, : threat.width]
        x = rows.x.copy()
        starts = origin.copy()
        record = np.full(len(index), -np.inf)
        for offer in range(_OFFERS):
            other = self._neighbours(index)
            if not offer:
                other = np.where(is_new, index, other)
            has_fallen = ledger.falls[self.goal][other, None] <= level[:, None]
            change = np.where(has_fallen, ledger.changes[self.goal][other], self.best[other])
            x[:, : threat.width] = np.clip(origin + radii[:, None] * change, 0, 1)
            margin = criterion.margin(self.source.scores(threat.encoder.moved(x, rows)))
            better = margin > record
            record[better] = margin[better]
            starts[better] = x[better, : threat.width]
        return pgd(self.source, threat, rows, criterion, radii, _FROM_NEIGHBOURS, starts=starts)

    def _explore(self, index: Array, level: Array) -> Array:
        ledger = self.ledger
        rows = ledger.rows[index]
        criterion = self.criterion[index]
        if self.goal == "mistake" and stands_for(ledger.model) is None:
            y = expected(ledger.model, rows.y)
            target = (y + self.random.integers(1, ledger.classes, len(y))) % ledger.classes
            aims = self.random.random((len(y), 1)) < _AIMED
            toward = Criterion.overtake(target, y, ledger.classes).toward
            criterion = replace(criterion, toward=np.where(aims, toward, criterion.toward))
        seed = int(self.random.integers(2**31))
        radii = ledger.radii[level]
        return pgd(self.source, ledger.threat, rows, criterion, radii, _FROM_ANYWHERE, seed)

    def _neighbours(self, index: Array) -> Array:
        """A row near each, as often very near as further off."""
        distances = np.rint(_FURTHEST ** self.random.random(len(index))).astype(int)
        places = self.place[index] + self.random.choice([-1, 1], len(index)) * distances
        return self.ledger.order[places.clip(0, len(self.place) - 1)]
