"""The pages on a study with trees, a detector that only alerts, and a black box that is gone."""

from dataclasses import replace

import numpy as np
import pytest

from core import records
from core.audit.ledger import Band
from core.detector import ABSENT
from core.models.boosting import fit_boosted
from core.models.model import Model
from core.studies import store
from core.studies.live.flow import matching_flows
from core.studies.live.lab import open_lab
from core.studies.pieces import kinds
from core.studies.pieces.clean_scores import score_clean
from dashboard.figures import performance
from dashboard.figures.named import CHARTS
from dashboard.report import report_html
from tests.dashboard.test_pages import RESULTS, walk
from tests.visiting import app_at, text_of, visit


@pytest.fixture
def mixed(trained):
    """`mine` and `box` borrow the decision tree's results, except those that set them apart."""
    dataset = open_lab(trained).dataset
    rows = trained.encoder.rows(dataset.train[:400])
    rows = replace(rows, y=np.minimum(rows.y, 1))
    trees = fit_boosted(trained.schema, rows[:300], rows[300:], 0)
    assert trained.schema.benign_index == 0 and trees.base[2] == ABSENT
    mine = Model(0, trees=replace(trees, alerts_only=True))
    curve = trained.read(kinds.CURVE, "decision-tree", 0)
    made = {
        "model/mine/0": mine,
        "clean/mine/0": score_clean(dataset, trained.encoder, mine),
        "model/box/0": Model(0),
        "curve/box/0": replace(curve, band=Band(curve.band.radii, curve.band.worst)),
    }
    for piece in made.values():
        records.save(piece, store.piece_path(trained.folder, piece.digest))
    own = {
        "mine": store.OwnModelCard("trees", alerts_only=True),
        "box": store.OwnModelCard("black box"),
    }
    old = trained.manifest
    borrowed = {
        slot.replace("decision-tree", name): key for name in own for slot, key in old.pieces.items()
    }
    manifest = replace(
        old,
        regimes=(*old.regimes, *own),
        own_models=own,
        finished=old.finished | dict.fromkeys(own, 1),
        pieces=old.pieces | borrowed | {slot: piece.digest for slot, piece in made.items()},
    )
    store.write_manifest(trained.folder, manifest)
    return store.read_study(trained.folder)


def test_the_matrix_of_a_detector_that_only_alerts_has_two_columns(mixed):
    lab = open_lab(mixed)
    alerts = lab.detector("mine").probabilities(lab.test)[:, 0] < 0.5
    for view in performance.VIEWS:
        table = performance.regime_confusions(mixed, ["mine"], view).table
        assert table["Scored as"].tolist() == ["No alert", "Alert"] * 5
        assert table["Flows"].tolist()[1::2] == np.bincount(lab.test.y, alerts).tolist()
    expected = np.flatnonzero(alerts & (lab.test.y == 3))
    assert matching_flows(lab, "mine", (3, 1)).tolist() == expected.tolist() != []


@pytest.mark.slow
def test_every_results_page_and_figure_is_drawn(mixed):
    walk(mixed, RESULTS)
    for draw in CHARTS.values():
        draw(mixed, 0.1)
    assert "box: no proof" in report_html(mixed)


@pytest.mark.slow
def test_the_inspector_says_an_alert_and_only_the_missing_model_fails(mixed):
    for ask in ("why", "what-if", "nearest"):
        app = visit("inspector", mixed, regime="mine", among="alerts", ask=ask)
        assert "mine scores it an alert" in text_of(app.markdown)
    assert "mine would score this flow as" in text_of(app.markdown)
    flood = {"among": "cell", "true": "Flood", "scored": "Flood"}
    app = visit("inspector", mixed, regime="mine", ask="what-if", change="moves", **flood)
    assert app.metric[0].value == "Caught"
    assert app_at("inspector", dataset="demo", study=mixed.name, regime="box").run().error
