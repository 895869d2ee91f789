"""The Tour's steps from one flow to a proof within an epsilon. Each draws one control.

They speak of the first seed's networks, which are the ones that the live pages attack.
"""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from core.models.regimes import BASELINE
from core.records import Array
from core.studies.live.flow import flow_at, flow_number, typical_flow
from core.studies.live.lab import Lab
from core.studies.live.plane import evading_flows, plane_through
from core.studies.results.importances import importances
from core.studies.results.scores import (
    attacked_scores,
    clean_scores,
    first_seed,
    proven,
    radii,
    recipe_attack_values,
    rows_used,
)
from dashboard.figures import explanations, performance, robustness
from dashboard.figures.flow import beside_benign_table
from dashboard.figures.overview import Measure, by_regime
from dashboard.figures.plane import plane_chart
from dashboard.headlines import explanations as explanation_answers
from dashboard.headlines.flow import flow_name
from dashboard.widgets.page import choice, slider, switch
from dashboard.widgets.tour.step import PREFIX, Step
from dashboard.words import percent, setting, title

PATCHED = ("fgsm", "pgd")
ROBUST = ("certified", "hardened")
_FLOWS = 8
_FEATURES = 7
_CLEAR_RISE = 0.005  # of accuracy


def one_flow(lab: Lab) -> Step:
    study = lab.study
    schema = study.schema
    tested = [y for y, _ in Counter(lab.test.y.tolist()).most_common()]
    attacks = {schema.classes[y]: schema.classes[y] for y in tested if y != schema.benign_index}
    label = choice("A typical flow of", attacks, f"{PREFIX}class")
    position = typical_flow(lab, BASELINE, schema.classes.index(label))
    flow = flow_at(lab, "test", position)
    benign = flow_at(lab, "test", typical_flow(lab, BASELINE, schema.benign_index))
    weights = dict(zip(study.encoder.features, importances(study, BASELINE)[0], strict=True))
    telling = sorted(weights, key=lambda f: (flow.value(f) == benign.value(f), -weights[f]))
    differing = sum(flow.value(name) != benign.value(name) for name in weights)
    text = (
        f"Not the packets themselves, only {len(weights)} features of each flow. "
        f"{flow_name('test', position)} of {study.manifest.about.title} is labelled {label}, and "
        f"differs from a typical benign flow in {differing} of them. "
        "A detector must tell the two apart from these values alone."
    )
    shown = telling[: min(_FEATURES, differing or _FEATURES)]
    return Step(text, beside_benign_table(flow, benign, shown), ("Flow", "Feature", "Label"))


def looks_good(lab: Lab) -> Step:
    views = {"shares": performance.VIEWS[0], "counts": performance.VIEWS[1]}
    view = views[switch("Show", views, f"{PREFIX}cells")]
    study = first_seed(lab.study)
    scores = clean_scores(study, BASELINE)
    text = (
        f"Baseline, an ordinary neural network, scores {percent(scores.accuracy.mean())} of "
        f"{int(scores.support[0].sum()):,} test flows right: that is its accuracy. It misses "
        f"{percent(scores.evasion_rate.mean())} of the attacks, and raises a false alarm on "
        f"{percent(scores.false_alarm_rate.mean())} of the benign flows. "
        "Below, each row is a label and each column a verdict, so the diagonal is what it gets "
        "right."
    )
    chart = performance.regime_confusions(study, [BASELINE], view)
    return Step(text, chart, ("Detector", "Test flows", "False alarm"))


def breaks(lab: Lab) -> Step:
    study = first_seed(lab.study)
    grid = {epsilon: f"{epsilon:g}" for epsilon in radii(study)}
    epsilon = slider("Epsilon", grid, f"{PREFIX}epsilon", study.recipe.attacker.epsilon, width=600)
    before = attacked_scores(study, BASELINE, 0.0, "pgd")
    after = attacked_scores(study, BASELINE, epsilon, "pgd")
    text = (
        "Now an attacker who knows the network may change the features a little. "
        f"At epsilon {epsilon:g}, PGD takes accuracy from {percent(before.accuracy.mean())} to "
        f"{percent(after.accuracy.mean())}, and evasion from "
        f"{percent(before.evasion_rate.mean())} to {percent(after.evasion_rate.mean())} of attack "
        "flows. Drag the slider, and watch the diagonal."
    )
    chart = performance.regime_confusions(study, [BASELINE], performance.VIEWS[0], ("pgd", epsilon))
    chart = replace(chart, caption=f"At {setting(study, epsilon)}.")
    return Step(text, chart, ("Epsilon", "PGD", "Evasion"))


