"""Veritas (Devos et al., 2021) decides a box exactly, for one linear form of the trees' sums."""

import time
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from core.ensemble import Ensemble
from core.proofs.questions import BROKEN, OPEN, PROVEN, Cells, Question
from core.records import Array

_SECONDS_A_ROW = 0.1
_MOST_NODES = 100_000  # past this, it takes seconds to load the trees and decides next to nothing
_MOST_IN_VAIN = 5  # rows in a row that stay open
_STEPS = 100  # between looks at the clock


def decide(ensemble: Ensemble, question: Question, cells: Cells, deadline: float) -> Array:
    """As `branching.decide`, until the thread's processor time passes `deadline`, or it
    keeps failing.

    Rows stay open without Veritas, for very large trees, and where a value may be missing.
    """
    answers = np.full(len(cells.low), OPEN, np.int8)
    if find_spec("veritas") is None or len(ensemble.column) > _MOST_NODES:
        return answers
    in_vain = 0
    for row in np.flatnonzero(~cells.missing.any(1)):
        if time.thread_time() >= deadline or in_vain == _MOST_IN_VAIN:
            break
        answers[row] = _decide_row(ensemble, question, cells.low[row], cells.high[row])
        in_vain = in_vain + 1 if answers[row] == OPEN else 0
    return answers


def _decide_row(ensemble: Ensemble, question: Question, low: Array, high: Array) -> int:
    """A rise needs one form above 0, and a fall needs all of them below."""
    forms = len(question.constants)
    sign = 1 if question.rises else -1
    # A log-sum-exp exceeds the maximum by at most this.
    spare = np.log(forms) if question.soft and question.rises else 0.0
    decisive = BROKEN if question.rises else PROVEN
    answers = set()
    for weights, constant in zip(question.weights, question.constants, strict=True):
        trees = _add_tree(ensemble, tuple(sign * weights), sign * constant + spare + question.slack)
        answer, cell = search(trees, low, high)
        if answer == BROKEN and (question.rises or forms == 1):
            for column, interval in cell.items():
                low[column] = max(low[column], interval.lo)
                high[column] = min(high[column], np.nextafter(interval.hi, -np.inf))
            return BROKEN
        if answer == decisive:
            return answer
        answers.add(answer)
    return PROVEN if answers == {PROVEN} else OPEN


def search(trees: Any, low: Array, high: Array) -> tuple[int, dict[int, Any]]:
    """Whether the trees' sum can pass 0 in the box, and if so the intervals in which it does."""
    import veritas

    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.ignore_state_when_worse_than = 0.0
    config.stop_when_num_solutions_exceeds = 1
    above = np.nextafter(high, np.inf)  # its intervals leave out the upper end
    box = list(map(veritas.Interval, low.tolist(), above.tolist()))
    running = config.get_search(trees, box)
    limit = time.thread_time() + _SECONDS_A_ROW
    while running.steps(_STEPS) == veritas.StopReason.NONE and time.thread_time() < limit:
        pass
    if running.num_solutions():
        return BROKEN, running.get_solution(0).box()
    return OPEN if running.num_open() else PROVEN, {}


@lru_cache(maxsize=32)
def _add_tree(ensemble: Ensemble, weights: tuple[float, ...], constant: float) -> Any:
    import veritas

    nodes = ensemble.nodes
    trees = veritas.AddTree(1, veritas.AddTreeType.REGR)
    trees.set_base_score(0, constant)
    for root, output in zip(nodes.roots.tolist(), nodes.outputs.tolist(), strict=True):
        if not weights[output]:
            continue
        tree = trees.add_tree()
        waiting = [(root, tree.root())]
        while waiting:
            node, theirs = waiting.pop()
            if nodes.column[node] < 0:
                tree.set_leaf_value(theirs, 0, weights[output] * nodes.number[node])
                continue
            # It tests <, and we test <=.
            tree.split(theirs, nodes.column[node], np.nextafter(nodes.number[node], np.inf))
            left = nodes.child[node]
            waiting += [(left, tree.left(theirs)), (left + 1, tree.right(theirs))]
    return trees
