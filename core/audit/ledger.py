"""What an audit knows of each row: the radius at which it fell, and that up to which it cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.attacks.criteria import GOALS
from core.attacks.judge import Verdict, judge
from core.attacks.threats import Threat
from core.caching import cached_property
from core.data.encoding import Rows
from core.detector import Detector, clean_verdicts, provers_of
from core.metrics import Scores, confusion, share
from core.records import Array, Record


@dataclass(frozen=True, eq=False)
class Band(Record):
    """Results at each radius of `radii`, the first of which is 0."""

    radii: tuple[float, ...]
    worst: Array  # (radii, true, predicted): each row under the worst attack found
    proven_accuracy: Array | None = None  # (radii,): no attack can push accuracy below this
    proven_evasion: Array | None = None  # (radii,): nor evasion above this
    proof_rows: int = 0  # fewer than all if proofs are too costly; they are then estimates

    def with_missed(self, missed: Array, benign: int) -> "Band":
        """With further attack flows, counted by class, that are scored benign at every radius."""
        worst = self.worst.copy()
        worst[:, :, benign] += missed
        if self.proven_accuracy is None or self.proven_evasion is None:
            return replace(self, worst=worst)
        attacks = np.delete(self.worst[0], benign, 0).sum()
        return replace(
            self,
            worst=worst,
            proven_accuracy=self.proven_accuracy * self.worst[0].sum() / worst[0].sum(),
            proven_evasion=(self.proven_evasion * attacks + missed.sum())
            / (attacks + missed.sum()),
        )


class Ledger:
    """A level is a position in `radii`. Level 0 is the clean row."""

    def __init__(
        self, model: Detector, threat: Threat, rows: Rows, epsilons: Sequence[float]
    ) -> None:
        self.model = model
        self.threat = threat
        self.rows = rows
        self.radii = np.array(sorted({0.0, *epsilons}))
        self.benign = threat.encoder.schema.benign_index
        self.classes = len(threat.encoder.schema.classes)
        self.clean = clean_verdicts(model, rows)
        self.mistaken_for = self.clean.copy()
        # For each goal, the first level at which the row falls, and the last that is proven.
        self.falls = {goal: np.full(len(rows), len(self.radii)) for goal in GOALS}
        self.proven = {goal: np.zeros(len(rows), int) for goal in GOALS}
        # The change that made each row fall, as a share of the radius.
        self.changes = {goal: np.zeros((len(rows), threat.width), np.float32) for goal in GOALS}
        self.proof_sample = np.zeros(len(rows), bool)  # the rows that every prover was given
        self.single: dict[str, Array] = {}  # attack -> counts (radii, true, predicted)
        self.falls["benign"][rows.y == self.benign] = 0  # nothing to attack there
        self.record(np.arange(len(rows)), 0, self.clean)

    @property
    def attacked_levels(self) -> range:
        return range(1, len(self.radii))

    @cached_property
    def order(self) -> Array:
        """The rows' positions, by class, and so that neighbours in the list are alike."""
        from scipy.spatial import KDTree

        alike = KDTree(self.rows.x).indices
        return alike[np.argsort(self.rows.y[alike], kind="stable")]

    def is_open(self, goal: str, index: Array | slice, level: Array | int) -> Array:
        """Whether each of the rows `index` has neither fallen nor been proven at its level."""
        return (self.falls[goal][index] > level) & (self.proven[goal][index] < level)

    def judge(self, index: Array, level: Array, proposed: Array) -> Verdict:
        """Have the judge decide on changes to the rows `index`, and note its verdicts."""
        verdict = judge(self.model, self.threat, self.rows[index], proposed, self.radii[level])
        self.record(index, level, verdict.predicted, verdict.x)
        return verdict

    def record(
        self, index: Array, level: Array | int, predicted: Array, x: Array | None = None
    ) -> None:
        """Note the judge's verdicts on rows `index`, changed to `x` at their `level`."""
        level = np.broadcast_to(level, len(index))
        met = {"mistake": predicted != self.rows.y[index], "benign": predicted == self.benign}
        for goal, success in met.items():
            sooner = success & (level < self.falls[goal][index])
            self.falls[goal][index[sooner]] = level[sooner]
            if x is not None:
                self.changes[goal][index[sooner]] = self.change(
                    index[sooner], level[sooner], x[sooner]
                )
            if goal == "mistake":
                self.mistaken_for[index[sooner]] = predicted[sooner]

    def change(self, index: Array, level: Array, x: Array) -> Array:
        """From the rows `index` to `x`, in the movable columns and as a share of the radius."""
        width = self.threat.width
        return (x[:, :width] - self.rows.x[index, :width]) / self.radii[level, None]

    def worst(self, chosen: Array | slice = slice(None)) -> Array:
        """The chosen rows' counts, shape (radii, true, predicted). Evasion is the worst case."""
        y = self.rows.y
        counts = []
        for level in range(len(self.radii)):
            predicted = np.where(self.falls["mistake"] <= level, self.mistaken_for, y)
            evaded = (self.falls["benign"] <= level) & (y != self.benign)
            predicted = np.where(evaded, self.benign, predicted)
            counts.append(confusion(y[chosen], predicted[chosen], self.classes))
        return np.array(counts)

    def band(self) -> Band:
        band = Band(tuple(self.radii.tolist()), self.worst())
        if not provers_of(self.model):
            return band
        # The share of survivors that is proven, in the sample, times the share that survives.
        levels = np.arange(len(self.radii))[:, None]
        scores = Scores(band.worst, self.benign)
        kept = {}
        for goal in GOALS:
            standing = (self.falls[goal] > levels) & self.proof_sample
            kept[goal] = share((standing & (self.proven[goal] >= levels)).sum(1), standing.sum(1))
        return replace(
            band,
            proven_accuracy=scores.accuracy * kept["mistake"],
            proven_evasion=scores.evasion_rate + (1 - scores.evasion_rate) * (1 - kept["benign"]),
            proof_rows=int(self.proof_sample.sum()),
        )
