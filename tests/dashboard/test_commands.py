import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from core.compiled import tf
from core.data.builtin.table import BUILT_IN
from core.data.dataset import to_frame
from core.studies.store import own_mark
from dashboard.cli import app
from tests.made_up import sensor_table
from tests.running import as_json, hardsight, refusal

DEMO = "reference-demo-recommended"
ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def test_an_export_lets_other_tools_check_what_show_says(demo, tmp_path):
    shown = as_json("show", DEMO)
    assert (
        hardsight("export", DEMO, "--regime", "hardened", "--out", tmp_path / "out").returncode == 0
    )
    test, encoding = (
        np.load(tmp_path / "out/test.npz"),
        json.loads((tmp_path / "out/encoding.json").read_text()),
    )
    predicted = np.argmax(tf.keras.models.load_model(tmp_path / "out/model.keras")(test["x"]), 1)
    scores = shown["regimes"]["hardened"]
    assert scores["macro_f1"] == pytest.approx(f1_score(test["y"], predicted, average="macro"))
    assert list(scores["f1"].values()) == pytest.approx(
        f1_score(test["y"], predicted, average=None)
    )
    assert {"seeds", "accuracy", "weighted_f1", "false_alarm_rate"} <= set(scores)
    assert (shown["rows"]["test"], shown["classes"], len(shown["features"])) == (
        len(predicted),
        encoding["classes"],
        12,
    )
    ttl, raw = encoding["numeric"]["ttl"], to_frame(demo.study.schema, demo.test.raw)["ttl"]
    np.testing.assert_allclose(
        test["x"][:, encoding["columns"].index("ttl")],
        np.clip((np.log1p(raw) - ttl["offset"]) / ttl["span"], 0, 1),
        atol=1e-6,
    )
    assert test["numeric"].tolist() == ["=" not in name for name in encoding["columns"]]


def test_attacked_flows_score_as_the_attack_said(tmp_path):
    out, common = tmp_path / "flows.csv", (DEMO, "--regime", "baseline")
    found = as_json(
        "attack",
        *common,
        "--attack",
        "pgd",
        "--epsilon",
        0.3,
        "--threat",
        "realistic",
        "--rows",
        500,
        "--out",
        out,
    )
    assert found["rows"] == len(pd.read_csv(out)) == 500 and found["seconds"] > 0
    assert (
        found["accuracy"] < found["clean_accuracy"]
        and found["evasion_rate"] > found["clean_evasion_rate"]
    )
    assert (
        as_json("score", DEMO, out, *common[1:], "--out", tmp_path / "scored.csv")["accuracy"]
        == found["accuracy"]
    )


def test_audit_bounds_the_figure_from_both_sides():
    found = as_json("audit", DEMO, "--regime", "certified")
    assert 0.9 < found["certified_accuracy"] <= found["robust_accuracy"] < found["clean_accuracy"]
    assert found["evasion_rate"] <= found["certified_evasion_rate"] and isinstance(
        found["warnings"], list
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("show nothing", "no study 'nothing'"),
        ("train nothing", "no dataset 'nothing'"),
        ("train nsl-kdd", "data fetch nsl-kdd"),
        ("train demo --regimes fgms", "no regime 'fgms'"),
        ("train demo --attacker strong", "no attacker 'strong'"),
        (f"audit {DEMO} --regime pgd --threat shaping --epsilon 0.1", "takes no epsilon"),
        (f"moves {DEMO} --regime pgd --sets packet_size", "follows from other features"),
        ("train demo --epsilon 0", "above 0"),
        ("train demo --jobs 2 --scheduler x", "not both"),
        (f"attack {DEMO} --regime noise --attack pgd", "Choose from: baseline"),
        (f"attack {DEMO} --regime pgd --attack pgd --epsilon -1", "between 0 and 1"),
        (f"attack {DEMO} --regime pgd --attack pgd --threat none", "threat model"),
        (f"score {DEMO} absent.csv --regime pgd --out x.csv", "absent.csv"),
        (f"report {DEMO} --out x.html --epsilon 0.123", "these epsilons"),
        ("dashboard --host 0.0.0.0", "--share"),
        ("dashboard --share nothing", "no study"),
    ],
)
def test_a_mistake_gets_one_clear_message(no_data, tmp_path, arguments, cause):
    message = refusal(*arguments.split(), cwd=tmp_path)
    assert cause in message and message.count("Error") == 1


def test_browsing_and_scoring_never_load_tensorflow(demo, tmp_path):
    to_frame(demo.study.schema, demo.test.raw).to_csv(tmp_path / "in.csv")
    script = f"""
import sys
from streamlit.testing.v1 import AppTest
from dashboard.cli import app
for command in ("--help", "data list", "show {DEMO}", "report {DEMO} --out r.html",
                "score {DEMO} in.csv --regime pgd --out o.csv"):
    app(command.split(), standalone_mode=False)
site = AppTest.from_file({str(ROOT / "dashboard/app.py")!r}, default_timeout=60).run()
for page in ("performance", "robustness", "samples", "explanations", "papers", "datasets", "train"):
    assert not site.switch_page(f"../pages/{{page}}.py").run().exception
assert "tensorflow" not in sys.modules
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def documented_commands():
    """Each `hardsight` line with its block's kind: sh, or text for slow ones and servers."""
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    blocks = [
        block
        for page in pages
        for block in re.findall(r"```(sh|text)\n(.*?)```", page.read_text(), re.S)
    ]
    lines = [
        (kind, line) for kind, block in blocks for line in block.replace("\\\n", "").splitlines()
    ]
    return [
        (kind, shlex.split(line, comments=True)[1:])
        for kind, line in lines
        if line.startswith("hardsight ")
    ]


def test_the_commands_in_the_docs_run(real, trained, tmp_path, monkeypatch):
    # Under another name, the study only lends its pieces: the docs must still train their own.
    trained.folder.rename(trained.folder.with_name("earlier"))
    own_mark("earlier").touch()
    monkeypatch.chdir(tmp_path)
    for name in BUILT_IN.keys() - {"cicids17"}:
        real(name)
    sensor_table(800).to_csv(tmp_path / "flows.csv", index=False)
    sensor_table(50, seed=1).drop(columns="label").to_csv(tmp_path / "today.csv", index=False)
    commands = [arguments for kind, arguments in documented_commands() if kind == "sh"]
    assert len(commands) > 10
    for arguments in commands:
        print("hardsight", *arguments)
        assert not app(arguments, standalone_mode=False)  # its exit code, if it has one


def test_the_slow_commands_in_the_docs_parse():
    from typer.main import get_command

    commands = [arguments for kind, arguments in documented_commands() if kind == "text"]
    assert commands
    for arguments in commands:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        assert command.make_context("hardsight", arguments).params
