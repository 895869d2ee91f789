"""Exports of trees, and of thresholds."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hardsight
from core.errors import HardsightError
from core.studies.live.export import export
from core.studies.live.lab import Lab, open_lab
from core.studies.store import OwnModelCard

DOCS = Path(__file__).parents[2] / "docs" / "commands.md"


def test_the_documented_scorer_gives_the_trees_scores(trained, tmp_path, monkeypatch):
    lab = open_lab(trained)
    monkeypatch.chdir(tmp_path)
    export(lab, "decision-tree", Path("exported-trees"))
    [code] = re.findall(r"```python\n([^`]*trees\.json[^`]*)```", DOCS.read_text())
    names = {}
    exec(code, names)
    scores = [names["scores"](x) for x in np.load("exported-trees/test.npz")["x"]]
    np.testing.assert_allclose(scores, lab.detector("decision-tree").scores(lab.test), atol=1e-12)


def test_the_threshold_is_the_one_that_keeps_the_budget(trained, tmp_path):
    hardsight.open_study(trained.name).export("baseline", tmp_path, budget=0.05)
    encoding = json.loads((tmp_path / "encoding.json").read_text())
    lab = open_lab(trained)
    rows = trained.encoder.rows(lab.dataset.validation)
    benign = trained.schema.benign_index
    probabilities = lab.detector("baseline").probabilities(rows[rows.y == benign])
    alerts = np.delete(probabilities, benign, 1).sum(1) > encoding["threshold"]
    assert 0.04 < alerts.mean() <= encoding["budget"] == 0.05


def test_a_folder_never_holds_two_models(trained, tmp_path):
    lab = open_lab(trained)
    folder = tmp_path / "out"
    for regime in ("decision-tree", "baseline", "decision-tree"):
        written = export(lab, regime, folder)
        assert set(folder.iterdir()) == set(written)
    (folder / "encoding.json").unlink()
    with pytest.raises(HardsightError, match="no part of an earlier export"):
        export(lab, "baseline", folder)
    (folder / "trees.json").write_text("{}")
    with pytest.raises(HardsightError, match="will not overwrite"):
        export(lab, "decision-tree", folder)


def test_an_own_model_is_refused(trained, tmp_path):
    manifest = replace(trained.manifest, own_models={"decision-tree": OwnModelCard("trees")})
    lab = Lab(replace(trained, manifest=manifest), open_lab(trained).dataset)
    with pytest.raises(HardsightError, match="your own model"):
        export(lab, "decision-tree", tmp_path / "out")
