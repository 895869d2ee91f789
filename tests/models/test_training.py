import copy
from dataclasses import replace

import numpy as np
import pytest

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.compiled import tf
from core.errors import HardsightError
from core.models import classical
from core.models.boosting import boost, fit_boosted
from core.models.objectives import Certified, Hardened, Objective
from core.models.settings import Training
from core.models.training import Examples, Trainer, train_network
from core.models.tuning import Trial, tune
from core.studies.pieces.models import Robust, train_model
from tests.made_up import margin_bounds
from tests.twin import keras_twin

SMALL = Training((32, 16, 16), max_epochs=40, patience=4, learning_rate=3e-3)


def test_an_epoch_equals_keras_on_the_same_batches(demo):
    x, y = demo.test.x[:512], demo.test.y[:512]
    trainer = Trainer(
        Examples.of(x, y), 5, Training((16, 12, 8), dropout=0, batch_size=64), Objective(), 0, 0
    )
    theirs = keras_twin(trainer.training, x.shape[1], 5)
    theirs.compile("adam", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    order = copy.deepcopy(trainer.random).permutation(512)
    their_loss = theirs.fit(x[order], y[order], 64, shuffle=False, verbose=0).history["loss"][0]
    assert trainer.epoch() == pytest.approx(their_loss, abs=1e-3)
    np.testing.assert_allclose(trainer.network().logits(x), theirs(x), atol=0.02)


def test_training_stops_early_keeps_the_best_epoch_and_repeats_exactly(demo):
    noise = np.random.default_rng(0).integers(0, 5, 600)
    train, validation = (
        Examples.of(demo.test.x[:300], noise[:300]),
        Examples.of(demo.test.x[300:600], noise[300:]),
    )
    first, second, other = (Trainer(train, 5, SMALL, Objective(), 0, seed) for seed in (0, 0, 1))
    network, history = train_network(first, validation)
    assert len(history.loss) == history.best_epoch + SMALL.patience < SMALL.max_epochs
    assert first.validation_loss(network, validation) == pytest.approx(min(history.validation_loss))
    assert (
        train_network(second, validation)[0].digest
        == network.digest
        != train_network(other, validation)[0].digest
    )


def test_robust_objectives_buy_robustness(demo):
    dataset, threat = demo.dataset, Threat("numeric", demo.study.encoder)

    def trained(objective):
        robust = objective and Robust(objective, "numeric", 0.1)
        return train_model(
            threat.encoder, dataset.train, dataset.validation, SMALL, 0, robust=robust
        )

    def survives(model):
        return np.mean(
            run_attack(AttackSettings("pgd", 0.1), model.network, threat, demo.test).predicted
            == demo.test.y
        )

    plain, hardened, certified = map(
        trained, (None, Hardened(robust_weight=0.5), Certified(robust_weight=0.5, ramp_epochs=10))
    )
    assert survives(hardened) > max(0.9, survives(plain) + 0.05)
    assert np.mean(margin_bounds(certified.network, threat, demo.test, 0.1)[0].min(1) > 0) > 0.85
    assert certified.history.best_epoch >= 10


@pytest.mark.parametrize("objective", [Hardened(robust_weight=0.5), Certified(robust_weight=0.5)])
def test_robust_training_takes_its_box_from_the_threat(demo, objective):
    """Where the sender controls nothing, an attack on a batch leaves it as it is."""
    encoder, dataset = demo.study.encoder, demo.dataset
    fixed = tuple(replace(feature, control="fixed") for feature in encoder.schema.features)
    encoder = replace(encoder, schema=replace(encoder.schema, features=fixed, rules=()))

    def weights(threat, epsilon):
        robust = Robust(objective, threat, epsilon)
        brief = replace(SMALL, max_epochs=1)
        model = train_model(encoder, dataset.train, dataset.validation, brief, 0, robust=robust)
        return model.network.digest

    assert weights("realistic", 0.1) == weights("numeric", 0.0) != weights("numeric", 0.1)


def test_a_network_refuses_nan(demo):
    with pytest.raises(HardsightError, match="finite"):
        demo.detector("baseline").logits(demo.test.x[:1] * np.nan)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("name", ["decision-tree", "random-forest", "linear-svm"])
def test_classical_verdicts_equal_scikit_learns(demo, name, classes, monkeypatch):
    rows = demo.study.encoder.rows(demo.dataset.train[:300])
    rows = rows[rows.y < classes]
    theirs = classical.fit_one_vs_rest(name, rows, 0)
    monkeypatch.setattr(classical, "fit_one_vs_rest", lambda *_: theirs)
    model = classical.fit_classical(name, demo.study.schema, rows, 0)
    ours, scores = model.probabilities(demo.test).argmax(1), np.sort(model.scores(demo.test))
    clear = scores[:, -1] - scores[:, -2] > 1e-5  # ties are broken differently
    assert clear.mean() > 0.8
    assert (ours == theirs.predict(demo.test.x))[clear].all()


@pytest.mark.parametrize("present", [(0, 2), (0, 1, 3)])
def test_boosted_probabilities_equal_scikit_learns(demo, present):
    rows = demo.study.encoder.rows(demo.dataset.train[:400])
    rows = rows[np.isin(rows.y, present)]
    train, check = rows[::2], rows[1::2]
    ours = fit_boosted(demo.study.schema, train, check, 0).probabilities(demo.test)
    theirs = boost(train.x, train.y, check.x, check.y, 0).predict_proba(demo.test.x)
    np.testing.assert_allclose(ours[:, present], theirs, atol=1e-9)


def test_tuning_stays_in_the_papers_space_and_picks_the_lowest_loss():
    def search():
        trials = []

        def evaluate(first, settings):
            assert first == len(trials)
            trials.extend(
                Trial(each, None if each.dropout > 0.9 else abs(each.dropout - 0.3), 1)
                for each in settings
            )
            return trials[first:]

        return tune(Training(), 30, evaluate, lambda each: each.parameters(118, 5) <= 300_000), [
            t.training for t in trials
        ]

    best, tried = search()
    assert len(set(tried)) == 30
    assert best == min(tried, key=lambda each: abs(each.dropout - 0.3))
    assert all(
        1e-4 <= t.learning_rate <= 1e-3 and t.batch_size in (32, 64, 128, 256, 512) for t in tried
    )
    assert all(
        set(t.hidden) <= {32, 64, 128, 256, 512, 1024} and t.parameters(118, 5) <= 300_000
        for t in tried
    )
    assert search() == (best, tried)
