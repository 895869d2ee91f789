"""Proofs and exact attacks on trees: compiled branch and bound, then Veritas on what is open."""

import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from core.blocks import map_blocks
from core.data.reach import Reach
from core.detector import Alarm, Proof
from core.ensemble import Ensemble
from core.proofs import veritas_search
from core.proofs.questions import BROKEN, OPEN, PROVEN, Cells, Question
from core.records import Array

_WORK = 7e8  # the cost of scoring a row, times the cuts that it gets
_VERITAS_SECONDS = 3.0  # of processor time, for all the rows of one call
_VERITAS_ROWS = 30  # with more open, it would use up its time and leave the band as it is
_RETRIED = 64  # open rows of one call that get `_MORE` times the cuts
_MORE = 4
_BLOCK = 256
_RETRIED_BLOCK = 8


class Trees(Protocol):
    """A detector made of trees, as `TreeEnsemble` describes it."""

    @property
    def ensemble(self) -> Ensemble: ...

    @property
    def base(self) -> Array: ...

    @property
    def benign(self) -> int: ...

    @property
    def cost(self) -> int: ...

    def cells(self, reach: Reach) -> Cells: ...

    def point_in(self, cells: Cells, reach: Reach) -> Array: ...

    def alert_question(self, alerts: bool, alarm: Alarm | None) -> Question: ...

    def naming_question(self, label: int) -> Question | None: ...


@dataclass
class _Allowance:
    """What one call has left for rows that its first search leaves open."""

    retries: int
    deadline: float  # for Veritas, in the thread's processor time


@dataclass(frozen=True, eq=False)
class TreeProver:
    trees: Trees
    alarm: Alarm | None = None
    cuts: int | None = None  # of each row's box; by default fewer for a larger ensemble
    veritas_seconds: float = _VERITAS_SECONDS
    veritas_rows: int = _VERITAS_ROWS
    searches = True

    def cost(self, columns: int) -> int:
        return 10 * self.trees.cost

    def prove(self, reach: Reach, labels: Array, rival: int | None = None) -> Proof:
        trees = self.trees
        benign = trees.benign
        proven = np.eye(len(trees.base), dtype=bool)[labels]
        points = np.full(reach.encoded[0].shape, np.nan, np.float32)
        allowance = _Allowance(_RETRIED, time.thread_time() + _effort(reach) * self.veritas_seconds)

        def ask(question: Question | None, index: Array) -> Array:
            """The rows of `index` for which the answer is no."""
            if question is None or not len(index):
                return index
            answers, points[index] = self._decide(question, reach[index], allowance)
            return index[answers == PROVEN]

        silent = np.flatnonzero(labels == benign)
        proven[ask(trees.alert_question(False, self.alarm), silent)] = True
        alerts = ask(trees.alert_question(True, self.alarm), np.flatnonzero(labels != benign))
        proven[alerts, benign] = True
        if rival != benign:
            for label in np.unique(labels[alerts]).tolist():
                proven[ask(trees.naming_question(label), alerts[labels[alerts] == label])] = True
        return Proof(proven, points)

    def _decide(
        self, question: Question, reach: Reach, allowance: _Allowance
    ) -> tuple[Array, Array]:
        """Each row's answer, and its counterexample or NaN."""
        from core.proofs.branching import decide

        trees = self.trees
        nodes = trees.ensemble.nodes
        cuts = int(np.clip(_WORK / trees.cost, 100, 4000)) if self.cuts is None else self.cuts
        cuts = int(_effort(reach) * cuts)
        points = np.full(reach.encoded[0].shape, np.nan, np.float32)

        def note(index: Array, answers: Array, cells: Cells) -> None:
            broken = answers == BROKEN
            points[index[broken]] = trees.point_in(cells.take(broken), reach[index[broken]])

        def search(index: Array, cuts: int, size: int) -> Array:
            def block(part: slice) -> Array:
                cells = trees.cells(reach[index[part]])
                answers = decide(nodes, question, cells, cuts)
                note(index[part], answers, cells)
                return answers

            return np.concatenate(map_blocks(block, len(index), size))

        answers = search(np.arange(len(reach)), cuts, _BLOCK)
        if len(again := np.flatnonzero(answers == OPEN)[: allowance.retries]):
            allowance.retries -= len(again)
            answers[again] = search(again, _MORE * cuts, _RETRIED_BLOCK)
        if 0 < len(left := np.flatnonzero(answers == OPEN)) <= self.veritas_rows:
            cells = trees.cells(reach[left])
            answers[left] = veritas_search.decide(
                trees.ensemble, question, cells, allowance.deadline
            )
            note(left, answers[left], cells)
        return answers, points


def _effort(reach: Reach) -> float:
    """Less for a sender's reach: most of that box is no flow, so deciding it seldom pays."""
    return 1.0 if reach.given_raw is None else 0.1
