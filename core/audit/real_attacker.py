"""The audit under `shaping`: search the levers, and prove each flow's reach."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.attacks.catalog import criterion_for
from core.attacks.shaping import LeverSearch, ladder
from core.attacks.threats import WHOLE_REACH, Threat
from core.audit.ledger import Ledger
from core.audit.proving import UnsoundProofError, check_provers, prove, prove_unless_hopeless
from core.data.encoding import Rows
from core.detector import Alarm, Detector, alert_scores, provers_of
from core.models.thresholded import Thresholded
from core.records import Array

_CHECKED = 300  # rows that fell


def audit_levers(model: Detector, threat: Threat, rows: Rows, usual: Array) -> Ledger:
    """As `run_audit`. The ledger's one attacked level is the whole reach of the levers."""
    ledger = Ledger(model, threat, rows, [WHOLE_REACH])
    is_attack = rows.y != ledger.benign

    def attack(search: LeverSearch, goal: str) -> None:
        index = np.flatnonzero(is_attack & ledger.is_open(goal, slice(None), 1))
        if len(index):
            found = search.run(rows[index], criterion_for(goal, model, threat, rows.y[index]))
            ledger.record(index, 1, found.verdict.predicted)

    search = LeverSearch(model, threat, usual)
    attack(replace(search, only_extremes=True), "benign")
    attack(replace(search, only_extremes=True), "mistake")
    prove(ledger)
    for levers in ladder(threat.levers):
        attack(replace(search, threat=replace(threat, levers=levers)), "benign")
    attack(search, "mistake")
    check_provers(ledger)
    return ledger


def lowest_alert_scores(
    model: Detector, threats: Sequence[Threat], rows: Rows, usual: Array, thresholds: Array
) -> Array:
    """How low each of ever stronger attackers gets each attack flow's probability of an attack,
    shape (threats, rows). The search stops once a flow is below all `thresholds`."""
    benign = threats[0].encoder.schema.benign_index
    lowest, highest = Alarm(benign, thresholds.min()), Alarm(benign, thresholds.max())
    deployed = Thresholded(model, lowest)
    scores = alert_scores(model.probabilities(rows), benign)
    found = []
    for threat in threats:
        search = LeverSearch(deployed, threat, usual, spare=highest.log_odds - lowest.log_odds)
        if len(index := np.flatnonzero(scores > lowest.threshold)):
            shaped = search.run(rows[index], criterion_for("benign", model, threat, rows.y[index]))
            now = alert_scores(model.probabilities(shaped.verdict), benign)
            scores[index] = np.minimum(scores[index], now)
        found.append(scores.copy())
    return np.array(found)


def proven_alerts(
    model: Detector, threat: Threat, rows: Rows, thresholds: Array, caught: Array, possible: Array
) -> Array:
    """At how many of the ascending `thresholds` each attack flow is proven to raise an alert.

    The attack left it `caught` at so many. Proofs are tried up to `possible`, which is no more.
    """
    benign = threat.encoder.schema.benign_index
    reach = threat.reach(rows, WHOLE_REACH)
    probabilities = model.probabilities(rows)
    probabilities[:, benign] = -1
    labels = probabilities.argmax(1)

    # By prover, a lower bound of the log odds of an attack. One bound answers for every threshold.
    lowest = np.full((len(provers_of(model)), len(rows)), np.nan)

    def holds(index: Array, level: int) -> Array:
        alarm = Alarm(benign, thresholds[level])
        found = np.zeros(len(rows), bool)
        for prover, bound in zip(provers_of(model, alarm), lowest, strict=True):
            found |= bound > alarm.sure_log_odds
            if len(left := index[~found[index] & np.isnan(bound[index])]):
                proof = prove_unless_hopeless(prover, reach[left], labels[left], benign)
                found[left] = proof.proven[:, benign]
                if proof.spare is not None:
                    bound[left] = proof.spare[:, benign] + alarm.sure_log_odds
        return found[index]

    least = np.zeros(len(rows), int)
    most = possible.copy()
    first = [lambda: least, lambda: most - 1]  # most flows are proven nowhere, or everywhere
    while (least < most).any():
        asked = np.where(least < most, first.pop(0)() if first else (least + most) // 2, -1)
        for level in np.unique(asked[asked >= 0]).tolist():
            index = np.flatnonzero(asked == level)
            proven = holds(index, level)
            least[index[proven]] = level + 1
            most[index[~proven]] = level
    fell = np.flatnonzero(caught < len(thresholds))
    fell = fell[:: 1 + len(fell) // _CHECKED]
    for level in np.unique(caught[fell]).tolist():
        if wrong := int(holds(fell[caught[fell] == level], level).sum()):
            raise UnsoundProofError.of("A prover", wrong)
    return least
