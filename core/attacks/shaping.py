"""The real attacker's search: turn a sender's levers until the flow passes."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, product
from typing import cast

import numpy as np

from core.attacks.coordinates import search_coordinates
from core.attacks.criteria import Criterion
from core.attacks.judge import Verdict, judge_flows
from core.attacks.regions import ShapedRegion
from core.attacks.threats import WHOLE_REACH, Threat
from core.blocks import map_blocks
from core.data.dataset import Flows
from core.data.encoding import LazyInputs, Rows
from core.data.schema import Schema
from core.data.shaping.dials import Dial, moves_in_words
from core.data.shaping.levers import ATTACKERS, Levers
from core.detector import Detector
from core.records import Array

PADDED = {"all": "Any forward packet", "data": "Packets with a payload"}
_BLOCK = 1024
_USUAL_ROWS = 2000
_COMMONEST = 3
_COMMONEST_CATEGORIES = 8
_JUMPS = 12
_MODELS = 3  # benign flows whose fields are copied whole


def usual_flows(schema: Schema, train: Flows) -> Array:
    """Some benign training flows. The attacker takes values for its fields from them."""
    benign = np.flatnonzero(train.y == schema.benign_index)
    return train.raw[benign[:: 1 + len(benign) // _USUAL_ROWS]]


def values_to_try(schema: Schema, dial: Dial, usual: Array) -> Array:
    """A lever's amounts. For a field: benign traffic's commonest values, its ends and quartiles."""
    if dial.feature is None:
        return np.array(dial.values)
    seen = usual[:, dial.feature] + 0.0
    values, counts = np.unique(seen, return_counts=True)
    commonest = values[np.argsort(-counts, kind="stable")]
    if schema.features[dial.feature].kind == "categorical":
        return commonest[:_COMMONEST_CATEGORIES]
    spread = np.quantile(seen, [0, 0.25, 0.5, 0.75, 1], method="nearest")
    return np.array(list(dict.fromkeys([*commonest[:_COMMONEST], *spread])))


def random_values(dial: Dial, usual: Array, count: int, random: np.random.Generator) -> Array:
    """Amounts of every size up to a lever's most, or values that benign traffic has."""
    if dial.feature is None:
        return np.expm1(random.random(count) * np.log1p(dial.values[-1]))
    return random.choice(usual[:, dial.feature], count) + 0.0


def ladder(levers: Levers) -> list[Levers]:
    """The named attackers that `levers` contain, then those. Successes carry up the ladder."""
    named = (replace(each, sets=levers.sets) for each in ATTACKERS.values())
    return [*(each for each in named if levers.contains(each) and each != levers), levers]


def region_of(threat: Threat, rows: Rows) -> ShapedRegion:
    return cast(ShapedRegion, threat.region(rows, WHOLE_REACH))


@dataclass(frozen=True, eq=False)
class Shaped:
    verdict: Verdict
    dials: tuple[Dial, ...]
    settings: Array  # (rows, dials): what was applied
    neutral: Array

    def amount(self, name: str, default: float) -> Array:
        """One lever's setting in each row."""
        places = [place for place, dial in enumerate(self.dials) if dial.name == name]
        return self.settings[:, places[0]] if places else np.full(len(self.settings), default)

    def in_words(self, row: int) -> str:
        """Such as "Add 8 packets; set the TTL to 31"."""
        settings = {d.name: v for d, v in zip(self.dials, self.settings[row], strict=True)}
        turned = compress(self.dials, self.settings[row] != self.neutral[row])
        return moves_in_words(turned, settings, "; ")


