"""Dense ReLU layers as TensorFlow graphs. Attacks, proofs and training all build on these."""

from collections.abc import Sequence

from core.compiled import Tensor, tf
from core.records import Array

Layers = Sequence[tuple[Array, Array]]  # (weights (inputs, outputs), bias), a ReLU between each


def logits(layers: Layers, x: Tensor) -> Tensor:
    for index, (weights, bias) in enumerate(layers):
        x = tf.matmul(tf.nn.relu(x) if index else x, weights)
        x = tf.nn.bias_add(x, bias) if len(bias.shape) == 1 else x + bias
    return x


def restrict(layers: Layers, x: Tensor, width: Tensor) -> Layers:
    """The network as a function of the first `width` columns; the others become a bias a row."""
    weights, bias = layers[0]
    # A column of zeros joins the others: oneDNN aborts the process on a product of inner size 0.
    fixed = tf.matmul(
        tf.pad(x[:, width:], [[0, 0], [0, 1]]), tf.pad(weights[width:], [[0, 1], [0, 0]])
    )
    return [(weights[:width], fixed + bias), *layers[1:]]
