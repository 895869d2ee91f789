"""Edits to a flow: what follows them, what is refused, and that a nearest change works."""

import re
from itertools import permutations

import numpy as np
import pytest

from core.errors import HardsightError
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.flow import flow_at
from core.studies.live.lab import open_lab
from core.studies.store import open_study
from dashboard.headlines import flow as headlines
from tests.visiting import control, ran, text_of, visit


@pytest.fixture
def cicids(real):
    real("cicids17-sample")
    return open_lab(open_study("reference-cicids17-sample-recommended"))


def test_derived_features_follow_any_edits_in_any_order(demo):
    flow = flow_at(demo, "test", 0)
    for edits in permutations([("bytes_out", 9000), ("packets_out", 30), ("duration", 1500)]):
        edited = flow.edited("packet_size", 1.0)  # which breaks its rule
        for name, value in edits:
            edited = edited.edited(name, value)
        assert (edited.value("packet_size"), edited.value("packet_rate")) == (300, 20)


def test_typing_the_old_value_restores_the_flow(demo):
    flow = flow_at(demo, "test", 0)
    restored = flow.edited("bytes_out", 5).edited("bytes_out", flow.value("bytes_out"))
    np.testing.assert_array_equal(restored.raw, flow.raw)
    assert not restored.edits()


@pytest.mark.parametrize("threat", ["numeric", "unconstrained", "realistic"])
def test_an_attacked_flow_is_rebuilt_exactly_from_its_edits(demo, threat):
    outcome = attack(demo, AttackRequest("baseline", "pgd", 0.3, threat, rows=20))
    for position, raw in zip(outcome.positions, outcome.verdict.raw, strict=True):
        rebuilt = flow_at(demo, "test", position)
        for name, value in rebuilt.with_row(raw).edits().items():
            rebuilt = rebuilt.edited(name, str(value))
        np.testing.assert_array_equal(rebuilt.raw, raw)


@pytest.mark.parametrize("data", ["demo", "cicids", "kdd"])
@pytest.mark.slow
def test_every_nearest_change_flips_when_its_sentence_is_typed_in(request, data):
    lab = request.getfixturevalue(data)
    names = "|".join(map(re.escape, lab.study.schema.names))
    flipped = 0
    for position in lab.positions(80):
        flow = flow_at(lab, "test", position)
        sentence = headlines.counterfactual(flow, "baseline")
        assert sentence.startswith("If") == flow.counterfactual("baseline").found[0]
        changes = re.findall(rf"(?:If|,|and) ({names}) were (\S+)", sentence)
        for order in (changes, changes[::-1]) if changes else ():
            typed = flow
            for name, value in order:
                typed.check(name, float(value))
                typed = typed.edited(name, float(value))
            verdict = typed.verdict("baseline")
            assert verdict != flow.verdict("baseline")
            assert sentence.endswith(f" as {lab.study.schema.classes[verdict]}.")
            flipped += 1
    assert flipped > 80


def test_a_rate_stays_between_0_and_1(kdd):
    with pytest.raises(HardsightError, match="serror_rate must be a number from 0 to 1, not 7"):
        flow_at(kdd, "test", 0).check("serror_rate", 7)


@pytest.mark.parametrize(
    ("feature", "value", "message"),
    [
        ("bytes_out", -500.0, "bytes_out must be a whole number of at least 0, not -500."),
        ("bytes_out", 2.5, "bytes_out must be a whole number of at least 0, not 2.5."),
        ("packets_out", 1e308, "would not be a finite number"),
    ],
)
def test_an_invalid_value_is_refused_and_the_box_goes_back(demo, feature, value, message):
    app = visit("inspector", demo.study, ask="what-if", among="all", feature=feature)
    before = control(app, "Value").value
    ran(control(app, "Value").set_value(value))
    assert message in text_of(app.warning)
    assert control(app, "Value").value == before
    assert "As edited" not in app.markdown[0].value


def test_the_url_holds_the_edits_of_its_own_flow_only(demo):
    app = visit("inspector", demo.study, ask="what-if", among="all", feature="bytes_out")
    ran(control(app, "Value").set_value(123456789.0))
    assert control(visit("inspector", **app.query_params), "Value").value == 123456789
    ran(control(app, "Test flow").set_value(2))
    assert "As edited" not in app.markdown[0].value
    assert "set" not in app.query_params
