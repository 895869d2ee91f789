"""The steps of the tour. Each draws one control, and returns two sentences and one chart.

They speak of the first seed's networks, which are the ones that the live pages attack.
"""

from collections.abc import Callable

import numpy as np

from core.models.regimes import BASELINE
from core.studies.live.flow import flow_at
from core.studies.live.lab import Lab
from core.studies.live.plane import evading_flows, plane_through
from core.studies.results.scores import (
    attacked_scores,
    clean_scores,
    first_seed,
    proven,
    radii,
    recipe_attack_values,
    rows_used,
)
from dashboard import answers
from dashboard.figures import explanations, performance, robustness
from dashboard.figures.base import Chart
from dashboard.figures.overview import Measure, by_regime
from dashboard.figures.plane import plane_chart
from dashboard.widgets.page import choice, slider, switch
from dashboard.words import listed, percent, setting, title

NEEDS = (BASELINE, "fgsm", "pgd", "hardened", "certified")
PREFIX = "tour-"  # of every control's key, so that they can be reset together
_FLOWS = 8
Step = tuple[str, Chart]


def looks_good(lab: Lab) -> Step:
    views = {"shares": performance.VIEWS[0], "counts": performance.VIEWS[1]}
    view = views[switch("Show", views, f"{PREFIX}cells")]
    study = first_seed(lab.study)
    scores = clean_scores(study, BASELINE)
    text = (
        f"This network scores {percent(scores.accuracy.mean())} of "
        f"{int(scores.support[0].sum()):,} test flows right, "
        f"and raises a false alarm on {percent(scores.false_alarm_rate.mean())} of the benign "
        "ones. "
        "Each row is a true class and each column a verdict, so the diagonal is what it gets right."
    )
    return text, performance.regime_confusions(study, [BASELINE], view)


def breaks(lab: Lab) -> Step:
    study = first_seed(lab.study)
    grid = {radius: f"{radius:g}" for radius in radii(study)}
    epsilon = slider("Attack epsilon", grid, f"{PREFIX}epsilon", 0.0, width=600)
    scores = attacked_scores(study, BASELINE, epsilon, "pgd")
    text = (
        "Drag the slider: an attacker may now move each number by that share of its range, and "
        "follows the network's gradient. "
        f"At {epsilon:g}, accuracy is {percent(scores.accuracy.mean())}, and "
        f"{percent(scores.evasion_rate.mean())} of attack flows pass as benign."
    )
    return text, performance.regime_confusions(
        study, [BASELINE], performance.VIEWS[0], ("pgd", epsilon)
    )


def boundary(lab: Lab) -> Step:
    study = lab.study
    epsilon = lab.study.recipe.attacker.epsilon
    names = {
        int(p): f"{study.schema.classes[lab.test.y[p]]}, flow {p}"
        for p in evading_flows(lab, epsilon)[:_FLOWS]
    }
    flow = flow_at(lab, "test", choice("Flow", names, f"{PREFIX}flow", width=280))
    regimes = [name for name in lab.at_hand() if not study.alerts_only(name)][:9]
    plane = plane_through(flow, regimes, epsilon)
    hold = [title(regime) for regime in regimes if plane.verdict_at_end(regime) == flow.y]
    text = (
        "An attack wins where a border between verdicts cuts through the dashed box, which is "
        f"all that epsilon {epsilon:g} allows. "
        "At the end of this attack's path, "
        f"{f'{listed(hold)} still' if hold else 'none of the regimes'} "
        f"{'says' if len(hold) < 2 else 'say'} {study.schema.classes[flow.y]}."
    )
    return text, plane_chart(study.schema, plane, epsilon)


def seems_to_work(lab: Lab) -> Step:
    study = first_seed(lab.study)
    mode = switch(
        "The attack is made against",
        {"transferred": "The baseline", "adaptive": "Each model itself"},
        f"{PREFIX}made",
    )
    transferred, adaptive = (
        recipe_attack_values(study, "pgd", each, "pgd", "accuracy").mean()
        for each in ("transferred", "adaptive")
    )
    text = (
        "The papers add attacked rows once and train again, and on attacks made against the old "
        f"model the PGD regime scores {percent(transferred)}. "
        "A real attacker aims at the new model: flip the switch, and it scores "
        f"{percent(adaptive)}."
    )
    regimes = [regime for regime in study.regimes if regime in (BASELINE, "fgsm", "pgd", "cf-aug")]
    measures = [
        Measure("Clean accuracy", lambda regime: clean_scores(study, regime).accuracy),
        Measure(
            f"Accuracy under {mode} PGD",
            lambda regime: recipe_attack_values(study, regime, mode, "pgd", "accuracy"),
        ),
    ]
    return text, by_regime(
        "Hardened the papers' way",
        f"At {setting(study, study.recipe.attacker.epsilon)}.",
        regimes,
        measures,
        bar=44,
    )


def works(lab: Lab) -> Step:
    study = first_seed(lab.study)
    epsilon = study.recipe.attacker.epsilon
    regime = switch(
        "Regime", {name: title(name) for name in ("certified", "hardened")}, f"{PREFIX}robust"
    )
    [audited] = attacked_scores(study, regime, epsilon).accuracy
    [bound] = np.asarray(proven(study, regime))[:, radii(study).index(epsilon)]
    _, proof_rows = rows_used(study, regime)
    whole = proof_rows == sum(study.manifest.class_counts["test"])
    proof = "a proof" if whole else "a proof, estimated from a sample of the flows"
    how = (
        "against fresh attacks on every batch"
        if regime == "hardened"
        else "on bounds over the whole box"
    )
    text = (
        f"Trained {how}, this network keeps {percent(audited)} accuracy at epsilon {epsilon:g} "
        "under the worst attack found. "
        f"The dashed line is {proof}: no {study.recipe.attacker.threat} attack within that radius "
        f"can push it below {percent(bound)}."
    )
    return text, robustness.band_chart(study, "accuracy", epsilon, [BASELINE, regime])


def shifts(lab: Lab) -> Step:
    study = first_seed(lab.study)
    others = sorted(
        (name for name in study.regimes if name != BASELINE), key=lambda name: name != "certified"
    )
    regime = switch("Regime", {name: title(name) for name in others}, f"{PREFIX}shift")
    text = (
        "Shuffle one feature, and the rise in the loss tells how much a model leans on it. "
        f"{answers.largest_fall(study, regime)}"
    )
    return text, explanations.rank_chart(study, None, [BASELINE, regime], top=10)


STEPS: dict[str, tuple[str, Callable[[Lab], Step]]] = {
    "Detect": ("Does this detector look good?", looks_good),
    "Attack": ("How little does it take to break it?", breaks),
    "Look": ("Why does it break?", boundary),
    "Patch": ("Does training on attacks help?", seems_to_work),
    "Prove": ("What does work?", works),
    "Explain": ("What does a robust model look at?", shifts),
}
