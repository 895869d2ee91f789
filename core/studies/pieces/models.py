"""Pieces that train: detectors, and tuning trials."""

from dataclasses import dataclass, replace

import numpy as np

from core.attacks.threats import Threat
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.detector import Detector
from core.models.classical import fitted_classical
from core.models.network import Network
from core.models.objectives import Objective
from core.models.settings import Training
from core.models.training import DivergedError, History, OnEpoch, Trainer, train_network
from core.models.tuning import Trial
from core.records import Array, Record


@dataclass(frozen=True, eq=False)
class Model(Record):
    """A network, or the name and seed from which a classical model is fitted."""

    seed: int
    network: Network | None = None
    history: History | None = None
    classical: str | None = None
    class_counts: tuple[int, ...] = ()  # the rows it was trained on, added ones included

    def detector(self, encoder: Encoder, train: Flows) -> Detector:
        return self.network or fitted_classical(str(self.classical), encoder, train, self.seed)


@dataclass(frozen=True, eq=False)
class AddedRows(Record):
    """Rows made from training rows."""

    x: Array
    source: Array  # the position of each one's source among the training rows
    predicted: Array  # the baseline's verdict on each
    limit: float | None = None  # for counterfactuals, the L1 limit in force


def train_model(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    training: Training,
    seed: int,
    added: tuple[AddedRows, ...] = (),
    relabel: bool = False,
    robust: tuple[Objective, str, float] | None = None,
    on_epoch: OnEpoch | None = None,
) -> Model:
    """`robust` is a robust objective, with its threat model and radius."""
    x = np.concatenate([encoder.encode(train.raw), *(rows.x for rows in added)])
    y = np.concatenate([train.y, *(a.predicted if relabel else train.y[a.source] for a in added)])
    objective, epsilon = Objective(), 0.0
    if robust:
        objective, epsilon = replace(robust[0], width=Threat(robust[1], encoder).width), robust[2]
    classes = len(encoder.schema.classes)
    trainer = Trainer((x, y), classes, training, objective, epsilon, seed)
    network, history = train_network(
        trainer, (encoder.encode(validation.raw), validation.y), on_epoch
    )
    return Model(seed, network, history, class_counts=_counts(y, classes))


def fit_model(encoder: Encoder, train: Flows, name: str, seed: int) -> Model:
    fitted_classical(name, encoder, train, seed)
    return Model(seed, classical=name, class_counts=_counts(train.y, len(encoder.schema.classes)))


def run_trial(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    training: Training,
    on_epoch: OnEpoch | None = None,
) -> Trial:
    try:
        history = train_model(encoder, train, validation, training, 0, on_epoch=on_epoch).history
    except DivergedError:
        history = None
    if history is None:
        return Trial(training, None, 0)
    return Trial(training, min(history.validation_loss), len(history.loss))


def _counts(y: Array, classes: int) -> tuple[int, ...]:
    return tuple(np.bincount(y, minlength=classes).tolist())
