from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.attacks import art_adapter
from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import THREATS, Threat
from core.audit import proving, stages
from core.audit.cascade import run_audit
from core.audit.ledger import Ledger
from core.audit.proving import UnsoundProofError
from core.audit.radius import flip_radii
from core.audit.stages import THOROUGH, attack_alone
from core.audit.warnings import diagnose, warnings_for
from core.metrics import Scores
from core.models.classical import fit_classical
from core.models.network import Network
from core.proofs.networks import SLACK, IntervalProver
from core.studies.grids import EPSILONS
from core.studies.live.audit import AuditRequest, audit
from tests.made_up import cube, exact_margins, margin_bounds, random_network


def audited(model, threat, rows, radii, surrogate=None):
    return run_audit(
        model, threat, rows, radii[-1], other_epsilons=radii, surrogate=surrogate
    ).band()


@pytest.mark.parametrize("prover", range(3))
def test_bounds_are_exact_on_a_linear_model(prover):
    model = random_network([9, 4], 0)
    encoder, rows = cube(model)
    found = margin_bounds(model, Threat("numeric", encoder), rows, 0.07)[prover]
    np.testing.assert_allclose(found, exact_margins(model, rows, 0.07, 7), atol=1e-5)


@given(
    st.integers(0, 1000), st.floats(0.001, 0.1), st.sampled_from(list(THREATS)), st.integers(1, 3)
)
def test_no_attack_or_random_point_gets_below_a_bound(seed, epsilon, threat, depth):
    model = random_network([8, *[12] * depth, 3], seed)
    encoder, rows = cube(model, 40, seed)
    allowed, random = Threat(threat, encoder), np.random.default_rng(seed)
    bound = np.max(margin_bounds(model, allowed, rows, epsilon), 0)
    reach = epsilon * (np.arange(8) < allowed.width)
    points = [
        np.clip(rows.x + reach * np.clip(random.normal(0, 3, rows.x.shape), -1, 1), 0, 1)
        for _ in range(30)
    ]
    points += [
        run_attack(AttackSettings(attack, epsilon), model, allowed, rows).x
        for attack in ("pgd", "search", "deepfool")
    ]
    for x in points:
        scores = model.logits(x)
        assert (
            (scores[np.arange(40), rows.y][:, None] - scores >= bound - 1e-4) | np.isinf(bound)
        ).all()


def test_linear_bounds_prove_more_than_intervals(demo):
    model, threat = demo.detector("baseline"), Threat("numeric", demo.study.encoder)
    interval, forward, linear = (
        np.mean(bounds.min(1) > SLACK) for bounds in margin_bounds(model, threat, demo.test, 0.03)
    )
    assert linear >= forward > max(0.9, interval + 0.5)


def test_the_audit_and_its_proof_meet_at_the_exact_answer_on_a_linear_model():
    model, radii = random_network([9, 4], 2), [0.02, 0.05, 0.1]
    encoder, rows = cube(model, 500)
    band = audited(model, Threat("numeric", encoder), rows, radii)
    exact = [np.mean(exact_margins(model, rows, radius, 7).min(1) > 0) for radius in (0, *radii)]
    np.testing.assert_allclose(Scores(band.worst, 0).accuracy, exact)
    np.testing.assert_allclose(band.proven_accuracy, exact, atol=0.01)


def test_curves_never_rise_and_proofs_never_pass_attacks(demo):
    rows = demo.test[:400]
    rows = replace(
        rows, y=np.where(np.arange(400) < 40, (rows.y + 1) % 5, rows.y)
    )  # wrong when clean
    band = audited(
        demo.detector("pgd"),
        Threat("numeric", demo.study.encoder),
        rows,
        [0.02, 0.05, 0.1, 0.2],
        demo.detector("baseline"),
    )
    scores = Scores(band.worst, 0)
    assert scores.accuracy[0] <= 0.9
    assert (np.diff(scores.accuracy) <= 0).all() and (np.diff(scores.evasion_rate) >= 0).all()
    assert (band.proven_accuracy <= scores.accuracy).all() and (
        band.proven_evasion >= scores.evasion_rate
    ).all()
    assert band.proven_accuracy[2] < scores.accuracy[2]


def test_a_wide_network_is_proven_on_a_sample(demo, monkeypatch):
    whole = audit(demo, AuditRequest("hardened", 0.05))
    monkeypatch.setattr(proving, "_PROOF_BUDGET", 2e9)
    sampled = audit(demo, AuditRequest("hardened", 0.05))
    assert 100 <= sampled.certified_rows < whole.certified_rows == whole.rows
    assert sampled.certified_accuracy == pytest.approx(whole.certified_accuracy, abs=0.03)


