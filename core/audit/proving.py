"""The audit's proofs, and its check of them against the rows that attacks broke."""

import numpy as np

from core.attacks.criteria import GOALS
from core.attacks.threats import SHAPING
from core.audit.ledger import Ledger
from core.data.reach import Reach
from core.data.splits import stratified_sample
from core.detector import Proof, Prover, expected, provers_of
from core.errors import HardsightError
from core.records import Array

_PROOF_BUDGET = 400e9  # multiplications for one pass of the costliest prover; past it, a sample
_CHECKED = 600  # of the rows that fell, for a prover that is given a sample
_BATCH = 256  # rows
_PILOT = 200  # rows
_NEARLY_ALL = 0.99  # of the pilot; higher levels than theirs are left to the tightest prover


class UnsoundProofError(HardsightError):
    """A prover proved a row that an attack broke."""

    @classmethod
    def of(cls, prover: str, rows: int) -> "UnsoundProofError":
        return cls(
            f"The audit stopped: {prover} proves {rows:,} rows that an attack broke, so none of "
            "its proofs can be trusted. This is a fault in the prover, not in the data."
        )


def prove(ledger: Ledger) -> None:
    """Bisect each row's levels with the cheapest prover, then give what is left to the next. The
    costliest of several bounds is kept for the rows that the one before it nearly proves."""
    provers = provers_of(ledger.model)
    if not provers:
        return
    size = int(_PROOF_BUDGET // max(1, provers[-1].cost(ledger.threat.width)))
    ledger.proof_sample[stratified_sample(ledger.rows.y, max(size, 100))] = True
    spare = {goal: np.full((len(ledger.radii), len(ledger.rows)), np.nan) for goal in GOALS}
    for place, (prover, given) in enumerate(_provers_and_rows(ledger)):
        if place == 0 or prover.searches:
            _narrow(ledger, prover, given)
        elif place == 1:
            _narrow_from_the_top(ledger, prover, provers[-1], given, spare)
        else:
            for goal in GOALS:
                _tighten(ledger, prover, goal, spare[goal])


def _narrow_from_the_top(
    ledger: Ledger, prover: Prover, tightest: Prover, given: Array, spare: dict[str, Array]
) -> None:
    """Bounds give out at much the same radius for most rows. The `tightest` prover finds it on a
    pilot sample, and `prover` is asked about the other rows from there downwards."""
    index = np.flatnonzero(given)
    pilot = np.zeros_like(given)
    pilot[index[:: 1 + len(index) // _PILOT]] = True
    before = {goal: proven[pilot] for goal, proven in ledger.proven.items()}
    _narrow(ledger, tightest, pilot)
    top = {}
    for goal, proven in ledger.proven.items():
        gained = np.where(proven[pilot] > before[goal], proven[pilot], 0)
        top[goal] = max(1, int(np.quantile(gained, _NEARLY_ALL, method="higher")))
    _narrow(ledger, prover, given & ~pilot, spare, top)


def _narrow(
    ledger: Ledger,
    prover: Prover,
    given: Array,
    spare: dict[str, Array] | None = None,
    top: dict[str, int] | None = None,
) -> None:
    """Find the last level that is proven for each row: by bisection, or down from the `top` one.

    `spare` gets what the bounds had to spare for each goal, by level and row.
    """
    unproven = {
        goal: np.minimum(falls, top[goal] + 1) if top else falls.copy()
        for goal, falls in ledger.falls.items()
    }
    for goal in GOALS:
        while len(index := np.flatnonzero(given & (unproven[goal] - ledger.proven[goal] > 1))):
            above = unproven[goal][index]
            level = above - 1 if top else (ledger.proven[goal][index] + above) // 2
            proof = _ask(ledger, prover, goal, index, level)
            _note(ledger, proof, index, level)
            for each in [goal] if prover.searches else GOALS:
                fails = ~_rules_out(ledger, proof, each)
                np.minimum.at(unproven[each], index[fails], level[fails])
                if spare and proof.spare is not None:
                    spare[each][level, index] = proof.spare[:, _rivals(ledger, each)].min(1)
            if proof.counterexamples is not None:
                found = np.isfinite(proof.counterexamples).all(1)
                ledger.judge(index[found], level[found], proof.counterexamples[found])
                for each in GOALS:
                    np.minimum(unproven[each], ledger.falls[each], out=unproven[each])


def _tighten(ledger: Ledger, prover: Prover, goal: str, spare: Array) -> None:
    """At each level, take the rows whose looser bounds had most to `spare`, until a batch proves
    none. Those that the looser prover was not asked about come last, in batches of their own."""
    for level in ledger.attacked_levels:
        is_next = ledger.proof_sample & (ledger.proven[goal] == level - 1)
        index = np.flatnonzero(is_next & (ledger.falls[goal] > level))
        is_known = ~np.isnan(spare[level, index])
        for rows, by in ((index[is_known], level), (index[~is_known], level - 1)):
            waiting = rows[np.argsort(-spare[by, rows])]
            for start in range(0, len(waiting), _BATCH):
                batch = waiting[start : start + _BATCH]
                levels = np.full(len(batch), level)
                proof = _ask(ledger, prover, goal, batch, levels)
                _note(ledger, proof, batch, levels)
                if not _rules_out(ledger, proof, goal).any():
                    break


def _note(ledger: Ledger, proof: Proof, index: Array, level: Array) -> None:
    for goal, proven in ledger.proven.items():
        proven[index] = np.maximum(
            proven[index], np.where(_rules_out(ledger, proof, goal), level, 0)
        )


def check_provers(ledger: Ledger) -> None:
    """Ask for a proof of each row at the radius where it fell. There must be none."""
    for prover, given in _provers_and_rows(ledger):
        for goal, falls in ledger.falls.items():
            index = np.flatnonzero(given & (falls > 0) & (falls < len(ledger.radii)))
            if not len(index):
                continue
            if given is ledger.proof_sample:
                index = index[:: 1 + len(index) // _CHECKED]
            proof = _ask(ledger, prover, goal, index, falls[index])
            if wrong := int(_rules_out(ledger, proof, goal).sum()):
                raise UnsoundProofError.of(type(prover).__name__, wrong)


def _provers_and_rows(ledger: Ledger) -> list[tuple[Prover, Array]]:
    """Each prover, with a mask of the rows that it is given: a sample, unless it is a quick
    first one."""
    provers = provers_of(ledger.model)
    every = np.ones(len(ledger.rows), bool)
    return [
        (each, every if place == 0 and len(provers) > 1 else ledger.proof_sample)
        for place, each in enumerate(provers)
    ]


def _ask(ledger: Ledger, prover: Prover, goal: str, index: Array, level: Array) -> Proof:
    reach = ledger.threat.reach(ledger.rows[index], ledger.radii[level])
    labels = expected(ledger.model, ledger.clean[index])
    rival = ledger.benign if goal == "benign" else None
    if ledger.threat.name == SHAPING:
        return prove_unless_hopeless(prover, reach, labels, rival)
    return prover.prove(reach, labels, rival)


def prove_unless_hopeless(prover: Prover, reach: Reach, labels: Array, rival: int | None) -> Proof:
    """Bounds rarely hold over a sender's whole reach. Where they rule out nothing in a pilot
    sample, the other rows stay open."""
    if prover.searches or len(labels) <= _CHECKED:
        return prover.prove(reach, labels, rival)
    pilot = np.arange(0, len(labels), len(labels) // _PILOT)
    proven = prover.prove(reach[pilot], labels[pilot], rival).proven
    if (proven.all(1) if rival is None else proven[:, rival]).any():
        return prover.prove(reach, labels, rival)
    return Proof(np.eye(proven.shape[1], dtype=bool)[labels])


def _rules_out(ledger: Ledger, proof: Proof, goal: str) -> Array:
    return np.asarray(proof.proven[:, _rivals(ledger, goal)].all(1))


def _rivals(ledger: Ledger, goal: str) -> slice | list[int]:
    return slice(None) if goal == "mistake" else [ledger.benign]
