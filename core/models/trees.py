"""A trained tree ensemble, the twin of `Network`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.blocks import stack_blocks
from core.caching import cached_property
from core.data.encoding import Inputs
from core.data.reach import Reach
from core.detector import ABSENT, Alarm, alert_columns
from core.ensemble import Ensemble
from core.models.network import softmax
from core.models.raw_columns import RawColumns
from core.proofs.questions import SLACK, Cells, Question
from core.proofs.trees import TreeProver
from core.records import Array, Record

# How class scores become probabilities. `softmax` takes logits, and `votes` divides by the total.
# Under `gated`, the benign score is the log odds of no attack, and the others only name the attack.
Link = Literal["softmax", "votes", "gated"]
_COST_OF_A_SPLIT = 25  # multiplications that take as long as one row through one node


@dataclass(frozen=True, eq=False)
class TreeEnsemble(Record):
    """The classes' scores are `mix @ sums + base`, where the sums are the ensemble's."""

    ensemble: Ensemble
    mix: Array  # (classes, outputs)
    base: Array  # (classes,): `ABSENT` for a class that it never gives
    benign: int
    link: Link = "softmax"
    reads: RawColumns | None = None  # by default, the encoded columns
    alerts_only: bool = False

    @cached_property
    def cost(self) -> int:
        return int(_COST_OF_A_SPLIT * np.log2(1 + self.ensemble.sizes).sum())

    @property
    def stands_for(self) -> Array | None:
        return alert_columns(len(self.base), self.benign) if self.alerts_only else None

    def scores(self, rows: Inputs) -> Array:
        scores = self.linear_scores(rows)
        if self.link != "gated":
            return scores
        alertness = -scores[:, [self.benign]]
        scores += alertness - scores[:, self._attacks].max(1, keepdims=True)
        scores[:, self.benign] = 0
        return scores

    def probabilities(self, rows: Inputs) -> Array:
        return self.probabilities_of(self.linear_scores(rows))

    def probabilities_of(self, scores: Array) -> Array:
        """From `linear_scores`."""
        if self.link == "softmax":
            return softmax(scores)
        if self.link == "votes":
            votes = np.maximum(scores, 0)
            return votes / votes.sum(1, keepdims=True)
        gate = softmax(np.column_stack([scores[:, self.benign], np.zeros(len(scores))]))
        found = np.zeros(scores.shape)
        found[:, self.benign] = gate[:, 0]
        found[:, self._attacks] = gate[:, [1]] * softmax(scores[:, self._attacks])
        return found

    def provers(self, alarm: Alarm | None = None) -> tuple[TreeProver]:
        return (TreeProver(self, alarm),)

    def cells(self, reach: Reach) -> Cells:
        """The values that the trees may be shown."""
        if self.reads is not None:
            cells = self.reads.cells(reach)
        else:
            rest = reach.rows.x[:, reach.encoded[0].shape[1] :]
            low, high = (np.hstack([corner, rest], dtype=float) for corner in reach.encoded)
            cells = Cells(low, high, np.zeros(low.shape, bool))
        self.ensemble.check_fits(cells.low.shape[1], self.mix.shape[1])
        return cells

    def point_in(self, cells: Cells, reach: Reach) -> Array:
        """An encoded point in each cell. What can stay as it is does."""
        if self.reads is not None:
            return self.reads.point_in(cells, reach)
        x = reach.rows.x
        point = np.where((cells.low <= x) & (x <= cells.high), x, (cells.low + cells.high) / 2)
        return point[:, : reach.encoded[0].shape[1]].astype(np.float32)

    def alert_question(self, alerts: bool, alarm: Alarm | None) -> Question:
        """Can a row that `alerts` fall silent, or a silent one alert?"""
        classes = np.eye(len(self.base))
        attacks = classes[self._attacks]
        benign = classes[[self.benign]]
        shift = 0.0 if alarm is None else alarm.log_odds
        if self.link == "gated":
            forms = -benign
        elif self.link == "votes" and alarm is not None:
            forms = (1 - alarm.threshold) * attacks.sum(0) - alarm.threshold * benign
            shift = 0.0
        else:
            forms = attacks - benign
        return Question(
            forms @ self.mix,
            forms @ self.offsets - shift,
            rises=not alerts,
            soft=alarm is not None and len(forms) > 1,
            slack=SLACK if alarm is None else SLACK + alarm.rounding,
        )

    def naming_question(self, label: int) -> Question | None:
        """Can another attack class overtake the attack class `label`? None if there is none."""
        classes = np.eye(len(self.base))
        forms = classes[self._attacks[self._attacks != label]] - classes[label]
        return Question(forms @ self.mix, forms @ self.offsets, True) if len(forms) else None

    def linear_scores(self, rows: Inputs) -> Array:
        """The classes' scores before the link, shape (rows, classes)."""
        from core.models.tree_sums import leaf_sums

        given = rows.x if self.reads is None else rows.raw
        outputs = self.mix.shape[1]
        nodes = self.ensemble.nodes
        self.ensemble.check_fits(len(self.reads or ()) or given.shape[1], outputs)

        def block(part: slice) -> Array:
            values = given[part] if self.reads is None else self.reads.values(given[part])
            sums = leaf_sums(nodes, np.ascontiguousarray(values, float), outputs)
            return np.einsum("ro,co->rc", sums, self.mix)  # BLAS would round by the row's place

        return stack_blocks(block, len(given)) + self.offsets

    @cached_property
    def _attacks(self) -> Array:
        """The attack classes that it can give."""
        return np.flatnonzero((self.base > ABSENT) & (np.arange(len(self.base)) != self.benign))

    @cached_property
    def offsets(self) -> Array:
        """`base`. Votes are often tied, or all 0: a trace more for earlier classes settles both."""
        if self.link != "votes":
            return self.base
        return self.base + 1e-7 + 10 * SLACK * np.arange(len(self.base))[::-1]
