"""`import hardsight`, as a researcher uses it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import hardsight
from dashboard.figures.named import CHARTS
from hardsight import HardsightError, HardsightWarning
from tests.made_up import sensor_table
from tests.running import as_json
from tests.visiting import drawn, visit

ROOT = Path(__file__).parents[1]
SMALL = {"layers": [16, 8], "learning_rate": 0.01}


def python(script, folder):
    return subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )


@pytest.fixture
def shipped():
    return hardsight.open_study("reference-demo-recommended")


@pytest.fixture
def office():
    hardsight.add_dataset("office", sensor_table(600), label="label", benign="normal")
    return hardsight.train("office", regimes="baseline", seeds=2, **SMALL)


def test_a_dataframe_imports_as_its_file_does(tmp_path):
    table = sensor_table().astype({"proto": "category", "packets": "Int64"})
    table.loc[3, "packets"] = pd.NA
    table.to_csv(tmp_path / "flows.csv", index=False)
    choices = {"label": "label", "benign": "normal", "split_time": "timestamp"}
    from_file = hardsight.add_dataset("a", tmp_path / "flows.csv", **choices)
    table["timestamp"] = pd.to_datetime(table["timestamp"])
    from_frames = hardsight.add_dataset("b", [table[:100], table[100:]], **choices)
    for field in ("classes", "features", "class_counts", "left_out", "repairs"):
        assert getattr(from_frames, field) == getattr(from_file, field)
    assert hardsight.datasets().loc["b", "present"]


def test_every_seed_can_be_checked(office, tmp_path):
    scores, test = office.scores().set_index("seed"), office.flows()
    assert office.name == "office-recommended-layers16x8-lr0.01"
    assert [w.shape[1] for w in office.keras_model("baseline").get_weights()[::2]] == [16, 8, 3]
    assert scores["macro_f1"].nunique() == 2
    for seed, row in scores.iterrows():
        predicted = office.score("baseline", test, model_seed=seed)["prediction"]
        assert row["macro_f1"] == pytest.approx(f1_score(test["label"], predicted, average="macro"))
        passed = predicted[test["label"] != "Normal"] == "Normal"
        assert row["clean_evasion_rate"] == pytest.approx(passed.mean())
        audit = office.audit("baseline", model_seed=seed)
        assert audit.evasion_rate == pytest.approx(row["evasion_rate"], abs=0.03)
        assert office.attack("baseline", "pgd", model_seed=seed).clean_accuracy == row["accuracy"]
    with pytest.raises(HardsightError, match="seeds 0 to 1 of baseline, and no seed 2"):
        office.audit("baseline", model_seed=2)


@pytest.mark.slow
def test_every_command_takes_a_models_seed(office, tmp_path):
    second = as_json("show", office.name)["regimes"]["baseline"]["by_seed"][1]
    chosen = ("--regime", "baseline", "--model-seed", 1)
    office.flows().to_csv(tmp_path / "test.csv", index=False)
    scored = as_json("score", office.name, tmp_path / "test.csv", *chosen, "--out", tmp_path / "o")
    attacked = as_json("attack", office.name, *chosen, "--attack", "fgsm")
    audited = as_json("audit", office.name, *chosen)
    assert scored["accuracy"] == attacked["clean_accuracy"] == second["accuracy"]
    assert (audited["model_seed"], audited["clean_accuracy"]) == (1, second["accuracy"])
    office.export("baseline", tmp_path / "out", model_seed=1)
    assert json.loads((tmp_path / "out/encoding.json").read_text())["model_seed"] == 1


def test_scoring_keeps_a_frames_index_and_says_what_is_wrong(shipped):
    flows = shipped.flows().iloc[[5, 5, 2]].astype({"ttl": object}).assign(prediction="mine")
    flows.iloc[2, flows.columns.get_loc("ttl")] = "many"
    with pytest.warns(HardsightWarning) as told:
        scored = shipped.score("certified", flows)
    assert scored.index.tolist() == [5, 5, 2] and (scored["prediction_"] == "mine").all()
    assert scored["prediction"].tolist() == [*flows["label"][:2], None]
    assert "'ttl' is not a number" in scored["problem"].iloc[2]
    assert "1 rows could not be scored" in str(told[0].message)


def test_the_judge_gives_a_researchers_attack_what_it_gives_ours(shipped):
    ours = shipped.attack("baseline", "pgd", rows=300)
    theirs = shipped.judge("baseline", ours.flows()[::-1])
    assert (theirs.rows, theirs.refused_rows) == (300, 0)
    assert theirs.accuracy == ours.accuracy < ours.clean_accuracy
    too_far = shipped.judge("baseline", shipped.flows().assign(window_size=1))
    assert too_far.accuracy == too_far.clean_accuracy and "beyond" in too_far.warnings[0]
    encoded = shipped.encode(shipped.flows())
    assert shipped.judge("baseline", np.clip(encoded + 0.1, 0, 1)).refused_rows == 0
    for wrong, cause in (
        (encoded[:5], "shape of the test rows"),
        (shipped.flows().iloc[[1, 1]], "at most once"),
        (shipped.flows().assign(ttl=np.nan), "'ttl' is empty"),
    ):
        with pytest.raises(HardsightError, match=cause):
            shipped.judge("baseline", wrong)


@pytest.mark.slow
def test_an_own_regime_is_keyed_by_its_rows_and_stands_beside_ours(office):
    def computed(rows):
        seen = []
        office.add_regime("mine", rows=rows, on_progress=seen.append)
        return seen[-1].computed

    train = office.flows("train")
    extra = train.assign(bytes=train["bytes"] * 3)
    assert computed(extra) > 0 == computed(extra.copy())
    before = office.keras_model("mine").get_weights()[0]
    extra.loc[7, "bytes"] += 1000
    assert computed(extra) > 0 and (office.keras_model("mine").get_weights()[0] != before).any()
    office = hardsight.train("office", regimes="noise", seeds=3, **SMALL)
    assert office.regimes == {"baseline": 3, "noise": 3, "mine": 3}
    assert "mine" in office.figure("attacked").layout.yaxis.ticktext
    for page in ("overview", "performance", "robustness", "samples", "explanations", "inspector"):
        assert drawn(visit(page, dataset="office", study=office.name, regime="mine", among="all"))


def test_an_own_regime_never_learns_a_test_flow(office, shipped):
    rows = pd.concat([office.flows("train")[:50], office.flows("test")[:9]])
    with pytest.warns(HardsightWarning, match="9 rows are test or validation flows"):
        office.add_regime("mine", rows=rows)
    for name, given, cause in (
        ("pgd", rows[:50], "cannot name"),
        ("other", rows[:50].drop(columns="label"), "have no class"),
        ("other", rows[50:], "no model may learn"),
    ):
        with pytest.raises(HardsightError, match=cause):
            office.add_regime(name, rows=given)
    with pytest.raises(HardsightError, match="read-only"):
        shipped.add_regime("mine", rows=shipped.flows("train"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"layers": []}, "Layers are 1 to"),
        ({"layers": [64.5]}, "whole numbers"),
        ({"learning_rate": 0}, "learning rate must be above 0"),
        ({"robust_weight": 2}, "robust weight must be"),
        ({"layers": [8], "tune": 2}, "Tuning chooses"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(HardsightError, match=cause):
        hardsight.train("demo", **settings)


@pytest.mark.slow
def test_a_network_may_have_one_hidden_layer_and_another_robust_weight():
    hardsight.add_dataset("office", sensor_table(600), label="label", benign="normal")
    light, heavy = (
        hardsight.train("office", regimes="certified", layers=[16], robust_weight=weight)
        for weight in (0.1, 0.9)
    )
    assert light.name != heavy.name
    first, second = (each.keras_model("certified").get_weights() for each in (light, heavy))
    assert len(first) == 4 and (first[0] != second[0]).any()


@pytest.mark.parametrize("name", CHARTS)
def test_a_figure_stands_alone(shipped, name):
    figure = shipped.figure(name)
    assert figure.data and figure.layout.title.text


@pytest.mark.slow
def test_importing_is_light_and_working_leaves_the_process_alone(tmp_path):
    result = python(
        """
