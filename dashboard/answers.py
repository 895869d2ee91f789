"""The one-sentence answers that open the results pages and the report, computed from results."""

from dataclasses import dataclass

import numpy as np

from core.models.regimes import BASELINE
from core.studies.live.outcome import AttackOutcome
from core.studies.live.stored_attack import StoredAttack, StoredShaping
from core.studies.results.facts import DatasetFacts
from core.studies.results.importances import leading_features
from core.studies.results.ranking import Pick, Ranking, rank
from core.studies.results.scores import attacked_scores, clean_scores, curve_scores, radii
from core.studies.results.training import added_flows
from core.studies.store import Study
from dashboard.words import decimal, listed, percent, setting, title, why_unranked

DEPLOY = "What should I deploy?"
AS_THE_PAPERS = "Which regime holds within an epsilon?"
_MOST = 0.9  # of clean accuracy
_NOTHING = 0.005  # accuracy, under attack or proven
_AIMS = {
    "clean": ("Best on clean traffic", "macro-F1", decimal),
    "robust": ("Best under attack", "audited", percent),
    "proven": ("Best guarantee", "proven", percent),
    "quiet": ("Fewest false alarms", "false alarms", percent),
}


@dataclass(frozen=True)
class Card:
    """The best regime for one aim."""

    label: str
    term: str  # in `words.TERMS`
    regime: str
    lines: tuple[str, ...]


def about_epsilon(study: Study) -> str:
    text = "The papers' view: every feature may move by a share of its range, in benign flows too."
    if study.recipe.attacker.threat == "realistic":
        return "What the sender controls may move by a share of its range, in benign flows too."
    return f"{text} The attacked rows are not possible flows."


def overview(ranking: Ranking) -> str:
    first = ranking.picks["overall"]
    strongest = ranking.picks["robust"]
    if first is None or strongest is None:
        return "No ranked detector tells attacks from benign flows, so none can be advised."
    baseline = ranking.baseline
    if not any(each.holds for each in ranking.standings.values() if each.is_ranked):
        return " ".join(
            [
                f"No ranked detector holds at {setting(ranking.study, ranking.epsilon)}: the best "
                f"keeps {percent(strongest.value.mean)} accuracy under the worst attack found, and "
                f"the baseline falls from {percent(baseline.clean.accuracy.mean())} to "
                f"{percent(baseline.worst.accuracy.mean())}.",
                *_passed_over(ranking, strongest),
            ]
        )
    leader = ranking.standings[first.regime]
    opening = f"{title(first.regime)} leads, with"
    if first.ties:
        tied = listed(map(title, (first.regime, *first.ties)))
        opening = f"{tied} are tied. {title(first.regime)} has"
    text = (
        f"{opening} {percent(leader.clean.accuracy.mean())} accuracy on clean traffic, and "
        f"{percent(leader.worst.accuracy.mean())} under the worst attack found at epsilon "
        f"{ranking.epsilon:g}"
    )
    if leader is not baseline:
        text += f", where the baseline keeps {percent(baseline.worst.accuracy.mean())}"
    if leader.holds and strongest.regime in (first.regime, *first.ties):
        return f"{text}."
    text += f". {title(strongest.regime)} keeps more: {percent(strongest.value.mean)}"
    return f"{text}, but does worse on clean traffic." if leader.holds else f"{text}."


def cards(ranking: Ranking) -> list[Card]:
    found = []
    for aim, (label, term, say) in _AIMS.items():
        pick = ranking.picks[aim]
        if pick is None:
            found.append(Card(label, term, "None", ("No regime can be advised.",)))
            continue
        figure = f"{say(pick.value)} {term}"
        if aim in ("robust", "proven") and pick.value.mean < _NOTHING:
            lines = (f"At best {figure}.", *_passed_over(ranking, pick))
            found.append(Card(label, term, "None", lines))
            continue
        seeds = ranking.study.regimes[pick.regime]
        if aim == "proven" and seeds > 1:
            figure += f", the mean of {seeds} models' own guarantees"
        ties = [f"Tied with {listed(map(title, pick.ties))}."] if pick.ties else []
        lines = (f"{figure}.", *ties, *_passed_over(ranking, pick))
        found.append(Card(label, term, title(pick.regime), lines))
    return found


