"""What a network is trained on: training rows, with any that a regime or the user adds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.attacks.threats import Threat
from core.caching import cached_property
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.models.sampling import Sampling
from core.models.training import Examples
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


@dataclass(frozen=True, eq=False)
class TrainingSet:
    encoder: Encoder
    flows: Flows
    added: tuple[AddedRows, ...] = ()
    relabel: bool = False  # added rows take the baseline's verdict, not their source's class
    own_rows: Flows | None = None
    against: tuple[Threat, float] | None = None  # for a robust objective, which adds no rows

    def class_counts(self) -> Array:
        own = [] if self.own_rows is None else [self.own_rows.y]
        y = np.concatenate([self.flows.y, *(y for _, y in self._added), *own])
        return np.bincount(y, minlength=len(self.encoder.schema.classes))

    def drawn_counts(self, sampling: Sampling) -> Array:
        """`class_counts`, with each added row counted as often as `draws` gives it."""
        counts = self.class_counts().astype(float)
        weights = sampling.weights(self.flows.y)
        for rows, y in self._added:
            counts += np.bincount(y, weights[self.flows.y[rows.source]] - 1, len(counts))
        return counts

    def whole(self) -> Examples:
        return self._examples(self.flows, [(rows.x, y) for rows, y in self._added], self.own_rows)

    def draws(self, sampling: Sampling, seed: int) -> Iterator[Examples]:
        """One epoch's share after another. Added rows, which are made from the sample alone, are
        drawn as often as if they had been made from every row."""
        random = np.random.default_rng([seed, sampling.epoch_rows])
        share = sampling.epoch_rows / len(self.flows)
        chances = share * sampling.weights(self.flows.y)

        def some(flows: Flows) -> Flows:
            count = int(np.ceil(share * len(flows)))
            return flows[np.sort(random.choice(len(flows), count, replace=False))]

        while True:
            added = []
            for rows, y in self._added:
                chance = chances[self.flows.y[rows.source]]
                times = (chance + random.random(len(y))).astype(int)
                added.append((rows.x.repeat(times, 0), y.repeat(times)))
            own_rows = None if self.own_rows is None else some(self.own_rows)
            yield self._examples(some(self.flows), added, own_rows)

    @cached_property
    def _added(self) -> list[tuple[AddedRows, Array]]:
        """Each set of added rows, with the classes that it is trained to."""
        if self.relabel:
            return [(each.as_found, each.as_found.predicted) for each in self.added]
        return [(each, self.flows.y[each.source]) for each in self.added]

    def _examples(
        self, flows: Flows, added: list[tuple[Array, Array]], own_rows: Flows | None
    ) -> Examples:
        rows = self.encoder.rows(flows)
        if self.against:
            threat, epsilon = self.against
            return Examples.of(rows.x, rows.y, threat.box(rows, epsilon))
        parts = [(rows.x, rows.y), *added]
        if own_rows is not None:
            parts.append((self.encoder.encode(own_rows.raw), own_rows.y))
        x, y = (np.concatenate(each) for each in zip(*parts, strict=True))
        return Examples.of(x, y)
