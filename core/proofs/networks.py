"""Proofs: lower bounds on how far one class's logit stays above each other's within a box.

Interval bounds follow Gowal et al. (2018), linear bounds CROWN (Zhang et al., 2018).
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.blocks import BLOCK, stack_blocks
from core.compiled import Compiled, Tensor, tf
from core.data.reach import Box, Reach
from core.detector import Alarm, Proof
from core.records import Array
from core.relu import Layers, restrict

SLACK = 1e-3  # a bound must clear this: more than float32 rounding can take from a logit
_LINEAR_BLOCK = 64  # a row holds a matrix of slopes; these must stay in the cache
_FORWARD_BLOCK = 256
_Span = tuple[Tensor, Tensor]  # centre and half-width


def _centred(layers: Layers, x: Tensor, low: Tensor, high: Tensor) -> tuple[Layers, Tensor]:
    """The network as a function of the offset from the box's centre, and the box's half-width."""
    (weights, bias), *rest = restrict(layers, x, tf.shape(low)[1])
    return [(weights, bias + tf.matmul((low + high) / 2, weights)), *rest], (high - low) / 2


def _margin_layer(layer: tuple[Tensor, Tensor], y: Tensor) -> tuple[Tensor, Tensor]:
    """The last layer turned into logit `y` less each logit: (rows, classes, inputs), and bias."""
    weights = tf.transpose(layer[0])
    bias = layer[1]
    if len(bias.shape) == 1:
        bias = bias + tf.zeros_like(y, tf.float32)[:, None]
    own = tf.gather(bias, y, batch_dims=1)[:, None]
    return tf.gather(weights, y)[:, None] - weights, own - bias


def _through_relu(centre: Tensor, half: Tensor) -> _Span:
    low, high = tf.nn.relu(centre - half), tf.nn.relu(centre + half)
    return (low + high) / 2, (high - low) / 2


def _through(layer: tuple[Tensor, Tensor], centre: Tensor, half: Tensor) -> _Span:
    return tf.matmul(centre, layer[0]) + layer[1], tf.matmul(half, tf.abs(layer[0]))


def interval_margins(layers: Layers, x: Tensor, low: Tensor, high: Tensor, y: Tensor) -> Tensor:
    """(rows, classes) lower bounds by intervals alone. Training calls this in its own graph."""
    layers, half = _centred(layers, x, low, high)
    span = tf.zeros_like(half), half
    for index, layer in enumerate(layers[:-1]):
        span = _through(layer, *span) if index else (layer[1], tf.matmul(half, tf.abs(layer[0])))
        span = _through_relu(*span)
    slopes, bias = _margin_layer(layers[-1], y)
    return bias + tf.reduce_sum(slopes * span[0][:, None] - tf.abs(slopes) * span[1][:, None], 2)


def _relax(low: Tensor, high: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    """Two lines about a ReLU whose input, `bias` included, lies in [low, high].

    Returns the lower line's slope and its value at `bias`, then what the upper line adds to each.
    """
    low, high = tf.minimum(low, 0.0), tf.maximum(high, 0.0)
    lower = tf.cast(high > -low, tf.float32)
    upper = tf.math.divide_no_nan(high, high - low)
    extra = upper - lower
    return lower[:, None], lower * bias, extra[:, None], extra * bias - low * upper


def _lowest(
    slopes: Tensor, bound: Tensor, layers: Layers, lines: list[tuple[Tensor, ...]], half: Tensor
) -> Tensor:
    """A lower bound of `slopes` times the output of the ReLU after `layers`, plus `bound`.

    `slopes` is (rows, bounds, units), or (bounds, units) if all rows share it.
    """

    def dot(slopes: Tensor, values: Tensor) -> Tensor:
        if len(slopes.shape) == 2:
            return tf.matmul(values, slopes, transpose_b=True)
        return tf.linalg.matvec(slopes, values)

    for (weights, _), (slope, value, more, lift) in zip(layers[::-1], lines[::-1], strict=True):
        negative = tf.minimum(slopes, 0.0)  # these terms need the upper line
        bound += dot(slopes, value) + dot(negative, lift)
        if len(slopes.shape) == 2 and len(layers) == 1:
            # The same product, with the row's lines applied to the narrow first layer.
            turned = tf.matmul(weights * slope, slopes, transpose_b=True)
            turned += tf.matmul(weights * more, negative, transpose_b=True)
            return bound - tf.reduce_sum(tf.abs(turned) * half[:, :, None], 1)
        slopes = tf.matmul(slopes * slope + negative * more, weights, transpose_b=True)
    return bound - dot(tf.abs(slopes), half)


def linear_margins(layers: Layers, x: Tensor, low: Tensor, high: Tensor, y: Tensor) -> Tensor:
    layers, half = _centred(layers, x, low, high)
    lines: list[tuple[Tensor, ...]] = []
    for index, (weights, bias) in enumerate(layers[:-1]):
        if index == 0:
            centre = bias
            spread = tf.matmul(half, tf.abs(weights))
            least, most = centre - spread, centre + spread
        else:
            span = _through_relu((least + most) / 2, (most - least) / 2)
            centre, spread = _through((weights, bias), *span)
            both = tf.transpose(tf.concat([weights, -weights], 1))
            found = _lowest(both, tf.concat([bias, -bias], 0), layers[:index], lines, half)
            lower, negated_upper = tf.split(found, 2, 1)
            least = tf.maximum(centre - spread, lower)
            most = tf.minimum(centre + spread, -negated_upper)
        lines.append(_relax(least, most, bias))
    return _lowest(*_margin_layer(layers[-1], y), layers[:-1], lines, half)


def forward_margins(layers: Layers, x: Tensor, low: Tensor, high: Tensor, y: Tensor) -> Tensor:
    """As `linear_margins`, but the hidden layers are bounded in one pass forward. Each unit is a
    linear function of the input, give or take an error, which is looser and a sixth of the work."""
    layers, half = _centred(layers, x, low, high)
    lines: list[tuple[Tensor, ...]] = []
    weights, centre = layers[0]
    slopes = weights * half[:, :, None]  # (rows, columns, units)
    error = tf.zeros_like(centre)
    spread = tf.matmul(half, tf.abs(weights))
    least, most = centre - spread, centre + spread
    for (_, bias), layer in pairwise(layers):
        lines.append(_relax(least, most, bias))
        if len(lines) == len(layers) - 1:
            break
        # The ReLU lies between two parallel lines: the upper one, and that through 0.
        below, above = tf.minimum(least, 0.0), tf.maximum(most, 0.0)
        slope = tf.math.divide_no_nan(above, above - below)
        gap = -slope * below / 2
        centre, error = _through(layer, slope * centre + gap, slope * error + gap)
        slopes = tf.matmul(slopes * slope[:, None], layer[0])
        spread = tf.reduce_sum(tf.abs(slopes), 1) + error
        middle, radius = _through(layer, *_through_relu((least + most) / 2, (most - least) / 2))
        least = tf.maximum(centre - spread, middle - radius)
        most = tf.minimum(centre + spread, middle + radius)
    return _lowest(*_margin_layer(layers[-1], y), layers[:-1], lines, half)


_intervals = Compiled(interval_margins)
_forward = Compiled(forward_margins)
compiled_linear = Compiled(linear_margins)


@dataclass(frozen=True, eq=False)
class IntervalProver:
    """Quick, and tight only on a network that was trained for it."""

    layers: Layers
    alarm: Alarm | None = None
    searches = False

    def cost(self, columns: int) -> int:
        return 2 * sum(a * b for a, b in pairwise(self._sizes(columns)))

    def prove(self, reach: Reach, labels: Array, rival: int | None = None) -> Proof:
        spare = self.spare(reach.rows.x, reach.encoded, labels)
        return Proof(spare > 0, spare=spare)

    def spare(self, x: Array, box: Box, labels: Array) -> Array:
        """`Proof.spare` for inputs `x`, of which the leading ones lie anywhere in `box`."""
        bounds = self.margin_bounds(x, box, labels) - SLACK
        if (alarm := self.alarm) is not None:
            # The log odds of an attack are the log-sum-exp of the attacks' leads over benign.
            silent = labels == alarm.benign
            most = np.logaddexp.reduce(-bounds[silent], axis=1)
            bounds = bounds.astype(float)
            bounds[:, alarm.benign] -= alarm.sure_log_odds
            bounds[silent] = (alarm.log_odds - alarm.rounding - most)[:, None]
            bounds[silent, alarm.benign] = np.inf
        return bounds

    def margin_bounds(self, x: Array, box: Box, labels: Array) -> Array:
        """The least that each label's logit exceeds each class's by, shape (rows, classes).

        It is infinite at the label itself.
        """
        found = self._bounds(x, box, labels.astype(np.int32))
        return np.where(np.eye(found.shape[1], dtype=bool)[labels], np.inf, found)

    def _bounds(self, x: Array, box: Box, labels: Array) -> Array:
        return self._in_blocks(_intervals, BLOCK, x, *box, labels)

    def _in_blocks(self, bound: Compiled, size: int, *arrays: Array) -> Array:
        return stack_blocks(
            lambda part: bound(self.layers, *(each[part] for each in arrays)), len(arrays[0]), size
        )

    def _sizes(self, columns: int) -> list[int]:
        return [columns, *(len(bias) for _, bias in self.layers)]


class ForwardProver(IntervalProver):
    """Nearly as tight as CROWN on a shallow network, for much less."""

    def cost(self, columns: int) -> int:
        return (columns + 2) * sum(a * b for a, b in pairwise(self._sizes(columns)[1:]))

    def _bounds(self, x: Array, box: Box, labels: Array) -> Array:
        return self._in_blocks(_forward, _FORWARD_BLOCK, x, *box, labels)


class LinearProver(IntervalProver):
    """CROWN: slower, and much tighter on an ordinary network."""

    def cost(self, columns: int) -> int:
        sizes = self._sizes(columns)
        products = np.cumsum([0, *(a * b for a, b in pairwise(sizes))])
        return int(sum(2 * size * below for size, below in zip(sizes[1:], products, strict=False)))

    def _bounds(self, x: Array, box: Box, labels: Array) -> Array:
        return self._in_blocks(compiled_linear, _LINEAR_BLOCK, x, *box, labels)
