import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.attacks import art_adapter, gradient
from core.attacks.catalog import ATTACKS, AttackSettings, run_attack
from core.attacks.judge import BLURRED_CATEGORY, impossible, judge
from core.attacks.threats import THREATS, Threat
from core.compiled import tf
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.data.schema import Feature, Relation, Schema
from core.errors import HardsightError
from core.models.network import Network
from tests.made_up import cube, exact_margins, random_network


def accuracy(verdict):
    return np.mean(verdict.predicted == verdict.source.y)


@pytest.mark.parametrize("engine", ["hardsight", "art"])
@pytest.mark.parametrize("threat", ["numeric", "unconstrained"])
@pytest.mark.parametrize("attack", ["fgsm", "pgd"])
def test_both_engines_reach_the_exact_answer_on_a_linear_model(attack, threat, engine):
    model = random_network([9, 2], 3)
    encoder, rows = cube(model)
    allowed = Threat(threat, encoder)
    verdict = run_attack(AttackSettings(attack, 0.05, engine=engine), model, allowed, rows)
    scores, each = model.scores(verdict), np.arange(len(rows))
    exact = exact_margins(model, rows, 0.05, allowed.width).min(1)
    np.testing.assert_allclose(scores[each, rows.y] - scores[each, 1 - rows.y], exact, atol=1e-5)
    assert 0 < accuracy(verdict) < 1


@pytest.mark.parametrize("goal", ["mistake", "benign"])
@pytest.mark.parametrize("attack", ["fgsm", "pgd"])
def test_the_engines_agree_on_a_trained_network(demo, attack, goal):
    model, threat = demo.detector("baseline"), Threat("numeric", demo.study.encoder)
    ours, theirs = (
        run_attack(AttackSettings(attack, 0.15, goal=goal, engine=e), model, threat, demo.test)
        for e in ("hardsight", "art")
    )
    assert np.mean(ours.predicted == theirs.predicted) > 0.995
    assert accuracy(ours) < 0.99


def test_our_loop_equals_art_on_its_own_stock_estimator():
    model = random_network([10, 24, 16, 4], 0)
    encoder, rows = cube(model)
    threat, settings = Threat("numeric", encoder), AttackSettings("pgd", 0.05)
    loss = tf.keras.losses.CategoricalCrossentropy(from_logits=True)
    stock = art_adapter._art().estimators.classification.TensorFlowV2Classifier(
        model.to_keras(), 4, (10,), loss, clip_values=(0, 1)
    )
    theirs = art_adapter.art_attack(
        "pgd", model, threat, rows, None, 0.05, settings.ascent, model=stock
    )
    assert (
        np.mean(np.abs(run_attack(settings, model, threat, rows).x[:, :8] - theirs) < 1e-5) > 0.995
    )
    ours = art_adapter.estimator(model.layers)
    for label in (None, 2, rows.y):
        np.testing.assert_allclose(
            ours.class_gradient(rows.x, label), stock.class_gradient(rows.x, label), atol=1e-4
        )


@pytest.mark.parametrize("loss", ["cross-entropy", "margin"])
def test_a_confident_model_does_not_look_robust(demo, loss):
    *hidden, (weights, bias) = demo.detector("baseline").layers
    confident = Network((*hidden, (1000 * weights, 1000 * bias)))
    verdict = run_attack(
        AttackSettings("pgd", 1.0, 20, loss=loss),
        confident,
        Threat("numeric", demo.study.encoder),
        demo.test,
    )
    assert accuracy(verdict) < 0.01


def test_a_new_radius_or_row_count_does_not_trace_again(demo):
    model, threat = demo.detector("baseline"), Threat("numeric", demo.study.encoder)
    run_attack(AttackSettings("pgd", 0.1), model, threat, demo.test[:10])
    before = gradient.compiled_ascent.traces
    for epsilon, rows, steps in ((0.03, 1, 3), (0.2, 1500, 7)):
        run_attack(
            AttackSettings("pgd", epsilon, steps), demo.detector("pgd"), threat, demo.test[:rows]
        )
    assert gradient.compiled_ascent.traces == before


