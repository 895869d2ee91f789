"""Rank a sender's moves against a study's detector now."""

import time
from dataclasses import dataclass

import numpy as np

from core.attacks.threats import SHAPING
from core.audit.moves import Move, moves_outside, rank_moves
from core.data.shaping.wording import what_it_may_do
from core.errors import HardsightError
from core.metrics import share
from core.records import Array
from core.shared import Shared
from core.studies.grids import ATTACKED_ROWS
from core.studies.live.budget import at_budget
from core.studies.live.flow import a_class_at_a_time
from core.studies.live.lab import Lab, checked_sample
from core.studies.live.threats import LeverChoices, threat_for
from core.studies.results.collapse import collapse_warnings


@dataclass(frozen=True)
class MoveResult:
    text: str
    features: tuple[str, ...]  # those that the move sets; others follow from them
    evasion_rate: float  # when it is made on every attack flow
    evasion_by_class: dict[str, float]


@dataclass(frozen=True)
class MovesResult:
    """Rates are fractions of the attack flows. Moves come strongest first."""

    regime: str
    model_seed: int
    levers: str  # what the sender can do, in words
    budget: float | None
    rows: int  # attack flows
    clean_evasion_rate: float
    clean_evasion_by_class: dict[str, float]
    moves: tuple[MoveResult, ...]
    outside: tuple[MoveResult, ...]  # what would evade, if a sender could set the feature
    warnings: tuple[str, ...]
    seconds: float


@dataclass(frozen=True, eq=False)
class RankedMoves:
    lab: Lab
    result: MovesResult
    positions: Array  # of the attack flows among the test rows
    missed: Array  # a mask of those that pass with no move
    moves: list[Move]  # the result's, then those outside the threat model

    def examples(self, move: Move, label: int | None, count: int) -> tuple[Array, Array]:
        """Test flows that the move gets past, of one class or of each in turn: their positions,
        and their raw values after it."""
        y = self.lab.test.y[self.positions]
        chosen = np.flatnonzero(move.passes & ~self.missed & ((y == label) | (label is None)))
        positions = self.positions[chosen[a_class_at_a_time(y[chosen])[:count]]]
        rows = self.lab.test[positions]
        return positions, move.applied(rows) if len(rows) else rows.raw


_ranked: Shared[RankedMoves] = Shared(32)


def moves(lab: Lab, regime: str, choices: LeverChoices, budget: float | None) -> RankedMoves:
    asked = lab, regime, choices, budget
    return _ranked.get(asked, lambda: _rank(*asked))


def _rank(lab: Lab, regime: str, choices: LeverChoices, budget: float | None) -> RankedMoves:
    study = lab.study
    schema = study.schema
    threat, _ = threat_for(study, SHAPING, None, choices)
    model, warnings = at_budget(lab.detector(regime), study, regime, lab.seed, budget)
    positions = np.flatnonzero(lab.test.y != schema.benign_index)
    if not len(positions):
        raise HardsightError("There is no attack among the test flows.")
    positions = positions[checked_sample(lab.test.y[positions], ATTACKED_ROWS)]
    rows = lab.test[positions]
    missed = model.scores(rows).argmax(1) == schema.benign_index
    started = time.perf_counter()
    inside = rank_moves(model, threat, rows, lab.usual)
    outside = moves_outside(model, threat, rows, lab.usual)

    def by_class(passes: Array) -> dict[str, float]:
        rates = share(np.bincount(rows.y, passes), np.bincount(rows.y))
        return {schema.classes[label]: float(rates[label]) for label in np.unique(rows.y)}

    def told(move: Move) -> MoveResult:
        return MoveResult(
            move.text, move.features, float(move.passes.mean()), by_class(move.passes)
        )

    result = MovesResult(
        regime=regime,
        model_seed=lab.seed,
        levers=what_it_may_do(schema, threat.levers),
        budget=budget,
        rows=len(rows),
        clean_evasion_rate=float(missed.mean()),
        clean_evasion_by_class=by_class(missed),
        moves=tuple(map(told, inside)),
        outside=tuple(map(told, outside)),
        warnings=warnings + collapse_warnings(study, regime, lab.seed),
        seconds=time.perf_counter() - started,
    )
    return RankedMoves(lab, result, positions, missed, [*inside, *outside])