def boundary(lab: Lab) -> Step:
    schema = lab.study.schema
    epsilon = lab.study.recipe.attacker.epsilon
    robust = ROBUST[0]
    positions = evading_flows(lab, epsilon, (robust,))[:_FLOWS]
    names = {
        flow_number(p): f"{flow_number(p)}: {schema.classes[lab.test.y[p]]}" for p in positions
    }
    number = choice("Test flow", names, f"{PREFIX}number", width=280)
    flow = flow_at(lab, "test", number - 1)
    plane = plane_through(flow, [BASELINE, robust], epsilon)
    label = schema.classes[flow.y]
    fooled, other = (schema.classes[plane.verdict_at_end(each)] for each in (BASELINE, robust))
    walk = f"Here PGD walks a flow labelled {label} across it, to where Baseline says {fooled}."
    if fooled == label:
        walk = f"Here PGD gains nothing: at the end of its path, Baseline says {label}."
    text = (
        f"It breaks where a decision boundary cuts through the dashed box. {walk} "
        f"{title(robust)}, which is trained to keep its boundaries out of such boxes, "
        f"{'still says' if other == label else 'is wrong there, and says'} {other}. "
        "These flows are picked to show the difference; the next two steps count them all."
    )
    return Step(text, plane_chart(schema, plane, epsilon), ("Decision boundary", "The box"))


def seems_to_work(lab: Lab) -> Step:
    study = first_seed(lab.study)
    modes = {"transferred": "Baseline", "adaptive": "Each detector itself"}
    mode = switch("The attack is aimed at", modes, f"{PREFIX}made")

    def accuracy(mode: str, regime: str) -> Array:
        return recipe_attack_values(study, regime, mode, "pgd", "accuracy")

    clean, transferred, adaptive = (accuracy(each, "pgd").mean() for each in ("clean", *modes))
    sentences = [
        "The obvious patch: attack Baseline once, add those flows to the training set, and train "
        f"again. {title('pgd')} then scores {percent(clean)} on unchanged flows, and "
        f"{percent(transferred)} under attacks aimed at Baseline."
    ]
    if any(accuracy("transferred", r) > accuracy("clean", r) + _CLEAR_RISE for r in PATCHED):
        sentences.append(
            "A score that rises under attack is a warning. The attack pushes each flow away from "
            "its label, and so leaves a clue to the label that a detector can learn."
        )
    sentences.append(
        f"But an attacker would aim at the new detector, and then it scores {percent(adaptive)}."
    )
    if mode == "transferred":
        sentences.append("Flip the switch to see it.")
    measures = [
        Measure("Unchanged", partial(accuracy, "clean")),
        Measure(f"{mode.capitalize()} PGD", partial(accuracy, mode)),
    ]
    chart = by_regime(
        "Accuracy after training once on attacked flows",
        f"At {setting(study, study.recipe.attacker.epsilon)}.",
        [BASELINE, *PATCHED],
        measures,
        bar=44,
    )
    return Step(" ".join(sentences), chart, ("Adversarial training", "FGSM", "Adaptive attack"))


def works(lab: Lab) -> Step:
    study = first_seed(lab.study)
    epsilon = study.recipe.attacker.epsilon
    regime = switch("Detector", {name: title(name) for name in ROBUST}, f"{PREFIX}robust")
    [audited], [usual] = (attacked_scores(study, r, epsilon).accuracy for r in (regime, BASELINE))
    [bound] = np.asarray(proven(study, regime))[:, radii(study).index(epsilon)]
    _, proof_rows = rows_used(study, regime)
    whole = proof_rows == sum(study.manifest.class_counts["test"])
    proof = "a proof" if whole else "a proof, estimated from a sample of the flows"
    how = (
        "is attacked afresh at every step of its training"
        if regime == "hardened"
        else "is trained on the whole box around each flow"
    )
    text = (
        f"{title(regime)} {how}. Under the audit at epsilon {epsilon:g} it keeps "
        f"{percent(audited)} accuracy, and Baseline {percent(usual)}. "
        f"The dashed line is {proof}: no attack within the box can push it below {percent(bound)}."
    )
    chart = robustness.band_chart(study, "accuracy", epsilon, [BASELINE, regime])
    return Step(text, chart, ("Audit", "Proof"))


def shifts(lab: Lab) -> Step:
    study = first_seed(lab.study)
    regime = switch("Detector", {name: title(name) for name in ROBUST + PATCHED}, f"{PREFIX}shift")
    text = (
        "Training against attacks can change which features a detector leans on. "
        f"{explanation_answers.largest_fall(study, regime)}"
    )
    chart = explanations.rank_chart(study, None, [BASELINE, regime], top=10)
    return Step(text, chart, ("Importance", "Rank"))
