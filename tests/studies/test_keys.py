"""What a piece's key depends on, and what it must not."""

from dataclasses import dataclass, make_dataclass, replace

import numpy as np
import pytest

from core.metrics import Scores
from core.models.objectives import Certified, Objective
from core.records import Record
from core.studies.pieces import kinds
from core.studies.request import Request
from core.studies.running import runner
from core.studies.running.runner import run_study
from core.studies.running.task_graph import TaskGraph


def test_a_digest_covers_the_type_and_leaves_out_prose_and_defaults(demo):
    @dataclass(frozen=True)
    class Note(Record):
        size: int

    grown = make_dataclass("Note", [("size", int), ("more", int, 0)], bases=(Record,), frozen=True)
    assert Note(3).digest == grown(3).digest != grown(3, 1).digest
    assert Objective(robust_weight=0.5).digest != Certified(robust_weight=0.5).digest
    ttl = demo.study.schema["ttl"]
    assert ttl.digest == replace(ttl, about="Hops left").digest != replace(ttl, high=64.0).digest


@pytest.mark.slow
def test_a_stronger_audit_retrains_no_model(trained, monkeypatch):
    monkeypatch.setattr(kinds, "CURVE", replace(kinds.CURVE, revision=kinds.CURVE.revision + 1))
    after = run_study(Request("demo", regimes=("baseline",))).manifest.pieces
    changed = {slot for slot, key in trained.manifest.pieces.items() if after[slot] != key}
    assert changed == {f"curve/{regime}/0" for regime in trained.regimes}


def test_reworded_prose_computes_nothing_and_is_shown(trained, demo, monkeypatch):
    schema = demo.dataset.schema
    features = tuple(replace(feature, about="Reworded") for feature in schema.features)
    reworded = replace(
        demo.dataset,
        about=replace(demo.dataset.about, description="Reworded"),
        schema=replace(schema, features=features),
    )
    monkeypatch.setattr(runner, "load_dataset", lambda _: reworded)
    study = run_study(Request("demo", regimes=("baseline",)))
    assert study.manifest.pieces == trained.manifest.pieces
    assert study.schema["ttl"].about == study.manifest.about.description == "Reworded"


@pytest.mark.parametrize("regime", ["pgd", "certified"])
def test_todays_code_gives_a_shipped_audit_curve_under_its_key(demo, regime):
    """If the figures differ, raise the curve's revision. If the key does, rebuild the studies."""
    study = demo.study
    graph = TaskGraph(demo.dataset, study.manifest)
    task = next(task for task in graph.results(regime, 0) if task.kind is kinds.CURVE)
    models = {kinds.MODEL.slot(r, 0): study.read(kinds.MODEL, r, 0) for r in ("baseline", regime)}
    assert task.key(models) == study.manifest.pieces[task.slot]
    now = task.function(**task.resolved(models)).band
    shipped = study.read(kinds.CURVE, regime, 0).band
    rows = 2 / len(demo.test)  # other processors round differently
    for found, stored in (
        (Scores(now.worst, 0).accuracy, Scores(shipped.worst, 0).accuracy),
        (Scores(now.worst, 0).evasion_rate, Scores(shipped.worst, 0).evasion_rate),
        (now.proven_accuracy, shipped.proven_accuracy),
    ):
        np.testing.assert_allclose(found, stored, atol=2.5 * rows)
