"""Each tab's answer, and the finish of its chart, on studies whose right answers are known."""

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers

from core.metrics import whole_counts
from core.studies.results.ranking import rank
from dashboard.figures import overview
from dashboard.figures.performance import regime_confusions
from dashboard.headlines import explanations, performance, robustness
from tests.made_up_study import Seed, made_up_study

FRAGILE = Seed((20, 10), (700, 190), falls_at=0.02, by_threat={"realistic": (100, 100)})
STURDY = Seed((40, 30), (80, 70), falls_at=0.1, importance=(1.0, 2.0, 3.0, 4.0))


def test_performance_answers_each_tab():
    study = made_up_study({"baseline": [FRAGILE], "pgd": [STURDY], "boosted": [FRAGILE]})
    assert performance.confusion(study, ["baseline", "pgd", "boosted"], "pgd", 0.1) == (
        "The commonest mistake of Baseline is to score Benign as Attack: 2.5% of Benign flows. "
        "Under PGD at epsilon 0.1, accuracy is 11.0% for Baseline, 85.0% for PGD-trained and "
        "11.0% for Boosted (by transfer only)."
    )
    assert performance.classes(study, "precision", "worst", 0.1) == (
        "On clean traffic, the baseline does best on Benign (Precision 0.99) and worst on Attack "
        "(0.90). Under the worst attack found at epsilon 0.1, Attack loses most: from 0.90 to 0.01."
    )
    assert "No class loses" in performance.classes(study, "f1", "pgd", 0.01)
    assert "PGD-trained has 0.850 on clean traffic" in performance.roc(study, "pgd", False)
    assert "90.9% of them are real, and it catches 90.0%" in performance.threshold(study, 0.01, 0.1)
    assert "after 2 epochs" in performance.training(study)


def test_robustness_answers_each_tab():
    study = made_up_study({"baseline": [FRAGILE], "pgd": [STURDY]})
    assert robustness.accuracy_bands(study).endswith(
        "PGD-trained keeps nine tenths of its clean accuracy up to epsilon 0.6, and the baseline "
        "up to 0.01."
    )
    assert robustness.evasion_bands(study, 0.1).endswith("35.0%, against 95.0% for the baseline.")
    assert robustness.evasion_bands(study, 0.01).endswith(
        "Baseline lets the fewest attack flows pass: 5.0%."
    )
    assert robustness.trade_off(rank(study, 0.1)).endswith("than Baseline: 0.893 against 0.954.")
    assert "keeps 93.0% accuracy under the baseline's" in robustness.transfer(study)
    assert "85.0% when it is attacked itself" in robustness.transfer(study)
    assert "80.0% accuracy if only what a sender" in robustness.threats(study)
    assert robustness.units(study, 0.1).endswith("from its median of 50 up to 60.")


def test_explanations_answer_each_tab():
    study = made_up_study({"baseline": [FRAGILE] * 2, "pgd": [STURDY] * 2})
    assert explanations.ranks(study, 1).startswith(
        "The baseline leans most on a, b and c for Attack flows;"
    )
    assert explanations.one_detector(study, "pgd", None).startswith(
        "PGD-trained leans most on d, c and b:"
    )
    assert explanations.shap(study, "pgd", 1).endswith("the right verdict is a and c.")
    assert "they agree -1.00" in explanations.agreement(study)
    assert explanations.agreement(study).endswith("by chance agree 1.00.")


@given(arrays(int, (5, 3, 4), elements=integers(0, 50)))
def test_mean_counts_are_rounded_to_their_support(counts):
    counts[:, :, -1] = 200 - counts[:, :, :-1].sum(2)
    whole = whole_counts(counts.mean(0))
    assert (whole.sum(1) == 200).all()
    assert (np.abs(whole - counts.mean(0)) < 1).all()


def test_drawn_counts_add_up_though_each_mean_ends_in_a_half():
    study = made_up_study({"baseline": [Seed((21, 10), (0, 0)), Seed((22, 13), (0, 0))]})
    table = regime_confusions(study, ["baseline"], "Counts").table
    assert table.groupby("True class")["Flows"].sum().to_dict() == {"Benign": 800, "Attack": 200}


def test_differences_are_in_points_on_axes_with_a_scale():
    study = made_up_study({"baseline": [FRAGILE], "pgd": [STURDY]})
    chart = overview.differences_chart(rank(study, 0.1))
    texts = [trace.text[0].strip() for trace in chart.figure.data if trace.text]
    assert texts == ["-4.0", "-0.061", "+2.5", "+74.0"]
    assert all(len(axis.tickvals) > 1 for axis in chart.figure.select_xaxes())
