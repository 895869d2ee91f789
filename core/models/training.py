"""The training loop: each epoch is one call of one graph."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.blocks import map_blocks
from core.compiled import Compiled, Tensor, tf
from core.data.reach import Box
from core.errors import HardsightError
from core.models.network import Network
from core.models.objectives import Batch, Objective
from core.models.parameters import NORM_MOMENTUM, Layout, LiveParameters
from core.models.settings import Training
from core.records import Array, Record
from core.relu import Layers

OnEpoch = Callable[[int, float], None]  # the epoch, from 1, and its validation loss
_BETA_1 = 0.9
_BETA_2 = 0.999
_ADAM_EPSILON = 1e-7


class Examples(NamedTuple):
    """Encoded rows and their classes. A robust objective also needs the threat's box about each."""

    x: Array
    y: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, x: Array, y: Array, box: Box | None = None) -> "Examples":
        return cls(x, y.astype(np.int32), *(box or (x[:, :0], x[:, :0])))


class DivergedError(HardsightError):
    """Training never reached a finite validation loss."""


@dataclass(frozen=True)
class History(Record):
    loss: tuple[float, ...]
    validation_loss: tuple[float, ...]
    best_epoch: int  # from 1


def _epoch(
    state: tuple[Tensor, ...],
    examples: Examples,
    offsets: Tensor,
    schedule: tuple[Tensor, ...],
    *,
    layout: Layout,
    objective: Objective,
    width: int,
) -> tuple[tuple[Tensor, ...], Tensor]:
    examples = _with_widths(examples, layout, width)
    order, rates, radii, seeds = schedule

    def step(at: Tensor, total: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        vector, statistics, first, second = state
        rows, rate, radius, seed = (tf.gather(item, at) for item in (order, rates, radii, seeds))
        x, y, low, high = (tf.gather(item, rows) for item in examples)
        batch = Batch(x, y, (low, high), offsets, radius, seed)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(vector)
            live = LiveParameters(layout, vector, statistics)
            loss = objective.batch_loss(live, batch)
        gradient = tape.gradient(loss, vector)
        first += (1 - _BETA_1) * (gradient - first)
        second += (1 - _BETA_2) * (tf.square(gradient) - second)
        vector -= rate * first / (tf.sqrt(second) + _ADAM_EPSILON)
        statistics += (1 - NORM_MOMENTUM) * (live.batch_statistics - statistics)
        return at + 1, total + loss, vector, statistics, first, second

    steps = tf.shape(order)[0]
    _, total, *after = tf.while_loop(
        lambda at, *_: at < steps,
        step,
        (0, 0.0, *state),
        shape_invariants=(*[tf.TensorShape(())] * 2, *(item.shape for item in state)),
        parallel_iterations=1,
    )
    return tuple(after), total / tf.cast(steps, tf.float32)


def _with_widths(examples: Examples, layout: Layout, width: int) -> Examples:
    """With their widths fixed in the graph, which then spends no step on working them out."""
    low, high = (tf.ensure_shape(corner, (None, width)) for corner in examples[2:])
    x = tf.ensure_shape(examples.x, (None, layout.shapes[0][0]))
    return Examples(x, examples.y, low, high)


compiled_epoch = Compiled(_epoch)
_fold = Compiled(
    lambda vector, statistics, *, layout: LiveParameters(layout, vector, statistics).folded()
)


@Compiled
def _validate(layers: Layers, batch: Batch, *, objective: Objective, width: int) -> Tensor:
    low, high = (tf.ensure_shape(corner, (None, width)) for corner in batch.corners)
    return objective.validation_loss(layers, batch._replace(corners=(low, high)))


class Trainer:
    """One network in training, an epoch at a time, with Adam."""

    def __init__(
        self,
        train: Examples,
        classes: int,
        training: Training,
        objective: Objective,
        epsilon: float,
        seed: int,
    ) -> None:
        self.train = train
        self.training = training
        self.objective = objective
        self.epsilon = epsilon
        self.layout = Layout.of(training, train.x.shape[1], classes)
        self.random = np.random.default_rng(seed)
        vector, statistics = self.layout.initial(self.random, objective.initial_limit)
        self.state = (vector, statistics, np.zeros_like(vector), np.zeros_like(vector))
        self.set_prior(np.bincount(train.y, minlength=classes))
        self.steps = 0

    def set_prior(self, class_counts: Array) -> None:
        prior = np.maximum(class_counts, 1) / class_counts.sum()
        self.offsets = (self.training.prior_weight * np.log(prior)).astype(np.float32)

    def epoch(self) -> float:
        """One pass over the rows, shuffled; the last batch is filled from the first. Its loss."""
        rows = len(self.train.y)
        size = min(self.objective.batch_size or self.training.batch_size, rows)
        steps = max(-(-rows // size), self.objective.least_steps)
        order = np.resize(self.random.permutation(rows), (steps, size))
        count = self.steps + np.arange(1, steps + 1)
        rates = self.training.learning_rate * np.sqrt(1 - _BETA_2**count) / (1 - _BETA_1**count)
        radii = self.epsilon * np.minimum(1, count / max(1, self.objective.ramp_epochs * steps))
        seeds = self.random.integers(0, 2**30, (steps, 2), np.int32)
        self.state, loss = compiled_epoch(
            self.state,
            self.train,
            self.offsets,
            (order, rates.astype(np.float32), radii.astype(np.float32), seeds),
            layout=self.layout,
            objective=self.objective,
            width=self.train.low.shape[1],
        )
        self.steps += steps
        return float(loss)

    def network(self) -> Network:
        return Network(tuple(map(tuple, _fold(*self.state[:2], layout=self.layout))))

    def validation_loss(self, network: Network, validation: Examples) -> float:
        x, y, low, high = validation

        def block(part: slice) -> float:
            seed = np.array([part.start, 0], np.int32)
            corners = low[part], high[part]
            batch = Batch(x[part], y[part], corners, self.offsets, np.float32(self.epsilon), seed)
            loss = _validate(network.layers, batch, objective=self.objective, width=low.shape[1])
            return len(batch.y) * float(loss)

        return sum(map_blocks(block, len(y))) / len(y)


def train_network(
    trainer: Trainer,
    validation: Examples,
    on_epoch: OnEpoch | None = None,
    draws: Iterator[Examples] | None = None,
) -> tuple[Network, History]:
    """Train until the validation loss stops falling, and keep the best epoch's weights.

    With `draws`, each epoch after the first is on the next of them.
    """
    training = trainer.training
    first_candidate = min(trainer.objective.ramp_epochs, training.max_epochs)
    losses = []
    checks = []
    best = None
    best_epoch = 0
    for epoch in range(1, training.max_epochs + 1):
        if draws and epoch > 1:
            trainer.train = next(draws)
        loss = trainer.epoch()
        network = trainer.network()
        check = trainer.validation_loss(network, validation)
        if not np.isfinite([loss, check]).all():
            break
        losses.append(loss)
        checks.append(check)
        if on_epoch:
            on_epoch(epoch, check)
        if epoch >= first_candidate and (best is None or check < checks[best_epoch - 1]):
            best = network
            best_epoch = epoch
        if best is not None and epoch - best_epoch >= training.patience:
            break
    if best is None:
        raise DivergedError("Training diverged: the loss is not a finite number.")
    return best, History(tuple(losses), tuple(checks), best_epoch)
