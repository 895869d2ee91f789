"""The audit under shaping, ranked moves and the monotone detector, against moves made by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.attacks.threats import Threat
from core.audit.proving import UnsoundProofError
from core.audit.real_attacker import audit_levers
from core.data.schema import Feature, Schema
from core.data.shaping.levers import ATTACKERS
from core.data.shaping.wording import what_it_may_do
from core.detector import Proof, alert_scores
from core.models.monotone import fit_monotone
from core.models.settings import Training
from core.proofs.trees import TreeProver
from core.studies.grids import BUDGETS
from core.studies.live.audit import AuditRequest, audit
from core.studies.live.moves import moves
from core.studies.live.threats import LeverChoices
from core.studies.pieces import kinds
from core.studies.pieces.models import Robust, train_model
from tests.made_up_sender import shaped_by_hand


def audited(lab, model, attacker="standard", rows=400):
    threat = Threat("shaping", lab.study.encoder, ATTACKERS[attacker])
    return audit_levers(model, threat, lab.test[lab.positions(rows)], lab.usual)


@pytest.mark.parametrize("regime", ["certified", "boosted", "monotone"])
def test_no_move_made_by_hand_gets_a_proven_flow_past(demo, regime):
    ledger = audited(demo, demo.detector(regime))
    proven = ledger.rows[(ledger.proven["benign"] == 1) & (ledger.rows.y != 0)]
    assert len(proven) >= 5
    random = np.random.default_rng(0)
    for _ in range(100):
        move = (random.integers(257), random.uniform(1, 4), *random.integers([256, 65536, 9]))
        rows = demo.study.encoder.inputs(shaped_by_hand(proven.raw, *move))
        assert (ledger.model.scores(rows).argmax(1) != 0).all()


@given(
    st.integers(0, 1460),
    st.floats(1, 1000),
    st.integers(0, 255),
    st.integers(0, 65535),
    st.integers(0, 500),
)
def test_no_amount_of_the_levers_lowers_the_monotone_alert(demo, pad, slow, ttl, window, extra):
    raw = demo.test.raw[:300]
    before, after = (
        alert_scores(demo.detector("monotone").probabilities(demo.study.encoder.inputs(each)), 0)
        for each in (raw, shaped_by_hand(raw, pad, slow, ttl, window, extra))
    )
    assert (after >= before - 1e-12).all()


def test_the_monotone_proof_comes_from_its_trees_and_not_its_name(demo):
    encoder, dataset = demo.study.encoder, demo.dataset
    band = audited(demo, demo.detector("monotone")).band()
    assert band.proven_evasion[1] == band.proven_evasion[0] < 0.1
    rows = (encoder.rows(flows[:1000]) for flows in (dataset.train, dataset.validation))
    careless = fit_monotone(encoder, *rows, dict.fromkeys(encoder.features, "fixed"), 0)
    band = audited(demo, careless).band()
    assert band.proven_evasion[1] > band.proven_evasion[0] + 0.05


def test_a_prover_that_is_too_kind_stops_the_shaping_audit(demo, monkeypatch):
    def proves_all(self, reach, labels, rival=None):
        return Proof(np.ones((len(labels), 5), bool))

    monkeypatch.setattr(TreeProver, "prove", proves_all)
    with pytest.raises(UnsoundProofError):
        audited(demo, demo.detector("boosted"))


def test_a_ranked_move_has_the_rate_that_making_it_by_hand_gives(demo):
    found = moves(demo, "boosted", LeverChoices(), None).result
    rates = [move.evasion_rate for move in found.moves]
    assert rates == sorted(rates, reverse=True) and rates[-1] > found.clean_evasion_rate
    move = next(each for each in found.moves if each.features == ("window_size",))
    window = int(move.text.split()[-1].replace(",", ""))
    attacks = demo.test[demo.test.y != 0]
    rows = demo.study.encoder.inputs(shaped_by_hand(attacks.raw, window=window))
    passes = demo.detector("boosted").scores(rows).argmax(1) == 0
    assert move.evasion_rate == pytest.approx(passes.mean())
    assert move.evasion_by_class["Scan"] == pytest.approx(passes[attacks.y == 2].mean())
    assert audit(demo, AuditRequest("boosted", threat="shaping")).evasion_rate >= rates[0]


def test_a_feature_outside_the_threat_model_joins_it_once_the_sender_sets_it(demo):
    found = moves(demo, "monotone", LeverChoices(), None).result
    assert not found.moves and found.outside
    strongest = found.outside[0]
    levers = LeverChoices(sets=strongest.features)
    assert moves(demo, "monotone", levers, None).result.moves[0] == strongest
    worst = audit(demo, AuditRequest("monotone", levers=levers))
    assert worst.certified_evasion_rate >= worst.evasion_rate >= strongest.evasion_rate


def test_a_category_can_be_the_senders_to_set(demo):
    encoder = demo.study.encoder
    worst = audit(demo, AuditRequest("boosted", levers=LeverChoices(sets=("service",))))
    attacks = demo.test.raw[demo.test.y != 0]
    passes = np.zeros(len(attacks), bool)
    for service in range(5):
        attacks[:, 0] = service
        possible = (attacks[:, -1] == 0) | (service in (1, 3))  # only mail and SSH have logins
        passes |= possible & (
            demo.detector("boosted").scores(encoder.inputs(attacks)).argmax(1) == 0
        )
    assert worst.clean_evasion_rate < passes.mean() <= worst.evasion_rate
    assert worst.evasion_rate <= worst.certified_evasion_rate


@pytest.mark.parametrize("regime", ["baseline", "boosted", "monotone"])
def test_stored_detection_agrees_with_a_live_audit_at_that_budget(demo, regime):
    stored = demo.study.read(kinds.REAL_ATTACKER, regime, 0)
    place = BUDGETS.index(0.02)
    live = audit(demo, AuditRequest(regime, threat="shaping", budget=0.02))
    caught = stored.clean, stored.attacked["standard"], stored.proven["standard"]
    rates = live.clean_evasion_rate, live.evasion_rate, live.certified_evasion_rate
    assert [1 - each[place] / stored.flows for each in caught] == pytest.approx(rates, abs=0.02)
    ordered = [stored.clean, *stored.attacked.values()]
    assert (np.diff(ordered, axis=0) <= 0).all() and (np.diff(ordered, axis=1) >= 0).all()
    assert all((stored.proven[name] <= stored.attacked[name]).all() for name in ATTACKERS)


@pytest.mark.slow
def test_certified_training_against_shaping_can_be_proven_under_it(demo):
    recipe = demo.study.recipe
    robust = Robust(recipe.certified, "shaping", 1.0, ATTACKERS["unlimited"])
    training = Training(hidden=(32,), learning_rate=0.01, max_epochs=40)
    splits = demo.dataset.train, demo.dataset.validation
    trained = train_model(demo.study.encoder, *splits, training, 0, robust=robust).network
    ours, usual = (
        audited(demo, each, "unlimited").band() for each in (trained, demo.detector("certified"))
    )
    assert ours.proven_evasion[1] < usual.proven_evasion[1] - 0.1
    assert ours.worst[0][0, 1:].sum() < 0.15 * ours.worst[0][0].sum()


def test_a_pair_of_moves_is_found_where_only_verdicts_are_given(demo):
    at = demo.study.schema.position

    class Verdicts:
        """Silent only for a usual window together with many packets."""

        cost = 1

        def scores(self, rows):
            window, packets = (rows.raw[:, at[name]] for name in ("window_size", "packets_out"))
            silent = (np.abs(window - 29000) < 4000) & (packets > 8)
            return np.eye(5)[np.where(silent, 0, 1)]

    ledger = audited(demo, Verdicts())
    assert (ledger.falls["benign"] <= 1).all()


def test_the_sender_is_told_of_only_the_levers_that_the_flows_have(demo):
    roles = {"a": "free", "b": "up", "c": "fixed"}
    table = Schema(tuple(Feature(n, control=c) for n, c in roles.items()), ("x", "y"), "x")
    assert what_it_may_do(table, ATTACKERS["standard"]).startswith("set a and raise b (the format")
    assert (
        what_it_may_do(demo.study.schema, ATTACKERS["unlimited"])
        == ATTACKERS["unlimited"].in_words()
    )
