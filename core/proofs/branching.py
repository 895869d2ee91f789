"""Compiled branch and bound over trees. Importing this loads numba.

A *cell* is a box of values, some of which may also be missing. Each tree's least and greatest
leaf within the cell bound the sums. A cell that those bounds do not decide is cut in two at a split
of the tree that leaves most in doubt. The more promising half comes first, so the first dive is a
greedy attack.
"""

from typing import NamedTuple

import numba
import numpy as np

from core.ensemble import Nodes
from core.proofs.questions import BROKEN, OPEN, PROVEN, Cells, Question
from core.records import Array

_DEPTH = 256  # cells that wait their turn
_compiled = numba.njit(nogil=True, cache=True)


class _Stack(NamedTuple):
    """One row of each array a waiting cell."""

    low: Array  # (cells, columns)
    high: Array
    missing: Array
    doubtful: Array  # (cells,): how many trees still have a choice of leaves
    tree: Array  # (cells, trees): which those are
    fork: Array  # the first node at which each can go either way
    reads: Array  # a hash of the columns of all such nodes
    least: Array  # its least leaf
    most: Array
    least_sums: Array  # (cells, outputs)
    most_sums: Array


@_compiled
def decide(nodes: Nodes, question: Question, cells: Cells, cuts: int) -> Array:
    """PROVEN, BROKEN or OPEN for each cell, after at most `cuts` cuts of it.

    A broken cell is narrowed, in place, to a part in which the question's answer is yes.
    """
    count, columns = cells.low.shape
    outputs = question.weights.shape[1]
    asked = np.flatnonzero(np.abs(question.weights).sum(0)[nodes.outputs] > 0)
    shape = (_DEPTH, len(asked))
    stack = _Stack(
        np.empty((_DEPTH, columns)),
        np.empty((_DEPTH, columns)),
        np.empty((_DEPTH, columns), np.bool_),
        np.empty(_DEPTH, np.int64),
        np.empty(shape, np.int32),
        np.empty(shape, np.int32),
        np.empty(shape, np.int64),
        np.empty(shape),
        np.empty(shape),
        np.empty((_DEPTH, outputs)),
        np.empty((_DEPTH, outputs)),
    )
    path = np.empty(len(nodes.column), np.int32)
    forms = np.empty((2, len(question.constants)))
    places = np.arange(_DEPTH)
    answers = np.empty(count, np.int8)
    for row in range(count):
        at = places[0]
        for column in range(columns):
            stack.low[at, column] = cells.low[row, column]
            stack.high[at, column] = cells.high[row, column]
            stack.missing[at, column] = cells.missing[row, column]
        for place, tree in enumerate(asked):
            stack.tree[at, place] = tree
            stack.fork[at, place] = nodes.roots[tree]
            stack.reads[at, place] = -1
            stack.least[at, place] = stack.most[at, place] = 0.0
        stack.doubtful[at] = len(asked)
        stack.least_sums[at] = stack.most_sums[at] = 0.0
        _bound(nodes, stack, at, at, -1, path)
        answers[row], at = _search(nodes, question, stack, places, cuts, path, forms)
        if answers[row] == BROKEN:
            for column in range(columns):
                cells.low[row, column] = stack.low[at, column]
                cells.high[row, column] = stack.high[at, column]
                cells.missing[row, column] = stack.missing[at, column]
    return answers


@_compiled
def _search(
    nodes: Nodes,
    question: Question,
    stack: _Stack,
    places: Array,
    cuts: int,
    path: Array,
    forms: Array,
) -> tuple[int, int]:
    """The answer for the cell at `places[0]`, and where the last cell lies in the stack."""
    top = 0
    while top >= 0:
        at = places[top]
        worst, best = _prospects(question, stack, at, forms)
        if best < -question.slack:
            top -= 1
            continue
        node = _most_doubtful(nodes, question, stack, at, forms)
        if worst > question.slack or node < 0:
            return BROKEN, at
        if cuts == 0 or top + 1 == _DEPTH:
            return OPEN, at
        cuts -= 1
        other = places[top + 1]
        _cut(nodes, stack, at, other, node, path)
        if sum(_prospects(question, stack, at, forms)) > sum(
            _prospects(question, stack, other, forms)
        ):
            places[top], places[top + 1] = other, at
        top += 1
    return PROVEN, 0


