"""What a study already holds of the attack that a user asks for. It needs no flows.

The figures are of seed 0's model, since that is the one that a live attack meets.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from core.attacks.catalog import AttackSettings
from core.attacks.threats import SHAPING
from core.data.encoding import Encoder
from core.data.roles import role_warnings
from core.data.shaping.levers import ATTACKERS
from core.data.shaping.wording import what_it_may_do
from core.metrics import Scores
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.live.attack import resolve_in
from core.studies.live.attack_request import AttackRequest
from core.studies.live.outcome import attack_warnings
from core.studies.pieces import kinds
from core.studies.results.alerts import alerts_at
from core.studies.results.collapse import collapse_warnings
from core.studies.results.decision import Candidate, decide, has_decision
from core.studies.results.scores import first_seed, radii
from core.studies.store import Study

Impossible = tuple[float, dict[str, float]]  # as `AttackOutcome.impossible`


@dataclass(frozen=True, eq=False)
class StoredAttack:
    """It reads as an `AttackOutcome` does, but has only the confusion counts."""

    study: Study
    request: AttackRequest  # with its defaults filled in
    before: Scores
    after: Scores
    impossible: Impossible | None = None
    is_audit: bool = False  # the worst of many attacks, of which the one asked for is part

    @property
    def encoder(self) -> Encoder:
        return self.study.encoder

    @property
    def flows(self) -> int:
        return int(self.before.counts.sum())

    @property
    def setting(self) -> str:
        request = self.request
        if self.is_audit:
            return f"the worst attack found ({request.threat}, epsilon {request.epsilon:g})"
        return request.in_words()

    @property
    def warnings(self) -> tuple[str, ...]:
        request = replace(self.request, labels="true") if self.is_audit else self.request
        return attack_warnings(self.study, request, 0, self.before, self.after)

    @property
    def unlike_live(self) -> str:
        """Why a live run of the request gives other figures. Empty if it gives the same."""
        reasons = []
        if self.is_audit:
            reasons.append(
                "The stored figures are each flow's worst case over all of the audit's attacks. "
                f"A live run tries {self.request.title} alone, so its figures can differ."
            )
        asked = _flows_asked(self.study, self.request)
        if asked != self.flows:
            reasons.append(
                f"The stored figures are of {self.flows:,} test flows, and a live run takes the "
                f"{asked:,} that you chose."
            )
        return " ".join(reasons)


@dataclass(frozen=True, eq=False)
class StoredShaping:
    """What one detector catches of each named attacker, at the study's usual budget."""

    study: Study
    regime: str
    attacker: str  # the one that was asked for
    budget: float
    by_attacker: dict[str, Candidate]
    warnings: tuple[str, ...]

    @property
    def chosen(self) -> Candidate:
        return self.by_attacker[self.attacker]

    @property
    def setting(self) -> str:
        levers = what_it_may_do(self.study.schema, ATTACKERS[self.attacker])
        return f"shaping (the sender may {levers})"

    @property
    def unlike_live(self) -> str:
        return (
            f"The stored figures count alerts at a false-alarm budget of {100 * self.budget:g}%. "
            "A live run takes each flow's likeliest class instead, so its figures differ."
        )


@dataclass(frozen=True, eq=False)
class _Run:
    """One attack that training ran."""

    settings: AttackSettings
    threat: str
    source: str | None  # the detector that it was transferred from
    before: Array
    after: Array
    impossible: Impossible | None = None


def stored_attack(study: Study, request: AttackRequest) -> StoredAttack | StoredShaping | None:
    """The stored result of the request, or None if there is none."""
    if request.attack == SHAPING:
        return _stored_shaping(study, request)
    regime = request.regime
    has_gradients = bool(study.read(kinds.TRANSFER, regime, 0).adaptive)
    request, settings, _ = resolve_in(study, request, has_gradients)

    def scores(counts: Array) -> Scores:
        return Scores(counts, study.schema.benign_index, study.alerts_only(regime))

    asked = (_course(settings), request.threat, request.source)
    runs = _runs(study, regime, has_gradients)
    same = [run for run in runs if (_course(run.settings), run.threat, run.source) == asked]
    if same:
        run = min(same, key=lambda run: run.before.sum() != _flows_asked(study, request))
        return StoredAttack(study, request, scores(run.before), scores(run.after), run.impossible)
    if has_gradients or not _is_part_of_audit(study, request):
        return None
    worst = study.read(kinds.CURVE, regime, 0).band.worst
    after = worst[radii(study).index(settings.epsilon)]
    return StoredAttack(study, request, scores(worst[0]), scores(after), is_audit=True)


def _runs(study: Study, regime: str, has_gradients: bool) -> Iterator[_Run]:
    attacker = study.recipe.attacker
    recipe = study.read(kinds.TRANSFER, regime, 0)
    clean = recipe.clean.counts
    if study.lists(kinds.THREAT_ATTACKS, regime, 0):
        piece = study.read(kinds.THREAT_ATTACKS, regime, 0)
        pgd = AttackSettings("pgd", attacker.epsilon)
        for threat, counts in piece.counts.items():
            impossible = (piece.impossible[threat], piece.reasons[threat])
            yield _Run(pgd, threat, None, clean, counts, impossible=impossible)
    for source, results in ((None, recipe.adaptive), (BASELINE, recipe.transferred)):
        for attack, result in results.items():
            yield _Run(attacker.settings(attack), attacker.threat, source, clean, result.counts)
    source = None if has_gradients else BASELINE
    for attack, curve in study.read(kinds.CURVE, regime, 0).single.items():
        for epsilon, counts in zip(radii(study), curve, strict=True):
            yield _Run(AttackSettings(attack, epsilon), attacker.threat, source, curve[0], counts)


def _course(settings: AttackSettings) -> tuple[AttackSettings, bool]:
    """The settings with nothing left to a default, so that two ways to ask for one attack match."""
    ascent = settings.ascent
    spelt_out = replace(settings, steps=ascent.steps, relative_step=ascent.first_step, engine=None)
    return spelt_out, settings.by_art


def _is_part_of_audit(study: Study, request: AttackRequest) -> bool:
    """For a detector without gradients, whose usual attacks are stored only within its audit."""
    return (
        request.attack in ("exact", "query")
        and request.threat == study.recipe.attacker.threat
        and request.epsilon in radii(study)
        and request.goal == "mistake"
        and request.source is None
    )


def _flows_asked(study: Study, request: AttackRequest) -> int:
    total = sum(study.manifest.class_counts["test"])
    return min(total, request.rows or total)


def _stored_shaping(study: Study, request: AttackRequest) -> StoredShaping | None:
    attacker = request.levers.attacker or study.recipe.real_attacker
    is_named = request.levers.levers(study) == ATTACKERS[attacker] and request.packets == "all"
    one_model = first_seed(study)
    if not is_named or not has_decision(one_model):
        return None
    decisions = {name: decide(one_model, attacker=name) for name in ATTACKERS}
    by_attacker = {
        name: next(each for each in decision.candidates if each.regime == request.regime)
        for name, decision in decisions.items()
    }
    budget = decisions[attacker].budget
    alerts = alerts_at(one_model, request.regime, budget, 0.0)
    warnings = (
        *collapse_warnings(study, request.regime, 0),
        *role_warnings(study.schema, SHAPING),
        *alerts.warnings,
        *alerts.notes,
    )
    return StoredShaping(study, request.regime, attacker, budget, by_attacker, warnings)