import os, sys
import numpy as np, threadpoolctl
import hardsight
heavy = {"tensorflow", "pandas", "pyarrow", "plotly", "sklearn", "scipy", "streamlit"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
threadpoolctl.threadpool_limits(2)
def state():
    blas = [p["num_threads"] for p in threadpoolctl.threadpool_info() if "numpy" in p["filepath"]]
    ours = [os.environ.get(name) for name in ("KERAS_BACKEND", "TF_CPP_MIN_LOG_LEVEL")]
    return blas, ours, np.random.get_state()[1].tolist()
before = state()
study = hardsight.open_study("reference-demo-recommended")
study.score("baseline", study.flows())
study.attack("baseline", "fgsm")
from core.studies.live.flow import flow_at
flow_at(study._lab(), "test", 0).attribution("baseline", "shap")
assert state() == before
""",
        tmp_path,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["core", "dashboard"])
def test_a_users_module_that_shadows_ours_is_named(name, tmp_path):
    (tmp_path / f"{name}.py").touch()
    message = python("import hardsight", tmp_path).stderr.splitlines()[-1]
    assert f"{name}.py is found first. Rename" in message


def test_no_error_of_the_core_names_a_flag():
    sources = list((ROOT / "core").rglob("*.py"))
    assert len(sources) > 50
    assert not [p.name for p in sources if re.search(r"[\s\"']--[a-z]{2}", p.read_text())]


@pytest.mark.slow
def test_the_guides_examples_run(tmp_path):
    sensor_table(800).to_csv(tmp_path / "flows.csv", index=False)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)
    assert len(blocks) >= 5
    result = python("\n".join(blocks), tmp_path)
    assert result.returncode == 0, result.stderr