@_compiled
def _cut(nodes: Nodes, stack: _Stack, left: int, right: int, node: int, path: Array) -> None:
    """Leave what goes left at `node` in its place, and put the rest at `right`."""
    for each in range(stack.low.shape[1]):
        stack.low[right, each] = stack.low[left, each]
        stack.high[right, each] = stack.high[left, each]
        stack.missing[right, each] = stack.missing[left, each]
    column = nodes.column[node]
    threshold = nodes.number[node]
    stack.high[left, column] = min(stack.high[left, column], threshold)
    stack.low[right, column] = max(stack.low[right, column], np.nextafter(threshold, np.inf))
    stack.missing[left if nodes.missing_right[node] else right, column] = False
    for at in (right, left):  # the left half last: both are made from its trees
        if stack.low[at, column] > stack.high[at, column]:
            stack.low[at, column] = np.inf
            stack.high[at, column] = -np.inf
        _bound(nodes, stack, left, at, 1 << (column & 63), path)


@_compiled
def _bound(nodes: Nodes, stack: _Stack, whole: int, at: int, changed: int, path: Array) -> None:
    """Bound the cell `at`, a part of `whole`. It walks the trees that read what `changed`."""
    low, high, missing = stack.low[at], stack.high[at], stack.missing[at]
    for output in range(stack.least_sums.shape[1]):
        stack.least_sums[at, output] = stack.least_sums[whole, output]
        stack.most_sums[at, output] = stack.most_sums[whole, output]
    kept = 0
    for place in range(stack.doubtful[whole]):
        tree = stack.tree[whole, place]
        fork = stack.fork[whole, place]
        reads = stack.reads[whole, place]
        least = stack.least[whole, place]
        most = stack.most[whole, place]
        if reads & changed:
            node = fork
            fork = -1
            reads = 0
            least = np.inf
            most = -np.inf
            waiting = 0
            while True:
                column = nodes.column[node]
                number = nodes.number[node]
                if column < 0:
                    least = min(least, number)
                    most = max(most, number)
                    if waiting == 0:
                        break
                    waiting -= 1
                    node = path[waiting]
                    continue
                left = low[column] <= number
                right = high[column] > number
                if missing[column]:
                    right |= nodes.missing_right[node]
                    left |= not nodes.missing_right[node]
                if left and right:
                    fork = node if fork < 0 else fork
                    reads |= 1 << (column & 63)
                    path[waiting] = nodes.child[node] + 1
                    waiting += 1
                node = nodes.child[node] + (not left)
            stack.least_sums[at, nodes.outputs[tree]] += least - stack.least[whole, place]
            stack.most_sums[at, nodes.outputs[tree]] += most - stack.most[whole, place]
        if least < most:
            stack.tree[at, kept] = tree
            stack.fork[at, kept] = fork
            stack.reads[at, kept] = reads
            stack.least[at, kept] = least
            stack.most[at, kept] = most
            kept += 1
    stack.doubtful[at] = kept


@_compiled
def _prospects(question: Question, stack: _Stack, at: int, forms: Array) -> tuple[float, float]:
    """The least and the most by which the cell meets the question. Fills in each form's bounds."""
    for form in range(len(question.constants)):
        least = most = question.constants[form]
        for output in range(question.weights.shape[1]):
            one = question.weights[form, output] * stack.least_sums[at, output]
            other = question.weights[form, output] * stack.most_sums[at, output]
            least += min(one, other)
            most += max(one, other)
        forms[0, form] = least
        forms[1, form] = most
    least = _combined(forms[0], question.soft)
    most = _combined(forms[1], question.soft)
    return (least, most) if question.rises else (-most, -least)


@_compiled
def _combined(values: Array, soft: bool) -> float:
    largest = -np.inf
    for value in values:
        largest = max(largest, value)
    if not soft or np.isinf(largest):
        return largest
    total = 0.0
    for value in values:
        total += np.exp(value - largest)
    return largest + np.log(total)


@_compiled
def _most_doubtful(nodes: Nodes, question: Question, stack: _Stack, at: int, forms: Array) -> int:
    """The node to cut at: of the tree with the widest choice, in the leading form. -1 for none."""
    leading = -1
    record = -np.inf
    for form in range(len(question.constants)):
        least, most = forms[0, form], forms[1, form]
        height = most if question.rises else least + most
        matters = question.soft or most >= -question.slack
        if matters and most - least > question.slack and height > record:
            leading = form
            record = height
    if leading < 0:
        return -1
    node = -1
    widest = 0.0
    for place in range(stack.doubtful[at]):
        weight = abs(question.weights[leading, nodes.outputs[stack.tree[at, place]]])
        width = weight * (stack.most[at, place] - stack.least[at, place])
        if width > widest:
            node = stack.fork[at, place]
            widest = width
    return node
