"""The shipped studies: true to the real data, and holding none of it."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from core import records
from core.attacks.threats import Threat
from core.detector import Differentiable
from core.files import disk_use
from core.metrics import Scores
from core.proofs.networks import SLACK
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import open_lab
from core.studies.papers import al_essa, sauka
from core.studies.papers.checks import AGREES, DIFFERS, NOT_COMPARABLE, Place
from core.studies.results.description import describe_study
from core.studies.results.scores import (
    attacked_scores,
    clean_scores,
    proven,
    radii,
    recipe_attack_values,
)
from core.studies.running.reference import REFERENCES
from core.studies.store import open_study, reference_folder
from tests.made_up import margin_bounds

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", REFERENCES)
def test_stored_figures_hold_for_the_shipped_weights(real, name):
    study = open_study(name)
    real(study.manifest.about.name)
    lab, epsilon = open_lab(study), study.recipe.attacker.epsilon
    wanted = REFERENCES[name].settings
    if "certified" not in study.regimes:
        wanted = replace(wanted, certified=study.recipe.certified)
    assert study.recipe == wanted
    assert study.regimes == dict.fromkeys(study.regimes, REFERENCES[name].seeds)
    assert set(study.regimes) == REFERENCES[name].wanted_regimes(has_levers=True)
    for regime in study.regimes:
        stored, predicted = (
            clean_scores(study, regime),
            lab.detector(regime).scores(lab.test).argmax(1),
        )
        assert stored.accuracy[0] == pytest.approx(accuracy_score(lab.test.y, predicted), abs=0.002)
        if isinstance(lab.detector(regime), Differentiable):
            assert stored.macro_f1[0] == pytest.approx(
                f1_score(lab.test.y, predicted, average="macro"), abs=0.002
            )
            stored = attacked_scores(study, regime, epsilon, "pgd")
            rows = int(stored.support[0].sum())
            live = attack(lab, AttackRequest(regime, "pgd", steps=10, labels="true", rows=rows))
            assert stored.accuracy[0] == pytest.approx(live.after.accuracy, abs=0.002)


def test_the_stored_proof_holds_for_the_shipped_weights(kdd):
    threat = Threat("numeric", kdd.study.encoder)
    bound = np.min(margin_bounds(kdd.detector("certified"), threat, kdd.test, 0.1), 2).max(0)
    assert proven(kdd.study, "certified")[0, radii(kdd.study).index(0.1)] == pytest.approx(
        np.mean(bound > SLACK), abs=0.002
    )


def test_they_are_small_whole_and_hold_no_rows():
    assert disk_use(reference_folder()) < 30e6
    for name in REFERENCES:
        study = open_study(name)
        assert not [
            slot for slot in study.manifest.pieces if slot == "rows" or slot.startswith("added")
        ]
        for path in study.folder.glob("pieces/*"):
            arrays = dict(np.load(path))
            assert str(arrays.pop("checksum")) == records.fingerprint([path.name, arrays])


def test_robust_regimes_hold_on_nsl_kdd():
    found = describe_study(open_study("reference-nsl-kdd-recommended"))["regimes"]
    papers = max(
        found[regime]["robust_accuracy"] for regime in ("baseline", "fgsm", "pgd", "cf-aug")
    )
    certified, hardened = found["certified"], found["hardened"]
    assert certified["certified_accuracy"] >= max(
        0.73, certified["robust_accuracy"] - 0.015, 2 * papers
    )
    assert certified["accuracy"] >= 0.76 and hardened["robust_accuracy"] >= max(0.72, 2 * papers)


def test_saukas_hardening_collapses_under_an_adaptive_attack():
    study = open_study("reference-nsl-kdd-full-sauka")
    transferred, adaptive = (
        recipe_attack_values(study, "pgd", mode, "pgd", "accuracy")[0] for mode in sauka.MODES
    )
    assert len(study.encoder.columns) == 122
    assert transferred > 0.7 > 0.5 > adaptive
    assert attacked_scores(study, "pgd", 0.6).accuracy[0] < 0.01
    table4, _, _, _, table8, *_ = sauka.check(study).tables
    verdicts = {cell.place: cell.verdict for cell in (*table4.cells, *table8.cells)}
    assert verdicts[Place("Baseline", "Accuracy")] == AGREES
    assert verdicts[Place("PGD-trained", "PGD", "adaptive")] == DIFFERS
    counts = clean_scores(study, "baseline").counts
    assert (
        recipe_attack_values(study, "baseline", "clean", "", "accuracy")
        == Scores(counts, 0).accuracy
    )


@pytest.mark.parametrize("name", ["fgsm", "pgd", "deepfool"])
def test_a_live_attack_follows_saukas_recipe(real, name):
    real("nsl-kdd-full")
    study = open_study("reference-nsl-kdd-full-sauka")
    live = attack(open_lab(study), AttackRequest("pgd", name))
    [stored] = recipe_attack_values(study, "pgd", "adaptive", name, "accuracy")
    assert live.after.accuracy == pytest.approx(stored, abs=0.002)
    assert "verdicts for labels" in live.warnings[0]


@pytest.mark.parametrize("name", ["fgsm", "pgd", "deepfool"])
def test_art_and_our_engine_both_get_past_the_rules(real, name):
    real("cicids17-sample")
    lab = open_lab(open_study("reference-cicids17-sample-recommended"))
    ours, theirs = (
        attack(lab, AttackRequest("baseline", name, threat="realistic", engine=engine, rows=300))
        for engine in ("hardsight", "art")
    )
    for outcome in (ours, theirs):
        assert outcome.refused_rows == 0
        assert outcome.after.accuracy < outcome.before.accuracy - 0.03
    assert "knows no rules" in theirs.warnings[0]


def test_a_study_that_lacks_a_regime_is_not_comparable():
    study = open_study("reference-nsl-kdd-al-essa")
    partial = replace(study, manifest=replace(study.manifest, finished={"baseline": 5}))
    comparison = al_essa.check(partial)
    cells = {cell.place: cell for cell in comparison.tables[0].cells}
    macro = cells[Place("Macro-F1", "Baseline")]
    assert macro.published == 0.566
    assert macro.ours.mean == clean_scores(study, "baseline").macro_f1.mean()
    assert {c.verdict for p, c in cells.items() if p.column != "Baseline"} == {NOT_COMPARABLE}
    assert set(comparison.claim_verdicts) == {NOT_COMPARABLE}


def test_on_the_cicids_sample_only_orderings_are_judged():
    study = open_study("reference-cicids17-sample-al-essa")
    assert disk_use(study.folder) < 4e6
    comparison = al_essa.check(study)
    cells = {cell.place: cell for cell in comparison.tables[0].cells}
    assert len(cells) == (9 + 1) * 4
    assert all(cell.ours and cell.verdict == NOT_COMPARABLE for cell in cells.values())
    assert cells[Place("DoS Slowloris", "CF-Aug")].published == 0.40
    names = (*study.schema.classes, *study.encoder.features)
    for claim in comparison.claims:
        assert (claim.verdict == NOT_COMPARABLE) == any(name in claim.what for name in names)


@pytest.mark.parametrize(
    ("paper", "name", "count"),
    [
        (al_essa, "reference-nsl-kdd-al-essa", 5 * 4),  # Table 5 alone
        (sauka, "reference-nsl-kdd-full-sauka", 11 + 9 + 3 + 12 + (3 + 18) + (3 + 18) + 4),
    ],
)
def test_the_score_leaves_out_row_counts_and_repeated_figures(paper, name, count):
    assert paper.check(open_study(name)).agreement.total() == count
