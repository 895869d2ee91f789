"""A network in training. Its parameters are one flat vector, so Adam is a few operations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.compiled import Tensor, tf
from core.models.settings import Training
from core.records import Array
from core.relu import Layers, logits

NORM_EPSILON = 1e-3
NORM_MOMENTUM = 0.9  # Keras's 0.99 leaves short runs with stale statistics


@dataclass(frozen=True)
class Layout:
    """Where each array lies in the vector: every layer's weights and bias, then the gain and
    shift of the batch normalisation."""

    shapes: tuple[tuple[int, int], ...]
    dropout: float
    normalise: bool

    @classmethod
    def of(cls, training: Training, inputs: int, classes: int) -> "Layout":
        return cls(tuple(training.shapes(inputs, classes)), training.dropout, training.normalise)

    @property
    def normalised_layer(self) -> int:
        """The layer whose input is normalised: the last hidden one."""
        return len(self.shapes) - 2

    @property
    def normalised_width(self) -> int:
        return self.shapes[self.normalised_layer][0] if self.normalise else 0

    def initial(
        self, random: np.random.Generator, limit_of: Callable[[int, int], float]
    ) -> tuple[Array, Array]:
        """Starting parameters, and the running mean and variance of shape (2, width).

        A layer's weights are uniform within `limit_of(inputs, outputs)` of 0.
        """
        parts = []
        for rows, columns in self.shapes:
            limit = limit_of(rows, columns)
            parts += [random.uniform(-limit, limit, rows * columns), np.zeros(columns)]
        ones = np.ones(self.normalised_width)
        zeros = np.zeros(self.normalised_width)
        return np.concatenate([*parts, ones, zeros], dtype="f4"), np.array([zeros, ones], "f4")


class LiveParameters:
    """The parameters at one step of training, inside a graph."""

    def __init__(self, layout: Layout, vector: Tensor, statistics: Tensor) -> None:
        self.layout = layout
        self.statistics = statistics
        sizes = [size for rows, columns in layout.shapes for size in (rows * columns, columns)]
        *parts, self._gain, self._shift = tf.split(vector, [*sizes, *[layout.normalised_width] * 2])
        self._layers = [
            (tf.reshape(weights, shape), bias)
            for shape, weights, bias in zip(layout.shapes, parts[::2], parts[1::2], strict=True)
        ]
        self.batch_statistics = statistics

    def folded(self, statistics: Tensor = None) -> Layers:
        """Plain affine layers, under the running statistics unless others are given."""
        layers = list(self._layers)
        if self.layout.normalise:
            mean, variance = tf.unstack(self.statistics if statistics is None else statistics, 2)
            scale = self._gain * tf.math.rsqrt(variance + NORM_EPSILON)
            weights, bias = layers[self.layout.normalised_layer]
            shift = tf.matmul((self._shift - mean * scale)[None], weights)[0]
            layers[self.layout.normalised_layer] = (scale[:, None] * weights, bias + shift)
        return layers

    def training_logits(self, x: Tensor, seed: Tensor, dropout: bool = True) -> Tensor:
        """Logits with dropout and batch statistics. Leaves those in `batch_statistics`."""
        layout = self.layout
        for index in range(len(self._layers)):
            layer = self._layers[index]
            normalised = layout.normalise and index == layout.normalised_layer
            if index:
                x = tf.nn.relu(x)
            if dropout and layout.dropout and (normalised or (index and not layout.normalise)):
                draws = tf.random.stateless_uniform(tf.shape(x), seed + [index, 0], alg="philox")  # noqa: RUF005
                x *= tf.cast(draws >= layout.dropout, tf.float32) / (1 - layout.dropout)
            if normalised:
                mean = tf.reduce_mean(x, 0)
                variance = tf.reduce_mean(tf.square(x - tf.stop_gradient(mean)), 0)
                self.batch_statistics = tf.stack([mean, variance])
                layer = self.folded(self.batch_statistics)[index]
            x = logits([layer], x)
        return x
