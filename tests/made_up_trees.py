"""Small random ensembles whose thresholds and rows lie on one grid, for brute force."""

from itertools import product

import numpy as np

from core.data.dataset import Flows
from core.ensemble import Ensemble, Tree
from core.models.raw_columns import Column, RawColumns
from core.models.trees import TreeEnsemble
from tests.made_up import cube, random_network

STEP = 1 / 8
NUMBERS = 3


def random_trees(classes, link="softmax", raw=False, seed=0):
    """Three trees of depth 3 a class, over three numbers and a category."""
    random = np.random.default_rng(seed)
    nodes = np.arange(15)
    trees = [
        Tree(
            output,
            left=np.where(nodes < 7, 2 * nodes + 1, -1),
            right=2 * nodes + 2,
            column=random.integers(0, NUMBERS + 1, 15),
            threshold=STEP * random.integers(1, 8, 15),
            missing_right=random.random(15) < 0.5,
            value=random.integers(0, 4, 15) / 4 if link == "votes" else random.normal(size=15),
        )
        for output in list(range(classes)) * 3
    ]
    filled = Column(2, fill=1.5 * STEP)  # next to what a change can make of an empty cell
    columns = (Column(0), Column(1), filled, Column(3, np.array([1.0, 0.0, 0.5])))
    reads = RawColumns(columns) if raw else None
    return TreeEnsemble(Ensemble.of(trees), np.eye(classes), np.zeros(classes), 0, link, reads)


def grid_rows(model, classes, count=60, missing=False):
    """An encoder that changes nothing, and rows on the grid that `model` labels."""
    encoder, _ = cube(random_network([NUMBERS + 2, classes], 0), 2)
    random = np.random.default_rng(1)
    raw = STEP * random.integers(1, 9, (count, NUMBERS + 1))
    raw[:, -1] = raw[:, -1] > 0.5
    if missing:
        raw[:, :-1][random.random((count, NUMBERS)) < 0.2] = -0.0
    return encoder, encoder.rows(Flows(raw, model.scores(encoder.inputs(raw)).argmax(1)))


def reachable(model, encoder, rows, epsilon):
    """By brute force: whether each class is the verdict somewhere, shape (rows, classes)."""
    moves = np.arange(-epsilon, epsilon + 1e-9, STEP / 2)
    moves = np.array(list(product(moves, moves, moves, [0])))
    points = np.clip(rows.raw[:, None] + moves, 0, 1)
    points = np.where(points == rows.raw[:, None], rows.raw[:, None], points)  # keeps -0
    scores = model.scores(encoder.inputs(points.reshape(-1, NUMBERS + 1)))
    return np.eye(scores.shape[1], dtype=bool)[scores.argmax(1).reshape(len(rows), -1)].any(1)
