"""What the Overview answers within an epsilon, and its cards."""

from dataclasses import dataclass

from core.studies.results.ranking import Pick, Ranking
from core.studies.store import Study
from dashboard.words import decimal, listed, percent, setting, title, why_unranked

DEPLOY = "What should I deploy?"
AS_THE_PAPERS = "Which detector holds within an epsilon?"
WHICH = "Which detector should I use, and why?"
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
    how = "by up to epsilon, a share of its range, in benign flows too."
    if study.recipe.attacker.threat == "realistic":
        return f"Here the attacker may move each feature that a sender controls {how}"
    return (
        f"Research papers ask this instead. Their attacker may move every feature {how} "
        "The results are not possible flows."
    )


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
            found.append(Card(label, term, "None", ("No detector can be advised.",)))
            continue
        measure = f"{term} accuracy" if aim in ("robust", "proven") else term
        figure = f"{say(pick.value)} {measure}"
        if aim in ("robust", "proven") and pick.value.mean < _NOTHING:
            lines = (f"At best {figure}.", *_passed_over(ranking, pick))
            found.append(Card(label, term, "None", lines))
            continue
        seeds = ranking.study.regimes[pick.regime]
        if aim == "proven" and seeds > 1:
            figure += f", the mean of {seeds} seeds' own guarantees"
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
