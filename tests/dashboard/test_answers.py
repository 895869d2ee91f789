"""Sentences, cards and charts, on made-up studies whose right answers are known."""

import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from core.studies.pieces.working_radius import WorkingRadius
from core.studies.results.ranking import rank
from core.studies.results.scores import first_seed
from core.studies.store import OwnModelCard
from dashboard import words
from dashboard.downloads import Source
from dashboard.figures import explanations, overview, performance, robustness, samples, threats
from dashboard.headlines import data as data_answers
from dashboard.headlines import explanations as explanation_answers
from dashboard.headlines import overview as overview_answers
from dashboard.headlines.robustness import accuracy_bands
from dashboard.latex import to_latex
from dashboard.report import report_html
from tests.made_up_study import Seed, made_up_study

FRAGILE = Seed(clean=(20, 10), worst=(700, 190))  # 97% clean, 11% attacked
STURDY = Seed(clean=(40, 30), worst=(80, 70), proven=0.8)  # 93%, 85%
SILENT = Seed(clean=(0, 200), worst=(0, 200), proven=0.8, falls_at=0.6)
NOISY = Seed(clean=(800, 0), worst=(800, 0), proven=0.2, falls_at=0.6)


def cards(ranking):
    return {
        card.label: (card.regime, " ".join(card.lines)) for card in overview_answers.cards(ranking)
    }


def column(chart, name):
    return dict(zip(chart.table["Detector"], chart.table[name], strict=True))


def drawn_texts(chart):
    return [[text.strip() for text in trace.text] for trace in chart.figure.data if trace.text]


def test_the_headline_cards_charts_and_report_give_the_same_figures():
    study = made_up_study({"baseline": [FRAGILE], "certified": [STURDY]})
    ranking = rank(study, 0.1)
    headline = (
        "Certified leads, with 93.0% accuracy on clean traffic, and 85.0% under the worst attack "
        "found at epsilon 0.1, where the baseline keeps 11.0%."
    )
    macro_f1 = f1_score([0] * 800 + [1] * 200, [0] * 780 + [1] * 210 + [0] * 10, average="macro")
    assert overview_answers.overview(ranking) == headline
    assert cards(ranking) == {
        "Best on clean traffic": ("Baseline", f"{macro_f1:.3f} macro-F1."),
        "Best under attack": ("Certified", "85.0% audited accuracy."),
        "Best guarantee": ("Certified", "80.0% proven accuracy."),
        "Fewest false alarms": ("Baseline", "2.5% false alarms."),
    }
    assert drawn_texts(overview.attacked_chart(ranking)) == [
        ["11.0%", "85.0%"],
        ["0.0%", "80.0%"],
        ["5.0%", "15.0%"],
        ["95.0%", "35.0%"],
    ]
    assert drawn_texts(overview.differences_chart(ranking))[::3] == [["-4.0"], ["+74.0"]]
    assert column(overview.ranking_table(ranking), "Overall")["Baseline"] == pytest.approx(
        (macro_f1 * 0.11 * 0.975) ** (1 / 3)
    )
    report = report_html(study)
    assert headline in report and "80.0% proven accuracy." in report


def test_the_headline_says_why_the_strongest_regime_does_not_lead():
    cleaner = Seed(clean=(10, 10), worst=(90, 70))  # 98%, 84%
    study = made_up_study({"baseline": [FRAGILE], "hardened": [cleaner], "certified": [STURDY]})
    headline = overview_answers.overview(rank(study, 0.1))
    assert headline.startswith("Hardened leads")
    assert headline.endswith("Certified keeps more: 85.0%, but does worse on clean traffic.")


@pytest.mark.parametrize(
    ("useless", "symptom"), [(SILENT, "catches nothing"), (NOISY, "always alerts")]
)
def test_a_detector_that_never_or_always_alerts_is_called_that_and_leads_nothing(useless, symptom):
    remedy = {"working-radius/certified": WorkingRadius(0.02)}
    study = made_up_study({"baseline": [FRAGILE], "certified": [useless]}, extra=remedy)
    ranking = rank(study, 0.1)
    assert {pick.regime for pick in ranking.picks.values()} == {"baseline"}
    assert f"Certified looks better, but {symptom}." in overview_answers.overview(ranking)
    assert column(overview.ranking_table(ranking), "Rank") == {"Baseline": "1", "Certified": "–"}
    assert "Certified" not in accuracy_bands(study)
    [warning] = words.study_warnings(study)
    assert warning.startswith(f"Certified {symptom}") and "At 0.02 it works" in warning
    assert warning in report_html(study)


def test_a_study_that_learnt_nothing_advises_nothing_and_does_not_blame_the_radius():
    study = made_up_study({"baseline": [SILENT], "certified": [SILENT]})
    assert "none can be advised" in overview_answers.overview(rank(study, 0.1))
    assert {regime for regime, _ in cards(rank(study, 0.1)).values()} == {"None"}
    assert "epsilon" not in " ".join(words.study_warnings(study))


