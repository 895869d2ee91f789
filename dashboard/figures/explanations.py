"""Charts of what each regime looks at."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.explain.ranks import TOP, ranks
from core.metrics import Estimate
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.results import importances
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import (
    BLUE,
    GREY,
    ORANGE,
    TIGHT,
    Chart,
    axis,
    bars,
    cells,
    colour_of,
    figure,
    named_axis,
)
from dashboard.figures.overview import Measure, by_regime
from dashboard.figures.tables import with_margins, written_as


def rank_chart(
    study: Study, label: int | None = None, regimes: Sequence[str] = (), top: int = TOP
) -> Chart:
    regimes = regimes or list(study.regimes)
    features = np.array(study.encoder.features)
    values = np.array([importances.importances(study, regime, label).mean(0) for regime in regimes])
    places = ranks(values).T
    order = [
        f
        for f in np.argsort(np.fmin(places, top + 5).mean(1), kind="stable")
        if (places[f] <= top).any()
    ]
    shown = places[order].reshape(-1, len(regimes))
    titles = [words.title(regime) for regime in regimes]
    text = [[_rank_text(rank, top) for rank in row] for row in shown]
    hover = [
        [
            f"{features[f]} in {title}: loss rises by {values[r, f]:.4f}. "
            f"{study.schema[features[f]].about}"
            for r, title in enumerate(titles)
        ]
        for f in order
    ]
    traces = cells(np.where(shown <= top, 1 - (shown - 1) / top, np.nan), text, hover)
    drawn = figure(
        traces,
        50 + 21 * len(order),
        xaxis=named_axis(titles, side="top"),
        yaxis=named_axis(list(features[order]), down=True),
    )
    rows = "training flows" if label is None else f"training flows of {study.schema.classes[label]}"
    caption = (
        f"Each feature is shuffled among the {rows} (DALEX permutation importance). Rank 1 "
        f"raises the loss most. Empty cells are outside the top {top}. A dash marks a feature of "
        "no effect, which has no rank."
    )
    table = pd.DataFrame(
        {
            "Feature": features,
            **{f"{t} rank": pd.array(p, "Int64") for t, p in zip(titles, places.T, strict=True)},
            **dict(zip(titles, values, strict=True)),
        }
    )
    return Chart(f"The top {top} features of each detector", caption, table, drawn)


def feature_bars(
    title: str,
    caption: str,
    unit: str,
    names: Sequence[str],
    values: Sequence[Estimate],
    colour: str | None,
    spec: str = ".3f",
    top: int = TOP,
) -> Chart:
    """The largest values by size. With no `colour`, each bar's shows its sign."""
    order = np.argsort([-abs(value.mean) for value in values], kind="stable")
    shown = [values[i] for i in order[:top]]
    colours = colour or [ORANGE if value.mean > 0 else BLUE for value in shown]
    ends = np.array([[v.mean + side * np.nan_to_num(v.margin) for side in (-1, 1)] for v in shown])
    low, high = min(0.0, *(v.mean for v in shown)), max(1e-9, ends.max())
    x = axis(
        unit, range=[low, high + 0.16 * (high - low)], tickformat="~%" if "%" in spec else "~r"
    )
    traces = bars(shown, [format(value.mean, spec) for value in shown], colours)
    drawn = figure(
        traces,
        60 + 22 * len(shown),
        xaxis=x,
        yaxis=named_axis([names[i] for i in order[:top]], down=True),
        margin=TIGHT,
    )
    return Chart(
        title,
        caption,
        with_margins({"Feature": names[i], unit: values[i]} for i in order),
        drawn,
        formats=written_as(spec, unit),
    )


def importance_chart(study: Study, regime: str, label: int | None = None) -> Chart:
    values = _estimates(importances.importances(study, regime, label))
    caption = f"A category's columns are shuffled together. {words.over_seeds(study)}"
    return feature_bars(
        f"DALEX importance: {words.title(regime)}",
        caption,
        "Rise in cross-entropy",
        study.encoder.features,
        values,
        colour_of(regime),
    )


