"""Charts that compare regimes by their headline scores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.metrics import Estimate, Scores
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.results.ranking import Ranking
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import NARROW, Chart, Panels, axis, bars, colour_of, named_axis
from dashboard.figures.tables import readable, with_margins

POINTS = "points"  # the `spec` of a difference of rates
_CLEAN = ("accuracy", "weighted_f1", "macro_f1", "false_alarm_rate")


@dataclass(frozen=True)
class Measure:
    """One panel of `by_regime`. `values` gives a regime's value for each seed, or none."""

    name: str
    values: Callable[[str], Array | None]
    spec: str = ".1%"
    top: float | None = 1.0  # of the axis; None fits it to the values
    absent: str = ""  # is written where a regime has no value

    def text(self, value: float) -> str:
        if self.spec == POINTS:
            return words.points(value)
        return words.percent(value) if self.spec == ".1%" else format(value, self.spec)

    def ticks(self, low: float, high: float) -> dict[str, Any]:
        """For an axis that holds values from `low` to `high`: 0, and round values up to each."""
        if self.top == 1:
            values = [0, 0.5, 1]
        else:
            step = _round_step(max(-low, high))
            values = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
        if self.spec == POINTS:
            return {"tickvals": values, "ticktext": [f"{100 * value:g}" for value in values]}
        return {"tickvals": values, "tickformat": "~%" if self.spec.endswith("%") else ",~r"}


def by_regime(
    title: str,
    caption: str,
    regimes: Sequence[str],
    measures: Sequence[Measure],
    bar: int = 27,
    better: int = 0,
) -> Chart:
    """A panel of bars for each measure, a bar for each regime."""
    panels = Panels([m.name for m in measures], len(measures), gap=0.06)
    axes = []
    rows: list[dict[str, object]] = [{"Detector": words.title(regime)} for regime in regimes]
    for panel, measure in enumerate(measures):
        found = [measure.values(regime) for regime in regimes]
        values = [
            Estimate(np.nan, np.nan) if v is None or not len(v) else Estimate.of(v) for v in found
        ]
        texts = [measure.absent if np.isnan(v.mean) else measure.text(v.mean) for v in values]
        panels.add(panel, *bars(values, texts, [colour_of(regime) for regime in regimes]))
        means, margins = np.nan_to_num([[v.mean, v.margin] for v in values]).T
        low = min(0.0, (means - margins).min()) if measure.top is None else min(0.0, means.min())
        high = max(measure.top or 1e-3, (means + margins).max())
        room = (high - low) * (0.34 if NARROW.get() else 0.08 * len(measures) + 0.02)
        ticks = measure.ticks(low, high)
        axes.append(axis(range=[low, high + room], zeroline=bool(low < 0), tickangle=0, **ticks))
        for row, value in zip(rows, values, strict=True):
            row[measure.name] = value
    names = named_axis([words.title(regime) for regime in regimes], down=True)
    drawn = panels.figure(bar * len(regimes), axes, names, foot=30, barmode="overlay")
    formats = {measure.name: measure.text for measure in measures}
    return Chart(title, caption, with_margins(rows), drawn, formats=formats, better=better)


def clean_chart(ranking: Ranking) -> Chart:
    scores = {regime: ranking.standings[regime].clean for regime in ranking.study.regimes}
    return clean_scores_chart(ranking.study, scores, _weighting(ranking))


def clean_scores_chart(study: Study, scores: Mapping[str, Scores], note: str = "") -> Chart:
    caption = (
        f"{sum(study.manifest.class_counts['test']):,} test flows. {words.over_seeds(study)}"
        f"{words.alerts_note(study)}{note}"
    )

    def measure(metric: str) -> Measure:
        spec = ".3f" if metric.endswith("f1") else ".1%"
        top = None if "rate" in metric else 1.0
        return Measure(
            words.METRICS[metric], lambda regime: getattr(scores[regime], metric), spec, top
        )

    return by_regime("On clean traffic", caption, list(scores), [measure(m) for m in _CLEAN])


def attacked_chart(ranking: Ranking) -> Chart:
    of = ranking.standings
    return by_regime(
        "Under attack",
        f"The worst attack found for each flow, at {_audit_setting(ranking)}",
        list(ranking.study.regimes),
        [
            Measure("Audited accuracy", lambda regime: of[regime].worst.accuracy),
            Measure("Proven accuracy", lambda regime: of[regime].proven, absent=words.NO_PROOF),
            Measure("Evasion, clean", lambda regime: of[regime].clean.evasion_rate),
            Measure("Evasion, attacked", lambda regime: of[regime].worst.evasion_rate),
        ],
    )


def ranking_table(ranking: Ranking) -> Chart:
    rows = [
        {
            "Rank": str(place) if each.is_ranked else "–",
            "Detector": words.title(each.regime),
            "Overall": Estimate.of(each.overall),
            "Clean macro-F1": Estimate.of(each.clean.macro_f1),
            "Clean accuracy": Estimate.of(each.clean.accuracy),
            "Audited accuracy": Estimate.of(each.worst.accuracy),
            "Proven accuracy": None if each.proven is None else Estimate.of(each.proven),
            "False alarms": Estimate.of(each.clean.false_alarm_rate),
        }
        for place, each in enumerate(ranking.standings.values(), 1)
    ]
    if not all(each.is_ranked for each in ranking.standings.values()):
        for row, each in zip(rows, ranking.standings.values(), strict=True):
            row["Not ranked, since it"] = words.why_unranked(each)
    decimals = dict.fromkeys(("Overall", "Clean macro-F1"), words.decimal)
    shown = readable(rows, words.percent, **decimals).fillna(words.NO_PROOF)
    caption = (
        "Overall is the geometric mean of clean macro-F1, audited accuracy and 1 − false alarms, "
        f"at {_audit_setting(ranking)}"
    )
    return Chart("Ranking", caption, with_margins(rows), display=shown)


def differences_chart(ranking: Ranking) -> Chart:
    study = ranking.study
    of = ranking.standings

    def change(name: str, side: str, metric: str, spec: str = POINTS) -> Measure:
        def values(regime: str) -> Array:
            both = {r: getattr(getattr(of[r], side), metric) for r in (regime, BASELINE)}
            return ranking.differences(both, regime, BASELINE)

        return Measure(name, values, spec, None)

    pairing = "Paired by seed"
    if study.manifest.own_models:
        pairing += "; your own models are set against each of the baseline's seeds"
    return by_regime(
        "Difference from the baseline",
        f"{pairing}. A difference whose interval crosses zero is inconclusive. "
        f"{words.over_seeds(study)} Audited at {_audit_setting(ranking)}",
        [regime for regime in study.regimes if regime != BASELINE],
        [
            change("Accuracy, in points", "clean", "accuracy"),
            change("Macro-F1", "clean", "macro_f1", "+.3f"),
            change("False alarms, in points", "clean", "false_alarm_rate"),
            change("Audited accuracy, in points", "worst", "accuracy"),
        ],
    )


def _round_step(most: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is at most `most`."""
    power = 10.0 ** math.floor(math.log10(most))
    return next(factor * power for factor in (5, 2, 1) if factor * power <= most * (1 + 1e-9))


def _audit_setting(ranking: Ranking) -> str:
    study = ranking.study
    epsilon = ranking.epsilon
    return (
        f"{words.setting(study, epsilon)}.{words.audit_note(study, epsilon)}{_weighting(ranking)}"
    )


def _weighting(ranking: Ranking) -> str:
    if not ranking.reweighted:
        return ""
    return " Approximate: reweighted to the class shares of Al-Essa et al."
