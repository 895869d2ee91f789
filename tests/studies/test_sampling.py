"""A study of a very large training set, with "very large" made small."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import hardsight
from core.data.dataset import Flows
from core.errors import HardsightError
from core.models.sampling import Sampling
from core.studies.live.lab import open_lab
from core.studies.pieces import kinds
from core.studies.pieces.additions import add_to_sample
from core.studies.pieces.examples import AddedRows, TrainingSet
from core.studies.recipes import RECIPES
from core.studies.request import Request
from core.studies.results.training import counterfactual_yield
from core.studies.store import open_study
from tests import tiny
from tests.made_up import cube, random_network

SMALL = Sampling(rows=200, class_rows=40, epoch_rows=150, validation_rows=60)


def test_draws_reach_every_row_and_keep_the_mix_of_an_unsampled_set():
    encoder, rows = cube(random_network([6, 2], 0), 1000)
    y = (np.arange(1000) < 50).astype(int)
    sample = SMALL.sample(y)
    assert y[sample].sum() >= 40
    marked = AddedRows(np.full((len(sample), 6), -1, "f4"), sample, y[sample])
    training_set = TrainingSet(encoder, Flows(rows.raw, y), (marked,))
    assert training_set.drawn_counts(SMALL) == pytest.approx([1900, 100])
    draws = list(islice(training_set.draws(SMALL, 0), 200))
    x, drawn = (np.concatenate([each[part] for each in draws]) for part in (0, 1))
    is_added = x[:, 0] < 0
    assert len(np.unique(x[~is_added], axis=0)) == 1000
    assert is_added.mean() == pytest.approx(0.5, abs=0.01)
    assert [drawn[is_added].mean(), drawn[~is_added].mean()] == pytest.approx([0.05] * 2, abs=0.005)


def test_rows_added_to_the_sample_name_their_sources_in_the_whole_set(demo):
    train, encoder = demo.dataset.train, demo.study.encoder
    added = add_to_sample(
        "add_attacked",
        SMALL,
        train,
        encoder=encoder,
        baseline=demo.study.read(kinds.MODEL, "baseline", 0),
        attacker=demo.study.recipe.attacker,
        attack="fgsm",
    )
    assert len(added.x) == SMALL.rows
    moved = np.abs(added.x - encoder.encode(train.raw[added.source])).max(1)
    np.testing.assert_allclose(moved, 0.1, atol=1e-5)


def test_only_the_recommended_recipe_samples_and_only_a_very_large_set():
    assert Request("own").settings_for(120_001).sampling == Sampling()
    assert Request("own").settings_for(120_000).sampling is None
    assert Request("own", all_rows=True).settings_for(10**6).sampling is None
    assert Request("own", "al-essa").settings_for(10**6).sampling is None


@pytest.mark.slow
def test_a_sampled_study_says_so_learns_as_well_and_is_tested_on_every_row(monkeypatch):
    monkeypatch.setitem(RECIPES, "recommended", replace(RECIPES["recommended"], sampling=SMALL))
    tiny.add_dataset(1500)
    asked = {"regimes": ["cf-aug", "hardened", "boosted"], "layers": [16], "learning_rate": 0.01}
    progress = []
    sampled = hardsight.train("tiny", on_progress=progress.append, **asked)
    whole = hardsight.train("tiny", all_rows=True, **asked)
    assert progress[-1].notes == (SMALL.about,)
    assert (sampled.describe()["sampling"]["rows"], whole.describe()["sampling"]) == (200, None)
    assert (sampled.scores()["accuracy"] > whole.scores()["accuracy"] - 0.1).all()
    stored = open_study(sampled.name)
    assert sum(stored.read(kinds.MODEL, "boosted", 0).class_counts) == 200
    tested = stored.read(kinds.CLEAN, "baseline", 0).result.counts.sum()
    assert tested == len(open_lab(stored).test)
    assert 0.5 < counterfactual_yield(stored)[1][0, -1] <= 1
    with pytest.raises(HardsightError, match="its sampling"):
        hardsight.train("tiny", all_rows=True, name=sampled.name, **asked)
