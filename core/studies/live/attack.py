"""Attack a study's detector now, and say what came of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from core.attacks.catalog import ATTACKS, run_attack
from core.attacks.judge import Verdict
from core.attacks.shaping import PADDED, Shaped, in_words, shaping_attack
from core.attacks.threats import Threat
from core.audit.warnings import warnings_for
from core.data.dataset import to_frame
from core.data.encoding import Encoder, Rows
from core.errors import HardsightError, choose
from core.metrics import Scores, confusion
from core.models.regimes import BASELINE, REGIMES
from core.records import Array
from core.spreadsheets import free_name
from core.studies.live.lab import Lab
from core.studies.pieces.additions import features_changed
from core.studies.pieces.scoring import impossible_shares, perturbation_of

SHAPING = "shaping"
LABELS = {"true": "True labels", "predicted": "The model's verdicts"}
ATTACK_TITLES = {**{name: attack.title for name, attack in ATTACKS.items()}, SHAPING: "Shaping"}


@dataclass(frozen=True)
class AttackRequest:
    """An attack as the user asks for it. What is None comes from the study's recipe."""

    regime: str
    attack: str
    epsilon: float | None = None
    threat: str | None = None
    source: str | None = None  # the regime to transfer from
    engine: str | None = None
    steps: int | None = None
    goal: str = "mistake"
    loss: str = "cross-entropy"
    rows: int | None = None
    seed: int = 0
    pad: int = 256
    slow: float = 4.0
    packets: str = "all"
    labels: str | None = None  # one of `LABELS`: what the attack pushes each row away from


