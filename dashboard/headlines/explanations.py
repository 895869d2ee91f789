"""What each tab of the Explanations page answers."""

import numpy as np

from core.metrics import Estimate
from core.models.regimes import BASELINE
from core.studies.results.importances import agreement_with_baseline, leading_features, shapley
from core.studies.store import Study
from dashboard.words import listed, title

_NAMED = 3  # features


def ranks(study: Study, label: int | None = None) -> str:
    top = leading_features(study, BASELINE, 10, label)
    if not top:
        return "Shuffling any one feature leaves the baseline's loss as it is."
    text = f"The baseline leans most on {listed(top[:_NAMED])}{_for_class(study, label)}"
    shared = {
        regime: len(set(leading_features(study, regime, len(top), label)) & set(top))
        for regime in study.regimes
        if regime != BASELINE
    }
    if not shared:
        return f"{text}."
    furthest = min(shared, key=shared.__getitem__)
    if shared[furthest] == len(top):
        return f"{text}; every other detector shares all of its top {len(top)} features."
    return (
        f"{text}; {title(furthest)} differs most, and shares {shared[furthest] or 'none'} of its "
        f"top {len(top)} features."
    )


def one_detector(study: Study, regime: str, label: int | None) -> str:
    top = leading_features(study, regime, _NAMED, label)
    if not top:
        return f"Shuffling any one feature leaves the loss of {title(regime)} as it is."
    return (
        f"{title(regime)} leans most on {listed(top)}{_for_class(study, label)}: shuffling those "
        "among the flows does it most harm."
    )


def shap(study: Study, regime: str, label: int) -> str:
    found = shapley(study, regime)
    means = found.values[found.y == label].mean(0)
    top = [index for index in np.argsort(-means)[:_NAMED] if means[index] > 0]
    name = study.schema.classes[label]
    if not top:
        return f"On average, no feature of {name} flows moves {title(regime)} towards that class."
    features = listed(study.encoder.features[index] for index in top)
    return (
        f"In {name} flows, what most moves {title(regime)} towards the right verdict is {features}."
    )


def agreement(study: Study) -> str:
    found = {
        regime: values
        for regime in study.regimes
        if len(values := agreement_with_baseline(study, regime))
    }
    chance = found.pop(BASELINE, None)
    if not found:
        return "Train a second detector to see how far its features differ from the baseline's."
    furthest = min(found, key=lambda regime: np.nan_to_num(found[regime].mean(), nan=1))
    text = (
        f"{title(furthest)} orders the features least like the baseline: they agree "
        f"{Estimate.of(found[furthest]).mean:.2f}, where 1 is the same order."
    )
    if chance is None:
        return f"{text} With one seed, there is no telling how much of that is chance."
    return f"{text} Two baselines that differ only by chance agree {chance.mean():.2f}."


def _for_class(study: Study, label: int | None) -> str:
    return "" if label is None else f" for {study.schema.classes[label]} flows"


def largest_fall(study: Study, regime: str) -> str:
    """Which of the baseline's leading features the regime gives up most."""
    features = len(study.encoder.features)
    before, after = (leading_features(study, each, features) for each in (BASELINE, regime))
    places = {name: place for place, name in enumerate(after)}
    falls = {name: places.get(name, np.inf) - place for place, name in enumerate(before[:5])}
    if max(falls.values(), default=0) <= 0:
        return f"None of the baseline's top five features ranks lower in {title(regime)}."
    fell = max(falls, key=lambda name: falls[name])
    now = f"rank {places[fell] + 1}" if fell in places else "no effect at all"
    return (
        f"Of the baseline's top five, {fell} loses most in {title(regime)}: it goes from rank "
        f"{before.index(fell) + 1} to {now}."
    )
