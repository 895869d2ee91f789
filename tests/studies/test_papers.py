"""Verdicts and tables of the Papers page, on made-up values whose answers are known."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from core.spreadsheets import to_csv
from core.studies.papers.checks import (
    AGREES,
    DIFFERS,
    NOT_COMPARABLE,
    FeatureList,
    Place,
    Table,
    near,
)
from core.studies.papers.claims import (
    CONTRADICTED,
    INCONCLUSIVE,
    SUPPORTED,
    Claim,
    beats,
    includes,
    stays_near,
)
from core.studies.papers.comparison import Comparison
from dashboard.figures.papers import claims_sentence, table_chart, tables_sentence

UP = [0.01, 0.02, 0.015]
DOWN = [-0.1, -0.11, -0.105]
NOISY = [-0.5, 0.3, -0.3]


def verdict_of(*gaps):
    return beats({str(i): (np.array(g), np.zeros(len(g))) for i, g in enumerate(gaps)}).verdict


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [
        ([UP], SUPPORTED),
        ([DOWN], CONTRADICTED),
        ([NOISY], INCONCLUSIVE),
        ([[0.0, 0.0]], INCONCLUSIVE),
        ([UP, UP], SUPPORTED),
        ([UP, NOISY], INCONCLUSIVE),
        ([UP, NOISY, DOWN], CONTRADICTED),
        ([[0.2]], SUPPORTED),
        ([[-0.2]], CONTRADICTED),
        ([[0.02]], INCONCLUSIVE),
        ([[-0.02]], INCONCLUSIVE),
        ([UP, [np.nan]], NOT_COMPARABLE),
    ],
)
def test_a_difference_has_three_verdicts(gaps, verdict):
    assert verdict_of(*gaps) == verdict


def test_the_worst_of_many_differences_allows_for_their_number():
    slight = [-gap for gap in UP]
    assert 0.05 / 3 < stats.ttest_1samp(slight, 0).pvalue < 0.05
    assert verdict_of(slight) == CONTRADICTED
    assert verdict_of(slight, UP, UP) == INCONCLUSIVE


def test_the_evidence_is_the_difference_that_decides():
    pairs = {"noisy": (np.array(NOISY), np.zeros(3)), "down": (np.array(DOWN), np.zeros(3))}
    assert beats(pairs).text.endswith("down is -0.105 ± 0.012")


@pytest.mark.parametrize(
    ("values", "verdict"),
    [(UP, SUPPORTED), (DOWN, CONTRADICTED), (NOISY, INCONCLUSIVE), ([-0.3, 0.3], INCONCLUSIVE)],
)
def test_no_change_needs_a_narrow_interval(values, verdict):
    assert stays_near("Change", np.array(values), 0.0, 0.05).verdict == verdict


@pytest.mark.parametrize(
    ("seeds", "verdict"),
    [(["abc", "abcd"], SUPPORTED), (["abcd", "a"], INCONCLUSIVE), (["ax", "y"], CONTRADICTED)],
)
def test_a_list_of_features_is_judged_in_every_seed(seeds, verdict):
    assert includes([list(each) for each in seeds], list("abcd")).verdict == verdict


def test_a_published_list_agrees_from_seven_in_ten():
    found = [FeatureList("", list("abcdefghij"), list(ours)) for ours in ("abcdefg", "abcdef", "")]
    assert [each.verdict for each in found] == [AGREES, DIFFERS, NOT_COMPARABLE]


def made_up_table():
    cells = (
        near(Place("DoS", "Plain"), 0.8, np.array([0.81, 0.83]), 0.04),
        near(Place("DoS", "Hard", "sent"), -0.5, np.array([-0.46]), 0.04),
        near(Place("DoS", "Hard", "own"), -0.5, np.array([0.25]), 0.04),
        near(Place("U2R", "Plain"), 0.125, np.array([np.nan]), 0.04),
        near(Place("U2R", "Hard"), 1200, np.array([1200.0]), 0.04, scored=False),
    )
    return Table("Table 1", "", "Class", cells)


def test_a_table_has_the_papers_layout_and_both_values_in_a_cell():
    assert table_chart(made_up_table()).display.to_dict("list") == {
        "Class": ["DoS", "U2R"],
        "Plain": ["0.80 / 0.820 ± 0.127 ✓", "0.125 / –"],
        "Hard": ["-0.50 / -0.460 ✓ sent\n-0.50 / 0.250 ✗ own", "1,200 / 1,200.000 ✓"],
    }


def test_the_download_keeps_both_values_as_numbers():
    read = pd.read_csv(io.BytesIO(to_csv(table_chart(made_up_table()).table)), index_col="Class")
    expected = {
        "Plain, paper": [0.8, 0.125],
        "Plain, ours": [0.82, np.nan],
        "Plain, ours ±": [0.01 * stats.t.ppf(0.975, 1), np.nan],
        "Hard, paper": [-0.5, 1200],
        "Hard, ours (sent)": [-0.46, 1200],
        "Hard, ours (own)": [0.25, 1200],
    }
    assert list(read) == list(expected)
    np.testing.assert_allclose(read.to_numpy().T, list(expected.values()))


def test_the_headline_does_not_take_inconclusive_for_refuted():
    verdicts = (SUPPORTED, INCONCLUSIVE, INCONCLUSIVE, NOT_COMPARABLE)
    comparison = Comparison((made_up_table(),), tuple(Claim("", each, "") for each in verdicts))
    assert tables_sentence(comparison, 5) == "2 of 3 comparisons with published figures agree."
    assert claims_sentence(comparison, 5).startswith(
        "Of 3 claims tested, 2 are inconclusive, 1 is supported and none is contradicted. "
        "Inconclusive means"
    )
    assert "provisional" in tables_sentence(comparison, 1)
    assert "provisional" in claims_sentence(comparison, 1)


def test_a_table_that_is_not_comparable_keeps_its_figures_and_loses_its_marks():
    table = made_up_table().not_comparable("A sample.")
    chart = table_chart(table)
    assert chart.display["Plain"][0] == "0.80 / 0.820 ± 0.127"
    assert chart.caption == "A sample."
    assert tables_sentence(Comparison((table,), ()), 5).startswith("None of the paper's figures")
