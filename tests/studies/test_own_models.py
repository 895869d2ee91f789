"""A user's model in a whole study."""

import json

import numpy as np
import pytest
import xgboost
from typer.testing import CliRunner

import hardsight
from core.files import cache_folder
from dashboard.cli import app
from tests.made_up_models import ALERTS, NUMBERS, TEST, TRAIN, X

pytestmark = pytest.mark.filterwarnings("ignore::hardsight.HardsightWarning")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_add_fail_replace_and_remove(tmp_path):
    columns = [*NUMBERS, "state", "label"]
    test = TEST[columns][:100]
    hardsight.add_dataset("own", TRAIN[columns][:400], label="label", benign="normal", test=test)
    settings = {"regimes": "baseline", "layers": [8]}
    study = hardsight.train("own", **settings)
    bare = files(study.folder)
    for name in ("baseline", "cf", "../up", "Mine"):
        with pytest.raises(hardsight.HardsightError, match="cannot name your model"):
            study.add_model(name, len)

    model = xgboost.XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1).fit(X[NUMBERS], ALERTS)
    model.save_model(tmp_path / "model.json")
    command = ["model", "add", study.name, "mine", str(tmp_path / "model.json"), "--json"]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    card = json.loads(result.stdout)
    assert (card["family"], card["alerts_only"], card["warnings"]) == ("trees", True, [])
    own = model.predict(test[NUMBERS])
    scores = study.scores().set_index("regime").loc["mine"]
    assert scores["accuracy"] == pytest.approx(np.mean(own == (test["label"] != "normal")))
    assert 0 < scores["certified_accuracy"] <= scores["robust_accuracy"] < scores["accuracy"]
    assert (study.score("mine", test)["prediction"] != "normal").tolist() == own.tolist()
    added = files(study.folder)

    def fails_under_attack(frame):
        if (frame["ttl"] % 1 > 0).any():
            raise ValueError("no such TTL")
        return frame["ttl"] < 60

    pickles = files(cache_folder() / "own-models")
    with pytest.raises(hardsight.HardsightError, match="ValueError: no such TTL"):
        study.add_model("mine", fails_under_attack)
    assert files(cache_folder() / "own-models") == pickles
    hardsight.train("own", **settings)
    assert files(study.folder) == added

    assert study.add_model("mine", lambda frame: frame["ttl"] < 60).family == "black box"
    assert study.regimes == {"baseline": 1, "mine": 1}
    assert (study.score("mine", test)["prediction"] != "normal").equals(test["ttl"] < 60)
    with pytest.raises(hardsight.HardsightError, match="no model of your own"):
        study.remove_model("baseline")
    study.remove_model("mine")
    assert files(study.folder) == bare


def test_shipped_studies_are_refused():
    with pytest.raises(hardsight.HardsightError, match="read-only"):
        hardsight.open_study("reference-demo-recommended").add_model("mine", len)
