"""Two studies side by side, against figures worked out by hand and by SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from core.studies import store
from core.studies.results.description import describe_decision
from core.studies.results.two_studies import Comparison, difference_of_means, rivals
from dashboard import sharing
from dashboard.figures import two_studies as figures
from dashboard.latex import to_latex
from tests.made_up_study import Seed, made_up_study
from tests.visiting import control, drawn, ran, text_of, visit


def named(name, regimes):
    folder = made_up_study(regimes).folder
    return store.read_study(folder.rename(folder.with_name(name)))


def changed(study, **changes):
    return replace(study, manifest=replace(study.manifest, **changes))


def attacking(study, **changes):
    attacker = replace(study.recipe.attacker, **changes)
    return changed(study, recipe=replace(study.recipe, attacker=attacker))


def seeds(*false_alarms):
    """Each misses 100 attacks when attacked, so its accuracy is 0.9 less a thousandth an alarm."""
    return [Seed((20, 10), (each, 100), proven=0.3) for each in false_alarms]


@pytest.fixture
def both():
    silent = [Seed((0, 200), (0, 200))] * 3
    first = {"baseline": seeds(500, 510, 520), "pgd": seeds(300, 400, 350)}
    first |= {"hardened": seeds(300, 310, 320), "certified": seeds(300, 310, 320)}
    second = {"baseline": seeds(500, 510, 520), "pgd": seeds(290, 380), "fgsm": seeds(1, 2, 3)}
    second |= {"hardened": seeds(100, 110, 120), "certified": silent}
    return Comparison(named("one", first), named("two", second))


@pytest.mark.parametrize("counts", [(2, 2), (3, 5), (8, 2)])
def test_the_interval_is_welchs(counts):
    random = np.random.default_rng(0)
    values, others = random.normal(0, 1, counts[0]), random.normal(1, 3, counts[1])
    low, high = stats.ttest_ind(values, others, equal_var=False).confidence_interval()
    found = difference_of_means(values, others)
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx((low, high))


def test_differences_and_verdicts(both):
    pairs = {pair.regime: pair for pair in both.attacked("accuracy", 0.1)}
    assert {name: pair.verdict for name, pair in pairs.items()} == {
        "baseline": "The same",
        "pgd": "Inconclusive",
        "hardened": "Higher",
        "certified": "Not compared: it hardly detects",
        "fgsm": "In one study only",
    }
    assert pairs["pgd"].difference.mean == pytest.approx(0.015)
    # t(4) = 2.776, and each study's standard deviation is one point.
    assert figures.answer(figures.attacked(both, "accuracy", 0.1)) == (
        "Audited accuracy at epsilon 0.1: B is higher for Hardened (+20.0 ± 2.3 points). The other "
        "differences are inconclusive."
    )
    backwards = Comparison(both.second, both.first)
    assert "lower for Hardened (-20.0" in figures.answer(
        figures.attacked(backwards, "accuracy", 0.1)
    )
    assert both.attacked("accuracy", 0.05)[2].verdict == "The same"  # nothing has fallen yet
    assert both.attacked("proven", 0.1)[2].second.tolist() == [0.3] * 3
    assert both.clean("false_alarm_rate")[0].first.tolist() == [20 / 800] * 3
    assert "Hardened at epsilon 0.1, where B is 20.0 points above" in figures.curves_answer(
        both, "accuracy"
    )


def test_one_seed_is_never_conclusive():
    both = Comparison(named("one", {"baseline": seeds(700)}), named("two", {"baseline": seeds(1)}))
    assert figures.answer(figures.attacked(both, "accuracy", 0.1)).endswith(
        "no difference is conclusive. B differs most from A for Baseline (+69.9 points), but one "
        "seed gives no interval."
    )


def test_what_does_not_compare_is_refused(both):
    first, second = both.studies
    assert not both.why_not_at_all and not both.why_not_within_epsilon
    assert "no results against the real attacker in one or two" in both.why_not_real_attacker
    logged = changed(second, encoder=replace(second.encoder, scaling="log"))
    realistic = attacking(second, threat="realistic")
    for other, reason in ((logged, "encode"), (realistic, "threat models (numeric, realistic)")):
        assert reason in Comparison(first, other).why_not_within_epsilon
        assert not Comparison(first, other).why_not_at_all
    renamed = replace(second.encoder, schema=replace(second.schema, classes=("Benign", "Worm")))
    other_flows = changed(second, rows_digest="1" * 32)
    assert "different flows" in Comparison(first, other_flows).why_not_at_all
    assert "classes" in Comparison(first, changed(second, encoder=renamed)).why_not_at_all
    offered = rivals(first, {"a": first, "b": other_flows, "c": logged, "d": second})
    assert offered == [second, logged, other_flows]


def test_settings_and_epsilons_of_one_study_alone(both):
    assert both.differing_settings() == {}
    odd = Comparison(attacking(both.first, epsilon=0.07), both.second)
    assert odd.differing_settings() == {"Training epsilon": ("0.07", "0.1")}
    assert (odd.nearest_epsilon(0.07), odd.nearest_epsilon(0.3)) == (0.05, 0.3)


def test_the_real_attacker_is_each_studys_own():
    study = store.open_study("reference-nsl-kdd-recommended")
    two_seeds = changed(study, finished=dict.fromkeys(study.regimes, 2))
    pairs = Comparison(study, two_seeds).real_attacker("attacked", 0.02, "light")
    first, second = (describe_decision(s, 0.02, "light")["regimes"] for s in (study, two_seeds))
    for pair in pairs:
        expected = second[pair.regime]["detection_rate"] - first[pair.regime]["detection_rate"]
        assert pair.difference.mean == pytest.approx(expected)
    assert any(pair.difference.mean for pair in pairs)


def test_latex_names_both_studies(both):
    chart = figures.side_by_side(both, figures.attacked(both, "accuracy", 0.1))
    text = to_latex(chart, figures.source(both))
    assert "A is one: 3 seeds" in text and "B is two: 2 to 3 seeds" in text
    assert r"Hardened & 59.0\% $\pm$ 2.5 & 79.0\% $\pm$ 2.5 & +20.0 $\pm$ 2.3 points" in text


def test_the_page_keeps_the_second_study_in_the_url_and_shares_no_other(both, monkeypatch):
    app = visit("compare", both.first, figures="attacked")
    assert app.query_params["against"] == "two"
    assert "higher for Hardened" in text_of(app.markdown)
    assert "In B: Certified catches nothing" in text_of(app.warning)
    assert "the same" in text_of(ran(control(app, "Attack epsilon").set_value("0.05")).markdown)
    assert drawn(visit("compare", both.first, figures="curves")) == 3
    app = visit("compare", both.first, against="three")
    assert "no other study 'three'" in text_of(app.warning) and not drawn(app)

    monkeypatch.setenv(sharing.VARIABLE, "one")
    app = visit("compare", both.first, against="two")
    assert "shares only one study" in text_of(app.markdown) and not drawn(app)


def test_the_shipped_studies_of_nsl_kdd_compare_only_without_an_epsilon(no_data):
    assert "on clean traffic" in text_of(visit("compare").markdown)
    app = visit("compare", figures="attacked")
    assert "do not compare" in text_of(app.markdown) and not app.get("plotly_chart")
    assert "only one study" in text_of(visit("compare", dataset="demo").markdown)
