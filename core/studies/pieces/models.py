"""Pieces that train: detectors, and tuning trials."""

from dataclasses import dataclass, field

import numpy as np

from core.attacks.threats import Threat
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.data.shaping.levers import Levers
from core.models.boosting import fit_boosted
from core.models.classical import fit_classical
from core.models.model import Model
from core.models.monotone import fit_monotone, ways_of
from core.models.network import Network
from core.models.objectives import Objective
from core.models.sampling import Sampling
from core.models.settings import Training
from core.models.training import DivergedError, OnEpoch, Trainer, train_network
from core.models.tuning import Trial
from core.records import Array, Record
from core.studies.pieces.examples import AddedRows, TrainingSet


@dataclass(frozen=True)
class Robust(Record):
    """Train against a threat model."""

    objective: Objective
    threat: str
    epsilon: float
    levers: Levers = field(default_factory=Levers)


def train_model(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    training: Training,
    seed: int,
    *,
    added: tuple[AddedRows, ...] = (),
    relabel: bool = False,
    own_rows: Flows | None = None,
    robust: Robust | None = None,
    sampling: Sampling | None = None,
    on_epoch: OnEpoch | None = None,
) -> Model:
    """A network, trained on the rows with any that are added, or else against a threat model."""
    objective = robust.objective if robust else Objective()
    epsilon = robust.epsilon if robust else 0.0
    against = (Threat(robust.threat, encoder, robust.levers), epsilon) if robust else None
    rows = TrainingSet(encoder, train, added, relabel, own_rows, against)
    draws = None
    if sampling:
        draws = rows.draws(sampling, seed)
        validation = validation[sampling.checked(validation.y)]
    counts = rows.class_counts()
    first = next(draws) if draws else rows.whole()
    trainer = Trainer(first, len(counts), training, objective, epsilon, seed)
    trainer.set_prior(rows.drawn_counts(sampling) if sampling else counts)
    checked = TrainingSet(encoder, validation, against=against).whole()
    network, history = train_network(trainer, checked, on_epoch, draws)
    return Model(seed, network, history, class_counts=tuple(counts.tolist()))


def fit_scikit_learn(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    name: str,
    seed: int,
    sampling: Sampling | None = None,
) -> Model:
    train, validation = _sampled(train, validation, sampling)
    schema = encoder.schema
    rows = encoder.rows(train)
    counts = _counts(train.y, len(schema.classes))
    if name == "boosted":
        trees = fit_boosted(schema, rows, encoder.rows(validation), seed)
        return Model(seed, trees=trees, class_counts=counts)
    fitted = fit_classical(name, schema, rows, seed)
    if isinstance(fitted, Network):
        return Model(seed, network=fitted, class_counts=counts)
    return Model(seed, trees=fitted, class_counts=counts)


def train_monotone(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    levers: Levers,
    seed: int,
    sampling: Sampling | None = None,
) -> Model:
    train, validation = _sampled(train, validation, sampling)
    rows = encoder.rows(train)
    ways = ways_of(encoder, rows, levers)
    trees = fit_monotone(encoder, rows, encoder.rows(validation), ways, seed)
    counts = _counts(train.y, len(encoder.schema.classes))
    return Model(seed, trees=trees, class_counts=counts, ways=ways)


def run_trial(
    encoder: Encoder,
    train: Flows,
    validation: Flows,
    training: Training,
    sampling: Sampling | None = None,
    on_epoch: OnEpoch | None = None,
) -> Trial:
    try:
        history = train_model(
            encoder, train, validation, training, 0, sampling=sampling, on_epoch=on_epoch
        ).history
    except DivergedError:
        history = None
    if history is None:
        return Trial(training, None, 0)
    return Trial(training, min(history.validation_loss), len(history.loss))


def _sampled(train: Flows, validation: Flows, sampling: Sampling | None) -> tuple[Flows, Flows]:
    if sampling is None:
        return train, validation
    return train[sampling.sample(train.y)], validation[sampling.checked(validation.y)]


def _counts(y: Array, classes: int) -> tuple[int, ...]:
    return tuple(np.bincount(y, minlength=classes).tolist())
