"""The one-sentence answers that open the results pages and the report, computed from results."""

import numpy as np

from core.explain.ranks import ranks
from core.models.regimes import ADDITIONS, BASELINE, REGIMES
from core.studies.attacking import Outcome
from core.studies.facts import Facts
from core.studies.rank_shifts import importances
from core.studies.ranking import Standing, advice
from core.studies.store import Study
from core.studies.summary import attacked_scores, clean_scores, curve_scores, radii
from dashboard.figures.samples import spreads
from dashboard.words import decimal, listed, percent, setting, title

_HOLDS = 0.9  # of clean accuracy


def overview(study: Study, ranked: list[Standing], epsilon: float) -> str:
    best, base = ranked[0], next(each for each in ranked if each.regime == BASELINE)
    clean, robust = percent(best.clean.accuracy.mean()), percent(best.worst.accuracy.mean())
    if best.worst.accuracy.mean() < 0.5 * best.clean.accuracy.mean():
        most = max(each.worst.accuracy.mean() for each in ranked)
        return (
            f"None holds at {setting(study, epsilon)}: the best keeps {percent(most)} accuracy "
            f"under the audit, and the baseline falls from {percent(base.clean.accuracy.mean())} "
            f"to {percent(base.worst.accuracy.mean())}."
        )
    ties = advice(ranked)["overall"].ties
    lead = f"{title(best.regime)} leads" + (
        f", within the interval of {listed(map(title, ties))}" if ties else ""
    )
    against = (
        "" if best is base else f", where the baseline keeps {percent(base.worst.accuracy.mean())}"
    )
    return (
        f"{lead}: {clean} accuracy on clean traffic, and {robust} under the worst attack found at "
        f"epsilon {epsilon:g}{against}."
    )


def performance(study: Study, epsilon: float) -> str:
    clean, attacked = (
        clean_scores(study, BASELINE),
        attacked_scores(study, BASELINE, epsilon, "pgd"),
    )
    f1 = np.where(clean.support[0] > 0, clean.f1.mean(0), np.nan)
    best, worst, classes = np.nanargmax(f1), np.nanargmin(f1), study.schema.classes
    return (
        f"The baseline does best on {classes[best]} (F1 {f1[best]:.2f}) and worst on "
        f"{classes[worst]} ({f1[worst]:.2f}); PGD at epsilon {epsilon:g} takes its macro-F1 from "
        f"{decimal(clean.macro_f1.mean())} to {decimal(attacked.macro_f1.mean())}."
    )


def robustness(study: Study) -> str:
    def reach(regime: str) -> tuple[int, float]:
        accuracy = curve_scores(study, regime).accuracy.mean(0)
        level = int((accuracy >= _HOLDS * accuracy[0]).sum()) - 1
        return level, accuracy[level]

    networks = [regime for regime in study.regimes if not REGIMES[regime].classical]
    best, grid = max(networks, key=reach), radii(study)
    level, usual = reach(best)[0], reach(BASELINE)[0]
    if level == usual:
        return (
            "Under the audit, no network keeps nine tenths of its clean accuracy past epsilon "
            f"{grid[level]:g}, which the baseline reaches too."
        )
    return (
        f"Under the audit, {title(best)} keeps nine tenths of its clean accuracy up to epsilon "
        f"{grid[level]:g}, and the baseline up to {grid[usual]:g}."
    )


def samples(study: Study) -> str:
    moves = {
        kind: np.mean([p.displacement for p in pieces]) for kind, pieces in spreads(study).items()
    }
    if not moves:
        return "No regime of this study adds rows once and for all, so only the original rows show."
    told = [
        f"{moves[kind]:.3f} ({ADDITIONS[kind]})"
        for kind in sorted(moves, key=lambda kind: moves[kind])
    ]
    return (
        "On the first two principal components, the mean distance from the source is "
        f"{listed(told)}."
    )


def explanations(study: Study) -> str:
    def leading(regime: str, count: int) -> list[str]:
        order = np.argsort(ranks(importances(study, regime).mean(0)))
        return [study.encoder.features[index] for index in order[:count]]

    text, others = (
        f"The baseline leans most on {listed(leading(BASELINE, 3))}",
        [r for r in study.regimes if r != BASELINE],
    )
    if not others:
        return f"{text}."
    top = leading(BASELINE, 10)
    kept = {regime: len(set(leading(regime, 10)) & set(top)) for regime in others}
    least = min(kept, key=lambda regime: kept[regime])
    return (
        f"{text}; every other regime shares at least {kept[least]} of its top {len(top)} features."
    )


def dataset(facts: Facts) -> str:
    totals, schema = np.sum(list(facts.class_counts.values()), 0), facts.schema
    inputs = sum(feature.modelled for feature in schema.features)
    return (
        f"{facts.about.title} has {totals.sum():,} flows of {len(totals)} classes, with {inputs} "
        f"features; the rarest class is {schema.classes[totals.argmin()]}, with {totals.min():,}."
    )


def attack(outcome: Outcome) -> str:
    before, after = outcome.before, outcome.after
    return (
        f"Under {outcome.setting}, {title(outcome.order.regime)} goes from "
        f"{percent(float(before.accuracy))} to "
        f"{percent(float(after.accuracy))} accuracy, and {percent(float(after.evasion_rate))} of "
        "attack flows pass "
        f"as benign, against {percent(float(before.evasion_rate))} before."
    )
