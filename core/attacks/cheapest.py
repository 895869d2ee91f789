"""The cheapest moves that get one flow past a detector, and the prices that say what is cheap."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from core.attacks.regions import ShapedRegion
from core.attacks.shaping import LeverSearch, ladder, region_of, shaping_attack, values_to_try
from core.caching import cached_property
from core.data.encoding import Rows
from core.data.shaping.dials import DETAILS, Dial
from core.data.shaping.shaper import Shaper
from core.detector import affordable
from core.records import Array

# Of a byte of padding, a hundredth more time, an added packet, and a field set to any other value.
# So the standard attacker's three levers each cost about the same at their most.
PRICES = {"pad": 1, "slow": 1, "extra": 30, "field": 50}
SLOW_STEP = 0.01
_GRID = 6000  # settings of all levers together, for a detector of ordinary size
_ALONE = 320  # amounts of one lever
_PAIRED = 16  # amounts of each of two levers
_STARTS = 4
_ROUNDS = 12


def cost_of(shaper: Shaper, settings: Array) -> Array:
    """The cost of each of some settings (tries, dials) of the shaper's one flow."""
    turned = settings - shaper.neutral
    by_name = {dial.name: turned[:, place] for place, dial in enumerate(shaper.dials)}
    cost = np.zeros(len(settings))
    for dial, amount in zip(shaper.dials, turned.T, strict=True):
        if dial.lever == "field":
            cost += PRICES["field"] * (amount != 0)
        elif dial.lever == "slow":
            cost += PRICES["slow"] * np.ceil(np.round(amount / SLOW_STEP, 6))
        elif dial.lever != "detail":
            cost += PRICES[dial.lever] * amount
        elif dial.name == DETAILS["extra"]:
            cost += PRICES["pad"] * amount * (by_name["extra"] > 0)
    return cost.astype(int)


def limits_of(shaper: Shaper) -> tuple[Array, Array]:
    """The lowest and the highest setting (dials,) of the shaper's one flow."""
    ends = np.repeat([[-np.finfo(float).max], [np.finfo(float).max]], len(shaper.dials), axis=1)
    with np.errstate(over="ignore"):
        low, high = shaper.clipped(ends, np.zeros(2, int))
    return low, high


def cheapest_evasion(search: LeverSearch, flow: Rows) -> Array | None:
    """The cheapest settings (dials,) found under which the one attack `flow` passes as benign.

    It starts from each dial alone, a grid of all levers, the audit's own attack, and the answer
    for the next weaker attacker. The best few are made cheaper, two dials at a time. It is not
    exhaustive.
    """
    found: dict[str, float] = {}
    for levers in ladder(search.threat.levers):
        step = replace(search, threat=replace(search.threat, levers=levers))
        trial = _Trial(step, region_of(step.threat, flow))
        shaper = trial.region.shaper
        known = [settings_of(shaper, found)[None], shaping_attack(step, flow).settings]
        settings = trial.cheapest(np.concatenate(known))
        if settings is not None:
            found = {dial.name: value for dial, value in zip(shaper.dials, settings, strict=True)}
    return settings


def settings_of(shaper: Shaper, moves: Mapping[str, float]) -> Array:
    """The settings (dials,) of the shaper's one flow, with the dials that `moves` names turned."""
    neutral = zip(shaper.dials, shaper.neutral[0], strict=True)
    return np.array([moves.get(dial.name, value) for dial, value in neutral])


