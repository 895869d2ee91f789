"""The gradient loop. FGSM is the loop run once, PGD the loop run more often."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from core.attacks.criteria import Criterion
from core.attacks.regions import Region, RuledRegion
from core.attacks.ruled_path import RuledPath
from core.attacks.threats import Threat
from core.blocks import stack_blocks
from core.compiled import Compiled, Tensor, tf
from core.data.encoding import Rows
from core.detector import Differentiable
from core.records import Array
from core.relu import Layers, logits, restrict

# Both losses are a softened margin, and differ in how sharply they pick the leading class. At 1
# the gradient has the sign of cross-entropy's, but does not vanish when the model is confident.
LOSSES = {"cross-entropy": 1.0, "margin": 1e3}


@dataclass(frozen=True)
class Ascent:
    """How the loop runs."""

    steps: int = 10
    loss: str = "cross-entropy"
    relative_step: float | None = (
        None  # the first step as a share of the radius; default 2.5 / steps
    )
    shrink: float = 1.0  # the last step as a share of the first
    random_start: bool = False
    keep_best: bool = False  # return the best point on the way, not the last

    @property
    def first_step(self) -> float:
        return min(1.0, 2.5 / self.steps) if self.relative_step is None else self.relative_step


FGSM = Ascent(steps=1)
WORST_CASE = Ascent(
    relative_step=0.5, shrink=0.05, keep_best=True
)  # for a worst case: ever finer steps
Loss = tuple[Tensor, Tensor, Tensor]  # an aim's two masks, and the sharpness
Pace = tuple[Tensor, Tensor, Tensor]  # the first step, the number of steps, and their decay


def probe(layers: Layers, loss: Loss, z: Tensor) -> tuple[Tensor, Tensor]:
    """The loss's gradient at `z`, and the margin there."""
    toward, away, sharpness = loss
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(z)
        scores = logits(layers, z)
    up = scores + toward
    down = scores + away
    weights = tf.nn.softmax(sharpness * up) - tf.nn.softmax(sharpness * down)
    return tape.gradient(scores, z, weights), tf.reduce_max(up, 1) - tf.reduce_max(down, 1)


def ascend(
    look: Callable[[Tensor], tuple[Tensor, Tensor]],
    project: Callable[[Tensor, Tensor], Tensor],
    start: Tensor,
    pace: Pace,
    keep_best: bool = False,
) -> Tensor:
    """Step along the gradient's sign. `project(old, new)` brings a step back into bounds."""
    step, steps, decay = pace

    def better(z: Tensor, margin: Tensor, best: Tensor, record: Tensor) -> tuple[Tensor, Tensor]:
        return tf.where((margin > record)[:, None], z, best), tf.maximum(margin, record)

    def advance(done: Tensor, z: Tensor, step: Tensor, *kept: Tensor) -> tuple[Tensor, ...]:
        gradient, margin = look(z)
        kept = better(z, margin, *kept) if keep_best else ()
        return done + 1, project(z, z + step * tf.sign(gradient)), step * decay, *kept

    kept = (start, tf.fill(tf.shape(start)[:1], -np.inf)) if keep_best else ()
    _, z, _, *best = tf.while_loop(lambda done, *_: done < steps, advance, (0, start, step, *kept))
    return better(z, look(z)[1], *best)[0] if keep_best else z


def ascend_box(
    layers: Layers,
    x: Tensor,
    box: tuple[Tensor, Tensor],
    loss: Loss,
    start: Tensor,
    pace: Pace,
    keep_best: bool = False,
) -> Tensor:
    """`ascend` inside a box on the leading columns of `x`. Training calls this in its own graph."""
    low, high = box
    look = partial(probe, restrict(layers, x, tf.shape(low)[1]), loss)
    return ascend(look, lambda _, z: tf.minimum(tf.maximum(z, low), high), start, pace, keep_best)


compiled_ascent = Compiled(ascend_box)
_compiled_probe = Compiled(
    lambda layers, x, z, loss: probe(restrict(layers, x, tf.shape(z)[1]), loss, z)
)


def gradient_at(
    layers: Layers, x: Array, z: Array, criterion: Criterion, loss: str = "cross-entropy"
) -> tuple[Array, Array]:
    """The gradient and the margin of rows `x` whose leading columns are replaced by `z`."""
    return _compiled_probe(
        layers, x, z, (criterion.toward, criterion.away, np.float32(LOSSES[loss]))
    )


def pgd(
    model: Differentiable,
    threat: Threat,
    source: Rows,
    criterion: Criterion,
    epsilon: float | Array,
    ascent: Ascent,
    seed: int = 0,
    starts: Array | None = None,
) -> Array:
    """The proposed movable columns, shape (rows, `threat.width`). By default it starts from the
    rows themselves."""
    layers = model.relu_layers()
    radii = np.broadcast_to(epsilon, len(source))

    def block(part: slice) -> Array:
        region = threat.region(source[part], radii[part])
        start = region.origin if starts is None else np.clip(starts[part], *region.box)
        if ascent.random_start:
            start = region.random_point(np.random.default_rng([seed, part.start]))
        step = region.epsilon * np.float32(ascent.first_step)
        pace = (step, np.int32(ascent.steps), np.float32(ascent.shrink ** (1 / ascent.steps)))
        if isinstance(region, RuledRegion):
            return _ascend_ruled(layers, region, criterion[part], ascent, start, pace)
        loss = (criterion.toward[part], criterion.away[part], np.float32(LOSSES[ascent.loss]))
        return compiled_ascent(
            layers, region.source.x, region.box, loss, start, pace, keep_best=ascent.keep_best
        )

    return stack_blocks(block, len(source), threat.block)


def _ascend_ruled(
    layers: Layers,
    region: RuledRegion,
    criterion: Criterion,
    ascent: Ascent,
    start: Array,
    pace: Pace,
) -> Array:
    """The same loop, run eagerly so that the dataset's rules repair the row at every step."""
    path = RuledPath(region, start)

    def look(_: Tensor) -> tuple[Array, Array]:
        settled = path.settled
        gradient, margin = gradient_at(layers, region.source.x, settled.z, criterion, ascent.loss)
        return region.chain.total(gradient), np.where(settled.allowed, margin, -np.inf)

    steps = count(1)

    def project(_: Tensor, new: Tensor) -> Array:
        path.step(np.asarray(new))
        if next(steps) == ascent.steps:
            path.retreat()
        return path.z

    return np.asarray(ascend(look, project, path.z, pace, keep_best=ascent.keep_best))


def flat_rows(model: Differentiable, region: Region, criterion: Criterion) -> Array:
    """Rows whose gradient is zero on every movable column: the loop cannot leave them."""
    gradient, _ = gradient_at(model.relu_layers(), region.source.x, region.origin, criterion)
    return ~np.any(gradient, axis=1)
