"""What release 0.1.0 stored opens whole, scores the same, and can be extended.

`format-1.zip` was made by that release, from `sensor_table(400)` as flows.csv:

    hardsight data add office flows.csv --label label --benign normal
    hardsight train office --name released --regimes pgd,cf-aug,certified,decision-tree \\
        --tune 2 --max-parameters 5000

It also holds what `show`, `score`, `attack` and `audit` then gave.
"""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import hardsight
from core.models import model
from core.studies import store
from core.studies.pieces import kinds

SETTINGS = {"name": "released", "regimes": "baseline", "tune": 2, "max_parameters": 5000}
pytestmark = pytest.mark.filterwarnings("ignore::hardsight.HardsightWarning")


@pytest.fixture
def released(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path)
    return hardsight.open_study("released")


@pytest.fixture
def then(released, tmp_path):
    return lambda command: json.loads((tmp_path / f"{command}.json").read_text())


def assert_holds(now, then, tolerance=1e-9):
    """Every key of `then` is in `now`, with its value."""
    for key, value in then.items():
        if isinstance(value, dict):
            assert_holds(now[key], value, tolerance)
        elif isinstance(value, float):
            assert key == "seconds" or now[key] == pytest.approx(value, abs=tolerance), key
        else:
            assert json.loads(json.dumps(now[key])) == value, key


def train(**more):
    seen = []
    return hardsight.train("office", **SETTINGS | more, on_progress=seen.append), seen[-1]


def renewed(study):
    """Its slots of the tree, and of kinds that format 1 lacked or computed in another way."""
    newer = (kinds.REAL_ATTACKER, kinds.CLOUD, kinds.CURVE, kinds.SHAP)
    return {
        slot
        for slot in store.read_study(study.folder).manifest.pieces
        if slot.split("/")[0] in [kind.name for kind in newer] or "/decision-tree/" in slot
    }


def test_it_opens_whole_and_is_left_unchanged(released, then, tmp_path):
    before = (released.folder / store.MANIFEST).read_bytes()
    assert_holds(released.describe(), then("show"))
    assert_holds(vars(released.attack("pgd", "pgd")), then("attack"), 1e-5)
    audit = vars(released.audit("certified"))
    assert_holds(audit, then("audit") | {"warnings": list(audit["warnings"])})
    released.score_file("certified", tmp_path / "flows.csv", tmp_path / "again.csv")
    again, scored = (pd.read_csv(tmp_path / name) for name in ("again.csv", "scored.csv"))
    pd.testing.assert_frame_equal(again, scored, atol=1e-5)
    released.report(tmp_path / "report.html")
    assert (released.folder / store.MANIFEST).read_bytes() == before


@pytest.mark.slow
def test_it_is_extended_without_training_anything_again(released, then):
    slots = store.read_study(released.folder).manifest.pieces
    study, progress = train()
    assert progress.reused >= len(slots.keys() - renewed(study)) - 1  # the rows are no task
    # One more is a working radius, should a regime have collapsed.
    assert progress.computed - len(renewed(study)) in (0, 1)
    shown = then("show")
    tree_then = shown["regimes"].pop("decision-tree")
    assert_holds(study.describe(), shown)
    tree = study.describe()["regimes"]["decision-tree"]
    assert tree_then["certified_accuracy"] is None
    assert tree["certified_accuracy"] == pytest.approx(tree["robust_accuracy"])
    manifest = store.read_study(study.folder).manifest
    assert (manifest.format, manifest.inherited) == (store.FORMAT, ())
    assert len(list(study.folder.glob("pieces/*"))) == len(set(manifest.pieces.values()))
    first = study.scores()
    scores = train(seeds=2, regimes="fgsm")[0].scores()
    kept = scores[(scores["seed"] == 0) & (scores["regime"] != "fgsm")].reset_index(drop=True)
    pd.testing.assert_frame_equal(kept, first)
    assert len(scores) == 12


@pytest.mark.slow
def test_results_of_a_model_that_had_to_be_trained_again_are_not_taken_over(released):
    stored = store.read_study(released.folder)
    store.piece_path(stored.folder, stored.manifest.pieces["model/certified/0"]).write_text("cut")
    results = {slot for slot in stored.manifest.pieces if slot.endswith("/certified/0")}
    study, progress = train()
    assert progress.computed - len(results | renewed(study)) in (0, 1)


def test_a_model_that_is_stored_by_name_is_fitted_once(released, monkeypatch):
    lab = released._lab()
    named = lab.study.read(kinds.MODEL, "decision-tree", 0)
    first = named.detector(lab.study.encoder, lab.dataset.train)
    monkeypatch.delattr(model, "fit_classical")
    assert named.detector(lab.study.encoder, lab.dataset.train).digest == first.digest
    assert released.audit("decision-tree").certified_accuracy > 0
