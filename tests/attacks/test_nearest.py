"""The counterfactual search that needs no gradients, against brute force."""

from itertools import product

import numpy as np
import pytest

from core.attacks.nearest import find_nearest
from core.data.dataset import Flows
from core.data.rules.validity import Validity
from core.models.network import Network
from tests.made_up import cube
from tests.made_up_trees import STEP, grid_rows, random_trees


def test_it_comes_near_the_shortest_change_of_small_trees():
    trees = random_trees(2)
    encoder, rows = grid_rows(trees, 2, 20)
    edges = STEP * np.arange(1, 8)
    excess = []
    for raw in rows.raw - [0.05, 0.05, 0.05, 0]:
        options = [[value, *edges, *edges + 1e-6] for value in raw[:-1]]
        points = np.array([raw, *product(*options, raw[-1:])])
        verdicts = trees.scores(encoder.inputs(points)).argmax(1)
        shortest = np.abs(points - raw).sum(1)[verdicts != verdicts[0]].min()
        found = find_nearest(trees, encoder, encoder.rows(Flows(raw[None], verdicts[:1])), 3.0)
        assert found.found[0] and found.predicted[0] != verdicts[0]
        excess.append(found.distance[0] - shortest)
    assert min(excess) > -1e-5 and np.mean(np.array(excess) < 1e-3) >= 0.7


def test_it_joins_features_and_keeps_to_the_limit():
    weights = np.zeros((5, 2), "f4")
    weights[:3, 1] = 3, 2, 1
    model = Network(((weights, np.array([4.5, 0], "f4")),))
    encoder, _ = cube(model)
    flow = encoder.rows(Flows(np.zeros((1, 4)), np.zeros(1, int)))
    found = find_nearest(model, encoder, flow, 3.0)
    assert found.raw[0] == pytest.approx([1, 0.75, 0, 0], abs=1e-3)
    assert not find_nearest(model, encoder, flow, 1.7).found[0]


def test_what_it_finds_obeys_the_datasets_rules(demo):
    for row in range(4):
        flow = demo.test[row : row + 1]
        found = find_nearest(demo.detector("baseline"), demo.study.encoder, flow, 3.0)
        assert found.found[0] and found.predicted[0] != demo.verdicts("baseline")[row]
        assert Validity(demo.study.schema, flow.raw).valid(found.raw)[0]
