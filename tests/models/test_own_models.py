"""Models trained outside Hardsight give their own library's verdict."""

import itertools
import os
import zipfile
from dataclasses import replace

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model, neighbors, neural_network, preprocessing, svm
from sklearn.model_selection import FixedThresholdClassifier
from threadpoolctl import threadpool_limits

from core import records
from core.attacks.threats import Threat
from core.compiled import tf
from core.data.formats.cicflowmeter import FEATURES
from core.data.reach import Reach
from core.data.schema import EMPTY_CELL
from core.errors import HardsightError
from core.models.model import Model
from core.models.own import pickles
from core.models.own.stored import OwnModel
from core.studies.pieces.clean_scores import score_clean
from dashboard import sharing
from tests.made_up import metered_table
from tests.made_up_models import (
    ALERTS,
    CLASSES,
    CODES,
    COLUMNS,
    LABELS,
    NUMBERS,
    TEST,
    TRAIN,
    X,
    adopted,
    dataset,
    encoder_of,
    imported,
    pipeline,
    verdicts,
    with_categories,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FEW = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1, "random_state": 0}
LOG = preprocessing.FunctionTransformer(np.log1p)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):  # on such small tables, more only spin
        yield


def names(codes):
    return [CLASSES[code] for code in codes]


def alerts(found, data=None):
    return [int(each != "normal") for each in verdicts(found, data)]


def boosted(labels=CODES):
    return xgboost.XGBClassifier(**FEW, enable_categorical=True).fit(with_categories(X), labels)


def by_size(frame):
    return frame["bytes sent"] > 900


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost_files_with_categories_and_empty_cells(tmp_path, suffix):
    model = boosted()
    model.save_model(tmp_path / f"model.{suffix}")
    found = adopted(tmp_path / f"model.{suffix}")
    assert found.model.family.name == "trees"
    assert verdicts(found) == names(model.predict(with_categories(TEST)))
    assert ["sorted order" in each for each in found.warnings] == [True]
    records.save(found.model, tmp_path / "stored.npz")
    stored = replace(found, model=records.load(OwnModel, tmp_path / "stored.npz"))
    assert verdicts(stored) == verdicts(found)


def test_xgboost_that_stopped_early_ends_at_its_best_round(tmp_path):
    model = xgboost.XGBClassifier(n_estimators=40, learning_rate=1, early_stopping_rounds=5)
    model.fit(X[NUMBERS], ALERTS, eval_set=[(TEST[NUMBERS], TEST["label"] != "normal")], verbose=0)
    model.save_model(tmp_path / "model.json")
    assert alerts(adopted(tmp_path / "model.json")) == model.predict(TEST[NUMBERS]).tolist()


@pytest.mark.parametrize("labels", [CODES, ALERTS], ids=["classes", "alerts"])
def test_lightgbm_files_with_categories_and_empty_cells(tmp_path, labels):
    model = lightgbm.LGBMClassifier(**FEW, verbose=-1, min_data_per_group=5, cat_smooth=1)
    model.fit(with_categories(X), labels).booster_.save_model(tmp_path / "model.txt")
    found = adopted(tmp_path / "model.txt")
    own = model.predict(with_categories(TEST)).tolist()
    assert found.model.family.name == "trees"
    assert found.alerts_only == (labels is ALERTS)
    assert alerts(found) == own if labels is ALERTS else verdicts(found) == names(own)


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (pipeline(ensemble.RandomForestClassifier(4, random_state=0), LOG), "trees"),
        (pipeline(ensemble.GradientBoostingClassifier(n_estimators=4)), "trees"),
        (pipeline(lightgbm.LGBMClassifier(**FEW, verbose=-1)), "trees"),
        (pipeline(linear_model.LogisticRegression(), LOG), "linear"),
        (pipeline(svm.LinearSVC()), "linear"),
        (pipeline(neural_network.MLPClassifier((8,), max_iter=30, random_state=0)), "network"),
        (pipeline(neighbors.KNeighborsClassifier()), "black box"),
        (pipeline(svm.LinearSVC(), preprocessing.PolynomialFeatures()), "black box"),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each[-1]).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_pipelines_with_categories(model, family):
    model.fit(TRAIN.assign(note=0), LABELS)  # it drops the columns that it was not told of
    found = adopted(model)
    assert found.model.family.name == family, found.warnings
    assert verdicts(found) == model.predict(TEST).tolist()


