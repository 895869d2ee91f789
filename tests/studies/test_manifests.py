"""A manifest that was edited opens and works, or gets one message."""

import json
import shutil
from functools import reduce
from operator import getitem

import pytest

from core.studies.results.description import describe_study
from core.studies.store import list_studies, reference_folder
from dashboard.cli import app
from tests.running import hardsight, refusal

SHIPPED = reference_folder() / "reference-demo-recommended"
REMOVED = object()


@pytest.fixture
def edit(artifacts):
    """Sets one value, at a path of keys, in a fresh copy of the shipped demo's manifest."""
    shutil.copytree(SHIPPED, artifacts / "mine")

    def edit(keys, value):
        plain = json.loads((SHIPPED / "manifest.json").read_text())
        parent = reduce(getitem, keys[:-1], plain)
        if value is REMOVED:
            del parent[keys[-1]]
        else:
            parent[keys[-1]] = value
        (artifacts / "edited").write_text(json.dumps(plain))
        (artifacts / "edited").replace(artifacts / "mine" / "manifest.json")

    return edit


def places(value, keys=()):
    """The path to each value; of a list, to its first item only."""
    if keys:
        yield keys
    if isinstance(value, list) and value:
        yield from places(value[0], (*keys, 0))
    elif isinstance(value, dict):
        for key in ["curve/baseline/0", "clean/pgd/0"] if keys == ("pieces",) else value:
            yield from places(value[key], (*keys, key))


def test_every_shipped_study_opens():
    studies, problems = list_studies()
    assert studies and not problems


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("format", "1", "not a study's manifest"),
        ("seeds", "many", "seeds: Input should be a valid integer"),
        ("seeds", 0, "seeds: 0 is not between"),
        ("sedes", 1, "no key 'sedes'"),
        ("regimes", ["baseline", "fgms"], "regimes: 'fgms' is not one of: baseline"),
        ("recipe.name", "mine", "recipe.name: 'mine' is not one of"),
        ("recipe.attacker.threat", "any", "'any' is not one of"),
        ("recipe.attacker.epsilon", 0.9, "not made for 0.9"),
        ("recipe.attacker.epsilon", 0.123, "not made for 0.123"),
        ("finished.pgd", 3, "finished.pgd: 3 is not between"),
        ("pieces.curve/pgd/0", REMOVED, "finished.pgd: it is 1, but pieces lacks"),
        ("class_counts.test", [1, 2], "2 counts for 5 classes"),
        ("class_counts.test", REMOVED, "class_counts: the keys must be"),
        ("encoder.offsets", [0], "encoder.offsets: 1 values"),
        ("encoder.categories.service", ["web"], "the stored networks take"),
        ("medians", [], "medians: 0 values"),
    ],
)
def test_an_edit_is_named(edit, place, value, cause):
    edit(place.split("."), value)
    studies, problems = list_studies()
    assert "mine" not in studies
    assert cause in problems["mine"] and "manifest.json" in problems["mine"]


def test_no_single_edit_gives_a_traceback(edit):
    for keys in places(json.loads((SHIPPED / "manifest.json").read_text())):
        for value in (REMOVED, None, "x", -1, 0, 0.7, 10**9, float("nan"), [], {}):
            edit(keys, value)
            studies, problems = list_studies()
            if "mine" in problems:
                assert "\n" not in problems["mine"], (keys, value)
            else:
                json.dumps(describe_study(studies["mine"]), allow_nan=False)


def test_show_names_the_edit_and_train_mends_it(trained):
    path = trained.folder / "manifest.json"
    plain = json.loads(path.read_text())
    del plain["class_counts"]["test"]
    path.write_text(json.dumps(plain))
    assert refusal("show", trained.name).count("class_counts") == 1
    listing = hardsight("show")
    assert listing.returncode == 0 and listing.stderr.count("class_counts") == 1
    app(["train", "demo", "--regimes", ",".join(trained.regimes)], standalone_mode=False)
    assert list_studies()[0][trained.name].manifest.finished == trained.manifest.finished
