"""Charts and sentences about one flow."""

import numpy as np
import pandas as pd

from core.studies.live.flow import Flow
from dashboard import words
from dashboard.figures.base import (
    BLUE,
    GREY,
    ORANGE,
    TIGHT,
    Chart,
    axis,
    cells,
    class_colours,
    figure,
    line,
    named_axis,
    rate_axis,
)

_STEPS = 9


def verdicts_chart(flow: Flow, chosen: str) -> Chart:
    study = flow.lab.study
    classes = study.schema.classes
    shown = flow.lab.at_hand(chosen)
    regimes = [*map(words.title, shown)]
    if any(map(study.alerts_only, shown)):
        classes = (*classes, "Any attack")
    found = np.full((len(classes), len(shown)), np.nan)
    text = [[""] * len(shown) for _ in classes]
    hover = [[""] * len(shown) for _ in classes]
    for column, regime in enumerate(shown):
        probabilities = flow.probabilities(regime)
        verdict = flow.verdict(regime)
        for index in words.verdict_names(study, regime):
            is_alert = study.alerts_only(regime) and index != study.schema.benign_index
            row = -1 if is_alert else index
            p = found[row, column] = probabilities[index]
            usual = f"{p:.0%}" if p >= 0.005 else ""
            text[row][column] = f"<b>{p:.0%}</b>" if index == verdict else usual
            hover[row][column] = f"{regimes[column]}: {classes[row]} {p:.2%}"
    names = [f"{name} (label)" if index == flow.y else name for index, name in enumerate(classes)]
    drawn = figure(
        cells(found, text, hover),
        40 + 24 * len(classes),
        xaxis=named_axis(regimes, side="top"),
        yaxis=named_axis(names, down=True),
    )
    table = pd.DataFrame({"Class": classes, **dict(zip(regimes, found.T, strict=True))})
    absent = [words.title(regime) for regime in study.regimes if regime not in shown]
    caption = f"{words.listed(absent)}: shown only while chosen above." if absent else ""
    return Chart("Each regime's verdict", caption, table, drawn)


def waterfall_chart(flow: Flow, regime: str, method: str) -> Chart:
    study = flow.lab.study
    found = flow.attribution(regime, method)
    features = study.encoder.features
    verdict = words.verdict(study, regime, flow.verdict(regime))
    order = np.argsort(-np.abs(found.values), kind="stable")
    values = [*found.values[order[:_STEPS]], found.values[order[_STEPS:]].sum()]
    names = [f"{features[i]} = {words.amount(flow.value(features[i]))}" for i in order[:_STEPS]]
    levels = found.base + np.cumsum([0, *values])
    trace = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(len(values) + 2)),
        "base": [0, *levels[:-1], 0],
        "x": [found.base, *values, levels[-1]],
        "marker": {"color": [GREY, *(ORANGE if value > 0 else BLUE for value in values), GREY]},
        "hoverinfo": "skip",
    }
    ends = [found.base, *np.maximum(levels[:-1], levels[1:]), levels[-1]]
    text = [
        f" {found.base:.0%}",
        *(f" {100 * value:+.1f}" for value in values),
        f" {levels[-1]:.0%}",
    ]
    figures = {
        "type": "scatter",
        "mode": "text",
        "x": ends,
        "y": trace["y"],
        "text": text,
        "textposition": "middle right",
        "textfont": {"size": 11},
        "hoverinfo": "skip",
        "cliponaxis": False,
    }
    x = axis(
        f"Probability of {verdict}",
        range=[min(0, levels.min()), 1.2 * max(1, levels.max())],
        tickvals=[0, 0.5, 1],
        tickformat=".0%",
    )
    y = named_axis(["Background flows", *names, "All other features", "This flow"], down=True)
    drawn = figure(
        [trace, figures],
        60 + 26 * len(text),
        xaxis=x,
        yaxis=y,
        showlegend=False,
        margin=TIGHT,
    )
    table = pd.DataFrame(
        {
            "Feature": [features[i] for i in order],
            "Value": [str(flow.value(features[i])) for i in order],
            "Contribution": found.values[order],
        }
    )
    title, caption = (
        ("SHAP waterfall", "Each feature's share, averaged over orders.")
        if method == "shap"
        else ("DALEX break-down", "Features fixed one by one, the most telling first.")
    )
    return Chart(title, caption, table, drawn)


def profile_chart(flow: Flow, regime: str, name: str) -> Chart:
    study, (values, probabilities) = flow.lab.study, flow.profile(regime, name)
    feature = study.schema[name]
    own = flow.raw[study.schema.position[name]]
    if feature.kind == "categorical":
        shown: list = [feature.categories[int(value)] for value in values]
        places = np.arange(len(values))
        x = named_axis(shown, name, tickangle=-60, tickfont={"size": 10})
    else:  # as the model sees the feature, labelled in raw units
        column = study.encoder.groups[name]
        shown = list(values)
        places = study.encoder.scale(values, column)
        ticks = np.unique(np.searchsorted(places, np.linspace(0, 1, 6)).clip(0, len(values) - 1))
        x = axis(
            f"{name} ({feature.unit})" if feature.unit else name,
            tickvals=places[ticks],
            ticktext=[words.amount(v) for v in values[ticks]],
        )
    style = {
        "mode": "markers" if feature.kind == "categorical" else "lines",
        "hovertemplate": "%{y:.1%}",
    }
    verdicts = words.verdict_names(study, regime)
    colours = class_colours(study.schema)
    traces = [
        line(places, probabilities[:, index], label, colours[index], **style)
        for index, label in verdicts.items()
    ]
    traces.append(
        line(
            [places[np.searchsorted(values, own)]] * 2,
            [0, 1],
            "This flow",
            GREY,
            "dot",
            hoverinfo="skip",
        )
    )
    table = pd.DataFrame({f"P({label})": probabilities[:, i] for i, label in verdicts.items()})
    table.insert(0, "Value", shown)
    caption = "Features that derive from it follow; all others stay."
    if feature.about:
        caption = f"{feature.about}. {caption}"
    return Chart(
        f"What if {name} were different?",
        caption,
        table,
        figure(traces, 340, xaxis=x, yaxis=rate_axis("Probability", 1.03)),
    )


def values_table(flow: Flow) -> Chart:
    original = flow.original
    features = flow.lab.study.schema.features
    table = pd.DataFrame(
        {"Feature": f.name, "Value": words.amount(flow.value(f.name), f.unit), "Meaning": f.about}
        for f in features
    )
    if flow is not original:
        before = [
            words.amount(original.value(f.name), f.unit)
            if original.value(f.name) != flow.value(f.name)
            else ""
            for f in features
        ]
        table.insert(2, "Before the edit", before)
    return Chart("The flow's features", "", table)


def counterfactual_sentence(flow: Flow, regime: str) -> str:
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


def _in_full(value: float, unit: str = "") -> str:
    """A number with all its digits, as it would be typed."""
    return f"{np.format_float_positional(value + 0.0, trim='-')} {unit}".strip()