def agreement_chart(study: Study) -> Chart:
    chance = (
        "The baseline's own bar is the agreement between two of its seeds: only a detector clearly "
        "below it has shifted."
        if study.regimes[BASELINE] > 1
        else "Train two or more seeds to see how far ranks move by chance alone."
    )
    return by_regime(
        "How far the ranks agree",
        f"Spearman correlation of feature ranks; 1 is the same order. {chance} Attacked flows are "
        "PGD's at the training epsilon.",
        list(study.regimes),
        [
            Measure(
                "With the baseline",
                lambda regime: importances.agreement_with_baseline(study, regime),
                ".2f",
            ),
            Measure(
                "Clean with attacked flows",
                lambda regime: importances.stability_under_attack(study, regime),
                ".2f",
            ),
            Measure(
                "DALEX with SHAP",
                lambda regime: importances.agreement_with_shap(study, regime),
                ".2f",
            ),
        ],
    )


def beeswarm_chart(study: Study, regime: str, label: int) -> Chart:
    shapley = importances.shapley(study, regime)
    features = np.array(study.encoder.features)
    order = np.argsort(-shapley.mean_size(label))[:TOP]
    own = shapley.y == label
    values = shapley.values[own][:, order].T
    percentiles = shapley.percentiles[own][:, order].T
    heights = np.array(
        [row + _swarm(each, float(np.ptp(values))) for row, each in enumerate(values)]
    )
    ordered = np.array([name not in study.encoder.categories for name in features[order]])
    bar = {
        "title": {"text": "Value's percentile", "side": "right"},
        "thickness": 8,
        "len": 0.6,
        "outlinewidth": 0,
    }
    shaded = {
        "color": percentiles[ordered].ravel(),
        "cmin": 0,
        "cmax": 100,
        "colorscale": [[0, BLUE], [0.5, "#B9AFA8"], [1, ORANGE]],
        "colorbar": bar,
    }
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": values[rows].ravel(),
            "y": heights[rows].ravel(),
            "marker": {"size": 5, "opacity": 0.8, **marker},
            "showlegend": False,
            "hovertemplate": "%{x:+.3f}<extra></extra>",
        }
        for rows, marker in ((ordered, shaded), (~ordered, {"color": GREY, "symbol": "diamond"}))
    ]
    name = study.schema.classes[label]
    drawn = figure(
        traces,
        60 + 22 * len(order),
        xaxis=axis("SHAP value (probability)", zeroline=True),
        yaxis=named_axis(list(features[order]), down=True),
        margin=TIGHT,
    )
    caption = (
        f"One dot for each of {int(own.sum())} training flows. Right of zero raises the "
        f"probability of {name}. Categories are grey."
    )
    table = pd.DataFrame(
        {
            "Rank": np.arange(1, len(order) + 1),
            "Feature": features[order],
            "Mean absolute SHAP value": shapley.mean_size(label)[order],
        }
    )
    return Chart(f"SHAP, top {len(order)}: {name}", caption, table, drawn)


def mean_local_chart(study: Study, regime: str, label: int) -> Chart:
    shapley = importances.shapley(study, regime)
    name = study.schema.classes[label]
    means = shapley.values[shapley.y == label].mean(0)
    base = shapley.base[label]
    caption = (
        f"Together they take the probability of {name} from {base:.0%} on background flows to "
        f"{base + means.sum():.0%} on its own. First seed."
    )
    return feature_bars(
        f"The mean explanation of {name}",
        caption,
        "Mean SHAP value",
        study.encoder.features,
        _estimates(means[None]),
        None,
        "+.3f",
    )


def participation_chart(study: Study, attack: str) -> Chart:
    values = _estimates(importances.participation(study, attack))
    caption = f"Against the baseline, {words.setting(study, study.recipe.attacker.epsilon)}."
    return feature_bars(
        f"Columns that {words.attack_title(attack)} moves",
        caption,
        "Share of test flows",
        study.encoder.columns,
        values,
        colour_of(attack),
        ".0%",
    )


def _rank_text(rank: float, top: int) -> str:
    if np.isnan(rank):
        return "–"
    return f"{rank:.0f}" if rank <= top else ""


def _estimates(values: Array) -> list[Estimate]:
    return [Estimate.of(column) for column in values.T]


def _swarm(values: Array, span: float) -> Array:
    """Offsets that fan out the points which would otherwise cover each other."""
    bins = np.rint(80 * values / (span or 1.0))
    turn = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets = np.ceil(turn / 2) * np.where(turn % 2, 1, -1)
    return offsets * min(0.08, 0.38 / max(1, np.abs(offsets).max()))
