"""What each tab of the Performance page answers."""

from collections.abc import Sequence

import numpy as np

from core.metrics import share
from core.models.regimes import BASELINE
from core.studies.results.alerts import alerts_at
from core.studies.results.collapse import collapses
from core.studies.results.scores import attacked_scores, clean_scores, roc_curves, without_gradients
from core.studies.results.training import histories
from core.studies.store import Study
from dashboard.words import (
    CLASS_METRICS,
    attack_name,
    attack_title,
    count,
    decimal,
    listed,
    percent,
    title,
    under_attack,
    verdict,
)


def confusion(study: Study, regimes: Sequence[str], condition: str, epsilon: float) -> str:
    first = regimes[0]
    counts = clean_scores(study, first).counts.mean(0)
    mistakes = counts * (1 - np.eye(len(counts)))
    text = f"{title(first)} gets every clean test flow right."
    if mistakes.any():
        true, scored = (int(each) for each in np.unravel_index(mistakes.argmax(), counts.shape))
        rate = float(share(counts[true, scored], counts[true].sum()))
        name = study.schema.classes[true]
        text = (
            f"The commonest mistake of {title(first)} is to score {name} as "
            f"{verdict(study, first, scored)}: {percent(rate)} of {name} flows."
        )
    transferred = [] if condition == "worst" else without_gradients(study)
    kept = (
        f"{percent(attacked_scores(study, each, epsilon, condition).accuracy.mean())} for "
        f"{title(each)}{' (by transfer only)' if each in transferred else ''}"
        for each in regimes
    )
    return f"{text} {under_attack(condition, epsilon)}, accuracy is {listed(kept)}."


def classes(study: Study, metric: str, condition: str, epsilon: float) -> str:
    clean = clean_scores(study, BASELINE)
    attacked = attacked_scores(study, BASELINE, epsilon, condition)
    before, after = (
        np.where(each.support[0] > 0, getattr(each, metric).mean(0), np.nan)
        for each in (clean, attacked)
    )
    best = np.nanargmax(before)
    worst = np.nanargmin(before)
    names = study.schema.classes
    text = (
        f"On clean traffic, the baseline does best on {names[best]} ({CLASS_METRICS[metric]} "
        f"{before[best]:.2f}) and worst on {names[worst]} ({before[worst]:.2f})."
    )
    hit = np.nanargmax(before - after)
    if before[hit] - after[hit] < 0.005:
        return f"{text} No class loses under {attack_name(condition, epsilon, capital=False)}."
    return (
        f"{text} {under_attack(condition, epsilon)}, {names[hit]} loses most: from "
        f"{before[hit]:.2f} to {after[hit]:.2f}."
    )


def roc(study: Study, regime: str, transferred: bool) -> str:
    curves = roc_curves(study, regime, transferred)
    areas = {attack: float(auc[:, -1].mean()) for attack, (_, auc) in curves.items()}
    clean = areas.pop("clean")
    worst = min(areas, key=areas.__getitem__)
    return (
        f"The area under the curve is 1 for a perfect detector and 0.5 for a guess. "
        f"{title(regime)} has {decimal(clean)} on clean traffic, and {decimal(areas[worst])} under "
        f"{attack_title(worst)}, the worst of these attacks."
    )


def threshold(study: Study, budget: float, prevalence: float) -> str:
    working = [regime for regime in study.regimes if regime not in collapses(study)]
    if not working:
        return "No detector tells attacks from benign flows, at any threshold."
    found = {regime: alerts_at(study, regime, budget, prevalence) for regime in working}
    best = max(found, key=lambda regime: found[regime].precision.mean())
    alerts = found[best]
    return (
        f"If {100 * prevalence:g}% of your flows are attacks, {title(best)} raises the most "
        f"trustworthy alerts at this budget: {percent(alerts.precision.mean())} of them are real, "
        f"and it catches {percent(alerts.detection.mean())} of unchanged attacks."
    )


def training(study: Study) -> str:
    epochs = {regime: history.best_epoch for regime, history in histories(study).items()}
    text = (
        f"The baseline did best on the validation flows after {count(epochs[BASELINE], 'epoch')}, "
        "or passes over the training flows"
    )
    slowest = max(epochs, key=epochs.__getitem__)
    if slowest == BASELINE:
        return f"{text}."
    return f"{text}; {title(slowest)} took longest, with {epochs[slowest]}."