def test_a_guarantee_is_not_dropped_for_costing_clean_accuracy():
    costly = Seed(clean=(200, 60), worst=(210, 90), proven=0.68)
    ranking = rank(made_up_study({"baseline": [FRAGILE], "certified": [costly]}), 0.1)
    assert cards(ranking)["Best guarantee"] == ("Certified", "68.0% proven accuracy.")
    assert overview_answers.overview(ranking).startswith("Certified leads, with 74.0%")


def test_trees_are_ranked_and_only_a_detector_with_no_proof_stands_apart():
    broken, tree = Seed((20, 10), (800, 200)), Seed((20, 10), (650, 159))
    ranking = rank(made_up_study({"baseline": [broken], "decision-tree": [tree]}), 0.1)
    assert cards(ranking)["Best under attack"] == ("Decision tree", "19.1% audited accuracy.")
    own = {"box": OwnModelCard("black box")}
    study = made_up_study({"baseline": [broken], "box": [tree]}, own=own)
    ranking = rank(study, 0.1)
    apart = "box looks better, but has no proof."
    assert "the best keeps 0.0%" in overview_answers.overview(
        ranking
    ) and apart in overview_answers.overview(ranking)
    assert cards(ranking)["Best under attack"] == (
        "None",
        f"At best 0.0% audited accuracy. {apart}",
    )
    assert drawn_texts(overview.attacked_chart(ranking))[1] == ["0.0%", "no proof"]
    titles = robustness.band_chart(study, "accuracy", 0.1).figure.layout.annotations
    assert [each.text for each in titles] == ["<b>Baseline</b>", "<b>box (no proof)</b>"]


def test_a_detector_that_only_alerts_can_win_only_on_false_alarms():
    own = {"mine": OwnModelCard("trees", alerts_only=True, warnings=("It saw the test rows.",))}
    study = made_up_study({"baseline": [STURDY], "mine": [Seed((1, 1), (2, 2), 0.99)]}, own=own)
    *others, quiet = cards(rank(study, 0.1)).values()
    assert quiet[0] == "mine"
    for regime, text in others:
        assert regime == "Baseline" and "mine looks better, but names no attack class" in text
    assert words.study_warnings(study) == ["mine: It saw the test rows."]


def test_an_own_model_is_set_against_every_seed():
    seeds = [Seed((40, 30), (80, missed), 0.5) for missed in (40, 70, 100)]
    own = {"mine": OwnModelCard("trees")}
    study = made_up_study({"baseline": seeds, "mine": [Seed((40, 30), (80, 60), 0.5)]}, own=own)
    ranking = rank(study, 0.1)
    assert drawn_texts(overview.differences_chart(ranking))[3] == ["+1.0"]
    assert ranking.picks["robust"].ties == ("baseline",)
    assert words.over_seeds(study).startswith(
        "Means of 3 seeds, with 95% intervals. mine: your own"
    )


def test_ties_allow_for_how_many_regimes_there_are():
    def seeds(*missed):
        return [Seed((40, 30), (80, each), 0.5) for each in missed]

    leader, rival = seeds(40, 42, 44), seeds(50, 56, 62)
    assert 0.05 / 3 < stats.ttest_rel([40, 42, 44], [50, 56, 62]).pvalue < 0.05
    pair = rank(made_up_study({"baseline": rival, "certified": leader}), 0.1)
    assert pair.picks["robust"].ties == ()
    many = {"baseline": rival, "fgsm": [FRAGILE] * 3, "pgd": [FRAGILE] * 3, "certified": leader}
    ranking = rank(made_up_study(many), 0.1)
    assert ranking.picks["robust"].ties == ("baseline",)
    assert overview_answers.overview(ranking).startswith("Certified and Baseline are tied.")
    assert "mean of 3 seeds' own guarantees" in cards(ranking)["Best guarantee"][1]


def test_reweighting_moves_the_headline_the_cards_and_the_charts_together():
    quiet, keen = Seed((0, 40), (0, 60), 0.9), Seed((60, 0), (80, 10), 0.9)
    study = made_up_study({"baseline": [quiet], "hardened": [keen]}, population=(1, 4))
    assert cards(rank(study, 0.1))["Best on clean traffic"][0] == "Baseline"
    ranking = rank(study, 0.1, reweight=True)
    best = column(overview.clean_chart(ranking), "Macro-F1")["Hardened"]
    assert cards(ranking)["Best on clean traffic"] == ("Hardened", f"{best:.3f} macro-F1.")
    assert "98.5% accuracy on clean traffic, and 94.0% under" in overview_answers.overview(ranking)
    # At worst, the 1% that is neither broken nor proven are attacks, which now count fourfold.
    assert column(overview.attacked_chart(ranking), "Proven accuracy")["Hardened"] == (
        pytest.approx(0.94 - 4 * 0.01)
    )


