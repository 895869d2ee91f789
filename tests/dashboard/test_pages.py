"""Every page and tab, on every kind of study, without a browser."""

import runpy

import numpy as np
import pytest

from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import gather
from core.data.importing.stored import save_imported
from core.errors import HardsightError
from core.studies.live import lab
from core.studies.request import Request
from core.studies.results.scores import proven, radii
from core.studies.running.reference import REFERENCES
from core.studies.running.runner import run_study
from core.studies.store import open_study, piece_path
from dashboard import sharing
from dashboard.report import report_html
from tests.made_up import metered_table
from tests.made_up_study import Seed, made_up_study
from tests.visiting import app_at, button, control, drawn, ran, text_of, visit

RESULTS = {
    "overview": [{"compare": tab} for tab in ("attacked", "clean", "differences", "ranking")],
    "performance": [
        *({"view": view} for view in ("classes", "roc", "threshold", "training")),
        *({"cells": cells, "condition": "worst"} for cells in ("counts", "difference")),
    ],
    "robustness": [
        *({"angle": angle} for angle in ("bands", "trade-off", "transfer", "threats")),
        *({"angle": angle} for angle in ("unseen", "shaping", "units")),
        {"band": "evasion"},
    ],
    "samples": [{}],
    "attack_lab": [{}],
    "explanations": [{"method": method} for method in ("ranks", "regime", "shap", "agreement")],
    "datasets": [{}],
}
LIVE = {
    "inspector": [{"ask": ask, "among": "all"} for ask in ("why", "what-if", "nearest", "values")],
    "moves": [{}, {"attacker": "unlimited", "budget": "0.05"}],
}
pytestmark = pytest.mark.slow


def walk(study, pages):
    one_class = {"class": study.schema.classes[1]}
    views = [(page, params) for page, states in pages.items() for params in states]
    views += [("samples", {"lines": "true", **one_class}), ("explanations", one_class)]
    for page, params in views:
        app = visit(page, study, **params)
        assert app.title[0].value.endswith("?") and len(app.markdown[0].value) > 30
        assert control(app, "Study").value == study.name
        assert drawn(app), (page, params)


def test_a_run_leaves_the_keras_session_alone(monkeypatch):
    import keras

    app = visit("overview")
    cleared = []
    monkeypatch.setattr(keras.backend, "clear_session", lambda: cleared.append(True))
    ran(app)
    assert not cleared


@pytest.mark.parametrize("name", REFERENCES)
def test_results_pages_need_no_dataset(no_data, name):
    walk(open_study(name), RESULTS)
    assert report_html(open_study(name)).count('class="plot"') > 12


@pytest.mark.parametrize(
    ("paper", "key", "figures"),
    [
        ("al-essa-nsl-kdd", "al-essa-figure", ("scores", "pca", "ranks", "tuning")),
        ("al-essa-cicids17", "al-essa-figure", ("scores", "pca", "ranks", "tuning")),
        ("sauka-nsl-kdd", "sauka-figure", ("auc", "participation", "shap", "roc")),
    ],
)
def test_the_papers_page_needs_no_dataset(no_data, paper, key, figures):
    for state in (
        {"part": "tables"},
        {"part": "claims"},
        *({"part": "figures", key: each} for each in figures),
    ):
        app = visit("papers", paper=paper, **state)
        assert ("claims tested" in app.markdown[0].value) == (state["part"] == "claims")
        assert drawn(app)
        assert text_of(app.main.caption).startswith("Ours: reference-")
        assert ("not the paper's split" in text_of(app.main.info)) == ("cicids17" in paper)


def test_every_page_works_on_a_users_own_two_class_data(tmp_path):
    table = metered_table()
    table.assign(Label=(table["Label"] != "BENIGN").astype(int)).to_csv(
        tmp_path / "own.csv", index=False
    )
    save_imported(make_draft("own", gather([tmp_path / "own.csv"]), Choices("label", "0")))
    assert button(visit("overview", dataset="own"), "Train the recommended study")
    regimes = ("shaped", "deepfool", "linear-svm")
    study = run_study(Request("own", regimes=regimes, layers=(16,), learning_rate=0.01))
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
    app = visit("inspector", study, regime="linear-svm", ask="nearest", among="all")
    proven_safe, flipped = (float(metric.value) for metric in app.metric)
    assert 0 < proven_safe <= flipped


def test_the_attack_lab_follows_the_sidebar_and_art_agrees(demo):
    app = ran(button(visit("attack_lab", demo.study), "Run attack").click())
    before = app.metric[0].value
    assert ran(control(app, "Attack epsilon").set_value("0.3")).metric[0].value != before
    assert "agree on 100.0%" in ran(button(app, "Check with ART").click()).info[0].value


def test_the_audit_button_and_an_edit_answer(demo):
    assert (
        len(ran(button(visit("robustness", demo.study, angle="audit"), "Audit at").click()).metric)
        == 4
    )
    app = visit("inspector", demo.study, ask="what-if", among="all", feature="ttl")
    edited = ran(next(each for each in app.number_input if "Value" in each.label).set_value(1.0))
    assert "As edited" in edited.markdown[0].value
    assert "As edited" not in ran(button(edited, "Undo").click()).markdown[0].value


def test_a_live_page_offers_the_download_or_the_demo(no_data):
    lab._open_lab.cache_clear()
    app = visit("attack_lab")
    assert button(app, "Download")
    assert not button(ran(button(app, "simulated demo").click()), "Run attack").disabled


def test_visitors_see_only_what_is_shared(trained, no_data, monkeypatch):
    lab._open_lab.cache_clear()
    monkeypatch.setenv(sharing.VARIABLE, "reference-nsl-kdd-recommended")
    assert not drawn(visit("datasets", trained))
    app = visit("datasets", task="add")
    assert control(app, "Study").value == "reference-nsl-kdd-recommended"
    assert [tab.label for tab in app.tabs] == ["This dataset"] and not app.get("file_uploader")
    assert [(b.label, b.disabled) for b in visit("attack_lab").button] == [("Run attack", True)]
    with pytest.raises(HardsightError, match="read-only"):
        runpy.run_module("pages.train")


def test_a_damaged_study_can_still_be_trained_again_from_the_page(trained):
    piece_path(trained.folder, trained.manifest.pieces["curve/baseline/0"]).write_bytes(b"cut")
    assert "curve" in app_at("overview", study=trained.name).run().error[0].value
    assert button(visit("train", trained), "Start training")


def test_every_page_names_a_collapsed_detector():
    fragile, silent = Seed((20, 10), (700, 190)), Seed((0, 200), (0, 200), proven=0.8)
    study = made_up_study({"baseline": [fragile], "certified": [silent]})
    for page in ("overview", "performance", "robustness", "explanations", "datasets", "train"):
        assert "Certified catches nothing" in text_of(visit(page, study).warning)


def test_the_tour_quotes_the_guarantee_of_the_network_that_the_lab_attacks(kdd):
    [own, *others] = proven(kdd.study, "certified")[:, radii(kdd.study).index(0.1)]
    assert f"{own:.1%}" != f"{np.mean([own, *others]):.1%}"
    assert f"push it below {own:.1%}" in text_of(visit("tour", kdd.study, step="prove").markdown)
