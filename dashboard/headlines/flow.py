"""The sentences about one flow: the Flow inspector's answers, and the challenge's score."""

import numpy as np

from core.attacks.cheapest import PRICES
from core.audit.radius import Radii
from core.explain.local import Attribution
from core.studies.live.challenge import Attempt, Challenge
from core.studies.live.flow import Flow, flow_number
from dashboard import words

SPLITS = {"test": "Test flow", "train": "Training flow"}
PRICE_LIST = (
    f"A byte of padding costs {PRICES['pad']}, each 1% of extra time {PRICES['slow']}, an added "
    f"packet {PRICES['extra']} plus its bytes, and a changed field {PRICES['field']}."
)


def flow_name(split: str, position: int) -> str:
    return f"{SPLITS[split]} {flow_number(position)}"


def verdict(name: str, flow: Flow, regime: str) -> str:
    """Its label, and the verdict on it before and after any edits."""
    label = flow.lab.study.schema.classes[flow.y]
    text = (
        f"{name} is labelled {label}, and {words.title(regime)} scores it "
        f"{_scored(flow.original, regime)}."
    )
    return f"{text} As edited, it is scored {_scored(flow, regime)}." if flow.source else text


def why(flow: Flow, found: Attribution) -> str:
    strongest = int(found.values.argmax())
    points = 100 * found.values[strongest]
    if points < 0.5:
        return "No single feature adds as much as a point to that."
    name = flow.lab.study.encoder.features[strongest]
    return (
        f"By SHAP, {name} = {words.amount(flow.value(name))} counts most: it adds "
        f"{words.count(round(points), 'point')}."
    )


def what_if(flow: Flow, regime: str, name: str) -> str:
    """Whether one feature alone can change the verdict."""
    study = flow.lab.study
    flipped = flow.flipped_by(regime, name)
    if flipped is None:
        return f"No value of {name} in the chart changes that on its own."
    return (
        f"With {name} at {words.amount(flipped.value(name), study.schema[name].unit)}, it would be "
        f"scored {words.verdict(study, regime, flipped.verdict(regime))}."
    )


def nearest(flow: Flow, regime: str, radii: Radii) -> str:
    if radii.found is None or radii.becomes is None:
        return "No attack that was tried changes that, at any epsilon."
    becomes = words.verdict(flow.lab.study, regime, radii.becomes)
    return f"An attack within epsilon {radii.found:.3g} makes that {becomes}."


def values(flow: Flow) -> str:
    study = flow.lab.study
    total = len(study.schema.features)
    seen = len(study.encoder.features)
    text = f"It has {total} features, and detectors see {'them all' if seen == total else seen}."
    if flow.source:
        text += f" The edits change {(flow.raw != flow.original.raw).sum()}."
    return text


def counterfactual(flow: Flow, regime: str) -> str:
    study = flow.lab.study
    found = flow.nearest_change(regime)
    if found is None:
        return (
            f"No valid flow within L1 distance {study.recipe.counterfactual_limit:g} was found "
            "that gets another verdict."
        )
    values, changed = found
    changes = [
        f"{name} were {_in_full(value, study.schema[name].unit)} rather than "
        f"{flow.value(name):.12g}"
        for name, value in values.items()
    ]
    moved = {study.schema.names[index] for index in np.flatnonzero(changed.raw != flow.raw)}
    followers = len(moved - values.keys())
    also = f" ({words.count(followers, 'derived feature')} would follow)" if followers else ""
    return (
        f"If {words.listed(changes)}{also}, {words.title(regime)} would score this flow as "
        f"{words.verdict(study, regime, changed.verdict(regime))}."
    )


def standing(challenge: Challenge, attempt: Attempt) -> str:
    """How the player's moves fare, against the cheapest that the search found."""
    ours = challenge.cheapest
    if not attempt.allowed:
        return "No real flow has the values that these moves would give it, so they do not count."
    if attempt.passes:
        text = f"Your moves get it past, at a cost of {attempt.cost:,}."
        if ours is None:
            return f"{text} You beat our search, which found no way."
        if attempt.cost < ours.cost:
            return f"{text} You beat our cheapest, {ours.cost:,}."
        if attempt.cost == ours.cost:
            return f"{text} That matches our cheapest."
        return f"{text} We found a way for {ours.cost:,}."
    if challenge.is_impossible:
        return "It is proven that no moves of this attacker get it past."
    if ours is None:
        return "We found no way past, and no proof that there is none. You may find one."
    if attempt.moves:
        return f"After your moves it is still caught. We found a way for {ours.cost:,}."
    return (
        f"Get it scored benign with a sender's moves. The cheapest that we found costs "
        f"{ours.cost:,}, and you may beat it."
    )


def chance(probability: float) -> str:
    """A small one as odds, so that a player sees each step towards a pass."""
    if probability >= 0.001 or probability <= 0:
        return words.percent(probability)
    odds = float(f"{1 / probability:.2g}")
    return f"1 in {odds:,.0f}" if odds < 1e9 else f"1 in {odds:.0e}"


def _scored(flow: Flow, regime: str) -> str:
    predicted = flow.verdict(regime)
    name = words.verdict(flow.lab.study, regime, predicted)
    return f"{name} with probability {flow.probabilities(regime)[predicted]:.0%}"


def _in_full(value: float, unit: str = "") -> str:
    """A number with all its digits, as it would be typed."""
    return f"{np.format_float_positional(value + 0.0, trim='-')} {unit}".strip()