def test_votes_that_only_rounding_tells_apart():
    model = ensemble.RandomForestClassifier(3, max_depth=1, random_state=0).fit(X[NUMBERS], ALERTS)
    for member, benign in zip(model.estimators_, (0.6, 0.7, 0.2), strict=True):
        member.tree_.value[:, 0] = benign, round(1 - benign, 1)
    assert 0 < np.diff(model.predict_proba(TEST[NUMBERS])[0]) < 1e-15
    found = adopted(model)
    assert found.model.family.name == "trees"
    assert all(alerts(found))


def test_a_conversion_that_misses_a_verdict_stays_a_black_box():
    model = xgboost.XGBClassifier(**FEW, missing=0.1).fit(X[NUMBERS], ALERTS)
    found = adopted(model)
    assert found.model.family.name == "black box"
    assert "another verdict on" in found.warnings[0]
    assert alerts(found) == model.predict(TEST[NUMBERS]).tolist()


def test_histogram_boosting_with_its_own_categories():
    model = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(with_categories(X), LABELS)
    found = adopted(model)
    assert found.model.family.name == "trees", found.warnings
    assert verdicts(found) == model.predict(with_categories(TEST)).tolist()


def test_a_falling_step_and_each_threshold_to_the_bit():
    falling = preprocessing.StandardScaler().fit(X[NUMBERS])
    falling.scale_ = -falling.scale_
    forest = ensemble.ExtraTreesClassifier(**FEW).fit(falling.transform(X[NUMBERS]), LABELS)
    model = pipeline(forest)
    model.steps[0] = ("falling", falling)
    trees = adopted(model).model.trees
    data = dataset()
    splits = np.flatnonzero(trees.ensemble.column >= 0)
    features = [trees.reads.columns[each].feature for each in trees.ensemble.column[splits]]
    at = np.clip(trees.ensemble.number[splits], -1e9, 1e9)
    for values in (at, np.nextafter(at, np.inf)):
        raw = data.test.raw[: len(splits)] + 0.0
        raw[np.arange(len(splits)), features] = values
        own = model.predict_proba(pd.DataFrame(raw[:, :3], columns=NUMBERS))
        order = [CLASSES.index(each) for each in data.schema.classes]
        ours = trees.probabilities(encoder_of(data).inputs(raw))
        assert ours == pytest.approx(own[:, order], abs=1e-5)


def test_one_hot_columns_as_get_dummies_names_them():
    dummies = pd.get_dummies(X.fillna({"gap": 0}))
    model = linear_model.RidgeClassifier().fit(dummies.assign(state_RST=0), LABELS)
    found = adopted(model)
    shown = pd.get_dummies(TEST.fillna({"gap": 0})).reindex(columns=model.feature_names_in_)
    assert verdicts(found) == model.predict(shown.fillna(0)).tolist()
    assert "always 0: state_RST" in found.warnings[0]
    assert "given 0 in: gap" in found.warnings[1]


def test_a_threshold_and_a_model_that_has_its_own():
    model = pipeline(ensemble.RandomForestClassifier(10, random_state=0)).fit(X, ALERTS)
    found = adopted(model, threshold=0.3)
    assert found.model.family.name == "trees"
    assert alerts(found) == (model.predict_proba(TEST)[:, 1] > 0.3).tolist()
    fixed = FixedThresholdClassifier(model, threshold=0.25).fit(X, ALERTS)
    assert alerts(adopted(fixed)) == fixed.predict(TEST[COLUMNS]).tolist()


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_an_input_a_column(tmp_path, zipmap):
    import onnxruntime
    from skl2onnx import to_onnx
    from sklearn.compose import make_column_transformer

    def shown(table):
        return table[["app", "ttl", "gap"]].astype({"gap": np.float32})

    model = pipeline(ensemble.RandomForestClassifier(**FEW))
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore")
    model.steps[0] = ("a", make_column_transformer((one_hot, ["app"]), remainder="passthrough"))
    model.set_params(a__sparse_threshold=0).fit(shown(X), LABELS)
    content = to_onnx(model, shown(X)[:1], options={"zipmap": zipmap}).SerializeToString()
    (tmp_path / "model.onnx").write_bytes(content)
    feed = {name: cells.to_numpy()[:, None] for name, cells in shown(TEST).items()}
    own = onnxruntime.InferenceSession(content).run(None, feed)[0]
    found = adopted(tmp_path / "model.onnx")
    assert verdicts(found) == own.tolist()
    assert found.pickle is None


