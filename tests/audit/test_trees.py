"""Proofs and attacks on trees, against brute force."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.trees import audit, two_class_case
from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.judge import judge
from core.attacks.threats import Threat
from core.audit.cascade import run_audit
from core.audit.proving import UnsoundProofError
from core.detector import Alarm
from core.errors import HardsightError
from core.metrics import Scores
from core.models.boosting import fit_boosted
from core.models.thresholded import Thresholded
from core.models.trees import TreeEnsemble
from core.proofs import veritas_search
from core.proofs.trees import TreeProver
from tests.conftest import missing
from tests.made_up import cube, random_network
from tests.made_up_trees import STEP, grid_rows, random_trees, reachable

every_link = pytest.mark.parametrize("link", ["softmax", "votes", "gated"])
every_size = pytest.mark.parametrize("classes", [2, 4])
every_alarm = pytest.mark.parametrize("alarm", [None, Alarm(0, 0.71)])


@dataclass
class Case:
    classes: int
    link: str = "softmax"
    alarm: Alarm | None = None
    raw: bool = False

    def __post_init__(self):
        self.trees = random_trees(self.classes, self.link, self.raw)
        self.model = Thresholded(self.trees, self.alarm) if self.alarm else self.trees
        encoder, self.rows = grid_rows(self.model, self.classes, missing=self.raw)
        self.threat = Threat("numeric", encoder)
        self.reachable = reachable(self.model, encoder, self.rows, STEP)
        self.falls = self.reachable.sum(1) > 1

    def prove(self, rival=None, **settings):
        """The proof, and the judge's verdicts on its counterexamples."""
        prover = TreeProver(self.trees, self.alarm, **settings)
        proof = prover.prove(self.threat.reach(self.rows, STEP), self.rows.y, rival)
        points = proof.counterexamples
        points = np.where(np.isnan(points), self.rows.x[:, : points.shape[1]], points)
        return proof.proven, judge(self.model, self.threat, self.rows, points, STEP).predicted


@every_link
@every_size
@every_alarm
@pytest.mark.parametrize("raw", [False, True])
def test_proofs_and_counterexamples_equal_brute_force(classes, link, alarm, raw):
    case = Case(classes, link, alarm, raw)
    assert 0 < case.falls.mean() < 1
    proven, predicted = case.prove(veritas_seconds=0)
    assert (proven.all(1) == ~case.falls).all()
    assert ((predicted != case.rows.y) == case.falls).all()
    attacks = case.rows.y != 0
    proven, predicted = case.prove(rival=0, veritas_seconds=0)
    assert (proven[:, 0] == ~case.reachable[:, 0])[attacks].all()
    assert ((predicted == 0) == case.reachable[:, 0])[attacks].all()


@every_link
@every_size
@every_alarm
def test_veritas_alone_agrees(classes, link, alarm):
    if find_spec("veritas") is None:
        missing("needs Veritas")
    case = Case(classes, link, alarm)
    proven, predicted = case.prove(cuts=0, veritas_rows=len(case.rows))
    broken = predicted != case.rows.y
    assert not (proven.all(1) & case.falls).any()
    assert broken.sum() > (case.prove(cuts=0, veritas_seconds=0)[1] != case.rows.y).sum()
    if classes == 2:  # it takes one form at a time, so with more some rows stay open
        assert (proven.all(1) == ~case.falls).all() and (broken == case.falls).all()


def test_without_veritas_the_band_is_only_wider(monkeypatch):
    case = Case(4)
    exact = 1 - case.falls.mean()
    band = run_audit(case.model, case.threat, case.rows, STEP).band()
    assert [Scores(band.worst, 0).accuracy[1], band.proven_accuracy[1]] == pytest.approx(
        [exact] * 2
    )
    monkeypatch.setattr(veritas_search, "find_spec", lambda name: None)
    monkeypatch.setattr(TreeEnsemble, "provers", lambda self, _: [TreeProver(self, cuts=0)])
    band = run_audit(case.model, case.threat, case.rows, STEP).band()
    assert 0 < band.proven_accuracy[1] < exact <= Scores(band.worst, 0).accuracy[1] + 1e-9


def test_a_prover_that_is_too_kind_stops_the_audit(monkeypatch):
    case = Case(2)
    honest = TreeEnsemble.alert_question
    monkeypatch.setattr(
        TreeEnsemble, "alert_question", lambda *given: honest(*given)._replace(slack=-2.0)
    )
    with pytest.raises(UnsoundProofError):
        run_audit(case.model, case.threat, case.rows, STEP)


@every_size
@pytest.mark.parametrize("threshold", [0.3, 0.8])
def test_a_networks_proof_under_an_alarm_is_sound(classes, threshold):
    network = random_network([5, 8, classes], 3, 1.5)
    model = Thresholded(network, Alarm(0, threshold))
    encoder, rows = grid_rows(model, classes, 200)
    found = reachable(model, encoder, rows, STEP)
    found[np.arange(len(rows)), rows.y] = False
    for prover in model.provers():
        proven = prover.prove(Threat("numeric", encoder).reach(rows, STEP), rows.y).proven
        assert not (proven.all(1) & found.any(1)).any()
        assert not (proven[:, 0] & found[:, 0]).any()
    assert found.any() and proven.all(1).any()


@pytest.mark.parametrize(
    "damage",
    [
        lambda e: {"column": np.zeros_like(e.column)},
        lambda e: {"column": np.where(e.column < 0, -1, 99).astype("i4")},
        lambda e: {"column": e.column.astype(float)},
        lambda e: {"number": e.number[:-1]},
        lambda e: {"number": e.number * np.nan},
        lambda e: {"number": e.number[:, None]},
        lambda e: {"sizes": e.sizes + 1},
        lambda e: {"sizes": e.sizes[:0], "outputs": e.outputs[:0]},
        lambda e: {"outputs": e.outputs - 1},
        lambda e: {"outputs": e.outputs + 1},
    ],
)
def test_damaged_trees_are_refused(damage):
    case = Case(2)
    ensemble = case.trees.ensemble
    case.trees = replace(case.trees, ensemble=replace(ensemble, **damage(ensemble)))
    for use in (lambda: case.trees.scores(case.rows), case.prove):
        with pytest.raises(HardsightError, match="stored trees"):
            use()


def test_the_query_search_finds_what_the_exact_attack_finds():
    encoder, rows = cube(random_network([14, 16, 2], 1), 1500)
    trees = fit_boosted(encoder.schema, rows[:1000], rows[1000:1200], 0)
    rows = rows[1200:]
    rows = rows[trees.scores(rows).argmax(1) == rows.y]
    threat = Threat("numeric", encoder)
    exact, query = (
        run_attack(AttackSettings(name, 0.05), trees, threat, rows).predicted != rows.y
        for name in ("exact", "query")
    )
    assert 30 < exact.sum() < len(rows) and not (query & ~exact).any()
    assert query.sum() >= 0.95 * exact.sum()


@pytest.mark.slow
def test_attack_and_proof_meet_on_200_boosted_trees(real):
    band = audit(two_class_case(real("nsl-kdd"))).band()
    audited = Scores(band.worst, 0).accuracy
    assert 0.05 < audited[1] < audited[0] - 0.05
    assert 0 <= audited[1] - band.proven_accuracy[1] <= 0.001
