"""Attacks by the Adversarial Robustness Toolbox (ART), which also checks ours."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from core.attacks.criteria import Criterion
from core.attacks.deepfool import OVERSHOOT, jacobian
from core.attacks.gradient import Ascent, gradient_at
from core.attacks.threats import Threat
from core.blocks import stack_blocks
from core.compiled import Compiled, Tensor, tf
from core.data.encoding import Rows
from core.detector import Differentiable
from core.process import global_random
from core.records import Array
from core.relu import Layers, logits

_BATCH = 8192
_JSMA_COLUMNS = 12  # the most that JSMA may change
CARLINI = {"confidence": 0.01, "initial_const": 1.0, "binary_search_steps": 5, "max_iter": 10}
_logits = Compiled(logits)
_jacobian = Compiled(jacobian)


@cache
def _art() -> Any:
    tf.constant(0)  # load TensorFlow with our settings before ART does
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that torch, which we do not use, is missing
        import art

    return art


@cache
def _estimator_class() -> type:
    from scipy.special import logsumexp

    estimators = _art().estimators
    mixins = estimators.classification.classifier
    bases = (
        mixins.ClassGradientsMixin,
        mixins.ClassifierMixin,
        estimators.LossGradientsMixin,
        estimators.BaseEstimator,
    )

    class CompiledEstimator(*bases):  # type: ignore[misc]
        """Its loss is the log odds against the label: cross-entropy's order, never saturated."""

        def __init__(self, layers: Layers, frozen: Array, frozen_slope: float) -> None:
            super().__init__(model=layers, clip_values=(0.0, 1.0), preprocessing=None)
            self.nb_classes = len(layers[-1][1])
            self._frozen = frozen
            self._frozen_slope = frozen_slope

        @property
        def input_shape(self) -> tuple[int]:
            return (len(self.model[0][0]),)

        def fit(self, *_: Any, **__: Any) -> None:
            raise TypeError("This estimator is for attacks only.")

        def predict(self, x: Array, **_: Any) -> Array:
            x = x.astype(np.float32, copy=False)
            return stack_blocks(lambda part: _logits(self.model, x[part]), len(x))

        def compute_loss(self, x: Array, y: Array, reduction: str = "none", **_: Any) -> Array:
            criterion = self._aim(y)
            scores = self.predict(x)
            loss = logsumexp(scores + criterion.toward, 1) - (scores + criterion.away).max(1)
            return loss if reduction == "none" else getattr(np, reduction)(loss)

        def loss_gradient(self, x: Array, y: Array, **_: Any) -> Array:
            x = x.astype(np.float32, copy=False)
            criterion = self._aim(y)
            return stack_blocks(
                lambda p: gradient_at(self.model, x[p], x[p], criterion[p])[0], len(x)
            )

        def class_gradient(self, x: Array, label: Any = None, **_: Any) -> Array:
            x = x.astype(np.float32, copy=False)
            if label is None:
                slopes = stack_blocks(lambda part: _jacobian(self.model, x[part])[1], len(x))
            else:
                labels = np.broadcast_to(label, len(x)).astype(np.intp)
                chosen = np.eye(self.nb_classes, dtype=np.float32)[labels]
                slopes = stack_blocks(
                    lambda part: _class_gradient(self.model, x[part], chosen[part]), len(x)
                )[:, None]
            slopes[:, :, self._frozen] = self._frozen_slope
            return slopes

        def _aim(self, y: Array) -> Criterion:
            return Criterion.leave(y.argmax(1) if y.ndim == 2 else y, self.nb_classes)

    return CompiledEstimator


@Compiled
def _class_gradient(layers: Layers, x: Tensor, chosen: Tensor) -> Tensor:
    return tf.gradients(logits(layers, x), x, chosen)[0]


def estimator(layers: Layers, frozen: Array | None = None, frozen_slope: float = 0.0) -> Any:
    """An ART classifier over a network's compiled logits and gradients.

    DeepFool, C&W and JSMA ignore masks. To steer them off the `frozen` columns, the class
    gradients report `frozen_slope` there. The judge restores whatever they move anyway.
    """
    frozen = np.zeros(len(layers[0][0]), bool) if frozen is None else frozen
    return _estimator_class()(layers, frozen, frozen_slope)


def art_attack(
    name: str,
    detector: Differentiable,
    threat: Threat,
    source: Rows,
    target: int | None,
    epsilon: float,
    ascent: Ascent,
    seed: int = 0,
    model: Any = None,
) -> Array:
    """Movable columns by ART's attack `name`: away from their labels, or to the class `target`.

    `model` is another ART classifier of the same network, to use in place of ours.
    """
    if not len(source) or epsilon == 0:
        return source.x[:, : threat.width]
    evasion = _art().attacks.evasion
    columns = source.x.shape[1]
    region = threat.region(source, epsilon)
    movable = np.zeros(source.x.shape, np.float32)
    movable[:, : threat.width] = region.movable
    model = model or estimator(
        detector.relu_layers(), movable.max(0) == 0, -1e6 if name == "jsma" else 0.0
    )
    y = source.y if target is None else np.full(len(source), target)
    quiet = {"batch_size": _BATCH, "verbose": False}
    aimed = {"targeted": target is not None}
    if name == "fgsm":
        attack = evasion.FastGradientMethod(model, eps=epsilon, batch_size=_BATCH, **aimed)
    elif name == "pgd":
        path = {"eps_step": epsilon * ascent.first_step, "max_iter": ascent.steps}
        restart = {"num_random_init": int(ascent.random_start)}
        attack = evasion.ProjectedGradientDescent(
            model, eps=epsilon, **path, **restart, **aimed, **quiet
        )
    elif name == "deepfool":
        attack = evasion.DeepFool(model, ascent.steps, OVERSHOOT, model.nb_classes, **quiet)
    elif name == "cw":
        attack = evasion.CarliniL2Method(model, **CARLINI, **aimed, **quiet)
    else:
        gamma = min(1.0, _JSMA_COLUMNS / columns)
        attack = evasion.SaliencyMapMethod(model, theta=0.25, gamma=gamma, **quiet)
        if target is None:  # JSMA always needs a target: the runner-up
            y = (model.predict(source.x) + Criterion.leave(y, model.nb_classes).toward).argmax(1)
    if not ascent.random_start:  # nothing is drawn, so others need not wait for the generator
        wanted = attack.generate(source.x, y, mask=movable)
    else:
        with global_random():
            np.random.seed(seed)  # noqa: NPY002 (ART takes no generator)
            wanted = attack.generate(source.x, y, mask=movable)
    return region.approach(region.origin, wanted[:, : threat.width])[0]
