"""By doing what? Single moves and pairs of them, ranked by how many attack flows then pass."""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from core.attacks.judge import judge_flows
from core.attacks.regions import ShapedRegion
from core.attacks.shaping import region_of, values_to_try
from core.attacks.threats import Threat
from core.blocks import map_blocks
from core.data.encoding import Rows
from core.data.roles import derived_features
from core.data.shaping.dials import DETAILS, Dial, moves_in_words
from core.data.shaping.levers import Levers
from core.data.splits import stratified_sample
from core.detector import Detector, affordable
from core.records import Array

Settings = dict[str, float]  # by the dial's name; the others stay neutral
_TRIAL_ROWS = 400
_SINGLES = 6
_PAIRED = 4
_PAIRS = 3
_WORTH_A_PAIR = 0.05  # of the flows, beyond the best single move; or else half as many again
_OUTSIDE = 4
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Move:
    """The same change to every attack flow, as far as each flow allows it."""

    text: str
    features: tuple[str, ...]  # those that it sets; others follow
    threat: Threat  # under which it can be made
    settings: Settings
    passes: Array  # a mask of the flows that are then scored benign

    def applied(self, rows: Rows) -> Array:
        """The rows' raw values after the move."""
        return _shaped(region_of(self.threat, rows), self.settings)


def rank_moves(model: Detector, threat: Threat, rows: Rows, usual: Array) -> list[Move]:
    """The moves that get more of the attack flows `rows` past than pass anyway, strongest first.

    Amounts are chosen on a sample. A pair is listed only if it clearly beats every single move.
    """
    trial = _Trial(model, threat, rows, usual)
    singles = trial.best_of_each(trial.region.shaper.dials)[:_SINGLES]
    pairs = []
    for both in combinations(singles[:_PAIRED], 2):
        choices = product(*([each, each | trial.fullest(each)] for each in both))
        pairs.append(trial.best([first | second for first, second in choices]))
    pairs.sort(key=trial.merit, reverse=True)
    found = trial.measured([*singles, *pairs[:_PAIRS]])
    best = max((move.passes.sum() for move in found if move.settings in singles), default=0)
    clearly_more = best + min(_WORTH_A_PAIR * len(rows), best / 2)
    return [m for m in found if m.settings in singles or m.passes.sum() > clearly_more]


def moves_outside(model: Detector, threat: Threat, rows: Rows, usual: Array) -> list[Move]:
    """Single features that the levers cannot move, and that would evade if a sender could."""
    encoder = threat.encoder
    low, high = region_of(threat, rows[stratified_sample(rows.y, _TRIAL_ROWS)]).raw_box
    moving = {encoder.schema.names[index] for index in np.flatnonzero((low < high).any(0))}
    outside = set(encoder.features) - moving - derived_features(encoder.schema)
    levers = Levers(sets=tuple(sorted(outside)), fields=False)
    trial = _Trial(model, replace(threat, levers=levers), rows, usual)
    return trial.measured(trial.best_of_each(trial.region.shaper.dials)[:_OUTSIDE])


class _Trial:
    """Tries settings on a sample of the rows."""

    def __init__(self, model: Detector, threat: Threat, rows: Rows, usual: Array) -> None:
        self.model = model
        self.threat = threat
        self.rows = rows
        self.usual = usual
        self.benign = threat.encoder.schema.benign_index
        size = affordable(model, _TRIAL_ROWS, 200)
        self.region = region_of(threat, rows[stratified_sample(rows.y, size, at_least=10)])
        self.dials = {dial.name: dial for dial in self.region.shaper.dials}
        self._merits: dict[tuple, tuple[float, float]] = {}

    def best_of_each(self, dials: tuple[Dial, ...]) -> list[Settings]:
        """The best setting of each dial that does anything for the sender, the strongest first."""
        found = [self.best(self._choices(dial)) for dial in dials if dial.lever != "detail"]
        useful = [each for each in found if self.merit(each) > self.merit({})]
        return sorted(useful, key=self.merit, reverse=True)

    def best(self, choices: list[Settings]) -> Settings:
        """The first of the best, which is the smallest amount."""
        self._try([each for each in choices if _key(each) not in self._merits])
        passing = max(self.merit(each)[0] for each in choices)
        if passing > self.merit({})[0]:
            return next(each for each in choices if self.merit(each)[0] == passing)
        return max(choices, key=self.merit)

    def fullest(self, settings: Settings) -> Settings:
        """Those of the settings that are amounts, each at its most."""
        levers = (self.dials[name] for name in settings)
        return {d.name: d.values[-1] for d in levers if d.lever not in ("field", "detail")}

    def merit(self, settings: Settings) -> tuple[float, float]:
        """The share that passes, and to break ties how near the flows come."""
        if _key(settings) not in self._merits:
            self._try([settings])
        return self._merits[_key(settings)]

    def measured(self, chosen: list[Settings]) -> list[Move]:
        """On all rows and before the judge; without those that gain nothing."""

        def block(part: slice) -> list[Array]:
            region = region_of(self.threat, self.rows[part])
            flows = (_shaped(region, each) for each in chosen)
            return [judge_flows(self.model, region, raw).predicted == self.benign for raw in flows]

        blocks = map_blocks(block, len(self.rows), _BLOCK)
        anyway = (self.model.scores(self.rows).argmax(1) == self.benign).sum()
        moves = [
            self._move(settings, np.concatenate(passes))
            for settings, passes in zip(chosen, zip(*blocks, strict=True), strict=True)
        ]
        gaining = [move for move in moves if move.passes.sum() > anyway]
        return sorted(gaining, key=lambda move: -move.passes.sum())

    def _choices(self, dial: Dial) -> list[Settings]:
        values = values_to_try(self.threat.encoder.schema, dial, self.usual).tolist()
        detail = self.dials.get(DETAILS.get(dial.name, "")) if dial.feature is None else None
        variants = [{}] if detail is None else [{}, {detail.name: detail.values[-1]}]
        return [{dial.name: value, **variant} for value in values for variant in variants]

    def _try(self, choices: list[Settings]) -> None:
        if not choices:
            return
        raw = np.concatenate([_shaped(self.region, each) for each in choices])
        scores = self.model.scores(self.threat.encoder.inputs(raw))
        lead = scores[:, self.benign] - np.delete(scores, self.benign, 1).max(1)
        for each, leads in zip(choices, lead.reshape(len(choices), -1), strict=True):
            self._merits[_key(each)] = float((leads > 0).mean()), float(np.tanh(leads / 4).mean())

    def _move(self, settings: Settings, passes: Array) -> Move:
        dials = [self.dials[name] for name in settings]
        text = moves_in_words(dials, settings, ", and ")
        features = (name for dial in dials if dial.lever != "detail" for name in dial.features)
        return Move(text, tuple(dict.fromkeys(features)), self.threat, settings, passes)


def _shaped(region: ShapedRegion, settings: Settings) -> Array:
    shaper = region.shaper
    turned = shaper.neutral.copy()
    for place, dial in enumerate(shaper.dials):
        if dial.name in settings:
            turned[:, place] = settings[dial.name]
    return shaper.shape(turned, np.arange(len(turned)))


def _key(settings: Settings) -> tuple:
    return tuple(sorted(settings.items()))
