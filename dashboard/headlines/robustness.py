"""What each tab of the Robustness page answers."""

import numpy as np

from core.attacks.threats import THREATS
from core.models.regimes import BASELINE
from core.studies.grids import RECIPE_ATTACKS
from core.studies.results.ranking import Ranking, rank
from core.studies.results.scores import (
    attacked_scores,
    curve_scores,
    known_and_unseen,
    radii,
    recipe_attack_values,
)
from core.studies.results.threats import (
    accuracy_by_threat,
    impossible_flows,
    raw_reach,
    shaping_evasion,
)
from core.studies.store import Study
from dashboard.words import amount, decimal, listed, percent, title

_MOST = 0.9  # of clean accuracy
_NONE_RANKED = "No ranked detector tells attacks from benign flows, even on clean traffic."
AUDIT = (
    "Run every attack that Hardsight has against one detector, then prove what is left. The true "
    "figure lies between the two."
)


def accuracy_bands(study: Study) -> str:
    def reach(regime: str) -> tuple[int, float]:
        accuracy = curve_scores(study, regime).accuracy.mean(0)
        level = int((accuracy >= _MOST * accuracy[0]).sum()) - 1
        return level, accuracy[level]

    ranked = _ranked(study)
    if not ranked:
        return _NONE_RANKED
    best = max(ranked, key=reach)
    grid = radii(study)
    level = reach(best)[0]
    usual = reach(BASELINE)[0]
    if level <= usual:
        return (
            "Under the worst attack found, no ranked detector keeps nine tenths of its clean "
            f"accuracy past epsilon {grid[level]:g}, which the baseline reaches too."
        )
    return (
        f"Under the worst attack found, {title(best)} keeps nine tenths of its clean accuracy up "
        f"to epsilon {grid[level]:g}, and the baseline up to {grid[usual]:g}."
    )


def evasion_bands(study: Study, epsilon: float) -> str:
    def evasion(regime: str) -> float:
        return float(attacked_scores(study, regime, epsilon).evasion_rate.mean())

    ranked = _ranked(study)
    if not ranked:
        return _NONE_RANKED
    best = min(ranked, key=evasion)
    text = (
        f"Under the worst attack found at epsilon {epsilon:g}, {title(best)} lets the fewest "
        f"attack flows pass: {percent(evasion(best))}"
    )
    if best == BASELINE:
        return f"{text}."
    return f"{text}, against {percent(evasion(BASELINE))} for the baseline."


def trade_off(ranking: Ranking) -> str:
    robust = ranking.picks["robust"]
    clean = ranking.picks["clean"]
    if robust is None or clean is None:
        return _NONE_RANKED
    text = (
        f"{title(robust.regime)} is the most accurate under attack at epsilon "
        f"{ranking.epsilon:g} ({percent(robust.value.mean)})"
    )
    if robust.regime == clean.regime:
        return f"{text}, and has the best macro-F1 on clean traffic too."
    own = decimal(ranking.standings[robust.regime].clean.macro_f1.mean())
    figures = f"{own} against {decimal(clean.value.mean)}"
    if robust.regime in clean.ties:
        return (
            f"{text}. On clean traffic, the seeds cannot tell its macro-F1 from that of "
            f"{title(clean.regime)}, the best: {figures}."
        )
    return f"{text}. The price is a lower clean macro-F1 than {title(clean.regime)}: {figures}."


def transfer(study: Study) -> str:
    epsilon = study.recipe.attacker.epsilon

    def accuracies(regime: str) -> tuple[float, float]:
        transferred = min(
            recipe_attack_values(study, regime, "transferred", attack, "accuracy").mean()
            for attack in RECIPE_ATTACKS
            if attack != "deepfool"  # it has no epsilon
        )
        return transferred, float(attacked_scores(study, regime, epsilon).accuracy.mean())

    found = {regime: accuracies(regime) for regime in study.regimes if regime != BASELINE}
    if not found:
        return "Train a second detector to see how attacks on the baseline carry over to it."
    flattered = max(found, key=lambda regime: found[regime][0] - found[regime][1])
    transferred, audited = found[flattered]
    if transferred - audited < 0.01:
        return "Attacks made against the baseline do the others as much harm as any that we found."
    return (
        f"An attack made against another detector flatters: {title(flattered)} keeps "
        f"{percent(transferred)} accuracy under the baseline's FGSM and PGD flows, and "
        f"{percent(audited)} when it is attacked itself."
    )


def threats(study: Study) -> str:
    found = accuracy_by_threat(study, BASELINE)
    widest, *_, narrowest = THREATS
    impossible, _ = impossible_flows(study, widest)
    return (
        f"Under PGD the baseline keeps {percent(found[narrowest])} accuracy if only what a sender "
        f"controls may move, and {percent(found[widest])} if everything may. But then "
        f"{percent(impossible)} of the attacked flows could not exist."
    )


def unseen(study: Study) -> str:
    sides = known_and_unseen(study, BASELINE)
    assert sides is not None
    known, new = (1 - float(side.evasion_rate[:, 0].mean()) for side in sides)
    return (
        f"With no evasion at all, the baseline catches {percent(known)} of the attacks whose type "
        f"it was trained on, and {percent(new)} of those whose type is new to it."
    )


def shaping(study: Study, packets: str, label: int | None) -> str:
    found = {regime: shaping_evasion(study, regime, packets, label) for regime in study.regimes}
    grid = found[BASELINE]
    most = {regime: float(each.chosen[-1, -1]) for regime, each in found.items()}
    ends = dict.fromkeys((max(most, key=most.__getitem__), min(most, key=most.__getitem__)))
    who = "attack" if label is None else study.schema.classes[label]
    return (
        f"With up to {grid.pads[-1]:,} bytes of padding and a slow-down of up to "
        f"×{grid.slows[-1]:g}, the share of {who} flows that pass is "
        f"{listed(f'{percent(most[regime])} for {title(regime)}' for regime in ends)}."
    )


def units(study: Study, epsilon: float) -> str:
    if not epsilon:
        return "At epsilon 0 nothing moves. Raise it in the sidebar."
    medians = np.array(study.manifest.medians)
    _, high = raw_reach(study, epsilon)
    widest = int(np.argmax(high - medians))
    feature = study.schema.features[study.encoder.numeric[widest]]
    return (
        f"Epsilon {epsilon:g} is enough to take {feature.name} from its median of "
        f"{amount(medians[widest])} up to {amount(high[widest], feature.unit)}."
    )


def _ranked(study: Study) -> list[str]:
    standings = rank(study, study.recipe.attacker.epsilon).standings
    return [regime for regime in study.regimes if standings[regime].is_ranked]