@dataclass(frozen=True, eq=False)
class AttackOutcome:
    request: (
        AttackRequest  # with every default filled in; `epsilon` stays None where there is no radius
    )
    encoder: Encoder
    positions: Array  # of the attacked rows among the test rows
    clean: Array  # the verdicts before the attack
    verdict: Verdict
    seconds: float  # the attack and its judging, without loading or compiling
    shaped: Shaped | None = None
    # The verdicts on the rows as raw flows, where those can differ: a flow has whole categories.
    as_flows: Array | None = None

    @cached_property
    def before(self) -> Scores:
        return self._scores(self.clean)

    @cached_property
    def after(self) -> Scores:
        return self._scores(self.verdict.predicted)

    @property
    def setting(self) -> str:
        """The attack, its threat model and its radius, in words."""
        request, title = self.request, ATTACK_TITLES[self.request.attack]
        if self.shaped:
            packets = PADDED[request.packets].lower()
            return f"shaping of up to {in_words(request.pad, request.slow)} ({packets})"
        radius = "no radius" if request.epsilon is None else f"epsilon {request.epsilon:g}"
        transfer = f", transferred from {REGIMES[request.source].title}" if request.source else ""
        return (
            f"{title}{' by ART' * (request.engine == 'art')} ({request.threat}, {radius}{transfer})"
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        left = {ATTACK_TITLES[self.request.attack]: float(self.after.accuracy)}
        found = warnings_for(float(self.before.accuracy), left)
        if self.request.labels == "predicted":
            found += (
                "As in Sauka et al., this attack takes the model's verdicts for labels, so it can "
                "mend the model's mistakes. With true labels it leaves less accuracy.",
            )
        if self.request.engine == "art" and self.request.threat == "realistic":
            found += (
                "ART moves only what the sender controls, but knows no rules of traffic. Its rows "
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
        """L2, over the rows that moved."""
        return perturbation_of(self.verdict).median_distance

    @property
    def refused_rows(self) -> int:
        return int((~self.verdict.allowed).sum())

    def summary(self) -> dict[str, object]:
        request = self.request
        limits = (
            ("pad", "slow", "packets") if self.shaped else ("epsilon", "source", "goal", "engine")
        )
        return {
            **{key: getattr(request, key) for key in ("regime", "attack", "threat", *limits)},
            "rows": len(self.clean),
            "clean_accuracy": float(self.before.accuracy),
            "accuracy": float(self.after.accuracy),
            "clean_evasion_rate": float(self.before.evasion_rate),
            "evasion_rate": float(self.after.evasion_rate),
            "clean_false_alarm_rate": float(self.before.false_alarm_rate),
            "false_alarm_rate": float(self.after.false_alarm_rate),
            "mix_up_rate": float(self.after.mix_up_rate),
            "refused_rows": self.refused_rows,
            "median_l2_distance": self.median_distance,
            "seconds": self.seconds,
            "warnings": list(self.warnings),
        }

    def movement(self) -> pd.DataFrame:
        """For each feature, how often and how far it moved in the rows that the attack fooled."""
        fooled = self.fooled if self.fooled.any() else np.ones(len(self.clean), bool)
        before, after = self.verdict.source.x[fooled], self.verdict.x[fooled]
        change = np.abs(after - before).mean(0)
        return pd.DataFrame(
            {
                "Feature": self.encoder.features,
                "Rows moved": features_changed(self.encoder, before, after).mean(0),
                "Mean change": [float(change[g].max()) for g in self.encoder.groups.values()],
            }
        ).sort_values("Mean change", ascending=False, ignore_index=True)

    @property
    def fooled(self) -> Array:
        """Rows that were scored right and are now wrong, or were alerts and now pass."""
        y, now, benign = self.verdict.source.y, self.verdict.predicted, self.before.benign
        return (now != y) & ((self.clean == y) | ((now == benign) & (self.clean != benign)))

    def flows(self) -> pd.DataFrame:
        """Every judged row in raw units, with its label and both verdicts."""
        schema = self.encoder.schema
        table, names = to_frame(schema, self.verdict.flows(self.encoder)), np.array(schema.classes)
        extra = {
            "test_row": self.positions,
            "label": names[self.verdict.source.y],
            "clean_prediction": names[self.clean],
            "prediction": names[self.verdict.predicted if self.as_flows is None else self.as_flows],
        }
        if self.as_flows is not None:
            extra["blended_prediction"] = names[self.verdict.predicted]
        if self.shaped:
            extra |= {"padding": self.shaped.pad, "slow_down": self.shaped.slow}
        return table.assign(**{free_name(name, table): values for name, values in extra.items()})

    def _scores(self, predicted: Array) -> Scores:
        schema = self.encoder.schema
        return Scores(
            confusion(self.verdict.source.y, predicted, len(schema.classes)), schema.benign_index
        )


def attack(lab: Lab, request: AttackRequest) -> AttackOutcome:
    choose(ATTACK_TITLES, request.attack, "attack")
    encoder, target = lab.study.encoder, lab.detector(request.regime)
    positions = lab.positions(request.rows)
    if len(positions) == len(lab.test):
        rows, clean = lab.test, lab.verdicts(request.regime)
    else:
        rows = lab.test[positions]
        clean = target.scores(rows.x).argmax(1)
    if request.attack == SHAPING:
        if request.epsilon is not None or request.threat or request.source or request.engine:
            raise HardsightError(
                "Shaping is bounded by --pad and --slow. It takes no epsilon, threat model, "
                "source or engine."
            )
        started = time.perf_counter()
        shaped = shaping_attack(target, encoder, rows, request.pad, request.slow, request.packets)
        seconds = time.perf_counter() - started
        request = replace(request, threat=SHAPING, goal="benign")
        return AttackOutcome(request, encoder, positions, clean, shaped.verdict, seconds, shaped)
    request, run = _prepared(lab, request)
    caught = np.flatnonzero((clean == rows.y) & (rows.y != encoder.schema.benign_index))
    run(rows[caught[:1]])  # compiles
    started = time.perf_counter()
    verdict = run(rows)
    outcome = AttackOutcome(
        request, encoder, positions, clean, verdict, time.perf_counter() - started
    )
    if request.threat != "unconstrained":
        return outcome
    whole = target.scores(encoder.encode(verdict.flows(encoder))).argmax(1)
    return replace(outcome, as_flows=whole)


def _prepared(lab: Lab, request: AttackRequest) -> tuple[AttackRequest, Callable[[Rows], Verdict]]:
    attacker, kind = lab.study.recipe.attacker, ATTACKS[request.attack]
    target, source = lab.detector(request.regime), request.source
    if source is None and kind.needs_gradients and not target.layers:
        source = BASELINE
    names = ("epsilon", "steps", "goal", "engine", "loss", "seed")
    chosen = {name: getattr(request, name) for name in names if getattr(request, name) is not None}
    if request.labels is not None:
        choose(LABELS, request.labels, "kind of labels")
        chosen["own_labels"] = request.labels == "predicted"
    settings = attacker.settings(request.attack, **chosen)
    request = replace(
        request,
        epsilon=settings.epsilon if kind.has_radius else request.epsilon,
        threat=request.threat or attacker.threat,
        source=None if source == request.regime else source,
        engine=request.engine or kind.engines[0],
        steps=settings.steps,
        labels="predicted" if settings.own_labels else "true",
    )
    threat = Threat(str(request.threat), lab.study.encoder)
    surrogate = lab.detector(request.source) if request.source else None
    return request, lambda rows: run_attack(settings, target, threat, rows, surrogate)
