"""A trained network: affine layers with a ReLU between each, batch normalisation folded in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from core.blocks import stack_blocks
from core.compiled import tf
from core.data.encoding import Inputs
from core.detector import Alarm
from core.errors import HardsightError
from core.proofs.networks import ForwardProver, IntervalProver, LinearProver
from core.records import Array, Record
from core.relu import Layers


@dataclass(frozen=True, eq=False)
class Network(Record):
    """Scores in numpy, so that predictions and explanations never wait for TensorFlow."""

    layers: tuple[tuple[Array, Array], ...]

    @property
    def columns(self) -> int:
        return len(self.layers[0][0])

    @property
    def cost(self) -> int:
        return sum(weights.size + bias.size for weights, bias in self.layers)

    def scores(self, rows: Inputs) -> Array:
        return self.logits(rows.x)

    def probabilities(self, rows: Inputs) -> Array:
        return softmax(self.scores(rows))

    def logits(self, x: Array) -> Array:
        """The logits of encoded rows, shape (rows, classes)."""
        return stack_blocks(lambda part: self._logits(x[part]), len(x))

    def relu_layers(self) -> Layers:
        return self.layers

    def provers(self, alarm: Alarm | None = None) -> list[IntervalProver]:
        return [kind(self.layers, alarm) for kind in (IntervalProver, ForwardProver, LinearProver)]

    def to_keras(self) -> Any:
        """The same function as a Keras model of stock layers, ending in logits."""
        keras = tf.keras
        model = keras.Sequential([keras.Input((self.columns,))], name="detector")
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
