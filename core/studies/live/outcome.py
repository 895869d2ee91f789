"""What came of a live attack."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from core.attacks.judge import Verdict
from core.attacks.shaping import Shaped
from core.attacks.threats import SHAPING, Threat
from core.audit.warnings import warnings_for
from core.caching import cached_property
from core.data.dataset import to_frame
from core.data.encoding import Encoder
from core.data.roles import role_warnings
from core.data.shaping.wording import what_it_may_do
from core.metrics import Scores, confusion
from core.records import Array
from core.studies.live.attack_request import OWN, AttackRequest
from core.studies.live.lab import Lab
from core.studies.live.verdict_names import verdict_names
from core.studies.pieces.additions import features_changed
from core.studies.pieces.recipe_attacks import perturbation_of
from core.studies.pieces.threat_attacks import impossible_shares
from core.studies.results.collapse import collapse_warnings
from core.studies.store import Study

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class AttackResult:
    """Rates are fractions. Settings that the attack does not have are None."""

    regime: str
    model_seed: int
    attack: str
    threat: str
    epsilon: float | None
    source: str | None  # the regime that it was transferred from
    goal: str
    engine: str | None
    labels: str | None
    pad: float | None  # under `shaping`, the most of each lever; None also for any amount
    slow: float | None
    extra: float | None
    packets: str | None
    setting: str  # all of the above, in words
    rows: int
    clean_accuracy: float
    accuracy: float
    clean_evasion_rate: float
    evasion_rate: float
    clean_false_alarm_rate: float
    false_alarm_rate: float
    clean_mix_up_rate: float
    mix_up_rate: float
    refused_rows: int  # changed beyond the threat model, and so counted as not attacked
    median_l2_distance: float
    seconds: float
    warnings: tuple[str, ...]
    # Call it for every judged row in raw units, with its label and both verdicts.
    flows: Callable[[], "pd.DataFrame"] = field(repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class AttackOutcome:
    lab: Lab
    request: AttackRequest  # with its defaults filled in; `epsilon` is None where there is none
    threat: Threat
    positions: Array  # of the attacked rows among the test rows
    clean: Array  # the verdicts before the attack
    verdict: Verdict
    seconds: float  # the attack and its judging, without loading or compiling
    shaped: Shaped | None = None
    # The verdicts on the rows as raw flows, where those can differ: a flow has whole categories.
    as_flows: Array | None = None

    @property
    def encoder(self) -> Encoder:
        return self.lab.study.encoder

    @cached_property
    def before(self) -> Scores:
        return self._scores(self.clean)

    @cached_property
    def after(self) -> Scores:
        return self._scores(self.verdict.predicted)

    @property
    def setting(self) -> str:
        """The attack, its threat model and its epsilon, in words."""
        request = self.request
        levers = ""
        if request.threat == SHAPING:
            levers = f"the sender may {what_it_may_do(self.encoder.schema, self.threat.levers)}"
        if self.shaped:
            empty = "" if request.packets == "all" else "; empty packets are not padded"
            return f"shaping ({levers}{empty})"
        return request.in_words(levers)

    @property
    def warnings(self) -> tuple[str, ...]:
        found = attack_warnings(
            self.lab.study, self.request, self.lab.seed, self.before, self.after
        )
        if self.request.attack == OWN and self.refused_rows:
            found += (
                f"{self.refused_rows:,} flows were changed beyond the threat model, and count as "
                "not attacked. Each is compared with the test flow that its index names.",
            )
        if self.request.engine == "art" and self.request.threat == "realistic":
            found += (
                "ART moves only what the sender controls, but knows no rules of traffic. Its flows "
                "are repaired afterwards, so it can find less than an attack that follows them.",
            )
        if self.as_flows is None or (self.as_flows == self.verdict.predicted).all():
            return found
        accuracy = float(self._scores(self.as_flows).accuracy)
        return (
            *found,
            "This attack blends categories, which no flow can. With each blend made whole, as in "
            f"the examples and the saved flows, accuracy is {accuracy:.1%}.",
        )

    @cached_property
    def impossible(self) -> tuple[float, dict[str, float]]:
        return impossible_shares(self.encoder, self.verdict)

    @cached_property
    def median_distance(self) -> float:
        """The median L2 distance of the rows that moved."""
        return perturbation_of(self.verdict).median_distance

    @property
    def refused_rows(self) -> int:
        return int((~self.verdict.allowed).sum())

    def result(self) -> AttackResult:
        request = self.request
        levers = self.threat.levers if request.threat == SHAPING else None
        return AttackResult(
            regime=request.regime,
            model_seed=self.lab.seed,
            attack=request.attack,
            threat=str(request.threat),
            epsilon=request.epsilon,
            source=request.source,
            goal=request.goal,
            engine=request.engine,
            labels=request.labels,
            pad=levers.pad if levers else None,
            slow=levers.slow if levers else None,
            extra=levers.extra if levers else None,
            packets=request.packets if self.shaped else None,
            setting=self.setting,
            rows=len(self.clean),
            clean_accuracy=float(self.before.accuracy),
            accuracy=float(self.after.accuracy),
            clean_evasion_rate=float(self.before.evasion_rate),
            evasion_rate=float(self.after.evasion_rate),
            clean_false_alarm_rate=float(self.before.false_alarm_rate),
            false_alarm_rate=float(self.after.false_alarm_rate),
            clean_mix_up_rate=float(self.before.mix_up_rate),
            mix_up_rate=float(self.after.mix_up_rate),
            refused_rows=self.refused_rows,
            median_l2_distance=self.median_distance,
            seconds=self.seconds,
            warnings=self.warnings,
            flows=self.flows,
        )

    def examples(self, count: int) -> Array:
        """Positions of some fooled rows: evasions first, and each class in turn."""
        import pandas as pd

        predicted = self.verdict.predicted
        alerts = predicted != self.before.benign
        chosen = self.fooled & ~alerts if self.shaped else self.fooled
        if self.as_flows is not None:
            chosen = chosen & (self.as_flows == predicted)
        rows = np.flatnonzero(chosen)
        groups = pd.DataFrame({"alert": alerts[rows], "y": self.verdict.source.y[rows]})
        turn = groups.groupby(["alert", "y"]).cumcount()
        return rows[np.lexsort((groups["y"], groups["alert"], turn))[:count]]

    def movement(self) -> "pd.DataFrame":
        """For each feature, how often and how far it moved in the rows that the attack fooled."""
        import pandas as pd

        fooled = self.fooled if self.fooled.any() else np.ones(len(self.clean), bool)
        before, after = self.verdict.source.x[fooled], self.verdict.x[fooled]
        change = np.abs(after - before).mean(0)
        return pd.DataFrame(
            {
                "Feature": self.encoder.features,
                "Flows moved": features_changed(self.encoder, before, after).mean(0),
                "Mean change": [float(change[g].max()) for g in self.encoder.groups.values()],
            }
        ).sort_values("Mean change", ascending=False, ignore_index=True)

    @property
    def fooled(self) -> Array:
        """Rows that were scored right and are now wrong, or were alerts and now pass."""
        y = self.verdict.source.y
        now = self.verdict.predicted
        benign = self.before.benign
        return (now != y) & ((self.clean == y) | ((now == benign) & (self.clean != benign)))

    def flows(self) -> "pd.DataFrame":
        """Every judged row in raw units, with its label and both verdicts."""
        from core.spreadsheets import free_name

        schema = self.encoder.schema
        table = to_frame(schema, self.verdict.raw, blanks=True)
        names = np.array(verdict_names(self.lab.study, self.request.regime))
        extra = {
            "test_row": self.positions,
            "label": np.array(schema.classes)[self.verdict.source.y],
            "clean_prediction": names[self.clean],
            "prediction": names[self.verdict.predicted if self.as_flows is None else self.as_flows],
        }
        if self.as_flows is not None:
            extra["blended_prediction"] = names[self.verdict.predicted]
        if self.shaped:
            extra |= {
                "padding": self.shaped.amount("pad_data", 0),
                "slow_down": self.shaped.amount("slow", 1),
                "move": np.array([self.shaped.in_words(row) for row in range(len(table))]),
            }
        return table.assign(**{free_name(name, table): values for name, values in extra.items()})

    def _scores(self, predicted: Array) -> Scores:
        schema = self.encoder.schema
        counts = confusion(self.verdict.source.y, predicted, len(schema.classes))
        return Scores(counts, schema.benign_index, self.lab.study.alerts_only(self.request.regime))


def attack_warnings(
    study: Study, request: AttackRequest, seed: int, before: Scores, after: Scores
) -> tuple[str, ...]:
    """The warnings that follow from an attack's settings and its scores alone."""
    found = collapse_warnings(study, request.regime, seed)
    found += role_warnings(study.schema, request.threat)
    found += warnings_for(float(before.accuracy), {request.title: float(after.accuracy)})
    if request.labels == "predicted":
        found += (
            "As in Sauka et al., this attack takes the detector's verdicts for labels, so it can "
            "mend the detector's mistakes. With true labels it leaves less accuracy.",
        )
    return found
