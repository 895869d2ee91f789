"""The audit's proofs, and its check of them against the rows that attacks broke."""

import numpy as np

from core.attacks.criteria import GOALS
from core.audit.ledger import Ledger
from core.data.splits import stratified_sample
from core.detector import Proof, Prover, expected, provers_of
from core.errors import HardsightError
from core.records import Array

_PROOF_BUDGET = 400e9  # multiplications for one pass of the costliest prover; past it, a sample
_CHECKED_BY_SEARCH = 500  # rows; a prover that searches takes longest on those that fall


class UnsoundProofError(HardsightError):
    """A prover proved a row that an attack broke."""

    @classmethod
    def of(cls, prover: str, rows: int) -> "UnsoundProofError":
        return cls(
            f"The audit stopped: {prover} proves {rows:,} rows that an attack broke, so none of "
            "its proofs can be trusted. This is a fault in the prover, not in the data."
        )


def prove(ledger: Ledger) -> None:
    """Bisect each row's levels with the cheapest prover, then what is left with the next."""
    provers = provers_of(ledger.model)
    if not provers:
        return
    size = int(_PROOF_BUDGET // max(1, provers[-1].cost(ledger.threat.width)))
    ledger.proof_sample[stratified_sample(ledger.rows.y, max(size, 100))] = True
    for prover, given in _provers_and_rows(ledger):
        unproven = {goal: falls.copy() for goal, falls in ledger.falls.items()}
        for goal in GOALS:
            while len(index := np.flatnonzero(given & (unproven[goal] - ledger.proven[goal] > 1))):
                level = (ledger.proven[goal][index] + unproven[goal][index]) // 2
                proof = _ask(ledger, prover, goal, index, level)
                for each in GOALS:
                    holds = _rules_out(ledger, proof, each)
                    proven = ledger.proven[each]
                    proven[index] = np.maximum(proven[index], np.where(holds, level, 0))
                    if each == goal or not prover.searches:
                        fails = index[~holds]
                        unproven[each][fails] = np.minimum(unproven[each][fails], level[~holds])
                if proof.counterexamples is not None:
                    found = np.isfinite(proof.counterexamples).all(1)
                    ledger.judge(index[found], level[found], proof.counterexamples[found])
                    for each in GOALS:
                        np.minimum(unproven[each], ledger.falls[each], out=unproven[each])


def check_provers(ledger: Ledger) -> None:
    """Ask for a proof of each row at the radius where it fell. There must be none."""
    for prover, given in _provers_and_rows(ledger):
        for goal, falls in ledger.falls.items():
            index = np.flatnonzero(given & (falls > 0) & (falls < len(ledger.radii)))
            if not len(index):
                continue
            if prover.searches:
                index = index[:: 1 + len(index) // _CHECKED_BY_SEARCH]
            proof = _ask(ledger, prover, goal, index, falls[index])
            if wrong := int(_rules_out(ledger, proof, goal).sum()):
                raise UnsoundProofError.of(type(prover).__name__, wrong)


def _provers_and_rows(ledger: Ledger) -> list[tuple[Prover, Array]]:
    """Each prover, with a mask of the rows that it is given: all, but a sample for the last."""
    provers = provers_of(ledger.model)
    every = np.ones(len(ledger.rows), bool)
    return [(each, ledger.proof_sample if each is provers[-1] else every) for each in provers]


def _ask(ledger: Ledger, prover: Prover, goal: str, index: Array, level: Array) -> Proof:
    reach = ledger.threat.reach(ledger.rows[index], ledger.radii[level])
    labels = expected(ledger.model, ledger.clean[index])
    return prover.prove(reach, labels, ledger.benign if goal == "benign" else None)


def _rules_out(ledger: Ledger, proof: Proof, goal: str) -> Array:
    classes = slice(None) if goal == "mistake" else [ledger.benign]
    return np.asarray(proof.proven[:, classes].all(1))