@pytest.mark.parametrize("regime", ["baseline", "fgsm", "pgd", "cf-aug", "hardened", "certified"])
@pytest.mark.slow
def test_art_does_not_beat_the_audit_on_nsl_kdd(kdd, regime):
    model, threat, rows = (
        kdd.detector(regime),
        Threat("numeric", kdd.study.encoder),
        kdd.test[kdd.positions(2000)],
    )
    evasion, estimator = art_adapter._art().attacks.evasion, art_adapter.estimator(model.layers)
    shared, mask = (
        {"eps": 0.1, "batch_size": 2000, "verbose": False},
        (np.arange(rows.x.shape[1]) < threat.width).astype("f4"),
    )
    np.random.seed(0)  # noqa: NPY002
    theirs = evasion.ProjectedGradientDescent(
        estimator, eps_step=0.01, max_iter=100, num_random_init=5, **shared
    )
    left = (model.logits(theirs.generate(rows.x, rows.y, mask=mask)).argmax(1) == rows.y) & (
        model.scores(rows).argmax(1) == rows.y
    )
    assert audit(kdd, AuditRequest(regime, rows=2000)).robust_accuracy <= left.mean() + 0.001
    stored = run_audit(model, Threat("numeric", kdd.study.encoder), rows, 0.1).band()
    assert Scores(stored.worst, 0).accuracy[1] <= left.mean() + 0.001


@pytest.mark.parametrize("regime", ["baseline", "hardened"])
@pytest.mark.slow
def test_a_curve_is_within_half_a_point_of_every_attack_on_every_row(kdd, regime, monkeypatch):
    model, threat = kdd.detector(regime), Threat("numeric", kdd.study.encoder)
    rows = kdd.test[kdd.positions(1500)]
    curve = run_audit(model, threat, rows, 0.1, other_epsilons=EPSILONS).band()
    monkeypatch.setattr(stages, "_AIMED_ON", 1.0)
    every = np.arange(len(rows))
    for level, radius in list(enumerate(EPSILONS))[1:]:
        ledger = Ledger(model, threat, rows, [radius])
        proving.prove(ledger)
        attack_alone(ledger, "mistake", every, np.ones(len(rows), int), THOROUGH)
        full = Scores(ledger.worst(), 0).accuracy[1]
        assert Scores(curve.worst, 0).accuracy[level] <= full + 0.005


def test_skipping_hopeless_rows_loses_no_proof(demo):
    model, threat = demo.detector("hardened"), Threat("numeric", demo.study.encoder)
    radii = [0.02, 0.05, 0.1, 0.2]
    right = model.scores(demo.test).argmax(1) == demo.test.y
    on_every_row = [
        np.mean(right & (np.min(margin_bounds(model, threat, demo.test, each), 2).max(0) > SLACK))
        for each in radii
    ]
    found = audited(model, threat, demo.test, radii).proven_accuracy[1:]
    np.testing.assert_allclose(found, on_every_row, atol=0.001)
    assert found[0] > 0.9 > found[-1]


def test_the_search_breaks_what_hides_its_gradients():
    # A step from class 0 to class 1 at f0 = 0.55: flat on both sides.
    first = np.zeros((3, 2), "f4")
    first[0] = 1e4
    model = Network(
        (
            (first, np.array([-5500, -5501], "f4")),
            (np.array([[0, 2], [0, -2]], "f4"), np.array([1, 0], "f4")),
        )
    )
    encoder, rows = cube(model, 1000)
    threat = Threat("numeric", encoder)
    exact = np.mean(np.abs(rows.x[:, 0] - 0.55) > 0.1)
    assert Scores(audited(model, threat, rows, [0.1]).worst, 0).accuracy[-1] == pytest.approx(
        exact, abs=0.003
    )
    told = " ".join(diagnose(model, threat, rows, 0.1, None))
    assert "Gradients vanish" in told and "Random search beats PGD" in told


def test_each_warning_has_its_cause():
    assert warnings_for(0.8, {"PGD": 0.3, "FGSM": 0.4, "transfer": 0.5}) == ()
    assert "FGSM beats PGD" in warnings_for(0.8, {"PGD": 0.3, "FGSM": 0.2})[0]
    assert "Transfer beats PGD" in warnings_for(0.8, {"PGD": 0.3, "transfer": 0.2})[0]
    assert "exceeds clean" in warnings_for(0.8, {"PGD": 0.3, "transfer": 0.99})[0]


def test_one_flows_radii_bracket_the_exact_one():
    model = random_network([9, 3], 4)
    encoder, rows = cube(model, 5)
    for row in range(5):
        flow = rows[row : row + 1]
        radii = flip_radii(model, Threat("numeric", encoder), flow, None)
        assert (
            exact_margins(model, flow, radii.proven, 7).min()
            > 0
            >= exact_margins(model, flow, radii.found, 7).min()
        )
        assert radii.found < 1.2 * radii.proven


def test_the_audit_of_a_linear_svm_reaches_its_exact_answer(demo):
    model = fit_classical(
        "linear-svm", demo.study.schema, demo.study.encoder.rows(demo.dataset.train), 0
    )
    threat = Threat("numeric", demo.study.encoder)
    band = audited(model, threat, demo.test, [0.15])
    exact = np.mean(exact_margins(model, demo.test, 0.15, threat.width).min(1) > 0)
    assert Scores(band.worst, 0).accuracy[-1] == pytest.approx(exact, abs=0.001)
    assert 0.05 < exact < 0.95 and band.proven_accuracy[-1] == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("regime", ["baseline", "hardened", "certified"])
def test_bounds_that_are_two_logits_too_kind_stop_the_audit(demo, regime, monkeypatch):
    honest = IntervalProver.margin_bounds
    monkeypatch.setattr(IntervalProver, "margin_bounds", lambda *given: honest(*given) + 2)
    with pytest.raises(UnsoundProofError, match="rows that an attack broke"):
        audit(demo, AuditRequest(regime, 0.1 if regime == "certified" else 0.05))