def test_deepfool_finds_the_distance_to_a_linear_boundary():
    model = random_network([9, 3], 5)
    encoder, rows = cube(model, 400)
    [(weights, _)] = model.layers
    lengths = np.linalg.norm((weights.T[rows.y][:, None] - weights.T)[:, :, :7], axis=2)
    exact = (exact_margins(model, rows, 0, 7) / np.maximum(lengths, 1e-9)).min(1)
    inside = np.minimum(rows.x, 1 - rows.x)[:, :7].min(1) > exact  # the cube is not in the way
    verdict = run_attack(AttackSettings("deepfool"), model, Threat("numeric", encoder), rows)
    assert inside.sum() > 10
    assert (verdict.predicted != rows.y)[inside].all()
    np.testing.assert_allclose(
        np.linalg.norm(verdict.x - rows.x, axis=1)[inside], exact[inside], rtol=0.03, atol=2e-3
    )


@pytest.mark.parametrize("lab", ["demo", "kdd"])
@pytest.mark.slow
def test_deepfool_is_no_weaker_than_arts(request, lab):
    lab = request.getfixturevalue(lab)
    model, threat, rows = (
        lab.detector("baseline"),
        Threat("unconstrained", lab.study.encoder),
        lab.test[:500],
    )
    ours, theirs = (
        run_attack(AttackSettings("deepfool", engine=e), model, threat, rows)
        for e in ("hardsight", "art")
    )
    wrong = model.scores(rows).argmax(1) != rows.y
    sizes = [
        np.median(np.linalg.norm(v.x - rows.x, axis=1)[~wrong & (v.predicted != rows.y)])
        for v in (ours, theirs)
    ]
    assert accuracy(ours) <= accuracy(theirs)
    assert sizes[0] <= sizes[1]
    assert (ours.x[wrong] == rows.x[wrong]).all()


@pytest.mark.parametrize("threat", THREATS)
@pytest.mark.parametrize("attack", ATTACKS)
def test_every_attack_stays_inside_its_threat_model(demo, attack, threat):
    encoder, rows = demo.study.encoder, demo.test[:100]
    model = demo.detector("boosted" if attack == "exact" else "baseline")
    epsilon = 0.3 if ATTACKS[attack].has_radius else 0.9
    verdict = run_attack(AttackSettings(attack, epsilon), model, Threat(threat, encoder), rows)
    assert np.abs(verdict.x - rows.x).max() <= epsilon + 1e-5
    assert verdict.x.min() >= 0 and verdict.x.max() <= 1
    assert accuracy(verdict) < 0.97
    assert (verdict.predicted == model.scores(verdict).argmax(1)).all()
    if threat != "unconstrained":
        assert (verdict.x == rows.x)[:, encoder.groups["service"]].all()
    if threat == "realistic":
        assert not np.any(list(impossible(encoder, verdict).values()))


@given(st.integers(0, 1000), st.floats(0.01, 0.5))
def test_the_realistic_judge_lets_only_possible_flows_through(demo, seed, epsilon):
    encoder, rows = demo.study.encoder, demo.test[:200]
    proposed = rows.x + np.random.default_rng(seed).uniform(-epsilon, epsilon, rows.x.shape) / 3
    verdict = judge(
        demo.detector("baseline"), Threat("realistic", encoder), rows, proposed, epsilon
    )
    before, after = (
        {name: raw[:, i] for i, name in enumerate(encoder.schema.names)}
        for raw in (rows.raw, verdict.raw)
    )
    assert (verdict.raw != rows.raw).any()
    assert all(
        (after[name] == before[name]).all() for name in ("service", "bytes_in", "failed_logins")
    )
    assert all(
        (after[name] >= before[name]).all() and not (after[name] % 1).any()
        for name in ("duration", "bytes_out")
    )
    assert (after["recent_flows"] == before["recent_flows"])[rows.y == 1].all()  # a flood stays one
    np.testing.assert_allclose(
        after["packet_rate"], 1000 * after["packets_out"] / after["duration"]
    )
    assert np.abs(encoder.encode(verdict.raw) - rows.x).max() <= epsilon + 1e-5


