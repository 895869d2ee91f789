"""What to deploy, in one sentence and one chart, and what the monotone detector gives up."""

import numpy as np
import pandas as pd

from core.data.shaping.levers import ATTACKERS
from core.data.shaping.wording import what_it_may_do
from core.metrics import Estimate
from core.models.regimes import BASELINE
from core.studies.results.decision import Candidate, Decision, monotone_ways
from core.studies.results.scores import clean_scores, unfinished
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import Chart
from dashboard.figures.overview import Measure, by_regime

_RIVALS = ("boosted", BASELINE)  # what a team would run otherwise
_HOLDS = 0.5  # of the attacks that it catches unchanged
_CLEAN = ("macro_f1", "accuracy", "evasion_rate", "false_alarm_rate")


def advice(decision: Decision, flows_a_day: int | None = None) -> str:
    best = decision.advised
    if best is None:
        return (
            "None of these detectors can be advised: against this sender, none that has a proof "
            "catches more attacks than it raises false alarms."
        )
    alarms = f"{words.percent(best.false_alarms.mean())} of benign flows"
    if flows_a_day:
        alarms += f", about {_roughly(_a_day(best, flows_a_day).mean()):,.0f} a day"
    proof = f"{words.percent(best.guarantee)} is proven"
    if len(best.clean) > 1:
        proof = (
            f"the proofs for its {len(best.clean)} seeds average {words.percent(best.guarantee)}"
        )
    opening = f"Deploy {words.title(best.regime)}."
    if any(name not in decision.study.regimes for name in unfinished(decision.study)):
        opening = f"Of the detectors that are ready so far, {words.title(best.regime)} does best."
    elif best.attacked.mean() < _HOLDS * best.clean.mean():
        opening = f"No detector holds against this sender; {words.title(best.regime)} does best."
    text = (
        f"{opening} It catches {words.percent(best.attacked.mean())} of "
        f"attacks when the sender tries to slip past it ({proof}), with false alarms on {alarms}."
    )
    others = {each.regime: each for each in decision.candidates if each is not best}
    rivals = [name for name in (*decision.study.manifest.own_models, *_RIVALS) if name in others]
    if not rivals:
        return text
    rival = others[rivals[0]]
    name = words.title(rival.regime)
    if rival.regime in decision.study.manifest.own_models:
        name = f'Your model "{name}"'
    if rival.attacked.mean() >= best.attacked.mean():
        proof = "no proof" if rival.proven is None else f"{words.percent(rival.guarantee)} proven"
        return (
            f"{text} {name} catches {words.percent(rival.attacked.mean())}, "
            f"but has {proof} and {words.percent(rival.false_alarms.mean())} false alarms."
        )
    return (
        f"{text} {name} catches {words.percent(rival.clean.mean())} of "
        f"unchanged attacks, and {words.percent(rival.attacked.mean())} against that sender."
    )


def decision_chart(decision: Decision, flows_a_day: int | None = None) -> Chart:
    study = decision.study
    of = {each.regime: each for each in decision.candidates}
    alarms = Measure("False alarms", lambda regime: of[regime].false_alarms, top=None)
    if flows_a_day:
        alarms = Measure("False alarms a day", lambda r: _a_day(of[r], flows_a_day), ",.0f", None)
    caption = [
        f"The sender may {what_it_may_do(study.schema, ATTACKERS[decision.attacker])}.",
        *(
            decision.warnings
            or [
                f"Each detector's threshold lets {100 * decision.budget:g}% of benign validation "
                "flows raise an alert; the false alarms shown are of test flows."
            ]
        ),
        *decision.notes,
        _training_note(decision),
        _flows_note(decision),
        words.over_seeds(study),
        *(f"{words.title(r)} has {words.NO_PROOF}." for r in of if of[r].proven is None),
        words.PROOF_COVERS,
    ]
    measures = [
        Measure("Caught, unchanged", lambda regime: of[regime].clean),
        Measure("Caught, real attacker", lambda regime: of[regime].attacked),
        Measure("Caught, proven", lambda regime: of[regime].proven),
        alarms,
    ]
    title = f"Attacks caught at a false-alarm budget of {100 * decision.budget:g}%"
    return by_regime(title, " ".join(filter(None, caption)), list(of), measures)


def monotone_price(study: Study) -> list[Chart]:
    """Its clean figures beside those of unconstrained trees, and the features of its alert."""
    ways = monotone_ways(study)
    kinds = {
        "both": "Not at all: a sender can move them either way",
        "up": "Only so that a rise never lowers the alert",
        "down": "Only so that a fall never lowers the alert",
        "fixed": "Freely: a sender cannot move them",
    }
    named = {text: [name for name in ways if ways[name] == way] for way, text in kinds.items()}
    table = pd.DataFrame(
        {"Its alert uses them": text, "Count": len(names), "Features": ", ".join(names)}
        for text, names in named.items()
        if names
    )
    regimes = ["monotone", next(name for name in _RIVALS if name in study.regimes)]
    rows = [
        {"Detector": words.title(regime)}
        | {
            words.METRICS[name]: words.score(
                name, Estimate.of(getattr(clean_scores(study, regime), name))
            )
            for name in _CLEAN
        }
        for regime in regimes
    ]
    clean = Chart(
        "What Monotone gives up on clean traffic",
        f"Each at its own threshold. {words.over_seeds(study)}",
        pd.DataFrame(rows),
    )
    caption = (
        f"It is trained for the {study.recipe.real_attacker} attacker. A second model, which uses "
        "every feature, only names the attack."
    )
    return [clean, Chart("The features of Monotone's alert", caption, table, wrap=True)]


def _a_day(candidate: Candidate, flows_a_day: int) -> np.ndarray:
    return candidate.false_alarms * flows_a_day


def _roughly(count: float) -> float:
    return float(f"{count:.2g}")


def _training_note(decision: Decision) -> str:
    recipe = decision.study.recipe
    if "monotone" not in decision.study.regimes or recipe.levers.contains(
        ATTACKERS[decision.attacker]
    ):
        return ""
    return f"Monotone was trained for the {recipe.real_attacker} attacker, not for this one."


def _flows_note(decision: Decision) -> str:
    study = decision.study
    test = study.manifest.class_counts["test"]
    attacks = sum(test) - test[study.schema.benign_index]
    sizes = sorted({each.flows for each in decision.candidates})
    if sizes == [attacks]:
        return ""
    shown = " to ".join(f"{size:,}" for size in dict.fromkeys((sizes[0], sizes[-1])))
    return f"Attacked on a sample of {shown} of the {attacks:,} attack flows."
