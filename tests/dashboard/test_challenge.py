"""The inspector's challenge, and its flow numbers."""

import numpy as np
import pytest

from core.studies.live.challenge import challenge_at, good_challenges
from core.studies.live.flow import matching_flows
from dashboard import sharing
from dashboard.headlines import flow as headlines
from tests.visiting import button, control, ran, text_of, visit

CHALLENGE = {"ask": "what-if", "change": "moves"}


def headline(app):
    return text_of(app.markdown[:1])


def metric(app, label):
    return next(each.value for each in app.metric if each.label == label)


@pytest.fixture
def challenge(demo):
    position = good_challenges(demo, "baseline", "standard")[0][0]
    return challenge_at(demo, "baseline", "standard", "test", position)


def test_a_visitor_finds_a_challenge_plays_it_and_shares_the_link(demo, challenge, monkeypatch):
    monkeypatch.setenv(sharing.VARIABLE, demo.study.name)
    app = visit("inspector", demo.study, **CHALLENGE)
    assert "passes already" in headline(app)
    ran(button(app, "Find a challenge").click())
    assert (metric(app, "Verdict"), metric(app, "Your cost")) == ("Caught", "0")
    assert challenge.cheapest.text not in text_of(app.markdown)
    assert challenge.cheapest.text in text_of(ran(button(app, "Show the").click()).markdown)
    for name, amount in challenge.cheapest.moves.items():
        label = {"pad_data": "Padding", "slow": "Slow"}.get(name, name.split("_")[0])
        ran(control(app, label).set_value(amount))
    assert metric(app, "Verdict") == "Passes" and "matches our cheapest" in headline(app)
    assert headline(visit("inspector", **app.query_params)) == headline(app)
    ran(button(app, "Find a challenge").click())
    assert metric(app, "Your cost") == "0" and not {"move", "cheapest"} & set(app.query_params)


def test_a_links_moves_keep_to_the_senders_limits(demo):
    position = good_challenges(demo, "baseline", "standard")[0][0]
    moves = {"slow": "1e300", "pad_data": "nan", "extra": "many", "bytes_in": "0"}
    app = visit(
        "inspector",
        demo.study,
        **CHALLENGE,
        among="all",
        number=str(position + 1),
        played=f"demo.test.{position}",
        move=list(moves),
        by=list(moves.values()),
    )
    assert control(app, "Slow").value == 4 and metric(app, "Your cost") == "300"
    assert set(app.dataframe[0].value["Feature"]) == {"duration", "packet_rate"}


def test_the_score_compares_the_player_with_the_search(challenge):
    ours = challenge.cheapest
    dearer = challenge.attempt({**ours.moves, "pad_data": ours.moves["pad_data"] + 1})
    assert f"We found a way for {ours.cost}" in headlines.standing(challenge, dearer)
    weaker = type(challenge)(challenge.flow, challenge.regime, challenge.search)
    vars(weaker)["cheapest"] = dearer
    assert f"You beat our cheapest, {ours.cost + 1}" in headlines.standing(weaker, ours)


def test_a_flow_that_is_got_past_is_never_called_impossible_and_monotone_is(demo, challenge):
    assert not challenge.is_impossible
    app = visit("inspector", demo.study, **CHALLENGE, regime="monotone", among="alerts")
    assert "It is proven that no moves" in headline(app)
    assert "got none of a sample" in text_of(app.info)


def test_a_benign_flow_is_no_challenge(demo):
    app = visit("inspector", demo.study, **CHALLENGE, among="false")
    assert "It is no attack" in headline(app) and button(app, "Find a challenge")


def test_a_dataset_without_levers_says_so(undisturbed, artifacts):
    (artifacts / undisturbed.name).symlink_to(undisturbed.folder)
    app = visit("inspector", undisturbed, **CHALLENGE, among="all")
    assert "not known what a sender can do" in text_of(app.info)


def test_a_flow_has_one_number_and_the_box_steps_through_the_filter(demo):
    first, second, *_, last = (matching_flows(demo, "pgd", "false") + 1).tolist()
    assert np.diff([0, first, second]).min() > 1
    app = visit("inspector", demo.study, regime="pgd", among="false", ask="values")
    for typed, shown in ((first + 1, second), (second - 1, first), (first - 1, last)):
        ran(control(app, "Test flow").set_value(typed))
        assert control(app, "Test flow").value == shown
        assert headline(app).startswith(f"Test flow {shown} is")
    released = visit("inspector", demo.study, regime="pgd", among="false", ask="values", flow="2")
    assert control(released, "Test flow").value == second
