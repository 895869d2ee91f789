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
        ledger = self.ledger
        falls = ledger.falls[self.goal]
        idle = np.zeros(len(ledger.radii), int)
        while True:
            is_new = falls - 1 != self.level
            again = (idle[falls - 1] < _PATIENCE) & (self.margin_left() <= _NEAR)
            index = np.flatnonzero(self._is_open() & (is_new | again))
            if not len(index):
                return
            explores = ~is_new[index] & (self.random.random(len(index)) < _EXPLORING)
            fallen = self._attack(index, self._neighbours(index), explores)
            fell = np.bincount(self.level[fallen], minlength=len(idle))
            idle = np.where(fell > _HARDLY_ANY * len(falls), 0, idle + 1)

    def spread(self, fallen: Array) -> None:
        """Offer the changes of rows that have just `fallen` to their neighbours, and so on for as
        long as any falls. Their margins do not matter: such a change is often on another hill."""
        while len(fallen):
            nearest = self._nearest_among(fallen)
            is_beside = np.abs(self.place[nearest] - self.place) <= _FURTHEST
            index = np.flatnonzero(self._is_open() & is_beside)
            fallen = self._attack(index, nearest[index], np.zeros(len(index), bool))

    def margin_left(self) -> Array:
        """The share of each row's clean margin that its best try has left."""
        return self.margin / np.minimum(self.clean_margin, -1e-6)

    def _is_open(self) -> Array:
        return self.ledger.is_open(self.goal, slice(None), self.ledger.falls[self.goal] - 1)

    def _attack(self, index: Array, first_offer: Array, explores: Array) -> Array:
        """One round on the rows `index`. Returns those that fell."""
        ledger = self.ledger
        level = ledger.falls[self.goal][index] - 1
        is_new = level != self.level[index]
        self.level[index] = level
        self.margin[index[is_new]] = -np.inf
        self.best[index[is_new]] = ledger.changes[self.goal][index[is_new]]
        first_offer = np.where(is_new, index, first_offer)  # from the radius at which it fell
        follows = ~explores
        proposed = np.empty((len(index), ledger.threat.width), np.float32)
        proposed[follows] = self._follow(index[follows], level[follows], first_offer[follows])
        proposed[explores] = self._explore(index[explores], level[explores])
        verdict = ledger.judge(index, level, proposed)
        margin = self.criterion[index].margin(verdict.scores)
        better = margin > self.margin[index]
        self.margin[index[better]] = margin[better]
        self.best[index[better]] = ledger.change(index, level, verdict.x)[better]
        return index[ledger.falls[self.goal][index] <= level]

    def _follow(self, index: Array, level: Array, first_offer: Array) -> Array:
        """Climb from the best of the changes of the rows `first_offer` and of some neighbours."""
        ledger = self.ledger
        threat = ledger.threat
        rows = ledger.rows[index]
        radii = ledger.radii[level].astype(np.float32)
        criterion = self.criterion[index]
        origin = rows.x[:, : threat.width]
        x = rows.x.copy()
        starts = origin.copy()
        record = np.full(len(index), -np.inf)
        for other in (first_offer, *(self._neighbours(index) for _ in range(_OFFERS - 1))):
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

    def _nearest_among(self, index: Array) -> Array:
        """For every row, the one of the rows `index` that is nearest to it in the order."""
        places = np.sort(self.place[index])
        return self.ledger.order[
            places[np.searchsorted((places[:-1] + places[1:]) / 2, self.place)]
        ]