@dataclass(frozen=True, eq=False)
class LeverSearch:
    """The search under one attacker's levers."""

    detector: Detector
    threat: Threat
    usual: Array  # from `usual_flows`
    pads_empty_packets: bool = True
    only_extremes: bool = False  # a first look: each lever off or at its most
    # How far below 0 a margin still matters, where several thresholds are of interest.
    spare: float = 0.0

    def run(self, source: Rows, criterion: Criterion) -> Shaped:
        """Each row under the settings that came nearest to its aim, before the judge."""

        def block(part: slice) -> Shaped:
            region = region_of(self.threat, source[part])
            shaper = region.shaper
            every = np.arange(len(region.source))
            settings = shaper.clipped(self._best(region, criterion[part]), every)
            verdict = judge_flows(self.detector, region, shaper.shape(settings, every))
            settings = np.where(verdict.allowed[:, None], settings, shaper.neutral)
            return Shaped(verdict, shaper.dials, settings, shaper.neutral)

        blocks = map_blocks(block, len(source), _BLOCK)
        raw, x, scores, predicted, allowed = (
            np.concatenate([getattr(each.verdict, name) for each in blocks])
            for name in ("raw", "x", "scores", "predicted", "allowed")
        )
        return Shaped(
            Verdict(source, LazyInputs(x, lambda: raw), scores, predicted, allowed),
            blocks[0].dials,
            np.concatenate([each.settings for each in blocks]),
            np.concatenate([each.neutral for each in blocks]),
        )

    def _best(self, region: ShapedRegion, criterion: Criterion) -> Array:
        shaper = region.shaper
        encoder = self.threat.encoder
        every = np.arange(len(region.source))
        if not len(every) or not shaper.dials:
            return shaper.neutral

        def margin(index: Array, settings: Array) -> Array:
            rows = encoder.inputs(shaper.shape(settings, index))
            return criterion[index].margin(self.detector.scores(rows))

        def options(turn: int, index: Array, drawn: int = 0) -> tuple[Array, Array]:
            """As they apply to each row, so that a value which changes nothing is not tried."""
            places, values = self._options(shaper.dials, drawn, np.random.default_rng(turn))
            tried = np.empty((len(index), len(places)))
            for option, (place, value) in enumerate(zip(places, values, strict=True)):
                wanted = np.where(np.isnan(value), shaper.neutral[index, place], value)
                tried[:, option] = shaper.within_limits(place, wanted, index)
            return places, tried

        best = shaper.neutral.copy()
        clean = margin(every, best)
        record = clean.copy()
        responds = np.zeros(len(every), bool)

        def keep(index: Array, settings: Array, margins: Array) -> None:
            responds[index] |= margins != clean[index]
            better = margins > record[index]
            best[index[better]] = settings[better]
            record[index[better]] = margins[better]

        def attempt(index: Array, settings: Array) -> None:
            """The same settings in each row. NaN leaves a dial neutral."""
            if len(index):
                own = np.where(np.isnan(settings), shaper.neutral[index], settings)
                own = shaper.clipped(own, index)
                keep(index, own, margin(index, own))

        def promising() -> Array:
            """The rows for which three times as much again as has been gained would do.

            Where no move has changed the margin at all, it tells nothing of how far there is to go.
            """
            near = record + 3 * (record - clean) + self.spare > 0
            return np.flatnonzero((record <= 0) & (near | ~responds))

        if not self.only_extremes:
            keep(every, *search_coordinates(margin, every, best, options, rounds=1))
        for extreme in self._extremes(shaper.dials):
            attempt(np.flatnonzero(record <= 0), extreme)
        if self.only_extremes:
            return best
        random = np.random.default_rng(0)
        for _ in range(_JUMPS):
            attempt(promising(), self._jump(shaper.dials, random))
        if len(index := promising()):
            wider = partial(options, drawn=1)
            keep(index, *search_coordinates(margin, index, best[index], wider, rounds=3))
        return best

    def _jump(self, dials: tuple[Dial, ...], random: np.random.Generator) -> Array:
        """Every lever at its most or at a random amount, and the fields of a benign flow."""
        flow = self.usual[random.integers(len(self.usual))] + 0.0
        settings = np.empty(len(dials))
        for place, dial in enumerate(dials):
            if dial.feature is not None:
                settings[place] = flow[dial.feature]
            elif dial.name == "pad_empty" and not self.pads_empty_packets:
                settings[place] = np.nan
            else:
                [drawn] = random_values(dial, self.usual, 1, random)
                settings[place] = random.choice([drawn, dial.values[-1], np.nan], p=[0.4, 0.4, 0.2])
        return settings

    def _options(
        self, dials: tuple[Dial, ...], drawn: int, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Each option's dial and value, with some that are `drawn`. NaN turns the dial back."""
        schema = self.threat.encoder.schema
        options = []
        for place, dial in enumerate(dials):
            if dial.name == "pad_empty" and not self.pads_empty_packets:
                continue
            values = [*values_to_try(schema, dial, self.usual), np.nan]
            values += random_values(dial, self.usual, drawn, random).tolist()
            options += [(place, value) for value in values]
        return np.array([place for place, _ in options]), np.array([value for _, value in options])

    def _extremes(self, dials: tuple[Dial, ...]) -> list[Array]:
        """Settings that turn levers as far as they go, copy a benign flow's fields, or do both."""
        most = {dial.name: dial.values[-1] for dial in dials if dial.values}
        pads = [("pad_data",), ("pad_data", "pad_empty")][: 1 + self.pads_empty_packets]
        slows = [("slow",), ("slow", "order")]
        extras = [(), ("extra", "extra_size")]
        turned = [frozenset(sum(each, ())) & most.keys() for each in product(pads, slows, extras)]
        found = [
            np.array([most[dial.name] if dial.name in names else np.nan for dial in dials])
            for names in dict.fromkeys(map(frozenset, turned))
        ]
        if any(dial.feature is not None for dial in dials):
            fullest = found[-1]
            for flow in self.usual[:: 1 + len(self.usual) // _MODELS] + 0.0:
                copied = [np.nan if dial.feature is None else flow[dial.feature] for dial in dials]
                found += [np.array(copied), np.where(np.isnan(copied), fullest, copied)]
        return found


def shaping_attack(search: LeverSearch, source: Rows) -> Shaped:
    """Give each attack flow the weakest attacker's settings that evade, or else its best try."""
    schema = search.threat.encoder.schema
    benign = schema.benign_index
    criterion = Criterion.reach(np.full(len(source), benign), len(schema.classes))
    region = region_of(search.threat, source)
    shaper = region.shaper
    names = [dial.name for dial in shaper.dials]
    settings = shaper.neutral.copy()
    index = np.flatnonzero(source.y != benign)
    for levers in ladder(search.threat.levers):
        step = replace(search, threat=replace(search.threat, levers=levers))
        found = step.run(source[index], criterion[index])
        places = [names.index(dial.name) for dial in found.dials]
        settings[index[:, None], places] = found.settings
        index = index[found.verdict.predicted != benign]
    raw = shaper.shape(settings, np.arange(len(source)))
    return Shaped(judge_flows(search.detector, region, raw), shaper.dials, settings, shaper.neutral)
