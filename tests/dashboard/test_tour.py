"""The Tour: its words, its study, and that its steps teach one thing."""

import re

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.studies.live import lab
from dashboard.widgets.tour.step import GLOSSARY
from tests.visiting import button, control, ran, text_of, visit


def test_offline_the_sidebar_names_the_demo_and_every_word_is_defined_once(no_data):
    lab._open_lab.cache_clear()
    app = visit("tour")
    assert "flows of NSL-KDD are not on this machine" in text_of(app.info)
    questions = []
    defined = []
    for last in [False] * 8 + [True]:
        questions.append(app.title[0].value)
        defined += re.findall(r"\*\*(.+?)\.\*\*", text_of(app.main.caption))
        assert control(app, "Study").value == "reference-demo-recommended"
        assert "study reference-demo-recommended" in text_of(app.main.caption)
        ran(button(app, "Start over" if last else "Next").click())
    assert len(set(questions)) == 9 and app.title[0].value == questions[0]
    assert "real attacker" in questions[-1]
    assert sorted(defined) == sorted(GLOSSARY)


def test_a_study_without_the_tours_detectors_gives_way_to_one_of_its_dataset(kdd):
    app = visit("tour", dataset="nsl-kdd", study="reference-nsl-kdd-al-essa")
    assert control(app, "Study").value == kdd.study.name
    assert "reference-nsl-kdd-al-essa lacks" in text_of(app.info)


def test_the_plane_opens_on_an_attack_that_evades_baseline_and_not_certified(kdd):
    app = visit("tour", kdd.study, step="look")
    flow = kdd.test[[int(control(app, "Test flow").value) - 1]]
    threat = Threat("numeric", kdd.study.encoder)
    baseline, certified = (
        run_attack(AttackSettings("pgd", 0.1, 40), kdd.detector(name), threat, flow).predicted[0]
        for name in ("baseline", "certified")
    )
    assert baseline == kdd.study.schema.benign_index != certified == flow.y[0]
    assert f"still says {kdd.study.schema.classes[certified]}" in text_of(app.markdown)


def test_a_score_that_rises_under_attack_is_explained_only_where_it_does(kdd, demo):
    assert "rises under attack" in text_of(visit("tour", kdd.study, step="patch").markdown)
    assert "rises under attack" not in text_of(visit("tour", demo.study, step="patch").markdown)