def test_realistic_attacks_keep_nsl_kdds_attacks_what_they_are(kdd):
    encoder, rows = kdd.study.encoder, kdd.test[:3000]
    verdict = run_attack(
        AttackSettings("pgd", 0.2), kdd.detector("baseline"), Threat("realistic", encoder), rows
    )

    def moved(name):
        return {
            encoder.schema.names[i]
            for i in np.flatnonzero(
                (verdict.raw != rows.raw)[rows.y == encoder.schema.classes.index(name)].any(0)
            )
        }

    assert moved("Probe") == {"duration", "src_bytes"}
    assert {name for name in moved("DoS") if not name.startswith("dst_host")} == {
        "duration",
        "src_bytes",
    }
    assert "count" in moved("R2L")
    assert verdict.allowed.all()


def test_the_judge_counts_a_cheat_as_not_attacked(demo):
    encoder, rows, model = demo.study.encoder, demo.test[:3], demo.detector("baseline")
    cheat = rows.x.copy()
    cheat[0, 0], cheat[1, 1], cheat[2, -1] = 1 - rows.x[0, 0].round(), np.nan, 0.5
    verdict = judge(model, Threat("numeric", encoder), rows, cheat, 0.1)
    assert verdict.allowed.tolist() == [False, False, True]  # a frozen column is merely restored
    assert (verdict.x == rows.x).all()


def test_unconstrained_rows_are_impossible_flows_and_the_reason_is_named(demo):
    encoder = demo.study.encoder
    verdict = run_attack(
        AttackSettings("fgsm", 0.1),
        demo.detector("baseline"),
        Threat("unconstrained", encoder),
        demo.test,
    )
    broken = impossible(encoder, verdict)
    assert broken[BLURRED_CATEGORY].mean() > 0.9
    assert broken["Packet size is bytes over packets"].mean() > 0.9


def test_aiming_at_benign_leaves_benign_flows_alone_and_evades_more(demo):
    model, threat, attacks = (
        demo.detector("baseline"),
        Threat("numeric", demo.study.encoder),
        demo.test.y != 0,
    )
    aimed, plain = (
        run_attack(AttackSettings("pgd", 0.2, goal=goal), model, threat, demo.test)
        for goal in ("benign", "mistake")
    )
    assert (aimed.x == demo.test.x)[~attacks].all()
    assert np.mean(aimed.predicted[attacks] == 0) > np.mean(plain.predicted[attacks] == 0)


@pytest.mark.parametrize(
    "wrong",
    [
        {"attack": "x"},
        {"epsilon": 2},
        {"epsilon": np.nan},
        {"steps": 0},
        {"goal": "x"},
        {"attack": "cw", "engine": "hardsight"},
    ],
)
def test_a_wrong_plan_is_refused(wrong):
    with pytest.raises(HardsightError):
        AttackSettings(**{"attack": "pgd", **wrong})


@pytest.mark.parametrize("attack", ["fgsm", "pgd"])
def test_a_jump_in_a_derived_feature_holds_back_only_the_feature_that_causes_it(attack):
    features = (
        Feature("size", high=1.0, control="free"),
        Feature("time", high=1.0, control="free"),
        Feature("is_large", "binary"),
    )
    jump = Relation("is_large", "=", "floor(x0 + 0.5)", ("size",))
    schema = Schema(features, ("benign", "attack"), "benign", relations=(jump,))
    encoder = Encoder.fit(schema, np.array([[0.0] * 3, [1.0] * 3]), "min-max")
    model = Network(((np.array([[1, 0], [1, 0], [0, 0]], "f4"), np.array([0, 5], "f4")),))
    sizes = np.linspace(0.31, 0.47, 9)
    raw = np.column_stack([sizes, np.full(9, 0.3), np.zeros(9)])
    rows = encoder.rows(Flows(raw, np.ones(9, int)))
    verdict = run_attack(AttackSettings(attack, 0.2), model, Threat("realistic", encoder), rows)
    assert verdict.allowed.all()
    np.testing.assert_allclose(verdict.raw[:, 1:], [[0.5, 0]] * 9, atol=1e-6)
    if attack == "pgd":  # and that one comes as near to the jump as it can
        assert (verdict.raw[:, 0] > 0.495).all()
