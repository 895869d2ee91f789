"""Charts and sentences about one flow."""

import numpy as np
import pandas as pd

from core.explain.local import Attribution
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
    return Chart("Each detector's verdict", caption, table, drawn)


def waterfall_chart(flow: Flow, regime: str, method: str, found: Attribution) -> Chart:
    study = flow.lab.study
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
    y = named_axis(["An average flow", *names, "All other features", "This flow"], down=True)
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
        ("SHAP waterfall", "The points that each feature adds, averaged over many orders.")
        if method == "shap"
        else ("DALEX break-down", "The points that each feature adds, the most telling first.")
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


def changes_table(flow: Flow) -> Chart:
    """The features in which a changed flow differs from its original."""
    original = flow.original
    rows = [
        (
            f.name,
            words.amount(original.value(f.name), f.unit),
            words.amount(flow.value(f.name), f.unit),
            f.about,
        )
        for f in flow.lab.study.schema.features
        if original.value(f.name) != flow.value(f.name)
    ]
    table = pd.DataFrame(rows, columns=["Feature", "Before", "After", "Meaning"])
    caption = "The features are worked out from the moves. No such traffic was sent."
    return Chart("What the moves change", caption, _without_blanks(table))


def beside_benign_table(flow: Flow, benign: Flow, names: list[str]) -> Chart:
    """Some features of a flow, beside those of a benign one."""
    schema = flow.lab.study.schema
    table = pd.DataFrame(
        {
            "Feature": name,
            "This flow": words.amount(flow.value(name), schema[name].unit),
            "A typical benign flow": words.amount(benign.value(name), schema[name].unit),
            "Meaning": schema[name].about,
        }
        for name in names
    )
    caption = "Of the features in which the two differ, those that the detector leans on most."
    return Chart("One flow", caption, _without_blanks(table))


def _without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """Imported features may have no stated meaning."""
    return table if table["Meaning"].any() else table.drop(columns="Meaning")
