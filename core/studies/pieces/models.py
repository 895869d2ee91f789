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
from core.models.settings import Training
from core.models.training import DivergedError, Examples, OnEpoch, Trainer, train_network
from core.models.tuning import Trial
from core.records import Array, Record


@dataclass(frozen=True, eq=False)
class AddedRows(Record):
    """Rows made from training rows."""

    x: Array
    source: Array  # the position of each one's source among the training rows
    predicted: Array  # the baseline's verdict on each
    limit: float | None = None  # for counterfactuals, the L1 limit in force
    made_from: "AddedRows | None" = None  # the counterfactuals, if these rows lie on the way there

    @property
    def as_found(self) -> "AddedRows":
        return self.made_from or self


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
    on_epoch: OnEpoch | None = None,
) -> Model:
    """A network, trained on the rows with any that are added, or else against a threat model."""
    rows = encoder.rows(train)
    checks = encoder.rows(validation)
    classes = len(encoder.schema.classes)
    if robust:
        threat = Threat(robust.threat, encoder, robust.levers)
        examples, checked = (
            Examples.of(each.x, each.y, threat.box(each, robust.epsilon)) for each in (rows, checks)
        )
        trainer = Trainer(examples, classes, training, robust.objective, robust.epsilon, seed)
    else:
        parts = [(rows.x, rows.y)]
        if relabel:
            parts += [(each.as_found.x, each.as_found.predicted) for each in added]
        else:
            parts += [(each.x, train.y[each.source]) for each in added]
        if own_rows is not None:
            parts.append((encoder.encode(own_rows.raw), own_rows.y))
        x, y = (np.concatenate(each) for each in zip(*parts, strict=True))
        examples = Examples.of(x, y)
        checked = Examples.of(checks.x, checks.y)
        trainer = Trainer(examples, classes, training, Objective(), 0.0, seed)
    network, history = train_network(trainer, checked, on_epoch)
    return Model(seed, network, history, class_counts=_counts(examples.y, classes))


def fit_scikit_learn(
    encoder: Encoder, train: Flows, validation: Flows, name: str, seed: int
) -> Model:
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
    encoder: Encoder, train: Flows, validation: Flows, levers: Levers, seed: int
) -> Model:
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
