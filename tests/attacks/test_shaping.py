import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.attacks.shaping import in_words, shape, shaping_attack
from core.data.builtin import cicids
from core.data.formats import cicflowmeter
from core.data.rules.validity import Validity
from core.data.schema import Schema
from core.errors import HardsightError
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import open_lab
from core.studies.store import open_study
from tests.made_up import meter, random_packets

NAMES = list(meter(*random_packets(np.random.default_rng(0))))
SCHEMA = Schema(
    tuple(cicflowmeter.FEATURES[n] for n in NAMES),
    ("a",),
    "a",
    tuple(r.name for r in cicflowmeter.RULES if r.name != "cic.no-pause"),
    True,
)


def row(packets):
    return np.array([list(meter(*packets).values())], float)


@given(st.integers(0, 10_000), st.integers(0, 600), st.sampled_from([1, 1.5, 2, 4]), st.booleans())
def test_shaped_features_equal_those_of_shaped_packets(seed, pad, slow, every_packet):
    times, payloads, forward = random_packets(np.random.default_rng(seed))
    padded = payloads + pad * (forward & (every_packet | (payloads > 0)))
    ours = shape(SCHEMA, row((times, payloads, forward)), pad, slow, every_packet)
    np.testing.assert_allclose(ours, row((times * slow, padded, forward)), rtol=1e-9, atol=1e-6)


def test_slowing_ends_at_the_flow_limit():
    raw = row((np.array([0, 1e7, 5e7]), np.array([0, 5, 5]), np.array([True, False, True])))
    assert (
        shape(SCHEMA, raw, 0, 8, True)[0, NAMES.index("Flow Duration")] == cicflowmeter.FLOW_LIMIT
    )


def test_other_data_cannot_be_shaped(demo):
    with pytest.raises(HardsightError, match="CICFlowMeter"):
        attack(demo, AttackRequest("baseline", "shaping"))


def test_real_flows_are_untouched_by_no_shaping_and_valid_after_any(real):
    raw = real("cicids17-sample").test.raw
    for every_packet in (False, True):
        assert (shape(cicids.SCHEMA, raw, 0, 1, every_packet) == raw).all()
        assert (
            Validity(cicids.SCHEMA, raw)
            .valid(shape(cicids.SCHEMA, raw, 256, 4, every_packet))
            .all()
        )


def test_training_on_shaped_flows_stops_them(real):
    real("cicids17-sample")
    lab = open_lab(open_study("reference-cicids17-sample-recommended"))
    rows, encoder = lab.test[lab.positions(4000)], lab.study.encoder
    plain, shaped = (
        shaping_attack(lab.detector(r), encoder, rows, 256, 4) for r in ("baseline", "shaped")
    )
    attacks = rows.y != 0
    assert (
        np.mean(shaped.verdict.predicted[attacks] == 0)
        < 0.01
        < np.mean(plain.verdict.predicted[attacks] == 0)
    )
    assert (plain.verdict.raw == rows.raw)[~attacks].all()
    evaded = attacks & (plain.verdict.predicted == 0)
    assert ((plain.pad < 256) | (plain.slow < 4))[evaded].any()  # the cheapest, not the most


def test_shaping_in_words():
    assert in_words(32, 2) == "32 bytes more a packet, twice as slow"
    assert (in_words(0, 1.5), in_words(0, 1)) == ("1.5 times as slow", "no change")