@dataclass(frozen=True, eq=False)
class _Trial:
    """Tries settings on one flow."""

    search: LeverSearch
    region: ShapedRegion

    def cost(self, settings: Array) -> Array:
        return cost_of(self.region.shaper, settings)

    def cheapest(self, known: Array) -> Array | None:
        neutral = self.region.shaper.neutral
        if not neutral.size:
            return None
        starts = self.passing(np.concatenate([known, self.one_changed(neutral[0]), self.grid()]))
        if not len(starts):
            return None
        # The cheapest start of each set of dials, since starts that turn the same dials end alike.
        _, firsts = np.unique(starts != neutral, axis=0, return_index=True)
        found = np.array([self.made_cheaper(start) for start in starts[np.sort(firsts)[:_STARTS]]])
        return found[self.cost(found).argmin()]

    def passing(self, settings: Array, below: float = np.inf) -> Array:
        """Those that cost less than `below` and make a valid flow that passes, cheapest first."""
        shaper = self.region.shaper
        settings = shaper.clipped(settings, np.zeros(len(settings), int))
        settings = np.unique(settings[self.cost(settings) < below], axis=0)
        if not len(settings):
            return settings
        index = np.zeros(len(settings), int)
        raw = shaper.shape(settings, index)
        scores = self.search.detector.scores(self.search.threat.encoder.inputs(raw))
        passes = (scores.argmax(1) == shaper.schema.benign_index) & self.region.allows(raw, index)
        settings = settings[passes]
        return settings[np.lexsort(((settings != shaper.neutral).sum(1), self.cost(settings)))]

    def made_cheaper(self, settings: Array) -> Array:
        for _ in range(_ROUNDS):
            near = np.concatenate([self.one_changed(settings), self.two_changed(settings)])
            cheaper = self.passing(near, self.cost(settings[None])[0])
            if not len(cheaper):
                break
            settings = cheaper[0]
        return settings

    def grid(self) -> Array:
        """Every lever at a few amounts, with no field set, and more coarsely with any one."""
        shaper = self.region.shaper
        fields = [place for place, dial in enumerate(shaper.dials) if dial.lever == "field"]
        levers = [place for place in range(len(shaper.dials)) if place not in fields]
        size = affordable(self.search.detector, _GRID, _GRID // 10)

        def crossed(size: float) -> dict[int, Array]:
            count = max(2, int(size ** (1 / max(1, len(levers)))))
            return {place: self._values(place, count) for place in levers}

        grids = [_varied(shaper.neutral[0], crossed(size))]
        for place in fields:
            values = self._values(place, _PAIRED)
            others = crossed(size / len(fields) / len(values))
            grids.append(_varied(shaper.neutral[0], {**others, place: values}))
        return np.concatenate(grids)

    def one_changed(self, settings: Array) -> Array:
        count = affordable(self.search.detector, _ALONE, _ALONE // 8)
        changed = (
            _varied(settings, {place: self._values(place, count)}) for place in range(len(settings))
        )
        return np.concatenate([settings[None], *changed])

    def two_changed(self, settings: Array) -> Array:
        """A dial that is turned, traded against any other."""
        count = affordable(self.search.detector, _PAIRED, _PAIRED // 4)
        places = range(len(settings))
        values = [self._values(place, count, settings[place]) for place in places]
        turned = np.flatnonzero(settings != self.region.shaper.neutral[0]).tolist()
        pairs = {frozenset(pair) for pair in product(turned, places)}
        changed = (_varied(settings, {place: values[place] for place in pair}) for pair in pairs)
        return np.concatenate([settings[None], *changed])

    @cached_property
    def _most(self) -> Array:
        return limits_of(self.region.shaper)[1]

    def _values(self, place: int, count: int, near: float | None = None) -> Array:
        """The dial's neutral value and others: of a lever, `count` amounts, and some `near` one."""
        shaper = self.region.shaper
        dial = shaper.dials[place]
        neutral = shaper.neutral[0, place]
        if dial.lever == "field" or dial.name == DETAILS["slow"]:
            return np.union1d(values_to_try(shaper.schema, dial, self.search.usual), neutral)
        step = step_of(dial)
        most = int((self._most[place] - neutral) / step + 1e-6)
        # Squares, so that small amounts lie closer together; every amount, if there are few.
        steps: Array = np.arange(most + 1) if most < count else most * np.linspace(0, 1, count) ** 2
        if near is not None:
            offsets = 2.0 ** np.arange(count // 2)
            steps = np.concatenate([steps, (near - neutral) / step + [0, *offsets, *-offsets]])
        return np.round(neutral + step * np.unique(np.rint(steps).clip(0, most)), 2)


def step_of(dial: Dial) -> float:
    """The least change of a lever's amount."""
    return SLOW_STEP if dial.lever == "slow" else 1.0


def _varied(settings: Array, values: dict[int, Array]) -> Array:
    """The settings with every combination of some dials' values, shape (combinations, dials)."""
    columns = [each.ravel() for each in np.meshgrid(*values.values())]
    varied = np.tile(settings, (len(columns[0]) if columns else 1, 1))
    for place, column in zip(values, columns, strict=True):
        varied[:, place] = column
    return varied
