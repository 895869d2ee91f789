"""Figures and names as people read them, and what the terms of art mean."""

import math
from collections.abc import Iterable

from core.detector import alert_columns
from core.metrics import Estimate
from core.models.regimes import ADDITIONS
from core.models.regimes import title as title
from core.studies.grids import TRIED_RADII
from core.studies.results.collapse import Collapse, collapses
from core.studies.results.ranking import Standing
from core.studies.results.scores import (
    CONDITIONS,
    has_quick_audits,
    rows_used,
    unfinished,
    without_proofs,
)
from core.studies.store import Study

METRICS = {
    "accuracy": "Accuracy",
    "weighted_f1": "Weighted F1",
    "macro_f1": "Macro-F1",
    "false_alarm_rate": "False alarms",
    "evasion_rate": "Evasion",
}
NO_PROOF = "no proof"
ALERT_COLUMNS = ("No alert", "Alert")
CLASS_METRICS = {"f1": "F1", "precision": "Precision", "recall": "Recall"}
TERMS = {
    "flow": "One connection, summed up as features such as its duration and the bytes sent.",
    "epsilon": "How far an attacker may move each feature: 0.1 is a tenth of the feature's scaled "
    "range. Epsilons compare only within one recipe. Changing it never trains anything.",
    "training epsilon": "The epsilon of the attacks that detectors are trained against.",
    "regime": "One way to train a detector.",
    "study": "The detectors that were trained on one dataset under one recipe, with their results.",
    "seed": "One run of training, from its own random start. Several show what is chance.",
    "threat model": "What an attacker is allowed to change.",
    "FGSM and PGD": "Attacks that follow the detector's gradient towards a mistake: FGSM in one "
    "step, and PGD in several.",
    "macro-F1": "The mean F1 over classes, so a rare class counts as much as a common one. F1 is "
    "the harmonic mean of precision and recall; weighted F1 weighs classes by their size.",
    "false alarms": "Benign flows scored as any attack, over all benign flows.",
    "evasion": "Attack flows scored benign, over all attack flows. One attack taken for another "
    "still raises an alert, and is not counted.",
    "audited": "The audit runs every attack that Hardsight has, and keeps the worst for each flow. "
    "Audited accuracy is the share of flows that are scored right through all of them.",
    "proven": "Flows whose verdict is shown by mathematics to hold against every change that the "
    "attacker may make, tried or not.",
    "real attacker": "A sender that changes its own traffic: it pads packets, slows down, adds "
    "packets and sets its header fields. Its reach is every flow that those levers can make.",
    "false-alarm budget": "The share of benign flows that may raise an alert. Each detector's "
    "threshold is set to it on validation flows.",
    "transfer": "A transferred attack is made against the baseline, then shown to this detector. "
    "An adaptive one is made against the detector itself.",
}
NO_LEVERS = (
    "It is not known what a sender can do to these flows. To say so, add the dataset again and "
    "give its features their roles."
)
PROOF_COVERS = (
    "A proof covers these levers on these flows. It says nothing of new attack types, a flow split "
    "in two, a reply that changes with the request, or a testbed's shortcuts in the features that "
    "remain."
)


def percent(value: float | Estimate) -> str:
    """Only a whole is written as 100%."""
    if not isinstance(value, Estimate):
        return ">99.9%" if 0.9995 <= value < 1 - 1e-9 else f"{value:.1%}"
    return percent(value.mean) + (
        "" if math.isnan(value.margin) else f" ± {100 * value.margin:.1f}"
    )


def points(difference: float) -> str:
    """A difference of two rates, in percentage points."""
    return f"{round(100 * difference, 1) + 0.0:+.1f}"


def decimal(value: float | Estimate) -> str:
    if not isinstance(value, Estimate):
        return f"{value:.3f}"
    return f"{value.mean:.3f}" + ("" if math.isnan(value.margin) else f" ± {value.margin:.3f}")


def score(metric: str, value: float | Estimate) -> str:
    """F1 scores as decimals, rates as percentages."""
    return decimal(value) if metric.endswith("f1") else percent(value)


def amount(value: float | str, unit: str = "") -> str:
    """A raw value: whole where it is large, three figures where it is small."""
    if isinstance(value, str):
        return value
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value + 0.0:.3g}"
    if text == "1" and unit in ("bytes", "packets", "flows", "hops"):
        unit = unit.removesuffix("s")
    return f"{text} {unit}".strip()


def listed(items: Iterable[str]) -> str:
    *most, last = list(items) or ["none"]
    return f"{', '.join(most)} and {last}" if most else last