def _passed_over(ranking: Ranking, pick: Pick) -> list[str]:
    """Why the regimes with a better figure in the charts are not the pick."""
    return [
        f"{title(name)} looks better, but {why_unranked(ranking.standings[name])}."
        for name in pick.passed_over
    ]


def performance(study: Study, epsilon: float) -> str:
    clean = clean_scores(study, BASELINE)
    attacked = attacked_scores(study, BASELINE, epsilon, "pgd")
    f1 = np.where(clean.support[0] > 0, clean.f1.mean(0), np.nan)
    best = np.nanargmax(f1)
    worst = np.nanargmin(f1)
    classes = study.schema.classes
    return (
        f"The baseline does best on {classes[best]} (F1 {f1[best]:.2f}) and worst on "
        f"{classes[worst]} ({f1[worst]:.2f}); PGD at epsilon {epsilon:g} takes its macro-F1 from "
        f"{decimal(clean.macro_f1.mean())} to {decimal(attacked.macro_f1.mean())}."
    )


def robustness(study: Study) -> str:
    def reach(regime: str) -> tuple[int, float]:
        accuracy = curve_scores(study, regime).accuracy.mean(0)
        level = int((accuracy >= _MOST * accuracy[0]).sum()) - 1
        return level, accuracy[level]

    standings = rank(study, study.recipe.attacker.epsilon).standings
    ranked = [regime for regime in study.regimes if standings[regime].is_ranked]
    if not ranked:
        return "No ranked detector tells attacks from benign flows, even on clean traffic."
    best = max(ranked, key=reach)
    grid = radii(study)
    level = reach(best)[0]
    usual = reach(BASELINE)[0]
    if level <= usual:
        return (
            "Under the audit, no ranked detector keeps nine tenths of its clean accuracy past "
            f"epsilon {grid[level]:g}, which the baseline reaches too."
        )
    return (
        f"Under the audit, {title(best)} keeps nine tenths of its clean accuracy up to epsilon "
        f"{grid[level]:g}, and the baseline up to {grid[usual]:g}."
    )


def samples(study: Study, epsilon: float | None = None) -> str:
    added = added_flows(study, epsilon)
    if not added:
        return "No detector of this study was trained on a fixed set of added flows."
    moves = sorted((np.mean([s.displacement for s in each.seeds]), each.title) for each in added)
    text = (
        "On the first two principal components, a flow moves on average by "
        f"{listed(f'{distance:.3f} ({name})' for distance, name in moves)}."
    )
    if all(each.epsilon is None for each in added):
        return text
    return f"{text} The detectors were trained at epsilon {study.recipe.attacker.epsilon:g}."


def explanations(study: Study) -> str:
    top = leading_features(study, BASELINE, 10)
    if not top:
        return "Shuffling any one feature leaves the baseline's loss as it is."
    text = f"The baseline leans most on {listed(top[:3])}"
    shared = [
        len(set(leading_features(study, regime, len(top))) & set(top))
        for regime in study.regimes
        if regime != BASELINE
    ]
    if not shared:
        return f"{text}."
    return (
        f"{text}; every other regime shares at least {min(shared)} of its top {len(top)} features."
    )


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


def dataset(facts: DatasetFacts) -> str:
    totals = np.sum(list(facts.class_counts.values()), 0)
    schema = facts.schema
    inputs = sum(feature.modelled for feature in schema.features)
    return (
        f"{facts.about.title} has {totals.sum():,} flows of {len(totals)} classes, with {inputs} "
        f"features; the rarest class is {schema.classes[totals.argmin()]}, with {totals.min():,}."
    )


def attack(outcome: AttackOutcome | StoredAttack) -> str:
    before, after = outcome.before, outcome.after
    return (
        f"Under {outcome.setting}, {title(outcome.request.regime)} goes from "
        f"{percent(float(before.accuracy))} to "
        f"{percent(float(after.accuracy))} accuracy, and {percent(float(after.evasion_rate))} of "
        "attack flows pass "
        f"as benign, against {percent(float(before.evasion_rate))} before."
    )


def stored_shaping(stored: StoredShaping) -> str:
    found = stored.chosen
    return (
        f"Under {stored.setting}, {title(stored.regime)} catches {percent(found.attacked[0])} of "
        f"attack flows, against {percent(found.clean[0])} unchanged, with false alarms on "
        f"{percent(found.false_alarms[0])} of benign flows."
    )
