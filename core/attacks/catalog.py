"""The table of attacks that have a threat model, and the one way to run them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from core.attacks.art_adapter import art_attack
from core.attacks.criteria import GOALS, Criterion
from core.attacks.deepfool import deepfool
from core.attacks.gradient import FGSM, LOSSES, Ascent, pgd
from core.attacks.judge import Verdict, judge
from core.attacks.query import query_search
from core.attacks.search import random_search
from core.attacks.threats import Threat, checked_epsilon
from core.data.encoding import Rows
from core.detector import (
    Detector,
    Differentiable,
    clean_verdicts,
    expected,
    gradient_source,
    provers_of,
)
from core.errors import HardsightError, choose
from core.records import Array

MAX_STEPS = 10_000


@dataclass(frozen=True)
class AttackSettings:
    """One attack, fully specified."""

    attack: str
    epsilon: float = 1.0  # for an attack with no radius of its own: count only successes inside
    steps: int | None = None
    goal: str = "mistake"
    engine: str | None = None  # "hardsight" or "art"; by default ours, where we have one
    loss: str = "cross-entropy"
    relative_step: float | None = None  # as a share of epsilon; by default 2.5 / steps
    seed: int = 0
    own_labels: bool = False  # attack the model's verdicts, not the true labels

    def __post_init__(self) -> None:
        kind = choose(ATTACKS, self.attack, "attack")
        checked_epsilon(self.epsilon)
        choose(GOALS, self.goal, "goal")
        choose(LOSSES, self.loss, "loss")
        if self.steps is not None and not 1 <= self.steps <= MAX_STEPS:
            raise HardsightError(f"Steps must be between 1 and {MAX_STEPS:,}, not {self.steps}.")
        if self.engine is not None:
            choose(dict.fromkeys(kind.engines), self.engine, f"engine for {kind.title} named")
        if self.by_art and self.loss != "cross-entropy":
            raise HardsightError("The ART engine uses the cross-entropy loss only.")
        if self.by_art and self.attack == "deepfool" and self.goal != "mistake":
            raise HardsightError("ART's DeepFool cannot aim at a class. Use our engine.")

    @property
    def kind(self) -> "Attack":
        return ATTACKS[self.attack]

    @property
    def by_art(self) -> bool:
        return (self.engine or self.kind.engines[0]) == "art"

    @property
    def ascent(self) -> Ascent:
        if self.attack == "fgsm":
            return Ascent(FGSM.steps, self.loss)
        return Ascent(self.steps or self.kind.steps, self.loss, self.relative_step)


Proposer = Callable[[AttackSettings, Detector, Threat, Rows, Criterion], Array]


@dataclass(frozen=True)
class Attack:
    title: str
    about: str
    propose: Proposer | None  # ours; None where ART supplies the attack
    in_art: bool = True
    steps: int = 10
    has_radius: bool = True  # if not, it seeks a small change, and only of rows now scored right
    needs_gradients: bool = True

    @property
    def engines(self) -> tuple[str, ...]:
        offered = {"hardsight": self.propose is not None, "art": self.in_art}
        return tuple(engine for engine, has_it in offered.items() if has_it)


def _with_gradients(settings: AttackSettings, model: Detector) -> Differentiable:
    source = gradient_source(model)
    if source is None:
        raise HardsightError(
            f"{settings.kind.title} needs gradients, which this model has not. Transfer it from a "
            "network, or use the attack 'query'."
        )
    return source


def _gradient(
    settings: AttackSettings, model: Detector, threat: Threat, rows: Rows, criterion: Criterion
) -> Array:
    return pgd(
        _with_gradients(settings, model),
        threat,
        rows,
        criterion,
        settings.epsilon,
        settings.ascent,
        settings.seed,
    )


def _deepfool(
    settings: AttackSettings, model: Detector, threat: Threat, rows: Rows, criterion: Criterion
) -> Array:
    return deepfool(
        _with_gradients(settings, model), threat, rows, criterion.toward, settings.ascent.steps
    )


def _search(
    settings: AttackSettings, model: Detector, threat: Threat, rows: Rows, criterion: Criterion
) -> Array:
    return random_search(
        model, threat, rows, criterion, settings.epsilon, settings.ascent.steps, settings.seed
    )


def _query(
    settings: AttackSettings, model: Detector, threat: Threat, rows: Rows, criterion: Criterion
) -> Array:
    return query_search(
        model, threat, rows, criterion, settings.epsilon, settings.ascent.steps, settings.seed
    )


def _exact(
    settings: AttackSettings, model: Detector, threat: Threat, rows: Rows, criterion: Criterion
) -> Array:
    """The counterexamples of a prover that finds them."""
    prover = next((each for each in provers_of(model) if each.searches), None)
    if prover is None:
        raise HardsightError("The exact attack is for trees. Use the attack 'pgd' or 'query'.")
    z = rows.x[:, : threat.width].copy()
    scores = model.scores(rows)
    standing = np.flatnonzero(criterion.margin(scores) <= 0)
    rival = threat.encoder.schema.benign_index if settings.goal == "benign" else None
    reach = threat.reach(rows[standing], settings.epsilon)
    found = prover.prove(reach, scores[standing].argmax(1), rival).counterexamples
    if found is not None:
        z[standing] = np.where(np.isnan(found), z[standing], found)
    return z


ATTACKS = {
    "fgsm": Attack("FGSM", "One full step along the sign of the gradient.", _gradient, steps=1),
    "pgd": Attack("PGD", "Several smaller gradient steps, kept within epsilon.", _gradient),
    "deepfool": Attack(
        "DeepFool",
        "The shortest way over a decision boundary.",
        _deepfool,
        steps=100,
        has_radius=False,
    ),
    "cw": Attack("C&W", "Optimises for a small L2 change that fools.", None, has_radius=False),
    "jsma": Attack("JSMA", "Raises the few features that matter most.", None, has_radius=False),
    "search": Attack(
        "Random search",
        "Keeps random changes that help. Needs scores only, no gradients.",
        _search,
        in_art=False,
        steps=50,
        needs_gradients=False,
    ),
    "query": Attack(
        "Query search",
        "Tries each feature alone, then the best together. The strongest that needs only scores.",
        _query,
        in_art=False,
        steps=3,
        needs_gradients=False,
    ),
    "exact": Attack(
        "Exact",
        "For trees: finds a change within epsilon wherever there is one, as time allows.",
        _exact,
        in_art=False,
        needs_gradients=False,
    ),
}


def criterion_for(goal: str, model: Detector, threat: Threat, y: Array) -> Criterion:
    schema = threat.encoder.schema
    if goal == "benign":
        return Criterion.reach(np.full(len(y), schema.benign_index), len(schema.classes))
    return Criterion.leave(expected(model, y), len(schema.classes))


def propose(settings: AttackSettings, model: Detector, threat: Threat, source: Rows) -> Array:
    """The movable columns that the attack wants for each row, made against `model`."""
    if settings.own_labels:
        source = replace(source, y=clean_verdicts(model, source))
    benign = threat.encoder.schema.benign_index
    chosen = source.y != benign if settings.goal == "benign" else np.ones(len(source), bool)
    if not settings.kind.has_radius:  # on a row scored wrong, these could undo the mistake
        chosen &= clean_verdicts(model, source) == source.y
    rows = source if chosen.all() else source[chosen]
    if settings.by_art or settings.kind.propose is None:
        target = benign if settings.goal == "benign" else None
        reach = settings.epsilon if settings.kind.has_radius else 1.0
        z = art_attack(
            settings.attack,
            _with_gradients(settings, model),
            threat,
            replace(rows, y=expected(model, rows.y)),
            target,
            reach,
            settings.ascent,
            settings.seed,
        )
    else:
        z = settings.kind.propose(
            settings, model, threat, rows, criterion_for(settings.goal, model, threat, rows.y)
        )
    if rows is source:
        return z
    proposed = source.x[:, : threat.width].copy()
    proposed[chosen] = z
    return proposed


def run_attack(
    settings: AttackSettings,
    target: Detector,
    threat: Threat,
    source: Rows,
    surrogate: Detector | None = None,
) -> Verdict:
    """Attack `target` with its own gradients, or by transfer from `surrogate`, and judge it."""
    proposed = propose(settings, surrogate or target, threat, source)
    return judge(target, threat, source, proposed, settings.epsilon)
