"""The cheapest evasion of one flow, against brute force."""

from itertools import product

import numpy as np
import pytest

from core.attacks.cheapest import cheapest_evasion, cost_of, settings_of
from core.attacks.shaping import LeverSearch, region_of, shaping_attack, values_to_try
from core.attacks.threats import SHAPING, Threat
from core.data.shaping.levers import Levers
from core.studies.live.challenge import challenge_at, good_challenges

PADS = np.arange(257.0)
SLOWS = np.arange(100, 401) / 100


def brute_force(search, flow, amounts):
    """The least cost, by the guide's prices, of all combinations of `amounts` that pass."""
    region = region_of(search.threat, flow)
    shaper = region.shaper
    names = [dial.name for dial in shaper.dials]
    settings = np.tile(shaper.neutral, (np.prod([*map(len, amounts.values())]), 1))
    settings[:, [names.index(name) for name in amounts]] = list(product(*amounts.values()))
    index = np.zeros(len(settings), int)
    raw = shaper.shape(settings, index)
    passes = search.detector.scores(search.threat.encoder.inputs(raw)).argmax(1) == 0
    turned = settings[passes & region.allows(raw, index)] - shaper.neutral
    moves = dict(zip(names, turned.T, strict=True))
    cost = moves.pop("pad_data") + np.rint(100 * moves.pop("slow", 0))
    extra = moves.pop("extra", 0)
    cost += 30 * extra + (extra > 0) * moves.pop("extra_size", 0)
    return (cost + 50 * sum(field != 0 for field in moves.values())).min()


def searched(lab, regime, levers, count):
    """Up to `count` flows that can be got past, each with the search and the cost that it finds."""
    threat = Threat(SHAPING, lab.study.encoder, levers)
    search = LeverSearch(lab.detector(regime), threat, lab.usual)
    caught = lab.test[(lab.test.y != 0) & (lab.verdicts(regime) != 0)][:1500]
    evading = np.flatnonzero(shaping_attack(search, caught).verdict.predicted == 0)
    assert len(evading)
    for row in evading[:count]:
        flow = caught[[row]]
        settings = cheapest_evasion(search, flow)
        yield search, flow, cost_of(region_of(threat, flow).shaper, settings[None])[0]


@pytest.mark.parametrize("regime", ["fgsm", "boosted"])
def test_it_finds_the_least_cost_of_every_padding_and_slow_down(demo, regime):
    for search, flow, cost in searched(demo, regime, Levers(256.0, 4.0, fields=False), 3):
        assert cost == brute_force(search, flow, {"pad_data": PADS, "slow": SLOWS})


def test_it_finds_the_least_cost_with_added_packets_and_fields(demo):
    for search, flow, cost in searched(demo, "fgsm", Levers(24.0, 1.0, 2.0), 3):
        shaper = region_of(search.threat, flow).shaper
        amounts = {"pad_data": PADS[:25], "extra": PADS[:3], "extra_size": PADS[:25]}
        for dial, own in zip(shaper.dials, shaper.neutral[0], strict=True):
            if dial.lever == "field":
                amounts[dial.name] = [own, *values_to_try(shaper.schema, dial, demo.usual)]
        assert cost == brute_force(search, flow, amounts)


def test_the_prices_are_those_of_the_guide(demo):
    threat = Threat(SHAPING, demo.study.encoder, Levers(256.0, 4.0, 8.0))
    shaper = region_of(threat, demo.test[demo.test.y != 0][:1]).shaper
    moves = [
        {},
        {"extra_size": 9},
        {"pad_data": 7, "slow": 1.1},
        {"extra": 2, "extra_size": 9, "ttl": 3},
    ]
    settings = np.array([settings_of(shaper, each) for each in moves])
    assert cost_of(shaper, settings).tolist() == [0, 0, 17, 119]


def test_a_stronger_attacker_never_pays_more(demo):
    for position in good_challenges(demo, "fgsm", "light")[0][:2]:
        light, standard, unlimited = (
            challenge_at(demo, "fgsm", attacker, "test", position).cheapest.cost
            for attacker in ("light", "standard", "unlimited")
        )
        assert light >= standard >= unlimited > 0
