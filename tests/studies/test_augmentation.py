"""Rows made from counterfactuals, on a linear model, whose margins are linear along the way."""

from dataclasses import replace

import numpy as np
import pytest

from core import records
from core.data.dataset import Flows
from core.data.rules.validity import Validity
from core.models.model import Model
from core.models.settings import Training
from core.studies.pieces import kinds
from core.studies.pieces.additions import add_counterfactuals, project_training, summarise_added
from core.studies.pieces.examples import AddedRows
from core.studies.pieces.models import train_model
from core.studies.recipes import RECIPES, Augmentation
from core.studies.running.task_graph import TaskGraph
from tests.made_up import cube, random_network

NETWORK = random_network([10, 2], 3)
ENCODER, ROWS = cube(NETWORK, 200)
TRAIN = Flows(ROWS.raw, ROWS.y)


def added(limit=8, **settings):
    augmentation = Augmentation(**settings) if settings else None
    return add_counterfactuals(ENCODER, TRAIN, Model(0, NETWORK), limit, None, augmentation)


def lead(x):
    [(weights, biases)] = NETWORK.layers
    return (x @ weights + biases) @ [-1, 1]


def test_rows_stop_short_of_the_boundary():
    found, short = added(), added(fraction=0.25)
    before = lead(ROWS.x[short.source])
    np.testing.assert_allclose(lead(short.x), 0.75 * before + 0.25 * lead(found.x), atol=1e-4)
    assert (short.predicted == (lead(short.x) > 0)).all()
    assert np.mean(short.predicted == ROWS.y[short.source]) > 0.95
    assert (found.predicted != ROWS.y[found.source]).all()


def test_a_limit_keeps_the_near_ones():
    found = added()
    distance = np.abs(found.x - ROWS.x[found.source]).sum(1)
    limit = float(np.quantile(distance, 0.3))
    near = add_counterfactuals(ENCODER, TRAIN, Model(0, NETWORK), 8, None, Augmentation(limit))
    assert near.source.tolist() == found.source[distance <= limit].tolist()
    assert near.limit == limit


def test_only_a_rare_class_is_filled_up_and_with_distinct_rows():
    found = added()
    counts = np.bincount(ROWS.y[found.source])
    wanted = int(counts.mean())
    assert counts.min() < wanted < counts.max()
    more = added(class_rows=wanted, fraction=0.5)
    assert sorted(np.bincount(ROWS.y[more.source])) == [wanted, counts.max()]
    assert len(np.unique(more.x, axis=0)) == len(more.x)
    summary = summarise_added(ENCODER, TRAIN, project_training(ENCODER, TRAIN), more, draw=False)
    assert summary.made.tolist() == counts.tolist()


def test_no_counterfactual_makes_no_row():
    assert added(1e-9, fraction=0.5, class_rows=10).x.shape == (0, 10)


def test_cf_flip_is_trained_on_the_rows_that_flip(tmp_path):
    records.save(added(fraction=0.5, class_rows=150), tmp_path / "short.npz")
    short = records.load(AddedRows, tmp_path / "short.npz")
    training = Training(hidden=(4,), max_epochs=1)
    plain, flipped, kept = (
        train_model(ENCODER, TRAIN, TRAIN, training, 0, added=(rows,), relabel=relabel)
        for rows, relabel in ((added(), True), (short, True), (short, False))
    )
    assert flipped.digest == plain.digest != kept.digest


@pytest.mark.parametrize("lab", ["demo", "kdd"])
def test_rows_on_the_way_obey_the_datasets_rules(request, lab):
    lab = request.getfixturevalue(lab)
    encoder, train = lab.study.encoder, lab.dataset.train[::20]
    baseline = lab.study.read(kinds.MODEL, "baseline", 0)
    short = add_counterfactuals(encoder, train, baseline, 3, None, Augmentation(fraction=0.5))
    source = encoder.rows(train[short.source])
    assert np.mean((short.x != source.x).any(1)) > 0.8
    flags = [
        i for i, n in enumerate(encoder.numeric) if encoder.schema.features[n].kind == "binary"
    ]
    assert np.isin(short.x[:, flags], (0, 1)).all()
    validity = Validity(encoder.schema, source.raw)
    decoded = encoder.decode(short.x, source)
    np.testing.assert_allclose(encoder.encode(validity.repair(decoded)), short.x, atol=1e-4)


def test_a_recipe_without_one_keeps_the_arguments_that_its_keys_were_made_from(demo):
    def arguments(recipe):
        manifest = replace(demo.study.manifest, recipe=RECIPES[recipe].recipe)
        return set(TaskGraph(demo.dataset, manifest).added("cf", 0).arguments)

    assert arguments("al-essa") == {"encoder", "train", "baseline", "limit", "share"}
    assert arguments("recommended") - arguments("al-essa") == {"augmentation"}
