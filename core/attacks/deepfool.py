"""DeepFool (Moosavi-Dezfooli et al., 2016): step to the nearest linearised boundary, in L2."""

import numpy as np

from core.attacks.criteria import LEFT_OUT
from core.attacks.threats import Threat
from core.blocks import stack_blocks
from core.compiled import Compiled, Tensor, tf
from core.data.encoding import Rows
from core.detector import Differentiable
from core.records import Array
from core.relu import Layers, logits, restrict

OVERSHOOT = 0.02  # results exactly on the boundary do not survive rounding
_HALVINGS = 8


def jacobian(layers: Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    """The logits, and their gradients of shape (rows, classes, columns) in one pass."""
    gates = []
    for layer in layers[:-1]:
        x = tf.nn.relu(logits([layer], x))
        gates.append(tf.sign(x))
    scores = logits(layers[-1:], x)
    slopes = tf.transpose(layers[-1][0])[None] * tf.ones_like(scores)[:, :, None]
    for (weights, _), gate in zip(layers[-2::-1], gates[::-1], strict=True):
        slopes = tf.matmul(slopes * gate[:, None], weights, transpose_b=True)
    return scores, slopes


def _deepfool(
    layers: Layers, x: Tensor, low: Tensor, high: Tensor, y: Tensor, toward: Tensor, steps: Tensor
) -> Tensor:
    width = tf.shape(low)[1]
    origin = x[:, :width]
    layers = restrict(layers, x, width)

    def margin(scores: Tensor, y: Tensor, toward: Tensor) -> Tensor:
        return tf.reduce_max(scores + toward, 1) - tf.gather(scores, y, batch_dims=1)

    def advance(done: Tensor, z: Tensor, active: Tensor) -> tuple[Tensor, ...]:
        here, least, most, own, rivals, bias = (
            tf.gather(item, active) for item in (z, low, high, y, toward, layers[0][1])
        )
        subset = [(layers[0][0], bias), *layers[1:]]
        scores, slopes = jacobian(subset, here)
        slopes -= tf.gather(slopes, own, batch_dims=1)[:, None]
        # A column that presses against its bound cannot help, so the others must go further.
        slopes = tf.clip_by_value(
            slopes,
            tf.where(here > least, -np.inf, 0.0)[:, None],
            tf.where(here < most, np.inf, 0.0)[:, None],
        )
        gaps = tf.gather(scores, own, batch_dims=1)[:, None] - scores + 1e-3
        squares = tf.reduce_sum(slopes * slopes, 2) + 1e-12
        nearest = tf.argmin(gaps * tf.math.rsqrt(squares) - rivals, 1, tf.int32)
        length = tf.gather(gaps / squares, nearest, batch_dims=1)[:, None]
        step = (1 + OVERSHOOT) * length * tf.gather(slopes, nearest, batch_dims=1)
        moved = tf.minimum(tf.maximum(here + step, least), most)
        going = (margin(logits(subset, moved), own, rivals) <= 0) & tf.reduce_any(moved != here, 1)
        return done + 1, tf.tensor_scatter_nd_update(z, active[:, None], moved), active[going]

    _, end, _ = tf.while_loop(
        lambda done, _, active: (done < steps) & (tf.size(active) > 0),
        advance,
        (0, origin, tf.range(tf.shape(x)[0])),
    )

    # The last step may go far past the boundary: walk back along the line to the source.
    def flips(share: Tensor) -> Tensor:
        return margin(logits(layers, origin + share * (end - origin)), y, toward)[:, None] > 0

    share = tf.ones_like(origin[:, :1])
    for halving in range(1, _HALVINGS + 1):
        share = tf.where(flips(share - 0.5**halving), share - 0.5**halving, share)
    share = tf.minimum(share * (1 + OVERSHOOT), 1.0)
    return tf.where(flips(share), origin + share * (end - origin), end)


compiled_deepfool = Compiled(_deepfool)


def deepfool(
    model: Differentiable, threat: Threat, source: Rows, toward: Array, steps: int
) -> Array:
    """Move each row until a class of `toward` (see `Criterion`) overtakes its label."""
    layers = model.relu_layers()
    own = np.eye(toward.shape[1], dtype=np.float32)[source.y] * np.float32(LEFT_OUT)

    def block(part: slice) -> Array:
        rows = source[part]
        region = threat.region(rows, 1.0)
        box = (np.where(region.movable, corner, region.origin) for corner in region.box)
        rivals = np.minimum(toward[part], own[part])
        return compiled_deepfool(
            layers, rows.x, *box, rows.y.astype(np.int32), rivals, np.int32(steps)
        )

    return stack_blocks(block, len(source))