def count(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def attack_title(attack: str) -> str:
    return ADDITIONS[attack]


def attack_name(condition: str, epsilon: float, capital: bool = True) -> str:
    """One of `CONDITIONS`."""
    name = CONDITIONS[condition]
    if condition == "worst" and not capital:
        name = "the worst attack found"
    return f"{name} at epsilon {epsilon:g}"


def under_attack(condition: str, epsilon: float) -> str:
    return f"Under {attack_name(condition, epsilon, capital=False)}"


def setting(study: Study, epsilon: float) -> str:
    return f"epsilon {epsilon:g}, {study.recipe.attacker.threat} threat model"


def seeds(study: Study) -> str:
    """How many seeds have results, such as "3 seeds", or "2 to 3 seeds" if regimes differ."""
    counts = _trained_seeds(study).values()
    least, most = min(counts), max(counts)
    return count(most, "seed") if least == most else f"{least} to {most} seeds"


def over_seeds(study: Study, intervals: bool = True) -> str:
    """A sentence on what a chart's figures are means of."""
    most = max(study.regimes.values())
    if most == 1:
        return "One seed, so no intervals." if intervals else ""
    text = f"Means of {seeds(study)}"
    if fewer := [f"{title(name)} has {n}" for name, n in _trained_seeds(study).items() if n < most]:
        text += f" ({listed(fewer)})"
    text += ", with 95% intervals." if intervals else "."
    if own := [title(name) for name in study.regimes if name in study.manifest.own_models]:
        text += f" {listed(own)}: your own, so there is one and no mean."
    return text


def _trained_seeds(study: Study) -> dict[str, int]:
    return {name: n for name, n in study.regimes.items() if name not in study.manifest.own_models}


def audited_title(study: Study, regime: str) -> str:
    """The regime's name beside a figure from the audit."""
    return f"{title(regime)} ({NO_PROOF})" if regime in without_proofs(study) else title(regime)


def verdict(study: Study, regime: str, predicted: int) -> str:
    """A predicted class in a sentence."""
    if study.alerts_only(regime) and predicted != study.schema.benign_index:
        return "an alert"
    return study.schema.classes[predicted]


def verdict_names(study: Study, regime: str) -> dict[int, str]:
    """The classes that the regime can give, each with its heading."""
    schema = study.schema
    if not study.alerts_only(regime):
        return dict(enumerate(schema.classes))
    benign = schema.benign_index
    [alert] = set(alert_columns(len(schema.classes), benign).tolist()) - {benign}
    return dict(zip((benign, alert), ALERT_COLUMNS, strict=True))


def why_unranked(standing: Standing) -> str:
    """To follow the regime's name. Empty if it is ranked."""
    if standing.collapse:
        return symptom(standing.collapse)
    if standing.clean.alerts_only:
        return "names no attack class"
    return f"has {NO_PROOF}" if standing.has_weak_audit else ""


def study_warnings(study: Study) -> list[str]:
    """What a reader must know before any figure of the study."""
    found = [collapse_warning(study, each) for each in collapses(study).values()]
    planned = study.manifest.seeds
    if lacking := unfinished(study):
        done = (f"{title(name)} ({study.regimes.get(name, 0)} of {planned})" for name in lacking)
        found.append(
            f"This study is not finished. The figures are of the seeds trained so far: "
            f"{listed(done)}."
        )
    for name, card in study.manifest.own_models.items():
        found += [f"{title(name)}: {warning}" for warning in card.warnings]
    return found


def collapse_warning(study: Study, collapse: Collapse) -> str:
    which = ""
    if len(collapse.seeds) < collapse.trained_seeds:
        which = f" in {len(collapse.seeds)} of its {collapse.trained_seeds} seeds"
    text = (
        f"{title(collapse.regime)} {symptom(collapse)}{which}: it alerts on "
        f"{percent(collapse.detection_rate)} of attacks and {percent(collapse.false_alarm_rate)} "
        "of benign flows. Its figures under attack mean nothing, and it is not ranked."
    )
    if not collapse.blames_radius:
        return text
    text += f" Training epsilon {study.recipe.attacker.epsilon:g} is too large for this data."
    if collapse.remedy is None:
        return f"{text} Train the study again to find one that works."
    if collapse.remedy.epsilon is None:
        return f"{text} So was every smaller one down to {TRIED_RADII[-1]:g}."
    return f"{text} At {collapse.remedy.epsilon:g} it works on the validation flows: train at that."


def symptom(collapse: Collapse) -> str:
    """What a collapsed detector does, to follow its name."""
    if collapse.false_alarm_rate > 0.75:
        return "always alerts" if collapse.false_alarm_rate == 1 else "nearly always alerts"
    if collapse.detection_rate < 0.25:
        return "catches nothing" if collapse.detection_rate == 0 else "catches almost nothing"
    return "is little better than a guess"


def audit_note(study: Study, epsilon: float | None) -> str:
    """Where stored audits are less than the whole: sentences to append. None is every radius."""
    trained = study.recipe.attacker.epsilon
    note = ""
    if epsilon not in (0, trained) and has_quick_audits(study):
        note += (
            f" Away from epsilon {trained:g} this study holds a quick audit, whose accuracy may be "
            "some points too high."
        )
    if unproven := without_proofs(study):
        note += f" {listed(map(title, unproven))}: {NO_PROOF}, so perhaps too high, and not ranked."
    return note + alerts_note(study) + sample_note(study, proofs=True)


def alerts_note(study: Study) -> str:
    """A sentence to append on the detectors that name no attack class, if there are any."""
    names = [title(name) for name in study.regimes if study.alerts_only(name)]
    if not names:
        return ""
    return (
        f" {listed(names)}: any alert on an attack counts as right, so accuracy and F1 do not "
        "compare with the others'."
    )


def sample_note(study: Study, proofs: bool = False) -> str:
    """Which regimes were attacked, or proven, on a sample of the test flows."""
    total = sum(study.manifest.class_counts["test"])
    groups: dict[str, list[str]] = {}
    for regime in study.regimes:
        attacked, proven = rows_used(study, regime)
        if attacked < total:
            groups.setdefault(f"attacked on a sample of {attacked:,} flows", []).append(regime)
        if proofs and 0 < proven < attacked:
            groups.setdefault(f"proofs estimated from {proven:,} flows", []).append(regime)
    return "".join(
        f" {'All' if len(names) == len(study.regimes) else listed(map(title, names))}: {how}."
        for how, names in groups.items()
    )