def test_an_interrupted_study_claims_only_the_seeds_that_it_has():
    regimes = {"baseline": [FRAGILE] * 3, "pgd": [FRAGILE] * 2, "certified": []}
    study = made_up_study(regimes, planned_seeds=5)
    report = report_html(study)
    assert words.over_seeds(study).startswith("Means of 2 to 3 seeds (PGD-trained has 2)")
    assert "Baseline (3 of 5), PGD-trained (2 of 5) and Certified (0 of 5)" in report
    assert "--regimes baseline,pgd --seeds 3" in report and "Baseline: 3, PGD-trained: 2." in report
    assert not re.search(r"Means of [35] seeds", report)


def test_the_rank_heatmap_and_its_table_rank_the_same_cells():
    idle = Seed((20, 10), (700, 190), importance=(1.0, 0.0, -0.5, 2.0))
    study = made_up_study({"baseline": [idle], "pgd": [FRAGILE]})
    chart = explanations.rank_chart(study)
    names = chart.figure.layout.yaxis.ticktext
    drawn = dict(zip(names, np.reshape(drawn_texts(chart), (-1, 2)).tolist(), strict=True))
    assert drawn == {"a": ["2", "1"], "d": ["1", "4"], "b": ["–", "2"], "c": ["–", "3"]}
    assert chart.table["Baseline rank"].fillna(0).tolist() == [2, 0, 0, 1]
    assert explanation_answers.largest_fall(study, "pgd").endswith(
        "d loses most in PGD-trained: it goes from rank 1 to rank 4."
    )
    assert "NA" not in to_latex(chart, Source())


def test_a_wider_threat_model_never_leaves_more_accuracy():
    left = {"realistic": (100, 100), "numeric": (796, 198), "unconstrained": (600, 158)}
    study = made_up_study({"baseline": [Seed((20, 10), (800, 200), by_threat=left)]})
    assert drawn_texts(threats.threats_chart(study)) == [["97.0%"], ["80.0%"], ["0.6%"], ["0.6%"]]


def test_the_other_pages_answers_and_tables():
    early = Seed((20, 10), (700, 190), falls_at=0.02, displacement=0.25)
    late = Seed((40, 30), (400, 130), falls_at=0.3, displacement=0.75)
    study = made_up_study({"baseline": [early], "fgsm": [early], "cf-aug": [late]})
    assert "0.250 (FGSM, epsilon 0.1) and 0.750 (Counterfactual)." in data_answers.samples(study)
    assert samples.yield_table(study).table["Yield"].tolist() == [0.5, 0.25, 0.45]
    matrix = performance.regime_confusions(study, ["baseline"], "Counts", ("worst", 0.1))
    assert drawn_texts(matrix) == [["100", "700", "190", "10"]]
    alerts = performance.threshold_table(study, 0.01, 0.1).table.iloc[0]
    assert alerts["Precision"] == pytest.approx(0.09 / (0.09 + 0.009))
    assert alerts["Alerts per million flows"] == pytest.approx(99_000)
    assert drawn_texts(robustness.transfer_chart(study, "accuracy"))[1][:5] == [
        "97.0%",
        *["11.0%"] * 4,
    ]
    raw = threats.raw_radius_table(study, 0.1).table
    assert raw["Down to"].tolist() == pytest.approx([0, 40, 40, 85])
    assert raw["Up to"].tolist() == pytest.approx([15, 60, 60, 100])
    assert "from 20% on background flows to 40%" in (
        explanations.mean_local_chart(study, "baseline", 1).caption
    )


def test_the_first_seeds_view_shows_one_models_own_guarantee():
    seeds = [Seed((40, 30), (80, 70), proven) for proven in (0.7, 0.8)]
    study = made_up_study({"baseline": [FRAGILE] * 2, "certified": seeds})
    for shown, proven in ((study, 0.75), (first_seed(study), 0.7)):
        table = robustness.band_chart(shown, "accuracy", 0.1, ["certified"]).table
        assert table.set_index("Epsilon")["Proven"][0.1] == pytest.approx(proven)


@st.composite
def any_seed(draw):
    false_alarms, missed = draw(st.integers(0, 800)), draw(st.integers(0, 200))
    worst = draw(st.integers(false_alarms, 800)), draw(st.integers(missed, 200))
    return Seed((false_alarms, missed), worst, draw(st.floats(0, 1)) * (1 - sum(worst) / 1000))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(any_seed(), min_size=4, max_size=4))
def test_no_card_is_beaten_in_its_chart_without_saying_why(seeds):
    names = ("baseline", "certified", "boosted", "box")
    regimes = {name: [seed] for name, seed in zip(names, seeds, strict=True)}
    ranking = rank(made_up_study(regimes, own={"box": OwnModelCard("black box")}), 0.1)
    shown, attacked = cards(ranking), overview.attacked_chart(ranking)
    for label, values in (
        ("Best on clean traffic", column(overview.clean_chart(ranking), "Macro-F1")),
        ("Best under attack", column(attacked, "Audited accuracy")),
        ("Best guarantee", column(attacked, "Proven accuracy")),
    ):
        regime, text = shown[label]
        own = values.get(regime, 0.005)
        assert "can be advised" in text or all(n in text for n, v in values.items() if v > own)
