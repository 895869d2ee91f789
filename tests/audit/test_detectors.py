"""A detector of no family that Hardsight knows: it reads raw values, and proves in its own way."""

from dataclasses import dataclass

import numpy as np
import pytest

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.audit.cascade import run_audit
from core.detector import Proof
from core.errors import HardsightError
from core.explain.importance import permutation_importance
from core.explain.local import break_down, local_shap
from core.metrics import Scores
from core.models.network import softmax
from tests.made_up import cube, random_network

LOW, HIGH = 0.5, 0.5005  # too narrow for a search to hit


class Window:
    """Alerts unless the first raw value lies in a narrow window."""

    cost = 1

    def scores(self, rows):
        inside = (rows.raw[:, 0] >= LOW) & (rows.raw[:, 0] <= HIGH)
        return np.column_stack([inside, ~inside]) * 5.0

    def probabilities(self, rows):
        return softmax(self.scores(rows))


@dataclass
class ExactProver:
    bluffs: bool = False
    searches = True

    def cost(self, columns):
        return 1

    def prove(self, reach, labels, rival=None):
        rows = reach.rows
        low, high = reach.encoded
        reaches = (low[:, 0] <= HIGH) & (high[:, 0] >= LOW)
        points = np.where(reaches[:, None], rows.x[:, : low.shape[1]], np.nan)
        points[:, 0] = 0.0 if self.bluffs else np.clip((LOW + HIGH) / 2, low[:, 0], high[:, 0])
        return Proof(np.column_stack([~reaches, np.ones(len(rows), bool)]), points)


@dataclass
class ProvableWindow(Window):
    prover: ExactProver

    def provers(self, alarm=None):
        return [self.prover]


@pytest.fixture
def attacks():
    encoder, rows = cube(random_network([5, 2], 0), 500)
    rows = rows[(rows.raw[:, 0] < LOW) | (rows.raw[:, 0] > HIGH)]
    rows.y[:] = 1
    return Threat("numeric", encoder), rows


def test_a_provers_counterexamples_close_the_band(attacks):
    threat, rows = attacks
    exact = np.mean((rows.raw[:, 0] >= LOW - 0.1) & (rows.raw[:, 0] <= HIGH + 0.1))
    searched = run_audit(Window(), threat, rows, 0.1).band()
    assert searched.proven_evasion is None and Scores(searched.worst, 0).evasion_rate[1] < exact / 2
    band = run_audit(ProvableWindow(ExactProver()), threat, rows, 0.1).band()
    assert Scores(band.worst, 0).evasion_rate[1] == pytest.approx(exact)
    assert band.proven_evasion[1] == pytest.approx(exact)


def test_a_counterexample_counts_only_if_the_judge_agrees(attacks):
    threat, rows = attacks
    searched = run_audit(Window(), threat, rows, 0.1).band()
    band = run_audit(ProvableWindow(ExactProver(bluffs=True)), threat, rows, 0.1).band()
    assert Scores(band.worst, 0).evasion_rate[1] < 0.02 > Scores(searched.worst, 0).evasion_rate[1]
    assert band.proven_evasion[1] > 0.15


def test_a_gradient_attack_is_refused_but_can_be_transferred(attacks):
    threat, rows = attacks
    with pytest.raises(HardsightError, match="needs gradients"):
        run_attack(AttackSettings("pgd", 0.1), Window(), threat, rows)
    surrogate = random_network([5, 2], 0)
    verdict = run_attack(AttackSettings("pgd", 0.1), Window(), threat, rows, surrogate)
    assert np.abs(verdict.raw - rows.raw).max() == pytest.approx(0.1, abs=1e-6)


def test_explainers_show_it_raw_values_that_the_encoding_clips(attacks):
    class Large(Window):
        def scores(self, rows):
            return np.column_stack([rows.raw[:, 1] < 7, rows.raw[:, 1] >= 7]) * 5.0

    threat, rows = attacks
    raw = rows.raw[:40].copy()
    raw[:, 1] = np.tile([5.0, 9.0], 20)  # both are encoded as 1
    encoder, y = threat.encoder, np.tile([0, 1], 20)
    found = [permutation_importance(Large(), encoder, encoder.inputs(raw), y).overall]
    found += [
        explain(Large(), encoder, raw, raw[1], 1).values for explain in (local_shap, break_down)
    ]
    for values in found:
        assert values[1] > 0.4 and not np.delete(values, 1).round(9).any()