def keras_network(activation, units, head):
    keras = tf.keras
    keras.utils.set_random_seed(0)
    x = X[NUMBERS].fillna(0).to_numpy()
    norm = keras.layers.BatchNormalization()
    layers = [
        keras.layers.Normalization(mean=np.median(x, 0), variance=[1e6, 1, 5000]),
        keras.layers.Dense(8),
        norm,
        keras.layers.Activation(activation),
        keras.layers.Dropout(0.5),
        keras.layers.Dense(units, head),
    ]
    model = keras.Sequential([keras.Input((3,)), *layers])
    norm.set_weights(np.random.default_rng(0).uniform(0.2, 1, (4, 8)))
    return model


@pytest.mark.parametrize(
    ("activation", "units", "head", "family"),
    [
        ("relu", 3, "softmax", "network"),
        ("relu", 1, None, "network"),
        ("tanh", 3, None, "black box"),
    ],
)
def test_keras_files(tmp_path, activation, units, head, family):
    model = keras_network(activation, units, head)
    model.save(tmp_path / "model.keras")
    found = adopted(tmp_path / "model.keras")
    own = np.asarray(model(TEST[NUMBERS].fillna(0).to_numpy()))
    assert found.model.family.name == family, found.warnings
    assert len(set(verdicts(found))) > 1
    if units == 1:
        assert alerts(found) == (own[:, 0] > 0).tolist()
    else:
        assert verdicts(found) == names(own.argmax(1))
    assert "all 3 numeric features" in found.warnings[0]


def test_keras_files_with_code_are_refused(tmp_path):
    keras = tf.keras
    model = keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: x[:, :1])])
    model.save(tmp_path / "model.keras")
    with pytest.raises(HardsightError, match="holds code"):
        adopted(tmp_path / "model.keras")


def reach_of(rows, epsilon):
    encoder = encoder_of(dataset())
    source = encoder.rows(dataset().test[:rows])
    return Reach(encoder, source, Threat("numeric", encoder).box(source, epsilon))


def test_proofs_on_raw_trees_equal_brute_force():
    model = boosted(ALERTS)
    detector = adopted(model).model.detector()
    reach = reach_of(60, 0.05)
    labels = detector.scores(reach.rows).argmax(1)
    [prover] = detector.provers()
    proven = prover.prove(reach, labels).proven.all(1)
    cuts = model.get_booster().trees_to_dataframe().groupby("Feature")["Split"].unique()
    points = []
    for row, (low, high) in enumerate(zip(*reach.raw, strict=True)):
        choices = [
            [low[i], *(cut for cut in cuts.get(name, []) if low[i] < cut <= high[i])]
            + [np.nan] * int(np.isnan(TEST[name][row]))
            for i, name in enumerate(NUMBERS)
        ]
        points += [(row, *each) for each in itertools.product(*choices)]
    grid = pd.DataFrame(points, columns=["row", *NUMBERS])
    shown = TEST.iloc[grid["row"]].assign(**{name: grid[name].to_numpy() for name in NUMBERS})
    steady = grid.assign(verdict=model.predict(with_categories(shown))).groupby("row")["verdict"]
    assert proven.tolist() == (steady.nunique() == 1).tolist()
    empty = TEST["gap"][:60].isna()
    assert proven.any() and not proven[empty].all()


def test_a_converted_network_is_proven_soundly_and_has_a_close_stand_in():
    network = neural_network.MLPClassifier((8,), max_iter=60, random_state=0)
    detector = adopted(pipeline(network, LOG).fit(X, LABELS)).model.detector()
    reach = reach_of(200, 0.03)
    labels = detector.scores(reach.rows).argmax(1)
    proven = detector.provers()[-1].prove(reach, labels).proven.all(1)
    fell = np.zeros(len(labels), bool)
    for corner in itertools.product([False, True], repeat=3):
        moved = reach.encoder.moved(np.where(corner, *reach.encoded), reach.rows)
        fell |= detector.scores(moved).argmax(1) != labels
    assert fell.any() and not (fell & proven).any()
    assert proven.sum() > 0.8 * (~fell).sum()
    app = dataset().schema["app"]
    raw = reach.rows.raw
    usual = reach.rows[TEST["gap"][:200].notna().to_numpy() & (app.merged(raw[:, 3]) == raw[:, 3])]
    gap = np.abs(detector.stand_in().probabilities(usual) - detector.probabilities(usual))
    assert np.quantile(gap, 0.95) < 0.01


