"""Every page and tab, on every kind of study, without a browser."""

import runpy
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from core.data.imported import save_imported
from core.data.own.gathering import gather
from core.data.own.importing import Choices, make_draft
from core.errors import HardsightError
from core.studies import lab
from core.studies.reference import REFERENCES
from core.studies.request import Request
from core.studies.runner import run_study
from core.studies.store import open_study, piece_path
from dashboard import sharing
from dashboard.report import report_html
from tests.made_up import metered_table

APP = Path(__file__).parents[1] / "dashboard" / "app.py"
RESULTS = {
    "overview": [{}],
    "performance": [{"view": v} for v in ("By class", "ROC", "Alert threshold", "Training")]
    + [
        {"view": "Confusion", "cells": c, "condition": "worst"}
        for c in ("Counts", "Difference from the baseline")
    ],
    "robustness": [
        {"angle": a}
        for a in (
            "Bands",
            "Trade-off",
            "Transfer",
            "Threat models",
            "Unseen attacks",
            "Shaping",
            "Raw units",
        )
    ]
    + [{"angle": "Bands", "band": "evasion"}],
    "samples": [{}, {"lines": True, "class": 1}],
    "explanations": [{"method": m} for m in ("Ranks", "One regime", "SHAP", "Agreement")]
    + [{"method": "Ranks", "class": 1}],
    "datasets": [{}],
}
LIVE = {
    "inspector": [
        {"ask": a, "among": "all"} for a in ("Why", "What if", "Nearest change", "Values")
    ]
}


def opened(study=None, dataset=None):
    app = AppTest.from_file(APP, default_timeout=120)
    if study or dataset:
        app.session_state["dataset"] = dataset or study.manifest.about.name
    if study:
        app.session_state["study"] = study.name
    return ran(app)


def visit(page, study=None, app=None, **state):
    app = (app or opened(study)).switch_page(f"../pages/{page}.py")
    for key, value in state.items():
        app.session_state[key] = value
    return ran(app)


def ran(element):
    app = element.run()
    assert not app.exception, app.exception[0].stack_trace
    assert not app.error, app.error[0].value
    return app


def button(app, label):
    return next(each for each in app.button if label in each.label)


def drawn(app):
    return len(app.get("plotly_chart")) + len(app.dataframe) + len(app.table)


def walk(study, pages):
    app = opened(study)
    for page, states in pages.items():
        for state in states:
            visit(page, app=app, **state)
            assert app.title[0].value.endswith("?") and len(app.markdown[0].value) > 30
            assert app.selectbox(key="study").value == study.name
            assert drawn(app), (page, state)


@pytest.mark.parametrize("name", REFERENCES)
def test_results_pages_need_no_dataset(no_data, name):
    walk(open_study(name), RESULTS)
    assert report_html(open_study(name)).count('class="plot"') > 12


@pytest.mark.parametrize(
    ("paper", "key", "figures"),
    [
        ("Al-Essa, NSL-KDD", "al-essa-figure", ("2: scores", "3: PCA", "4: ranks", "Tuning")),
        (
            "Sauka, NSL-KDD",
            "sauka-figure",
            ("Equation 12", "8: participation", "9, A6, A7: SHAP", "A1 to A5: ROC"),
        ),
    ],
)
def test_the_papers_page_needs_no_dataset(no_data, paper, key, figures):
    for state in (
        {"part": "Tables"},
        {"part": "Claims"},
        *({"part": "Figures", key: each} for each in figures),
    ):
        app = visit("papers", paper=paper, **state)
        assert "published figures agree" in app.markdown[0].value and drawn(app)


def test_every_page_works_on_a_users_own_two_class_data(tmp_path):
    table = metered_table()
    table.assign(Label=(table["Label"] != "BENIGN").astype(int)).to_csv(
        tmp_path / "own.csv", index=False
    )
    save_imported(make_draft("own", gather([tmp_path / "own.csv"]), Choices("label", "0")))
    assert button(opened(dataset="own"), "Train the recommended study")
    study = run_study(Request("own", regimes=("shaped", "deepfool", "linear-svm")))
    walk(study, RESULTS | LIVE)
    for attack in ("shaping", "pgd", "search"):
        assert (
            drawn(
                ran(
                    button(
                        visit("attack_lab", study, regime="linear-svm", attack=attack), "Run attack"
                    ).click()
                )
            )
            >= 4
        )
    assert "No proof" in [
        metric.value
        for metric in visit(
            "inspector", study, regime="linear-svm", ask="Nearest change", among="all"
        ).metric
    ]


def test_the_attack_lab_follows_the_sidebar_and_art_agrees(demo):
    app = ran(button(visit("attack_lab", demo.study), "Run attack").click())
    before = app.metric[0].value
    assert ran(app.select_slider(key="epsilon").set_value(0.3)).metric[0].value != before
    assert "agree on 100.0%" in ran(button(app, "Check with ART").click()).info[0].value


def test_the_audit_button_and_an_edit_answer(demo):
    assert (
        len(
            ran(
                button(visit("robustness", demo.study, angle="Audit now"), "Audit at").click()
            ).metric
        )
        == 3
    )
    app = visit("inspector", demo.study, ask="What if", among="all", feature="ttl")
    edited = ran(next(each for each in app.number_input if "Value" in each.label).set_value(1.0))
    assert "As edited" in edited.markdown[0].value
    assert "As edited" not in ran(button(edited, "Undo").click()).markdown[0].value


def test_the_tour_runs_offline_and_starts_over(no_data):
    lab._open_lab.cache_clear()
    app, questions = visit("tour"), []
    for step in range(6):
        questions.append(app.title[0].value)
        assert len(app.get("plotly_chart")) == 1 and "simulated" in app.main.caption[-1].value
        ran(button(app, "Next" if step < 5 else "Start over").click())
    assert len(set(questions)) == 6 and app.title[0].value == questions[0]


def test_a_live_page_offers_the_download_or_the_demo(no_data):
    lab._open_lab.cache_clear()
    app = visit("attack_lab")
    assert button(app, "Download")
    assert button(ran(button(app, "simulated demo").click()), "Run attack")


def test_visitors_see_only_what_is_shared(trained, no_data, monkeypatch):
    lab._open_lab.cache_clear()
    monkeypatch.setenv(sharing.VARIABLE, "reference-nsl-kdd-recommended")
    app = visit("datasets", trained, task="Add your own")
    assert app.selectbox(key="study").value == "reference-nsl-kdd-recommended"
    assert [tab.label for tab in app.tabs] == ["This dataset"] and not app.get("file_uploader")
    assert not visit("attack_lab").button
    with pytest.raises(HardsightError, match="read-only"):
        runpy.run_module("pages.train")


def test_a_damaged_study_can_still_be_trained_again_from_the_page(trained):
    piece_path(trained.folder, trained.manifest.pieces["curve/baseline/0"]).write_bytes(b"cut")
    app = AppTest.from_file(APP, default_timeout=120)
    app.session_state["dataset"], app.session_state["study"] = "demo", trained.name
    assert "curve" in app.run().error[0].value
    assert button(visit("train", app=app), "Start training")
