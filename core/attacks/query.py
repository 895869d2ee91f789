"""The attack on a black box: single features, then categories, then combinations of them."""

import numpy as np

from core.attacks.coordinates import search_coordinates
from core.attacks.criteria import Criterion
from core.attacks.regions import Region
from core.attacks.threats import Threat
from core.blocks import stack_blocks
from core.data.encoding import Rows
from core.detector import Detector
from core.records import Array

_ROUNDS = 8
_QUERIES_A_CALL = 30_000
_RETRIED = 0.25  # of the rows that still stand, the nearest
_LEAST_RETRIED = 8


def query_search(
    detector: Detector,
    threat: Threat,
    source: Rows,
    criterion: Criterion,
    epsilon: float | Array,
    starts: int,
    seed: int = 0,
) -> Array:
    """Propose the movable columns of each row.

    The first start is the row itself, and the others are corners of its box, drawn at random.
    """
    radii = np.broadcast_to(epsilon, len(source))

    def block(part: slice) -> Array:
        region = threat.region(source[part], radii[part])
        random = np.random.default_rng([seed, part.start])
        return _Search(detector, region, criterion[part], random).run(starts)

    return stack_blocks(block, len(source), max(8, _QUERIES_A_CALL // (3 * threat.width)))


class _Search:
    """A point holds the numeric columns, then for each category that may move the one-hot column
    to push towards, or -1."""

    def __init__(
        self, detector: Detector, region: Region, criterion: Criterion, random: np.random.Generator
    ) -> None:
        self.detector = detector
        self.region = region
        self.criterion = criterion
        self.random = random
        encoder = region.threat.encoder
        self.count = len(encoder.numeric)
        groups = [encoder.groups[name] for name in encoder.categories]
        self.groups = groups if region.threat.width > self.count else []
        origin = region.origin[:, : self.count]
        movable = region.movable[:, : self.count]
        self.low, self.high = (np.where(movable, c[:, : self.count], origin) for c in region.box)
        self.origin = np.hstack([origin, np.full((len(origin), len(self.groups)), -1, np.float32)])

    def run(self, starts: int) -> Array:
        index = np.arange(len(self.origin))
        best, record = search_coordinates(self._margin, index, self.origin, self._options, _ROUNDS)
        for _ in range(starts - 1):
            index = np.flatnonzero(record <= 0)
            # Among ties too, since a detector that gives only verdicts has nothing but ties.
            ordered = np.sort(record[index])[::-1][
                : max(_LEAST_RETRIED, int(_RETRIED * len(index)))
            ]
            if not len(index):
                break
            index = index[record[index] >= ordered[-1]]
            start = best[index]
            draws = self.random.random(self.low[index].shape)
            corner = np.where(draws < 0.25, self.low[index], self.high[index])
            start[:, : self.count] = np.where(draws < 0.5, corner, start[:, : self.count])
            points, margins = search_coordinates(self._margin, index, start, self._options, _ROUNDS)
            better = margins > record[index]
            best[index[better]] = points[better]
            record[index[better]] = margins[better]
        return self._columns(np.arange(len(best)), best)

    def _options(self, turn: int, index: Array) -> tuple[Array, Array]:
        """Both ends of each feature's range, a value between, and at first each category."""
        low = self.low[index]
        high = self.high[index]
        between = low + (high - low) * self.random.random(low.shape, np.float32)
        dials = [np.tile(np.arange(self.count), 3)]
        values = [low, high, between]
        for dial, group in enumerate(self.groups if turn < 2 else (), self.count):
            dials.append(np.full(len(group), dial))
            values.append(np.tile(group.astype(np.float32), (len(index), 1)))
        return np.concatenate(dials), np.hstack(values)

    def _margin(self, index: Array, points: Array) -> Array:
        settled = self.region.settle(self._columns(index, points), index)
        scores = self.detector.scores(self.region.inputs(settled, index))
        return np.where(settled.allowed, self.criterion[index].margin(scores), -np.inf)

    def _columns(self, index: Array, points: Array) -> Array:
        z = self.region.origin[index]
        z[:, : self.count] = points[:, : self.count]
        low, high = self.region.box
        for dial, group in enumerate(self.groups, self.count):
            rows = np.flatnonzero(points[:, dial] >= 0)
            chosen = points[rows, dial].astype(np.intp)
            z[rows[:, None], group] = low[index[rows, None], group]
            z[rows, chosen] = high[index[rows], chosen]
        return z
