"""The training loop: each epoch is one call of one graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.blocks import map_blocks
from core.compiled import Compiled, Tensor, tf
from core.errors import HardsightError
from core.models.network import Network
from core.models.objectives import Batch, Objective
from core.models.parameters import NORM_MOMENTUM, Layout, LiveParameters
from core.models.settings import Training
from core.records import Array, Record

Labelled = tuple[Array, Array]  # encoded rows and their classes
OnEpoch = Callable[[int, float], None]  # the epoch, from 1, and its validation loss
_BETA_1, _BETA_2, _ADAM_EPSILON = 0.9, 0.999, 1e-7


class DivergedError(HardsightError):
    """Training never reached a finite validation loss."""


@dataclass(frozen=True)
class History(Record):
    loss: tuple[float, ...]
    validation_loss: tuple[float, ...]
    best_epoch: int  # from 1


def _epoch(
    state: tuple[Tensor, ...],
    data: tuple[Tensor, Tensor, Tensor],
    schedule: tuple[Tensor, ...],
    *,
    layout: Layout,
    objective: Objective,
) -> tuple[tuple[Tensor, ...], Tensor]:
    x, y, offsets = data
    x = tf.ensure_shape(x, (None, layout.shapes[0][0]))
    order, rates, radii, seeds = schedule

    def step(at: Tensor, total: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        vector, statistics, first, second = state
        rows, rate, radius, seed = (tf.gather(item, at) for item in (order, rates, radii, seeds))
        batch = Batch(tf.gather(x, rows), tf.gather(y, rows), offsets, radius, seed)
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


compiled_epoch = Compiled(_epoch)
_fold = Compiled(
    lambda vector, statistics, *, layout: LiveParameters(layout, vector, statistics).folded()
)
_validate = Compiled(lambda layers, batch, *, objective: objective.validation_loss(layers, batch))


class Trainer:
    """One network in training, an epoch at a time, with Adam."""

    def __init__(
        self,
        train: Labelled,
        classes: int,
        training: Training,
        objective: Objective,
        epsilon: float,
        seed: int,
    ) -> None:
        self.x, self.y = train[0], train[1].astype(np.int32)
        self.training, self.objective, self.epsilon = training, objective, epsilon
        self.layout = Layout.of(training, self.x.shape[1], classes)
        self.random = np.random.default_rng(seed)
        vector, statistics = self.layout.initial(self.random, objective.initial_limit)
        self.state = (vector, statistics, np.zeros_like(vector), np.zeros_like(vector))
        prior = np.maximum(np.bincount(self.y, minlength=classes), 1) / len(self.y)
        self.offsets = (training.prior_weight * np.log(prior)).astype(np.float32)
        self.epochs = 0

    def epoch(self) -> float:
        """One pass over the rows, shuffled; the last batch is filled from the first. Its loss."""
        size = min(self.objective.batch_size or self.training.batch_size, len(self.y))
        steps = max(-(-len(self.y) // size), self.objective.least_steps)
        order = np.resize(self.random.permutation(len(self.y)), (steps, size))
        count = self.epochs * steps + np.arange(1, steps + 1)
        rates = self.training.learning_rate * np.sqrt(1 - _BETA_2**count) / (1 - _BETA_1**count)
        radii = self.epsilon * np.minimum(1, count / max(1, self.objective.ramp_epochs * steps))
        seeds = self.random.integers(0, 2**30, (steps, 2), np.int32)
        self.state, loss = compiled_epoch(
            self.state,
            (self.x, self.y, self.offsets),
            (order, rates.astype(np.float32), radii.astype(np.float32), seeds),
            layout=self.layout,
            objective=self.objective,
        )
        self.epochs += 1
        return float(loss)

    def network(self) -> Network:
        return Network(tuple(map(tuple, _fold(*self.state[:2], layout=self.layout))))

    def validation_loss(self, network: Network, validation: Labelled) -> float:
        x, y = validation[0], validation[1].astype(np.int32)

        def block(part: slice) -> float:
            seed = np.array([part.start, 0], np.int32)
            batch = Batch(x[part], y[part], self.offsets, np.float32(self.epsilon), seed)
            return len(batch.y) * float(_validate(network.layers, batch, objective=self.objective))

        return sum(map_blocks(block, len(y))) / len(y)


def train_network(
    trainer: Trainer, validation: Labelled, on_epoch: OnEpoch | None = None
) -> tuple[Network, History]:
    """Train until the validation loss stops falling, and keep the best epoch's weights."""
    training = trainer.training
    first_candidate = min(trainer.objective.ramp_epochs, training.max_epochs)
    losses, checks, best, best_epoch = [], [], None, 0
    for epoch in range(1, training.max_epochs + 1):
        loss, network = trainer.epoch(), trainer.network()
        check = trainer.validation_loss(network, validation)
        if not np.isfinite([loss, check]).all():
            break
        losses.append(loss)
        checks.append(check)
        if on_epoch:
            on_epoch(epoch, check)
        if epoch >= first_candidate and (best is None or check < checks[best_epoch - 1]):
            best, best_epoch = network, epoch
        if best is not None and epoch - best_epoch >= training.patience:
            break
    if best is None:
        raise DivergedError("Training diverged: the loss is not a finite number.")
    return best, History(tuple(losses), tuple(checks), best_epoch)
