"""What to deploy, on made-up studies whose right answer is known."""

from dataclasses import replace

import numpy as np

from core.data.shaping.levers import ATTACKERS
from core.studies.grids import BUDGETS
from core.studies.pieces import kinds
from core.studies.pieces.real_attacker import RealAttacker
from core.studies.results.decision import decide, has_decision
from dashboard.figures.decision import advice, decision_chart
from dashboard.report import report_html
from tests.made_up_study import Seed, made_up_study
from tests.visiting import text_of, visit

WORKS = Seed((8, 10), (80, 100), 0.5)
ALWAYS_ALERTS = Seed((800, 0), (800, 0), 0.2)


def study_of(**caught):
    """Each regime's attacks caught, of 200: (clean, attacked, proven), and perhaps its `Seed`."""
    every = np.ones(len(BUDGETS), int)
    pieces = {
        kinds.REAL_ATTACKER.slot(regime, 0): RealAttacker(
            200,
            clean * every,
            dict.fromkeys(ATTACKERS, attacked * every),
            {} if proven is None else dict.fromkeys(ATTACKERS, proven * every),
        )
        for regime, (clean, attacked, proven, *_) in caught.items()
    }
    return made_up_study({name: [(*each, WORKS)[3]] for name, each in caught.items()}, extra=pieces)


def test_the_advice_is_the_chart_in_words():
    decision = decide(
        study_of(baseline=(198, 60, 0), boosted=(200, 4, 2), certified=(190, 180, 170))
    )
    assert advice(decision, 2_000_000) == (
        "Deploy Certified. It catches 90.0% of attacks when the sender tries to slip past it "
        "(85.0% is proven), with false alarms on 1.0% of benign flows, about 20,000 a day. Boosted "
        "catches 100.0% of unchanged attacks, and 2.0% against that sender."
    )
    table = decision_chart(decision, 2_000_000).table
    assert table.iloc[0].tolist() == ["Certified", 0.95, 0.9, 0.85, 20_000]
    assert table["Detector"].tolist() == ["Certified", "Baseline", "Boosted"]


def test_a_proof_settles_a_near_tie():
    assert (
        decide(study_of(baseline=(198, 181, 0), boosted=(190, 180, 180))).advised.regime
        == "boosted"
    )
    assert (
        decide(study_of(baseline=(198, 190, 0), boosted=(190, 180, 180))).advised.regime
        == "baseline"
    )


def test_neither_a_collapsed_detector_nor_one_with_no_proof_is_advised():
    study = study_of(
        baseline=(198, 60, 0), pgd=(200, 200, None), certified=(200, 200, 200, ALWAYS_ALERTS)
    )
    assert decide(study).advised.regime == "baseline"
    assert "PGD-trained has no proof" in decision_chart(decide(study)).caption
    assert advice(decide(study_of(baseline=(198, 0, 0)))).startswith("None of these")


def test_the_overview_and_the_report_open_with_it():
    study = study_of(baseline=(198, 60, 0), certified=(190, 180, 170))
    page = visit("overview", study, flows="500000")
    assert page.title[0].value == "What should I deploy?"
    assert "about 5,000 a day" in text_of(page.markdown)
    assert "not possible flows" in text_of(page.caption)
    report = report_html(study).split("<body>")[1]
    assert report.index("Deploy Certified") < report.index("within an epsilon")


def test_a_study_from_before_the_real_attacker_keeps_its_overview():
    study = made_up_study({"baseline": [WORKS]})
    assert not has_decision(study)
    assert visit("overview", study).title[0].value == "Which detector should I use, and why?"


def test_it_does_not_say_deploy_of_a_detector_that_falls_or_of_a_study_in_training():
    study = study_of(baseline=(198, 60, 0))
    assert advice(decide(study)).startswith("No detector holds against this sender; Baseline does")
    waiting = replace(study, manifest=replace(study.manifest, regimes=("baseline", "monotone")))
    assert advice(decide(waiting)).startswith("Of the detectors that are ready so far, Baseline")
