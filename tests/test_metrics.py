import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from core.metrics import Estimate, Scores, confusion
from core.studies.pieces.evaluation import evaluate
from tests.made_up import cube, random_network


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=60))
def test_scores_equal_scikit_learn(pairs):
    true, predicted = np.array(pairs).T
    scores = Scores(confusion(true, predicted, 4), 0)
    theirs = metrics.precision_recall_fscore_support(
        true, predicted, labels=range(4), zero_division=0
    )
    np.testing.assert_allclose([scores.precision, scores.recall, scores.f1, scores.support], theirs)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(true, predicted))
    for average in ("macro", "weighted"):
        assert getattr(scores, f"{average}_f1") == pytest.approx(
            metrics.f1_score(
                true, predicted, labels=np.unique(true), average=average, zero_division=0
            )
        )


def test_evasion_is_counted_apart_from_one_attack_taken_for_another():
    scores = Scores(np.array([[5, 2, 3], [1, 8, 1], [4, 1, 5]]), benign=1)
    assert (scores.evasion_rate, scores.mix_up_rate, scores.false_alarm_rate) == (
        3 / 20,
        7 / 20,
        0.2,
    )


def test_reweighting_equals_scikit_learns_sample_weights():
    random = np.random.default_rng(0)
    true, predicted, shares = *random.integers(0, 3, (2, 200)), np.array([80.0, 15, 5])
    weights = (shares / np.bincount(true))[true]
    ours = Scores(confusion(true, predicted, 3), 0).reweighted(shares).macro_f1
    assert ours == pytest.approx(
        metrics.f1_score(true, predicted, average="macro", sample_weight=weights)
    )


def test_paired_interval_equals_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 5))
    ours, theirs = (
        Estimate.paired(first, second),
        stats.ttest_rel(first, second).confidence_interval(),
    )
    assert (ours.mean - ours.margin, ours.mean + ours.margin) == pytest.approx(tuple(theirs))
    assert not Estimate.paired([1.0], [0.0]).clearly_positive


def test_both_aucs_equal_scikit_learn():
    _, rows = cube(random_network([6, 8, 3], 1))
    model = random_network([6, 8, 3], 2)
    result, truth = evaluate(model, rows, rows.y), np.eye(3)[rows.y]
    verdicts = np.eye(3)[model.scores(rows).argmax(1)]
    assert result.auc[-1] == pytest.approx(
        metrics.roc_auc_score(truth, model.probabilities(rows), average="micro")
    )
    assert result.hard_auc == pytest.approx(metrics.roc_auc_score(truth, verdicts, average="micro"))
