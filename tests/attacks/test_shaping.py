"""The search of a sender's levers, on the demo, whose flows are simple enough to shape by hand."""

from itertools import product

import numpy as np
import pytest

from core.attacks.shaping import ladder
from core.data.rules.validity import Validity
from core.data.shaping.levers import ATTACKERS, levers_for
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import open_lab
from core.studies.live.threats import LeverChoices
from core.studies.store import open_study
from tests import identities
from tests.made_up_sender import shaped_by_hand


def shaping(lab, regime="baseline", threat="shaping", **levers):
    request = AttackRequest(regime, "shaping", threat=threat, levers=LeverChoices(**levers))
    return attack(lab, request)


@pytest.mark.parametrize("regime", ["baseline", "boosted"])
def test_the_search_finds_what_a_grid_of_moves_made_by_hand_finds(demo, regime):
    attacks = demo.test.y != 0
    by_hand = np.zeros(attacks.sum(), bool)
    for move in product((0, 256), (1, 4), (None, 30, 60), (None, 8000, 29000, 60000), (0, 8)):
        rows = demo.study.encoder.inputs(shaped_by_hand(demo.test.raw[attacks], *move))
        by_hand |= demo.detector(regime).scores(rows).argmax(1) == 0
    found = shaping(demo, regime).verdict.predicted[attacks] == 0
    assert by_hand.sum() >= 15
    assert found[by_hand].mean() >= 0.95


def test_a_stronger_attacker_keeps_every_success_of_a_weaker(demo):
    passing = [shaping(demo, attacker=name).verdict.predicted == 0 for name in ATTACKERS]
    assert (passing[0] <= passing[1]).all() and (passing[1] <= passing[2]).all()
    assert passing[0].sum() < passing[1].sum() < passing[2].sum()
    assert ladder(levers_for("standard", pad=64)) == [ATTACKERS["light"], levers_for(pad=64)]


def test_no_padding_and_no_slow_down_change_nothing(demo):
    assert (shaping(demo, threat=None, pad=0, slow=1).verdict.raw == demo.test.raw).all()


@pytest.mark.parametrize("name", ["shaping", "pgd", "query"])
def test_any_attack_under_shaping_gives_flows_that_the_levers_make(demo, name):
    outcome = attack(demo, AttackRequest("baseline", name, threat="shaping", rows=300))
    before, after = outcome.verdict.source.raw, outcome.verdict.raw
    at = demo.study.schema.position
    added = after[:, at["packets_out"]] - before[:, at["packets_out"]]
    padding = after[:, at["bytes_out"]] - before[:, at["bytes_out"]]
    slowed = after[:, at["duration"]] / before[:, at["duration"]]
    assert (added >= 0).all() and (added <= 8).all()
    assert (padding >= 0).all() and (padding <= 256 * after[:, at["packets_out"]]).all()
    assert (slowed >= 1).all() and (slowed <= 4).all()
    kept = [at[each] for each in ("service", "bytes_in", "recent_flows", "failed_logins")]
    assert (after[:, kept] == before[:, kept]).all()
    assert (after == before)[outcome.verdict.source.y == 0].all()
    assert Validity(demo.study.schema, before).valid(after).all()
    assert outcome.after.evasion_rate > outcome.before.evasion_rate + 0.02


def test_each_flow_says_what_was_done_to_it(demo):
    flows = shaping(demo).flows()
    ttl = demo.test.raw[:, demo.study.schema.position["ttl"]]
    moved = flows[flows["ttl"] != ttl]
    assert len(moved) > 10
    for flow in moved.itertuples():
        assert f"et the TTL to {flow.ttl}" in flow.move
    assert set(flows.loc[flows["label"] == "Benign", "move"]) == {"No change"}


@pytest.mark.slow
def test_no_shaped_flow_of_real_data_breaks_an_identity(real):
    real("cicids17-sample")
    lab = open_lab(open_study("reference-cicids17-sample-recommended"))
    plain, shaped = (
        attack(lab, AttackRequest(regime, "shaping", rows=1500))
        for regime in ("baseline", "shaped")
    )
    assert shaped.after.evasion_rate < 0.02 and plain.after.evasion_rate > 0.2
    flows = plain.verdict.source.raw, plain.verdict.raw
    assert not identities.newly_broken(identities.cicflowmeter, lab.study.schema, *flows)
