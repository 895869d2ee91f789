"""Training on data unlike the built-in datasets: it never dies, and never hides a collapse."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import gather
from core.data.importing.stored import save_imported
from core.studies.recipes import RECIPES
from core.studies.request import Request
from core.studies.results.collapse import collapses
from core.studies.results.description import describe_study
from core.studies.running.runner import run_study
from dashboard.cli import app
from dashboard.report import report_html

SHAPES = {
    "no categories": {"numbers": 5},
    "only binary columns": {"flags": 12},
    "constant columns": {"numbers": 2, "constants": 3, "categories": 1},
    "a rare class": {"numbers": 4, "categories": 2, "shares": (0.7, 0.29, 0.01)},
    "two classes and one column": {"numbers": 1, "shares": (0.5, 0.5)},
    "sixty classes": {"numbers": 3, "flags": 1, "shares": (1 / 60,) * 60},
}
pytestmark = pytest.mark.slow


def random_table(
    seed, rows=400, numbers=0, flags=0, constants=0, categories=0, shares=(0.4, 0.3, 0.3), gap=1.0
):
    """Each class's numbers are log-normal about centres of its own, about `gap` apart."""
    random = np.random.default_rng(seed)
    y = random.choice(len(shares), rows, p=shares)
    table = {"label": ["normal" if each == 0 else f"attack {each}" for each in y]}
    for i in range(numbers):
        table[f"n{i}"] = random.lognormal(3 + random.normal(0, gap, len(shares))[y]).round(2)
    for i in range(flags):
        table[f"b{i}"] = (random.random(rows) < random.uniform(0.2, 0.8, len(shares))[y]) * 1
    for i in range(constants):
        table[f"k{i}"] = 7 * i
    for i in range(categories):
        table[f"c{i}"] = random.choice(list("abc"[: i + 2]), rows)
    return pd.DataFrame(table)


def imported(table, folder):
    table.to_csv(folder / "own.csv", index=False)
    save_imported(make_draft("own", gather([folder / "own.csv"]), Choices("label", "normal")))


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_the_default_regimes_train_on_any_schema(seed, shape, tmp_path, monkeypatch):
    preset = RECIPES["recommended"]
    brief = replace(preset.recipe.training, hidden=(16, 8), max_epochs=3)
    monkeypatch.setitem(
        RECIPES, "recommended", replace(preset, recipe=replace(preset.recipe, training=brief))
    )
    imported(random_table(seed, **SHAPES[shape]), tmp_path)
    study = run_study(Request("own"))
    found = describe_study(study)["regimes"]
    assert set(found) == set(preset.regimes) - {"monotone"}  # no levers are known here
    for each in found.values():
        assert 0 <= each["certified_accuracy"] <= each["robust_accuracy"] <= each["accuracy"]
    assert "nan%" not in report_html(study).partition("</head>")[2]


def test_certified_trains_well_on_many_columns_and_few_rows(tmp_path):
    imported(random_table(0, 2000, numbers=50, gap=0.8), tmp_path)
    study = run_study(Request("own", regimes=("certified",)))
    certified = describe_study(study)["regimes"]["certified"]
    assert certified["accuracy"] > 0.95 and certified["certified_accuracy"] > 0.5
    assert not collapses(study)


def test_too_large_a_radius_is_named_with_one_that_works(tmp_path, capsys):
    imported(random_table(1, 1500, numbers=6, shares=(0.8, 0.2)), tmp_path)
    train = "train own --regimes certified --layers 32,16 --epsilon 0.5 --json"
    app(train.split(), standalone_mode=False)
    [warning] = json.loads(capsys.readouterr().out)["warnings"]
    assert "Certified catches" in warning and "0.5 is too large" in warning
    epsilon = float(warning.partition(" At ")[2].split()[0])
    advised = Request("own", regimes=("certified",), layers=(32, 16), epsilon=epsilon)
    assert not collapses(run_study(advised))
