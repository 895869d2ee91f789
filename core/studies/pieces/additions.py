"""Pieces about added rows: making them against the baseline, and summing them up."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from core.attacks.catalog import run_attack
from core.attacks.counterfactuals import find_counterfactuals, part_way
from core.attacks.judge import judge, judge_flows
from core.attacks.shaping import region_of, usual_flows
from core.attacks.threats import SHAPING, Threat
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.data.shaping.levers import Levers
from core.detector import Differentiable
from core.explain.projection import Projection, fit_projection, sample_to_draw
from core.models.model import Model
from core.models.sampling import Sampling
from core.records import Array, Record
from core.studies.pieces.examples import AddedRows
from core.studies.recipes import Attacker, Augmentation

_SHARE_TURNED = 0.7


@dataclass(frozen=True, eq=False)
class AddedSummary(Record):
    """Where one set of added rows lies. Means are over all of them, points are a sample."""

    made: Array  # (classes,): rows by their source's class; a counterfactual counts once
    displacement: float  # mean distance from the source on the two components
    distance: float  # mean encoded L1 distance from the source
    features_changed: float  # median
    limit: float | None
    starts: Array  # (sample, 2)
    points: Array  # (sample, 2)
    y: Array  # (sample,): the source's class
    source: Array  # (sample,): its position among the training rows


def add_attacked(
    encoder: Encoder, train: Flows, baseline: Model, attacker: Attacker, attack: str
) -> AddedRows:
    model = baseline.detector(encoder, train)
    rows = encoder.rows(train)
    verdict = run_attack(attacker.settings(attack), model, attacker.threat_over(encoder), rows)
    kept = (verdict.x != rows.x).any(1) if attack == "deepfool" else np.ones(len(rows), bool)
    return AddedRows(verdict.x[kept], np.flatnonzero(kept), verdict.predicted[kept])


def add_noise(encoder: Encoder, train: Flows, baseline: Model, attacker: Attacker) -> AddedRows:
    """FGSM with a coin in place of the gradient: as many rows, moved as far."""
    threat = attacker.threat_over(encoder)
    rows = encoder.rows(train)
    low, high = threat.box(rows, attacker.epsilon)
    coins = np.random.default_rng(baseline.seed).random(low.shape, np.float32) < 0.5
    model = baseline.detector(encoder, train)
    verdict = judge(model, threat, rows, np.where(coins, low, high), attacker.epsilon)
    return AddedRows(verdict.x, np.arange(len(rows)), verdict.predicted)


def add_shaped(encoder: Encoder, train: Flows, baseline: Model, levers: Levers) -> AddedRows:
    """Each attack flow twice, with each lever off or at an amount drawn at random."""
    schema = encoder.schema
    source = np.tile(np.flatnonzero(train.y != schema.benign_index), 2)
    random = np.random.default_rng(baseline.seed)
    region = region_of(Threat(SHAPING, encoder, levers), encoder.rows(train[source]))
    usual = usual_flows(schema, train)
    settings = region.shaper.neutral.copy()
    for column, dial in zip(settings.T, region.shaper.dials, strict=True):
        if dial.feature is None:
            drawn = np.expm1(random.random(len(source)) * np.log1p(1.5 * dial.values[-1]))
        else:
            drawn = random.choice(usual[:, dial.feature], len(source)) + 0.0
        np.copyto(column, drawn, where=random.random(len(source)) < _SHARE_TURNED)
    raw = region.shaper.shape(settings, np.arange(len(source)))
    verdict = judge_flows(baseline.detector(encoder, train), region, raw)
    return AddedRows(verdict.x, source, verdict.predicted)


def add_counterfactuals(
    encoder: Encoder,
    train: Flows,
    baseline: Model,
    limit: float,
    share: float | None,
    augmentation: Augmentation | None = None,
) -> AddedRows:
    model = cast(Differentiable, baseline.detector(encoder, train))
    made = find_counterfactuals(model, encoder, encoder.rows(train), limit)
    if share is not None and made.found.mean() > share:
        limit = float(np.sort(made.distance[made.found])[int(share * len(train))])
    kept = made.found & (made.distance <= limit)
    found = AddedRows(made.x[kept], np.flatnonzero(kept), made.predicted[kept], limit)
    return augment(encoder, train, baseline, found, augmentation) if augmentation else found


_MAKERS: dict[str, Callable[..., AddedRows]] = {
    make.__name__: make for make in (add_attacked, add_noise, add_shaped, add_counterfactuals)
}


def add_to_sample(maker: str, sampling: Sampling, train: Flows, **arguments: Any) -> AddedRows:
    """What the function of that name makes of the sample of a large training set."""
    sample = sampling.sample(train.y)

    def placed(rows: AddedRows) -> AddedRows:
        made_from = placed(rows.made_from) if rows.made_from else None
        return replace(rows, source=sample[rows.source], made_from=made_from)

    return placed(_MAKERS[maker](train=train[sample], **arguments))


def augment(
    encoder: Encoder, train: Flows, baseline: Model, found: AddedRows, augmentation: Augmentation
) -> AddedRows:
    """The rows that `augmentation` makes of the counterfactuals that were `found`."""
    rows = encoder.rows(train[found.source])
    limit = augmentation.limit or found.limit
    near = np.flatnonzero(np.abs(found.x - rows.x).sum(1) <= (limit or np.inf))
    random = np.random.default_rng(baseline.seed)
    by_class = [near[rows.y[near] == label] for label in np.unique(rows.y[near])]
    more = [random.choice(own, max(0, augmentation.class_rows - len(own))) for own in by_class]
    picks = np.concatenate([near, *more])
    fractions = np.concatenate([np.ones(len(near)), random.random(len(picks) - len(near))])
    raw = part_way(encoder, rows[picks], found.x[picks], augmentation.fraction * fractions)
    made = encoder.inputs(raw)
    predicted = baseline.detector(encoder, train).scores(made).argmax(1)
    kept = AddedRows(found.x[near], found.source[near], found.predicted[near], limit)
    return AddedRows(made.x, found.source[picks], predicted, limit, made_from=kept)


def project_training(encoder: Encoder, train: Flows) -> Projection:
    return fit_projection(encoder.encode(train.raw), train.y)


def summarise_added(
    encoder: Encoder, train: Flows, projection: Projection, added: AddedRows, draw: bool
) -> AddedSummary:
    """With `draw`, keep a sample of points too."""
    source = encoder.rows(train[added.source])
    starts = projection.project(source.x)
    points = projection.project(added.x)
    shown = sample_to_draw(source.y)[: None if draw else 0]
    count = max(1, len(source))
    changed = features_changed(encoder, source.x, added.x).sum(1)
    return AddedSummary(
        np.bincount(train.y[added.as_found.source], minlength=len(encoder.schema.classes)),
        float(np.linalg.norm(points - starts, axis=1).sum() / count),
        float(np.abs(added.x - source.x).sum(dtype=float) / count),
        float(np.median(changed)) if len(changed) else 0.0,
        added.limit,
        starts[shown],
        points[shown],
        source.y[shown],
        added.source[shown],
    )


def features_changed(encoder: Encoder, before: Array, after: Array) -> Array:
    """A mask (rows, features); a one-hot group counts as one feature."""
    moved = before != after
    return np.column_stack([moved[:, group].any(1) for group in encoder.groups.values()])
