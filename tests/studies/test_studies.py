import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from core import records
from core.errors import HardsightError
from core.records import DamagedError
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.audit import AuditRequest, audit
from core.studies.live.lab import model_of, open_lab
from core.studies.pieces import kinds
from core.studies.pieces.additions import add_counterfactuals
from core.studies.pieces.clean_scores import CleanScores, alert_scores
from core.studies.request import Request
from core.studies.results.description import describe_study
from core.studies.results.scores import attacked_scores
from core.studies.running import runner
from core.studies.running.runner import run_study
from core.studies.running.workers import Workers
from core.studies.store import (
    FORMAT,
    delete_study,
    list_studies,
    open_study,
    piece_path,
    study_lock,
)

BASELINE_ONLY = ("baseline",)


def run(request, workers=None):
    seen = []
    return run_study(request, workers, seen.append), seen[-1]


def test_a_repeat_computes_nothing(trained):
    again, progress = run(Request("demo", regimes=BASELINE_ONLY))
    assert progress.computed == 0 < progress.reused
    assert describe_study(again) == describe_study(trained)


@pytest.mark.slow
def test_a_new_radius_is_a_new_study_that_reuses_the_baseline(trained):
    other, progress = run(Request("demo", regimes=BASELINE_ONLY, epsilon=0.05))
    same = {
        slot
        for slot, key in other.manifest.pieces.items()
        if trained.manifest.pieces.get(slot) == key
    }
    assert other.name == "demo-recommended-eps0.05"
    assert {"model/baseline/0", "importance/baseline/0"} <= same and "curve/baseline/0" not in same
    assert progress.reused == len(same) - 1  # the rows are no task
    delete_study(trained.name)
    assert attack(open_lab(other), AttackRequest("baseline", "fgsm")).request.epsilon == 0.05


@pytest.mark.slow
def test_more_seeds_extend_a_study_and_give_intervals(trained):
    run(Request("demo", regimes=BASELINE_ONLY, name="two"))
    study, _ = run(Request("demo", regimes=BASELINE_ONLY, name="two", seeds=2))
    first, second = study.read_seeds(kinds.MODEL, "baseline")
    assert (
        first.network.digest
        == model_of(trained, "baseline").network.digest
        != second.network.digest
    )
    assert describe_study(study)["regimes"]["baseline"]["intervals"]["robust_accuracy"] > 0


@pytest.mark.parametrize("change", [{"epsilon": 0.3}, {"recipe": "sauka"}, {"tune": 2}])
def test_another_change_under_the_same_name_is_refused(trained, change):
    with pytest.raises(HardsightError, match="exists, and differs"):
        run_study(Request("demo", name=trained.name, **change))
    assert open_study(trained.name).manifest == trained.manifest


@pytest.mark.slow
def test_no_test_row_shapes_a_model_and_changed_data_is_never_stale(trained, demo, monkeypatch):
    changed = replace(
        demo.dataset,
        test=replace(demo.dataset.test, raw=demo.dataset.test.raw * np.append(1, [50] * 11)),
    )
    monkeypatch.setattr(runner, "load_dataset", lambda _: changed)
    with pytest.raises(HardsightError, match="its data"):
        run_study(Request("demo"))
    other, _ = run(Request("demo", regimes=("pgd",), name="other"))
    assert other.encoder == trained.encoder
    assert other.manifest.pieces["model/pgd/0"] == trained.manifest.pieces["model/pgd/0"]
    assert (
        describe_study(other)["regimes"]["pgd"]["accuracy"]
        < describe_study(trained)["regimes"]["pgd"]["accuracy"]
    )


def test_added_rows_come_from_training_rows_with_the_right_labels(trained, demo):
    train, counts = demo.dataset.train, np.array(trained.manifest.class_counts["train"])
    found, noise = (trained.read(kinds.ADDED, kind, 0) for kind in ("cf", "noise"))
    assert (
        model_of(trained, "pgd").class_counts
        == model_of(trained, "noise").class_counts
        == tuple(2 * counts)
    )
    assert model_of(trained, "cf-flip").class_counts == tuple(
        counts + np.bincount(found.as_found.predicted, minlength=5)
    )
    assert np.abs(noise.x - trained.encoder.encode(train.raw)).max() == pytest.approx(0.1, abs=1e-6)
    fewer = add_counterfactuals(trained.encoder, train, model_of(trained, "baseline"), 3, 0.16)
    assert len(fewer.x) / len(train) == pytest.approx(0.16, abs=0.005)


@pytest.mark.parametrize("damage", ["truncate", "edit", "remove"])
def test_a_damaged_piece_is_named_and_then_rebuilt(trained, damage):
    before, path = (
        describe_study(trained),
        piece_path(trained.folder, trained.manifest.pieces["clean/pgd/0"]),
    )
    if damage == "truncate":
        path.write_bytes(path.read_bytes()[:200])
    elif damage == "edit":
        arrays = dict(np.load(path))
        np.savez(path, **arrays | {"a0": arrays["a0"] + 1})
    else:
        path.unlink()
    with pytest.raises(DamagedError, match="clean/pgd/0"):
        describe_study(trained)
    rebuilt, progress = run(Request("demo", regimes=BASELINE_ONLY))
    assert progress.computed == 1
    assert damage == "remove" or "clean/pgd/0" in progress.notes[0]
    assert describe_study(rebuilt) == before


def test_a_cut_manifest_is_named_and_rebuilt_from_the_pieces(trained):
    (trained.folder / "manifest.json").write_text('{"format": 1, "ab')
    assert "damaged" in list_studies()[1][trained.name]
    run(Request("demo", regimes=BASELINE_ONLY))
    rebuilt, progress = run(Request("demo", regimes=tuple(trained.regimes)))
    assert (progress.computed, rebuilt.regimes) == (0, trained.regimes)


