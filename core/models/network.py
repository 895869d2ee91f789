"""A trained network: affine layers with a ReLU between each, batch normalisation folded in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.blocks import stack_blocks
from core.compiled import tf
from core.errors import HardsightError
from core.records import Array, Record


@dataclass(frozen=True, eq=False)
class Network(Record):
    """Scores in numpy, so that predictions and explanations never wait for TensorFlow."""

    layers: tuple[tuple[Array, Array], ...]

    @property
    def guide(self) -> tuple[tuple[Array, Array], ...]:
        return self.layers

    @property
    def cost(self) -> int:
        return sum(weights.size + bias.size for weights, bias in self.layers)

    def scores(self, x: Array) -> Array:
        return stack_blocks(lambda part: self._logits(x[part]), len(x))

    def probabilities(self, x: Array) -> Array:
        return softmax(self.scores(x))

    def to_keras(self) -> Any:
        """The same function as a Keras model of stock layers, ending in logits."""
        keras = tf.keras
        model = keras.Sequential([keras.Input((len(self.layers[0][0]),))], name="detector")
        for index, (_, bias) in enumerate(self.layers, 1):
            model.add(keras.layers.Dense(len(bias), "relu" if index < len(self.layers) else None))
        model.set_weights([array for layer in self.layers for array in layer])
        return model

    def _logits(self, x: Array) -> Array:
        if not np.isfinite(x).all():  # a ReLU can turn NaN into a confident verdict
            raise HardsightError("A row holds a value that is not a finite number.")
        x = x.astype(np.float32, copy=False)
        for index, (weights, bias) in enumerate(self.layers):
            x = (np.maximum(x, 0, out=x) if index else x) @ weights
            x += bias
        return x


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(1, keepdims=True)
