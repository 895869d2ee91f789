"""What training minimises: a loss for each batch, and one for early stopping."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from core.attacks.criteria import LEFT_OUT
from core.attacks.gradient import ascend_box
from core.compiled import Tensor, tf
from core.models.parameters import LiveParameters
from core.proofs.networks import interval_margins
from core.records import Record
from core.relu import Layers, logits


class Batch(NamedTuple):
    x: Tensor
    y: Tensor
    corners: tuple[Tensor, Tensor]  # of the threat's box about each row, at the full radius
    offsets: Tensor  # added to the logits in the loss
    epsilon: Tensor  # this step's radius, ramp included
    seed: Tensor

    def loss(self, scores: Tensor) -> Tensor:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(self.y, scores + self.offsets)
        return tf.reduce_mean(losses)

    def box(self) -> tuple[Tensor, Tensor]:
        """The part of the threat's box that lies within this step's radius."""
        low, high = self.corners
        movable = self.x[:, : low.shape[1]]
        return tf.maximum(movable - self.epsilon, low), tf.minimum(movable + self.epsilon, high)


@dataclass(frozen=True)
class Objective(Record):
    """Cross-entropy on the rows as they are."""

    robust_weight: float = 0.0  # the share of the loss that is taken under attack
    ramp_epochs: int = 0  # the radius grows from 0 over these; none of them can be the best
    batch_size: int | None = None  # in place of the recipe's
    least_steps: int = 1  # of an epoch: a small dataset is passed over more than once

    def initial_limit(self, inputs: int, outputs: int) -> float:
        """The largest size of a layer's starting weights: Glorot's."""
        return math.sqrt(6 / (inputs + outputs))

    def batch_loss(self, live: LiveParameters, batch: Batch) -> Tensor:
        return batch.loss(live.training_logits(batch.x, batch.seed))

    def validation_loss(self, layers: Layers, batch: Batch) -> Tensor:
        return batch.loss(logits(layers, batch.x))

    def _mix(self, batch: Batch, clean: Tensor, worst: Tensor) -> Tensor:
        return (1 - self.robust_weight) * batch.loss(clean) + self.robust_weight * batch.loss(worst)


@dataclass(frozen=True)
class Hardened(Objective):
    """Adversarial training (Madry et al., 2018): PGD rows made afresh for each batch."""

    steps: int = 7

    def batch_loss(self, live: LiveParameters, batch: Batch) -> Tensor:
        both = tf.concat([batch.x, self._attacked(live.folded(), batch)], 0)
        return self._mix(batch, *tf.split(live.training_logits(both, batch.seed), 2))

    def validation_loss(self, layers: Layers, batch: Batch) -> Tensor:
        worst = logits(layers, self._attacked(layers, batch))
        return self._mix(batch, logits(layers, batch.x), worst)

    def _attacked(self, layers: Layers, batch: Batch) -> Tensor:
        layers = tf.nest.map_structure(tf.stop_gradient, layers)
        low, high = batch.box()
        own = tf.one_hot(batch.y, tf.shape(batch.offsets)[0])
        loss = (own * LEFT_OUT, (1 - own) * LEFT_OUT, 1.0)
        draws = tf.random.stateless_uniform(tf.shape(low), batch.seed, alg="philox")
        step = 2.5 * batch.epsilon / self.steps
        z = ascend_box(
            layers, batch.x, (low, high), loss, low + draws * (high - low), (step, self.steps, 1.0)
        )
        return tf.stop_gradient(tf.concat([z, batch.x[:, batch.corners[0].shape[1] :]], 1))


@dataclass(frozen=True)
class Certified(Objective):
    """Interval-bound training (Gowal et al., 2018): the loss of the worst logits in the box."""

    tight_start: bool = False

    def initial_limit(self, inputs: int, outputs: int) -> float:
        """With `tight_start`, a layer starts by leaving intervals as wide as it finds them (Shi et
        al., 2021). Glorot's weights widen them severalfold a layer, and the quickest way for
        training to narrow them again is to switch every unit off."""
        glorot = super().initial_limit(inputs, outputs)
        return min(glorot, 4 / inputs) if self.tight_start else glorot

    def batch_loss(self, live: LiveParameters, batch: Batch) -> Tensor:
        # No dropout: the bounds must be those of the network that is kept.
        clean = live.training_logits(batch.x, batch.seed, dropout=False)
        return self._mix(batch, clean, self._worst(live.folded(live.batch_statistics), batch))

    def validation_loss(self, layers: Layers, batch: Batch) -> Tensor:
        return self._mix(batch, logits(layers, batch.x), self._worst(layers, batch))

    def _worst(self, layers: Layers, batch: Batch) -> Tensor:
        return -interval_margins(layers, batch.x, *batch.box(), batch.y)
