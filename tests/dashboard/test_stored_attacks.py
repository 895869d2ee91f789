"""The Attack lab's stored results: the same as a live run's, and there without the flows."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from core.studies.live import lab as labs
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.stored_attack import stored_attack
from core.studies.live.threats import LeverChoices
from core.studies.results.decision import decide
from core.studies.store import open_study
from tests.visiting import APP, button, control, drawn, ran, text_of, visit

KDD = "reference-nsl-kdd-recommended"
PGD = AttackRequest("baseline", "pgd", 0.1)


def assert_agree(lab, request):
    stored = stored_attack(lab.study, request)
    live = attack(lab, request)
    assert not stored.unlike_live
    assert stored.setting == live.setting
    for found, kept in ((live.before, stored.before), (live.after, stored.after)):
        # Other processors round differently.
        assert np.abs(found.counts - kept.counts).sum() / 2 <= 0.003 * stored.flows


@pytest.mark.parametrize(
    "asked",
    [
        PGD,
        AttackRequest("pgd", "fgsm", 0.3),
        AttackRequest("hardened", "pgd", 0.2, steps=10),
        AttackRequest("hardened", "pgd", 0.0),
        AttackRequest("fgsm", "deepfool"),
        AttackRequest("pgd", "pgd", 0.1, source="baseline"),
        AttackRequest("boosted", "pgd", 0.05),
        AttackRequest("cf-aug", "pgd", 0.1, threat="unconstrained"),
        AttackRequest("cf-aug", "pgd", 0.1, threat="realistic"),
    ],
    ids=lambda asked: f"{asked.regime}: {asked.in_words()}",
)
def test_a_stored_result_is_that_of_the_live_run(demo, asked):
    assert_agree(demo, asked)


def test_a_recipes_own_labels_and_step_are_not_taken_for_the_usual_ones(real):
    study = open_study("reference-nsl-kdd-full-sauka")
    assert stored_attack(study, AttackRequest("pgd", "fgsm", 0.1)) is None
    assert stored_attack(study, AttackRequest("pgd", "pgd", 0.1, steps=10, labels="true")) is None
    real("nsl-kdd-full")
    for labels, epsilon in (("predicted", 0.6), ("true", 0.1)):
        assert_agree(labs.open_lab(study), AttackRequest("pgd", "fgsm", epsilon, labels=labels))


@pytest.mark.parametrize(
    "change",
    [
        {"steps": 20},
        {"loss": "margin"},
        {"goal": "benign"},
        {"source": "pgd"},
        {"attack": "search"},
        {"attack": "deepfool"},
        {"engine": "art"},
        {"epsilon": 0.07},
        {"epsilon": 0.2, "threat": "realistic"},
    ],
    ids=str,
)
def test_other_choices_have_no_stored_result(demo, change):
    assert stored_attack(demo.study, replace(PGD, **change)) is None


def test_a_stored_result_that_a_live_run_will_not_repeat_says_why(demo):
    assert "100 that you chose" in stored_attack(demo.study, replace(PGD, rows=100)).unlike_live
    exact = AttackRequest("boosted", "exact", 0.02)
    audit = stored_attack(demo.study, exact)
    assert "Exact alone" in audit.unlike_live
    assert audit.after.accuracy <= attack(demo, exact).after.accuracy < audit.before.accuracy


def test_a_named_attacker_is_stored_for_the_first_seed():
    study = open_study(KDD)
    asked = AttackRequest("pgd", "shaping", threat="shaping", levers=LeverChoices("light"))
    [every_seed] = [c for c in decide(study, 0.01, "light").candidates if c.regime == "pgd"]
    assert stored_attack(study, asked).chosen.attacked.tolist() == [every_seed.attacked[0]]
    assert stored_attack(study, replace(asked, levers=LeverChoices("light", pad=8))) is None


def test_the_page_answers_without_the_flows(no_data):
    labs._open_lab.cache_clear()
    app = visit("attack_lab", regime="hardened")
    assert "the first of its 5 seeds" in text_of(app.main.caption)
    assert len(app.metric) == 4 and drawn(app) >= 3
    assert button(app, "Run attack").disabled and button(app, "Download")
    before = app.metric[0].value
    assert ran(control(app, "Attack epsilon").set_value("0.3")).metric[0].value != before
    ran(control(app, "Attack").set_value("search"))
    assert "No result is stored" in text_of(app.markdown) and not app.metric
    ran(control(app, "Threat model").set_value("shaping"))
    assert "catches" in text_of(app.markdown) and control(app, "Attack epsilon").disabled


@pytest.mark.slow
def test_the_page_does_not_load_tensorflow_to_draw(no_data):
    script = (
        "import sys; from tests.visiting import visit; assert visit('attack_lab').metric; "
        "assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=APP.parents[1])


def test_a_live_result_is_shown_only_for_its_own_choices(demo):
    app = visit("attack_lab", demo.study)
    assert "Stored]" in text_of(app.main.markdown)
    ran(button(app, "Run attack").click())
    assert "Live]" in text_of(app.main.markdown)
    assert "The stored result" in text_of(app.main.caption)
    ran(control(app, "Attack").set_value("search"))
    assert not app.metric and not drawn(app)
    ran(control(app, "Detector").set_value("boosted"))
    ran(control(app, "Attack").set_value("exact"))
    assert "Stored]" in text_of(app.main.markdown) and "Boosted" in app.main.markdown[0].value
