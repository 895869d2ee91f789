"""The answers that docs/lesson.md prints, against those that the shipped studies give offline."""

import re
from pathlib import Path

import pytest

from core.studies.live.challenge import challenge_at
from core.studies.live.moves import moves
from core.studies.live.threats import LeverChoices
from core.studies.results.decision import decide
from core.studies.results.scores import (
    attacked_scores,
    clean_scores,
    proven,
    radii,
    recipe_attack_values,
)
from core.studies.store import open_study
from dashboard.words import title

LESSON = (Path(__file__).parents[2] / "docs" / "lesson.md").read_text(encoding="utf-8")
EPSILON = 0.1


def printed_answers():
    rows = re.findall(r"^\| (\d+) \| (.+?) \|", LESSON, re.M)
    return {int(number): [*map(as_value, text.split("; "))] for number, text in rows}


def as_value(text):
    if text.endswith("%"):
        return pytest.approx(float(text[:-1]) / 100, abs=0.02)
    return int(text) if text.isdigit() else {"yes": True, "no": False}.get(text, text.strip("`"))


def stored_answers(kdd):
    worst = clean_scores(kdd, "baseline").f1.mean(0).argmin()
    audited = {r: attacked_scores(kdd, r, EPSILON).accuracy.mean() for r in kdd.regimes}
    level = radii(kdd).index(EPSILON)
    robust = ("hardened", "certified")
    provable = [r for r in robust if proven(kdd, r)[:, level].mean() > audited[r] / 2]

    def catches_more(attacker):
        caught = {c.regime: c.attacked.mean() for c in decide(kdd, 0.01, attacker).candidates}
        return title(max(("boosted", "monotone"), key=caught.get))

    return {
        2: [kdd.schema.classes[worst], kdd.manifest.class_counts["train"][worst]],
        3: [clean_scores(kdd, "baseline").accuracy.mean(), audited["baseline"]],
        5: [*map(audited.get, robust), *map(title, provable)],
        10: [catches_more("standard"), catches_more("unlimited")],
    }


def demo_answers(demo):
    position = int(re.search(r"test flow (\d+)", LESSON)[1]) - 1
    fields = {name: float(value) for name, value in re.findall(r"`(\w+)` at (\d+)", LESSON)}
    baseline, monotone = (
        challenge_at(demo, regime, "standard", "test", position)
        for regime in ("baseline", "monotone")
    )
    padded = [baseline.attempt({**fields, "pad_data": pad}) for pad in range(257)]
    return {
        1: [len(demo.study.encoder.features)],
        4: [
            recipe_attack_values(demo.study, "pgd", mode, "pgd", "accuracy").mean()
            for mode in ("transferred", "adaptive")
        ],
        6: list(moves(demo, "fgsm", LeverChoices("standard"), None).result.moves[0].features),
        7: [baseline.attempt({"pad_data": 256}).passes, padded[-1].passes],
        8: [min(each.cost for each in padded if each.passes)],
        9: [not monotone.is_impossible],
    }


def test_every_exercise_has_the_answer_that_is_printed(demo, no_data):
    computed = stored_answers(open_study("reference-nsl-kdd-recommended")) | demo_answers(demo)
    assert computed == printed_answers()
    assert [*map(int, re.findall(r"^(\d+)\. ", LESSON, re.M))] == sorted(computed)


def test_the_parts_fill_ninety_minutes():
    starts, ends = zip(*re.findall(r"^\| (\d+)–(\d+) \|", LESSON, re.M), strict=True)
    assert ("0", *ends) == (*starts, "90")
