"""A linear model or a ReLU network that reads raw values through its own preprocessing."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from core.blocks import stack_blocks
from core.data.encoding import Encoder, Inputs
from core.data.reach import Reach
from core.detector import Alarm, Proof, alert_columns
from core.models.network import Network, softmax
from core.models.raw_columns import Column, RawColumns
from core.proofs.networks import IntervalProver
from core.records import Array, Record

_COST_OF_A_COLUMN = 200
_LARGEST_SUM = 1e4  # in the first layer; past it, float32 rounds by more than a proof's slack
_LARGEST_INPUT = 1e30
_KNOTS = 12  # evenly over a column's encoded range, and as many evenly over its curve's values
_FINEST = 1e-4  # between them: steeper pieces would cancel badly in float32


@dataclass(frozen=True, eq=False)
class RawNetwork(Record):
    reads: RawColumns
    network: Network
    over_encoded: Network  # much the same function of encoded rows
    benign: int
    alerts_only: bool = False

    @property
    def cost(self) -> int:
        return self.network.cost + _COST_OF_A_COLUMN * len(self.reads)

    @property
    def stands_for(self) -> Array | None:
        classes = len(self.network.layers[-1][1])
        return alert_columns(classes, self.benign) if self.alerts_only else None

    def scores(self, rows: Inputs) -> Array:
        raw = rows.raw
        return stack_blocks(
            lambda part: self.network.logits(_single(self.reads.values(raw[part]))), len(raw)
        )

    def probabilities(self, rows: Inputs) -> Array:
        return softmax(self.scores(rows))

    def stand_in(self) -> Network:
        return self.over_encoded

    def provers(self, alarm: Alarm | None = None) -> list["MappedProver"]:
        return [MappedProver(self.reads, each) for each in self.network.provers(alarm)]


@dataclass(frozen=True, eq=False)
class MappedProver:
    """A network's prover, on the box that its preprocessing makes of the raw one."""

    reads: RawColumns
    prover: IntervalProver
    searches = False

    def cost(self, columns: int) -> int:
        return self.prover.cost(len(self.reads))

    def prove(self, reach: Reach, labels: Array, rival: int | None = None) -> Proof:
        cells = self.reads.cells(reach)
        low = _single(cells.low)
        high = _single(cells.high)
        spare = self.prover.spare(low, (low, high), labels)
        sums = np.maximum(np.abs(cells.low), np.abs(cells.high)) @ np.abs(self.prover.layers[0][0])
        spare = np.where(sums.max(1, keepdims=True) < _LARGEST_SUM, spare, -np.inf)
        spare[np.arange(len(labels)), labels] = np.inf
        return Proof(spare > 0, spare=spare)


def over_encoded(reads: RawColumns, network: Network, encoder: Encoder, row: Array) -> Network:
    """The network behind a layer of ramps that undoes our encoding and applies its own.

    Features that are not encoded keep their values in the raw `row`.
    """
    (weights, bias), *rest = network.layers
    total = bias.astype(float)
    ramps: list[tuple[int, float, Array]] = []  # an encoded column, where it starts, what it adds
    for index in sorted({column.feature for column in reads.columns}):
        places = [place for place, column in enumerate(reads.columns) if column.feature == index]
        columns = [reads.columns[place] for place in places]
        feature = encoder.schema.features[index]
        effect = partial(_effect, columns, weights[places])
        group = encoder.groups.get(feature.name)
        if group is None:
            total += effect(row[[index]])[0]
        elif feature.kind == "categorical":
            codes = [feature.categories.index(each) for each in encoder.categories[feature.name]]
            *seen, unseen = effect(np.array([*codes, -1.0]))
            ramps += [(place, -1.0, each - unseen) for place, each in zip(group, seen, strict=True)]
            total += unseen - np.sum(np.array(seen) - unseen, 0)
        else:
            knots = _knots(columns[0], encoder, int(group[0]))
            values = effect(encoder.unscale(knots, int(group[0])))
            slopes = np.diff(values, axis=0) / np.diff(knots)[:, None]
            # The first ramp starts below 0, so that a value at 0 has a gradient.
            ramps.append((int(group[0]), -1.0, slopes[0]))
            total += values[0] - slopes[0]
            for knot, bend in zip(knots[1:], np.diff(slopes, axis=0), strict=False):
                if np.abs(bend).max() > 1e-6:
                    ramps.append((int(group[0]), knot, bend))
    sources, starts, adds = zip(*ramps or [(0, 0.0, 0 * total)], strict=True)
    first = np.eye(len(encoder.columns))[:, list(sources)], -np.array(starts)
    layers = (first, (np.array(adds), total), *rest)
    return Network(tuple((_single(matrix), _single(vector)) for matrix, vector in layers))


def _effect(columns: list[Column], weights: Array, raw: Array) -> Array:
    """What a feature adds to the first layer's sums at each of its `raw` values."""
    return np.column_stack([column.at(raw) for column in columns]) @ weights


def _knots(column: Column, encoder: Encoder, place: int) -> Array:
    """Rising encoded values from 0 to 1."""
    fine = np.linspace(0, 1, round(1 / _FINEST) + 1)
    curve = column.at(encoder.unscale(fine, place))
    risen = np.abs(curve - curve[0])
    by_value = np.searchsorted(risen, np.linspace(0, risen[-1], _KNOTS)).clip(max=len(fine) - 1)
    return fine[np.union1d(by_value, np.linspace(0, len(fine) - 1, _KNOTS + 1).astype(int))]


def _single(values: Array) -> Array:
    return np.ascontiguousarray(np.clip(values, -_LARGEST_INPUT, _LARGEST_INPUT), np.float32)
