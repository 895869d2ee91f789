"""The challenge: get one attack flow past a detector with a sender's moves, at the least cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress

import numpy as np

from core.attacks.cheapest import cheapest_evasion, cost_of, limits_of, settings_of
from core.attacks.judge import judge_flows
from core.attacks.regions import ShapedRegion
from core.attacks.shaping import LeverSearch, region_of, shaping_attack
from core.attacks.threats import SHAPING
from core.audit.real_attacker import audit_levers
from core.caching import cached_property
from core.data.shaping.dials import DETAILS, Dial, moves_in_words
from core.data.splits import stratified_sample
from core.detector import affordable, alert_scores
from core.records import Array
from core.studies.live.flow import Flow, a_class_at_a_time, flow_at
from core.studies.live.lab import Lab
from core.studies.live.threats import LeverChoices, threat_for

_CANDIDATES = 600
_FEW = 8  # challenges, for which a sample `_WIDER` times as large is searched
_WIDER = 5


@dataclass(frozen=True)
class Control:
    """A dial that this flow leaves room to turn."""

    dial: Dial
    neutral: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Attempt:
    """Some moves, and what the judge makes of them."""

    moves: dict[str, float]  # by the dial's name, as applied; those left alone are left out
    text: str
    cost: int
    flow: Flow  # after the moves; as it was, if they are not allowed
    allowed: bool
    passes: bool


@dataclass(frozen=True, eq=False)
class Challenge:
    flow: Flow
    regime: str
    search: LeverSearch

    @property
    def is_attack(self) -> bool:
        return self.flow.y != self.flow.lab.study.schema.benign_index

    @property
    def is_caught(self) -> bool:
        """Whether it is an attack that raises an alert as it is. No other flow is a challenge."""
        return self.is_attack and not self.attempt({}).passes

    @cached_property
    def controls(self) -> list[Control]:
        shaper = self._region.shaper
        every = map(Control, shaper.dials, shaper.neutral[0], *limits_of(shaper))
        found = {control.dial.name: control for control in every if control.low < control.high}
        idle = {detail for lever, detail in DETAILS.items() if lever not in found}
        return [control for name, control in found.items() if name not in idle]

    def attempt(self, moves: Mapping[str, float]) -> Attempt:
        """Amounts are kept within their limits. Names that are no dial's are ignored."""
        return self._judged(settings_of(self._region.shaper, moves))

    @cached_property
    def cheapest(self) -> Attempt | None:
        """The cheapest that the search finds, if the judge agrees that it passes."""
        settings = cheapest_evasion(self.search, self.flow.rows) if self.controls else None
        found = None if settings is None else self._judged(settings)
        return found if found and found.passes else None

    @cached_property
    def is_impossible(self) -> bool:
        """Whether it is proven that no moves of this attacker get the flow past."""
        if self.cheapest:
            return False
        search = self.search
        ledger = audit_levers(search.detector, search.threat, self.flow.rows, search.usual)
        return bool(ledger.proven["benign"][0] == 1)

    @cached_property
    def _region(self) -> ShapedRegion:
        return region_of(self.search.threat, self.flow.rows)

    def _judged(self, wanted: Array) -> Attempt:
        shaper = self._region.shaper
        index = np.zeros(1, int)
        with np.errstate(over="ignore"):
            settings = shaper.clipped(wanted[None], index)
        verdict = judge_flows(self.search.detector, self._region, shaper.shape(settings, index))
        turned = list(compress(shaper.dials, settings[0] != shaper.neutral[0]))
        amounts = dict(zip((dial.name for dial in shaper.dials), settings[0].tolist(), strict=True))
        return Attempt(
            moves={dial.name: amounts[dial.name] for dial in turned},
            text=moves_in_words(turned, amounts, "; "),
            cost=int(cost_of(shaper, settings)[0]),
            flow=self.flow.with_row(verdict.raw[0]),
            allowed=bool(verdict.allowed[0]),
            passes=bool(verdict.predicted[0] == shaper.schema.benign_index),
        )


@lru_cache(maxsize=256)
def challenge_at(lab: Lab, regime: str, attacker: str, split: str, position: int) -> Challenge:
    return Challenge(flow_at(lab, split, position), regime, _search(lab, regime, attacker))


@lru_cache(maxsize=64)
def good_challenges(lab: Lab, regime: str, attacker: str) -> tuple[list[int], int]:
    """Positions of test flows that the detector catches and the attacker can get past, and among
    how many caught ones they were found. Those that it is surest of come first."""
    search = _search(lab, regime, attacker)
    size = affordable(search.detector, _CANDIDATES, _CANDIDATES // 6)
    found, tried = _evading(lab, search, size)
    return _evading(lab, search, _WIDER * size) if 0 < len(found) < _FEW else (found, tried)


def _evading(lab: Lab, search: LeverSearch, size: int) -> tuple[list[int], int]:
    benign = lab.study.schema.benign_index
    attacks = np.flatnonzero(lab.test.y != benign)
    if not len(attacks):
        return [], 0
    sample = attacks[stratified_sample(lab.test.y[attacks], size)]
    caught = sample[search.detector.scores(lab.test[sample]).argmax(1) != benign]
    if not len(caught):
        return [], 0
    rows = lab.test[caught]
    order = np.argsort(-alert_scores(search.detector.probabilities(rows), benign), kind="stable")
    evades = shaping_attack(search, rows).verdict.predicted == benign
    found = caught[order[evades[order]]]
    return found[a_class_at_a_time(lab.test.y[found])].tolist(), len(caught)


def _search(lab: Lab, regime: str, attacker: str) -> LeverSearch:
    threat, _ = threat_for(lab.study, SHAPING, None, LeverChoices(attacker))
    return LeverSearch(lab.detector(regime), threat, lab.usual)