def edit_manifest(study, **changes):
    path = study.folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_newer_format_is_refused_and_left_alone(trained):
    edit_manifest(trained, format=FORMAT + 1)
    for action in (lambda: open_study(trained.name), lambda: run_study(Request("demo"))):
        with pytest.raises(HardsightError, match="Upgrade"):
            action()


def test_a_strangers_study_runs_no_code_and_reads_no_other_file(trained, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    path = piece_path(trained.folder, trained.manifest.pieces["clean/pgd/0"])
    np.savez(path, json=np.array([Trap()], object), checksum="")
    with pytest.raises(DamagedError):
        records.load(CleanScores, path)
    assert not (tmp_path / "sprung").exists()
    edit_manifest(trained, pieces={**trained.manifest.pieces, "rows": "../../elsewhere"})
    with pytest.raises(DamagedError, match="not a key"):
        open_lab(open_study(trained.name))


def test_a_copied_study_works_elsewhere_with_its_trees(trained, tmp_path, monkeypatch, no_data):
    expected = describe_study(trained)["regimes"]["decision-tree"]["accuracy"]
    shutil.move(trained.folder, tmp_path / "elsewhere" / "gift")
    monkeypatch.setenv("HARDSIGHT_ARTIFACTS", str(tmp_path / "elsewhere"))
    lab = open_lab(open_study("gift"))
    outcome, found = (
        attack(lab, AttackRequest("decision-tree", "pgd")),
        audit(lab, AuditRequest("decision-tree")),
    )
    assert {path.suffix for path in lab.study.folder.rglob("*.*")} == {".json", ".npz"}
    assert outcome.before.accuracy == expected and "transferred from Baseline" in outcome.setting
    assert 0 < found.certified_accuracy <= found.robust_accuracy <= outcome.after.accuracy


@pytest.mark.parametrize(
    "name", ["../up", "a/b", "", ".hidden", "reference-x", "datasets", "C:\\x"]
)
def test_a_name_cannot_lead_outside_the_artifacts_folder(name):
    with pytest.raises(HardsightError):
        Request("demo", name=name)


def test_a_folder_that_is_no_study_is_not_written_into(artifacts):
    (artifacts / "notes").mkdir(parents=True)
    (artifacts / "notes" / "mine.txt").write_text("keep")
    with pytest.raises(HardsightError, match="not a study"):
        run_study(Request("demo", name="notes"))


def test_shipped_and_busy_studies_cannot_be_deleted(trained):
    with pytest.raises(HardsightError, match="ships"):
        delete_study("reference-demo-recommended")
    with study_lock(trained.name), pytest.raises(HardsightError, match="being trained"):
        delete_study(trained.name)
    delete_study(trained.name)
    assert not trained.folder.exists()


def test_stored_figures_equal_live_ones(trained):
    lab = open_lab(trained)
    for name in ("fgsm", "pgd"):
        assert (
            attack(lab, AttackRequest("pgd", name, 0.05)).after.counts
            == attacked_scores(trained, "pgd", 0.05, name).counts[0]
        ).all()
    assert audit(lab, AuditRequest("pgd")).robust_accuracy == pytest.approx(
        attacked_scores(trained, "pgd", 0.1).accuracy[0], abs=0.002
    )


@pytest.mark.parametrize("budget", [0, 0.005, 0.05, 0.1])
def test_the_alert_threshold_spends_its_budget_on_validation_rows(demo, budget):
    quiet = demo.study.encoder.rows(demo.dataset.validation[demo.dataset.validation.y == 0])
    scores = alert_scores(demo.detector("baseline").probabilities(quiet), 0)
    threshold = demo.study.read(kinds.CLEAN, "baseline", 0).threshold(budget)
    assert np.mean(scores > threshold * 1.001) <= budget < np.mean(scores > threshold * 0.999)


@pytest.mark.slow
def test_tuning_is_used_by_every_regime_and_resumes():
    request = Request("demo", "al-essa", ("noise",), tune=3, max_parameters=8000)
    study, _ = run(request, Workers(jobs=1))
    shapes = [
        [w.shape for w, _ in model_of(study, regime).network.layers] for regime in study.regimes
    ]
    assert shapes[0] == shapes[1] and model_of(study, "noise").network.cost <= 8000
    piece_path(study.folder, study.manifest.pieces["trial/2"]).unlink()
    assert run(request)[1].computed == 1


def test_one_piece_cannot_pose_as_another(trained):
    source, target = (
        piece_path(trained.folder, trained.manifest.pieces[f"curve/{r}/0"])
        for r in ("pgd", "baseline")
    )
    shutil.copyfile(source, target)
    with pytest.raises(DamagedError, match="curve/baseline/0"):
        describe_study(trained)


@pytest.mark.slow
def test_a_study_that_was_copied_in_supplies_no_piece_to_ones_own(trained):
    trained.folder.rename(trained.folder.with_name("gift"))
    assert run(Request("demo", regimes=BASELINE_ONLY, name="mine"))[1].reused == 0


def test_nothing_shows_until_the_baseline_does(trained):
    edit_manifest(trained, finished={"pgd": 1})
    assert open_study(trained.name).regimes == {}


def test_saved_flows_carry_the_verdict_that_they_get_as_flows(demo):
    outcome = attack(demo, AttackRequest("baseline", "deepfool", threat="unconstrained"))
    flows, encoder = outcome.flows(), demo.study.encoder
    again = demo.detector("baseline").scores(encoder.inputs(outcome.verdict.raw)).argmax(1)
    assert flows["prediction"].tolist() == [encoder.schema.classes[each] for each in again]
    assert (flows["prediction"] != flows["blended_prediction"]).any()
    assert "blends categories" in outcome.warnings[0]