def test_a_function_is_shown_the_file():
    seen = []

    def look(frame):
        seen.append(frame)
        return by_size(frame)

    found = adopted(look, columns=["Bytes_Sent", "bytes sent", *COLUMNS[1:]])
    [shown, *_] = (frame for frame in seen if len(frame) == len(TEST))
    pd.testing.assert_frame_equal(shown[COLUMNS], TEST[COLUMNS].astype({"ttl": float}))
    assert shown["Bytes_Sent"].equals(shown["bytes sent"])
    assert found.alerts_only
    assert alerts(found) == by_size(TEST).tolist()


def test_one_hot_columns_and_seconds_come_back_as_the_file_had_them():
    table = metered_table(100)
    times = [name for name in table if name in FEATURES and FEATURES[name].unit == "µs"]
    table[times] /= 1e6
    zones = pd.get_dummies(np.resize(["dmz", "lan", "wan"], len(table)), "zone", dtype=float)
    table = table.drop(columns="Label").join(zones).assign(label=np.resize(CLASSES[:2], len(table)))
    data = imported(table, table, keep=())
    assert data.schema["zone"].one_hot and data.about.meter == "python"
    names = ["Flow Duration", "Total Fwd Packet", *zones]
    shown = adopted(lambda frame: frame[names[0]] > 0, data, columns=names).model.black_box.inputs
    assert shown.frame(data.test.raw).to_numpy() == pytest.approx(table[names].to_numpy())


def test_labels_go_by_the_import_or_by_the_names_given():
    def sized(*labels):
        return lambda frame: np.array(labels)[np.digitize(frame["ttl"], [80, 160])]

    wanted = sized("scan", "normal", "dos")(TEST).tolist()
    assert verdicts(adopted(sized("SCAN", "Normal", "DoS"))) == wanted
    assert verdicts(adopted(sized(0, 1, 2), classes=["scan", "normal", "dos"])) == wanted
    assert verdicts(adopted(sized("a", "b", "c"), classes=["scan", "normal", "dos"])) == wanted
    swapped = adopted(lambda frame: ~by_size(frame))
    assert "more often on benign" in swapped.warnings[0]


def test_attack_names_of_nsl_kdd(real):
    data = real("nsl-kdd")
    found = adopted(
        lambda frame: np.resize(["normal", "neptune", "smurf", "nmap"], len(frame)), data
    )
    assert verdicts(found, data)[:4] == ["Normal", "DoS", "DoS", "Probe"]
    assert not any("trained on them" in each for each in found.warnings)


def test_warnings_about_the_import():
    data = imported()
    old = {name: replace(flows, raw=flows.raw + 0.0) for name, flows in data.splits.items()}
    data = replace(data, about=replace(data.about, test_is_given=False), **old)
    empty, trained, _ = adopted(by_size, data).warnings
    assert "stored empty cells as 0" in empty
    assert "may have been trained on them" in trained


@pytest.mark.parametrize(
    ("model", "choices", "message"),
    [
        (lambda frame: frame["port"] > 0, {}, "column that it was not given: 'port'"),
        (by_size, {"columns": ["bytes sent", "port"]}, "the dataset lacks: port"),
        (lambda frame: np.resize(["normal", "dos", "worm"], len(frame)), {}, "lacks: worm"),
        (lambda frame: np.zeros(3), {}, r"shape \(3,\)"),
        (lambda frame: np.zeros((len(frame), 2, 2)), {}, "shape"),
        (lambda frame: None, {}, "shape"),
        (lambda frame: np.full((len(frame), 5), 0.2), {}, "5 classes without names"),
        (lambda frame: 1 / 0, {}, "failed with ZeroDivisionError"),
        (lambda frame: frame["ttl"] * np.nan, {}, "returned NaN"),
        (lambda frame: frame["ttl"], {}, "not probabilities"),
        (by_size, {"threshold": 0.5}, "cannot take a threshold"),
        (by_size, {"threshold": float("nan")}, "between 0 and 1"),
        (by_size, {"classes": CLASSES[:1]}, "2 classes, but 1 are named"),
        (by_size, {"classes": ["dos", "scan"]}, "must include normal"),
        ({"weights": 1}, {}, "is no model"),
        (svm.SVC(), {}, "not been fitted"),
        (linear_model.Ridge(), {}, "not a classifier"),
    ],
)
def test_bad_models_are_refused(model, choices, message):
    with pytest.raises(HardsightError, match=message):
        adopted(model, **choices)


