"""One flow's counterfactual, from a detector's scores alone.

Each feature is swept over its range. If none flips the verdict, the move that gains most for its
length is kept, and the others are swept again. At last each move is cut back to what is needed.
"""

from typing import NamedTuple

import numpy as np

from core.attacks.counterfactuals import Counterfactuals
from core.attacks.criteria import Criterion
from core.data.encoding import Encoder, Rows
from core.data.rules.validity import Validity
from core.detector import Detector, affordable
from core.records import Array

_MOVES = 10
_SWEEP = 32  # even steps over a feature's range
_NEARBY = np.outer([-1, 1], [0.002, 0.01, 0.04]).ravel()  # further steps, from the flow's value
_SHORTENED = 8  # of the moves that flip the verdict, the shortest
_HALVINGS = 12
_FEATURE_PRICE = 0.2  # added to each move's length, so that trifles are not chosen


class _Tried(NamedTuple):
    raw: Array
    margin: Array  # above 0 with another verdict; minus infinity if invalid or past the limit
    distance: Array


def find_nearest(model: Detector, encoder: Encoder, flow: Rows, limit: float) -> Counterfactuals:
    """As `find_counterfactuals`, for a single row."""
    search = _Search(model, encoder, flow, limit)
    point = search.run()
    raw = flow.raw if point is None else search.attempt(point[None]).raw
    changed = encoder.inputs(raw)
    predicted = model.scores(changed).argmax(1)
    distance = np.abs(changed.x - flow.x).sum(1)
    return Counterfactuals(np.array([point is not None]), raw, changed.x, predicted, distance)


class _Search:
    """A point holds the encoded numeric columns, before repair."""

    def __init__(self, model: Detector, encoder: Encoder, flow: Rows, limit: float) -> None:
        self.model = model
        self.encoder = encoder
        self.flow = flow
        self.limit = limit
        self.validity = Validity(encoder.schema, flow.raw)
        self.origin = flow.x[0, : len(encoder.numeric)]
        scores = model.scores(flow)
        self.criterion = Criterion.leave(scores.argmax(1), scores.shape[1])

    def run(self) -> Array | None:
        columns, values = self._moves()
        point = self.origin
        now = self.attempt(point[None])
        margin, distance = now.margin[0], now.distance[0]
        for _ in range(_MOVES if len(columns) else 0):
            points = np.tile(point, (len(columns), 1))
            points[np.arange(len(columns)), columns] = values
            tried = self.attempt(points)
            flips = np.flatnonzero(tried.margin > 0)
            if len(flips):
                flips = flips[np.argsort(tried.distance[flips], kind="stable")[:_SHORTENED]]
                return self._shortest(points[flips], columns[flips])
            worth = (tried.margin - margin) / (np.abs(tried.distance - distance) + _FEATURE_PRICE)
            best = worth.argmax()
            if worth[best] <= 0:
                break
            point, margin, distance = points[best], tried.margin[best], tried.distance[best]
        return None

    def attempt(self, points: Array) -> _Tried:
        same = np.zeros(len(points), np.intp)
        raw = self.validity.repair(self.encoder.decode(points, self.flow[same]), same)
        finite = np.isfinite(raw).all(1)
        raw[~finite] = self.flow.raw
        rows = self.encoder.inputs(raw)
        distance = np.abs(rows.x - self.flow.x).sum(1)
        allowed = finite & self.validity.valid(raw, same) & (distance <= self.limit)
        margin = self.criterion.margin(self.model.scores(rows))
        return _Tried(raw, np.where(allowed, margin, -np.inf), distance)

    def _moves(self) -> tuple[Array, Array]:
        """Each move's column, and the value that it sets."""
        numeric = self.encoder.numeric
        low, high = (self.encoder.scale(end[0, numeric]) for end in self.validity.limits())
        even = np.linspace(0, 1, 1 + affordable(self.model, _SWEEP, 4))
        moves = []
        for column in np.flatnonzero(~self.validity.derived[numeric]):
            feature = self.encoder.schema.features[numeric[column]]
            values = [0, 1] if feature.kind == "binary" else [*even, *self.origin[column] + _NEARBY]
            moves += [(column, v) for v in np.unique(np.clip(values, low[column], high[column]))]
        return np.array([c for c, _ in moves], np.intp), np.array([v for _, v in moves], np.float32)

    def _shortest(self, points: Array, last: Array) -> Array:
        """The nearest of the flipped points, once each one's `last` move and then all are cut."""
        points = self._cut_back(points, last)
        point = points[[self.attempt(points).distance.argmin()]]
        for column in np.flatnonzero(point[0] != self.origin):
            point = self._cut_back(point, np.array([column]))
        return point[0]

    def _cut_back(self, points: Array, columns: Array) -> Array:
        """Bisect one column of each flipped point towards the flow's own value."""
        cell = np.arange(len(points)), columns
        short = self.origin[columns]
        enough = points[cell]
        points = points.copy()
        for halving in range(_HALVINGS + 1):
            points[cell] = (short + enough) / 2 if halving else short
            flips = self.attempt(points).margin > 0
            enough = np.where(flips, points[cell], enough)
            short = np.where(flips, short, points[cell])
        points[cell] = enough
        return points
