"""Charts and sentences that set two studies side by side. A is the first, and B the second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.data.shaping.levers import ATTACKERS
from core.data.shaping.wording import what_it_may_do
from core.metrics import Estimate
from core.records import Array
from core.studies.results.alerts import alerts_at
from core.studies.results.scores import has_quick_audits, without_proofs
from core.studies.results.two_studies import HIGHER, INCONCLUSIVE, LOWER, SAME, Comparison, Pair
from dashboard import words
from dashboard.downloads import Source
from dashboard.figures.base import (
    BLUE,
    GREY,
    NARROW,
    REGIME,
    Chart,
    Panels,
    axis,
    figure,
    grouped_bars,
    line,
    named_axis,
    rate_axis,
)
from dashboard.figures.tables import with_margins

CLEAN = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "false_alarm_rate": "False alarms",
    "evasion_rate": "Evasion",
}
ATTACKED = {"accuracy": "Audited accuracy", "proven": "Proven accuracy", "evasion_rate": "Evasion"}
REAL_ATTACKER = {
    "attacked": "Attacks caught",
    "proven": "Provably caught",
    "false_alarms": "False alarms",
}
_DIFFERENCE = "B − A"
_COLOURS = {"A": GREY, "B": BLUE}
_ABSENT = "–"
_SETTINGS_TOLD = 4


@dataclass(frozen=True, eq=False)
class Figures:
    """One measure of every detector, in both studies."""

    title: str  # such as "Accuracy on clean traffic"
    pairs: list[Pair]
    note: str  # sentences on how it was measured
    is_rate: bool = True

    def value(self, value: Estimate | float) -> str:
        return words.percent(value) if self.is_rate else words.decimal(value)

    def change(self, difference: Estimate) -> str:
        scale, digits = (100, 1) if self.is_rate else (1, 3)
        text = f"{round(scale * difference.mean, digits) + 0.0:+.{digits}f}"
        if not np.isnan(difference.margin):
            text += f" ± {scale * difference.margin:.{digits}f}"
        return f"{text} points" if self.is_rate else text


def clean(both: Comparison, metric: str) -> Figures:
    note = f"{sum(both.first.manifest.class_counts['test']):,} test flows."
    note += "".join(dict.fromkeys(map(words.alerts_note, both.studies)))
    title = f"{CLEAN[metric]} on clean traffic"
    return Figures(title, both.clean(metric), note, is_rate=metric != "macro_f1")


def attacked(both: Comparison, metric: str, epsilon: float) -> Figures:
    title = f"{ATTACKED[metric]} at epsilon {epsilon:g}"
    return Figures(title, both.attacked(metric, epsilon), _audit_note(both, epsilon))


def real_attacker(both: Comparison, metric: str, budget: float, attacker: str) -> Figures:
    notes = [
        f"The sender may {what_it_may_do(both.first.schema, ATTACKERS[attacker])}.",
        f"Each detector alerts at a false-alarm budget of {100 * budget:g}%, set on validation "
        "flows; the test flows' false alarms can differ from it.",
    ]
    for letter, study in zip(_COLOURS, both.studies, strict=True):
        for regime in study.regimes:
            alerts = alerts_at(study, regime, budget, 0.0)
            notes += [*alerts.warnings, *(f"In {letter}, {note}" for note in alerts.notes)]
    title = f"{REAL_ATTACKER[metric]} against the {attacker} attacker"
    if metric == "false_alarms":
        title = f"False alarms at a budget of {100 * budget:g}%"
    pairs = both.real_attacker(metric, budget, attacker)
    return Figures(title, pairs, " ".join(dict.fromkeys(notes)))


def answer(figures: Figures) -> str:
    differences = {pair: found for pair in figures.pairs if (found := pair.difference)}
    if not differences:
        return f"{figures.title}: no detector has a figure that compares in both studies."

    def told(pair: Pair) -> str:
        return f"{words.title(pair.regime)} ({figures.change(differences[pair])})"

    clear = [
        f"{verdict.lower()} for {words.listed(map(told, pairs))}"
        for verdict in (HIGHER, LOWER)
        if (pairs := [pair for pair in differences if pair.verdict == verdict])
    ]
    unclear = [pair for pair in differences if pair.verdict == INCONCLUSIVE]
    if clear:
        rest = " The other differences are inconclusive." if unclear else ""
        return f"{figures.title}: B is {', and '.join(clear)}.{rest}"
    if not unclear:
        return f"{figures.title}: the same for every detector that compares."
    largest = max(unclear, key=lambda pair: abs(differences[pair].mean))
    why = "its interval spans zero"
    if np.isnan(differences[largest].margin):
        why = "one seed gives no interval"
    return (
        f"{figures.title}: no difference is conclusive. B differs most from A for "
        f"{told(largest)}, but {why}."
    )


def curves_answer(both: Comparison, metric: str) -> str:
    """The widest gap. It is picked from many, so it is never called conclusive."""
    gaps = [
        (found, pair, epsilon)
        for epsilon in both.epsilons
        for pair in both.attacked(metric, epsilon)
        if (found := pair.difference)
    ]
    if not gaps:
        return f"{ATTACKED[metric]}: no detector has a curve that compares in both studies."
    gap, pair, epsilon = max(gaps, key=lambda each: abs(each[0].mean))
    if not gap.mean:
        return f"{ATTACKED[metric]}: the two studies' curves are the same."
    doubt = " That gap is inconclusive." if pair.verdict == INCONCLUSIVE else ""
    return (
        f"{ATTACKED[metric]}: the curves are furthest apart for {words.title(pair.regime)} at "
        f"epsilon {epsilon:g}, where B is {100 * abs(gap.mean):.1f} points "
        f"{'above' if gap.mean > 0 else 'below'} A.{doubt}"
    )


def what_differs(both: Comparison) -> str:
    """The first few of `settings_table`, in a sentence."""
    settings = both.differing_settings()
    if not settings:
        return "A and B have the same settings."
    told = [f"{name.lower()} (A {a}; B {b})" for name, (a, b) in settings.items()]
    if len(told) > _SETTINGS_TOLD:
        told[_SETTINGS_TOLD - 1 :] = [f"{len(told) - _SETTINGS_TOLD + 1} more settings, below"]
    return f"They differ in {words.listed(told)}."


def source(both: Comparison) -> Source:
    """For downloads, whose captions must say what A and B are."""
    sentences = [Source.of_dataset(both.first.manifest.about).about]
    for letter, study in zip(_COLOURS, both.studies, strict=True):
        trained = words.setting(study, study.recipe.attacker.epsilon)
        sentences.append(f"{letter} is {study.name}: {words.seeds(study)}, trained at {trained}.")
    for letter, study in zip(_COLOURS, both.studies, strict=True):
        sentences += [f"In {letter}: {warning}" for warning in words.study_warnings(study)]
    return Source(both.first.name, " ".join(sentences))


def settings_table(both: Comparison) -> Chart:
    rows = [("Study", both.first.name, both.second.name)]
    rows += [(name, *values) for name, values in both.differing_settings().items()]
    caption = "Every other setting is the same." if rows[1:] else "Their settings are the same."
    table = pd.DataFrame(rows, columns=["Setting", *_COLOURS])
    return Chart("How the studies differ", caption, table, wrap=True)


def side_by_side(both: Comparison, figures: Figures) -> Chart:
    pairs = figures.pairs
    series: dict[str, tuple[Sequence[Estimate | float], Sequence[str], str]] = {}
    below = []
    ends = [1e-3]
    for letter, name in _legend(both).items():
        values = [_estimate(_sides(pair)[letter]) for pair in pairs]
        texts = ["" if np.isnan(value.mean) else figures.value(value.mean) for value in values]
        # An interval of few seeds can reach far past 0 and 1. It is drawn up to them.
        above = [Estimate(v.mean, float(np.minimum(v.margin, 1 - v.mean))) for v in values]
        below.append([np.minimum(value.margin, value.mean) for value in values])
        series[name] = (above, texts, _COLOURS[letter])
        ends += [np.nansum([value.mean, value.margin]) for value in above]
    traces = grouped_bars(series)
    for bar, margins in zip((t for t in traces if t["type"] == "bar"), below, strict=True):
        bar["error_x"] |= {"symmetric": False, "arrayminus": margins}
    x = axis(
        figures.title,
        range=[0, 1.25 * max(ends)],
        tickformat="~%" if figures.is_rate else "~r",
        **({"tickvals": [0, 0.5, 1]} if max(ends) > 0.5 else {}),
    )
    y = named_axis([words.title(pair.regime) for pair in pairs], down=True)
    drawn = figure(traces, 110 + 36 * len(pairs), xaxis=x, yaxis=y, barmode="overlay")
    if NARROW.get():  # the legend takes two lines
        drawn.update_layout(margin={"t": 52})
    table, shown = _tables(figures, [({}, pair) for pair in pairs])
    return Chart(figures.title, f"{figures.note} {_intervals(both)}", table, drawn, shown)


def curves(both: Comparison, metric: str, epsilon: float) -> Chart | None:
    """A panel for each detector that has a curve in both studies. None if there is none."""
    grid = both.epsilons
    by_epsilon = [both.attacked(metric, each) for each in grid]
    by_regime = {
        pairs[0].regime: pairs
        for pairs in zip(*by_epsilon, strict=True)
        if pairs[0].difference is not None
    }
    if not by_regime:
        return None
    panels = Panels([words.title(regime) for regime in by_regime], 3)
    for panel, pairs in enumerate(by_regime.values()):
        here = [grid.index(epsilon)] * 2
        panels.add(panel, line(here, [0, 1], "", GREY, "dot", showlegend=False, hoverinfo="skip"))
        for letter, name in _legend(both).items():
            values = [_estimate(_sides(pair)[letter]) for pair in pairs]
            curve = line(
                list(range(len(grid))),
                [value.mean for value in values],
                name,
                _COLOURS[letter],
                "solid" if letter == "A" else "dash",
                error_y={"array": [v.margin for v in values], "thickness": 1, "width": 0},
                text=[f"{each:g}" for each in grid],
                hovertemplate=f"{letter}: %{{y:.1%}} at epsilon %{{text}}<extra></extra>",
                showlegend=panel == 0,
            )
            panels.add(panel, curve)
    ticks = [f"{each:g}" for each in grid]
    x = named_axis(ticks, "Attack epsilon", range=[0, len(grid) - 1], tickangle=-45)
    y = rate_axis(ATTACKED[metric], 1.02, tickvals=[0, 0.5, 1])
    drawn = panels.figure(150, x, y, foot=65)
    figures = Figures(f"{ATTACKED[metric]} against epsilon", [], _audit_note(both, None))
    rows = [
        ({"Epsilon": each}, pair)
        for pairs in by_regime.values()
        for each, pair in zip(grid, pairs, strict=True)
    ]
    table, shown = _tables(figures, rows)
    caption = f"{figures.note} Epsilon 0 is clean. {_intervals(both)}"
    return Chart(figures.title, caption, table, drawn, shown)


def _tables(
    figures: Figures, rows: Sequence[tuple[dict[str, float], Pair]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """To download, and to read. Each row comes with any further columns that place it."""
    exact = []
    shown = []
    for place, pair in rows:
        sides = {letter: _estimate(values) for letter, values in _sides(pair).items()}
        difference = pair.difference
        change = _ABSENT if difference is None else figures.change(difference)
        if pair.verdict == SAME:
            difference = Estimate(0.0, np.nan)
            change = figures.change(difference)
        name = {REGIME: words.title(pair.regime)}
        verdict = {"B against A": pair.verdict}
        exact.append(name | place | sides | {_DIFFERENCE: difference or _estimate(None)} | verdict)
        shown.append(
            name
            | {column: f"{value:g}" for column, value in place.items()}
            | {k: _ABSENT if np.isnan(v.mean) else figures.value(v) for k, v in sides.items()}
            | {_DIFFERENCE: change}
            | verdict
        )
    return with_margins(exact), pd.DataFrame(shown)


def _sides(pair: Pair) -> dict[str, Array | None]:
    return {"A": pair.first, "B": pair.second}


def _estimate(values: Array | None) -> Estimate:
    return Estimate(np.nan, np.nan) if values is None else Estimate.of(values)


def _legend(both: Comparison) -> dict[str, str]:
    return {"A": f"A: {both.first.name}", "B": f"B: {both.second.name}"}


def _intervals(both: Comparison) -> str:
    seeds = f"A has {words.seeds(both.first)}, and B has {words.seeds(both.second)}"
    if any(max(study.regimes.values()) == 1 for study in both.studies):
        return f"{seeds}. A difference needs two seeds in each for an interval, and a verdict."
    return (
        f"{seeds}. Means, with 95% intervals; a difference whose interval (Welch's) spans zero is "
        "inconclusive. Each is tested alone, so among many a verdict can be chance."
    )


def _audit_note(both: Comparison, epsilon: float | None) -> str:
    """The threat model, and where the two audits are not alike. None is every epsilon."""
    notes = [f"Under the {both.first.recipe.attacker.threat} threat model."]
    for name, study in zip("AB", both.studies, strict=True):
        trained = study.recipe.attacker.epsilon
        if epsilon not in (0, trained) and has_quick_audits(study):
            notes.append(
                f"Away from epsilon {trained:g}, {name} holds a quick audit, which can flatter."
            )
    unproven = dict.fromkeys(name for study in both.studies for name in without_proofs(study))
    if unproven:
        notes.append(f"{words.listed(map(words.title, unproven))}: no proof, so perhaps flattered.")
    for letter, study in zip(_COLOURS, both.studies, strict=True):
        if note := words.sample_note(study, proofs=True) + words.alerts_note(study):
            notes.append(f"In {letter}:{note}")
    return " ".join(notes)