def test_matrices_and_category_codes_are_not_guessed():
    codes = with_categories(X).apply(
        lambda cells: getattr(getattr(cells, "cat", 0), "codes", cells)
    )
    with pytest.raises(HardsightError, match="takes 'app' as a number"):
        adopted(xgboost.XGBClassifier(**FEW).fit(codes, ALERTS))
    model = xgboost.XGBClassifier(**FEW).fit(X[["ttl", "gap"]].to_numpy(), ALERTS)
    with pytest.raises(HardsightError, match="takes 2 columns without names"):
        adopted(model)
    own = model.predict(TEST[["ttl", "gap"]].to_numpy()).tolist()
    assert alerts(adopted(model, columns=["ttl", "gap"])) == own


def test_damaged_files_are_refused(tmp_path):
    model = lightgbm.LGBMClassifier(**FEW, verbose=-1).fit(X[NUMBERS], ALERTS)
    text = model.booster_.model_to_string().encode()
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("flows.csv", "a,b")
    damaged = [
        bytes(boosted().get_booster().save_raw("json"))[:2000],
        b'{"not": "a model"}',
        text[: len(text) // 2],
        text.replace(b"left_child=", b"lift_child=", 1),
        b"\x08\x07 not ONNX",
        (tmp_path / "zip").read_bytes(),
        b"\x80\x04 not a pickle",
        b"a,b\n1,2\n",
        b"",
    ]
    for content in damaged:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(HardsightError, match=r"^model is (damaged|not a model)[^\n]*$"):
            adopted(tmp_path / "model", trust=True)


class Marks:
    """Makes a folder when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_runs_only_when_trusted_and_not_shared(tmp_path, monkeypatch):
    joblib.dump(Marks(tmp_path / "ran"), tmp_path / "model.json")
    with pytest.raises(HardsightError, match="is a pickle"):
        adopted(tmp_path / "model.json")
    stored = adopted(by_size).model
    stored.detector()
    monkeypatch.setenv(sharing.VARIABLE, "some-study")
    for load in (lambda: adopted(tmp_path / "model.json", trust=True), stored.detector):
        with pytest.raises(HardsightError, match="shared server never loads"):
            load()
    assert not (tmp_path / "ran").exists()


def test_a_changed_or_missing_pickle_is_not_loaded():
    stored = adopted(lambda frame: frame["ttl"] < 60).model
    path = pickles.path_of(stored.black_box.checksum)
    path.write_bytes(path.read_bytes() + b" ")
    with pytest.raises(HardsightError, match="has changed"):
        stored.detector()
    path.unlink()
    with pytest.raises(HardsightError, match="only on the machine where it was added"):
        stored.detector()


def test_an_empty_cell_is_not_a_zero_to_the_model_alone():
    detector = adopted(lambda frame: frame["gap"].isna()).model.detector()
    raw = np.repeat(dataset().test.raw[:1], 2, 0)
    raw[:, 1] = 0.0, EMPTY_CELL
    rows = encoder_of(dataset()).inputs(raw)
    assert rows.x[0].tobytes() == rows.x[1].tobytes()
    assert (detector.scores(rows).argmax(1) != 0).tolist() == [False, True]


def clean_scores_of(model):
    return score_clean(dataset(), encoder_of(dataset()), Model(0, own=adopted(model).model))


def test_a_model_that_learnt_the_validation_flows_still_keeps_its_budget():
    learnt = pd.MultiIndex.from_frame(X[NUMBERS].fillna(0).round(3))

    def by_heart(frame):
        """Sure of the flows that it has seen, and guessing by size on the others."""
        seen = pd.MultiIndex.from_frame(frame[NUMBERS].fillna(0).round(3)).isin(learnt)
        alert = np.where(seen, 0.001, 0.5) * frame["bytes sent"] / (frame["bytes sent"] + 500)
        return np.column_stack([1 - alert, alert])

    scores = clean_scores_of(by_heart)
    assert scores.basis == "test" and "trained on them" in scores.warnings(0.1)[0]
    assert scores.false_alarms[-1] < 0.2
    logistic = linear_model.LogisticRegression().fit(X[["bytes sent"]], ALERTS)
    assert clean_scores_of(logistic).basis == "validation"


def test_a_budget_does_not_silence_a_model_that_gives_only_labels():
    scores = clean_scores_of(by_size)
    caught = by_size(TEST)[TEST["label"] != "normal"].mean()
    assert scores.detection == pytest.approx(np.full(len(scores.detection), caught)) and caught > 0
    assert "its own verdicts" in scores.warnings(0.01)[0]
