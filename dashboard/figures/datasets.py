"""Tables that describe a dataset, and a scored file."""

import pandas as pd
import plotly.graph_objects as go

from core.data.dataset import About
from core.data.roles import relations, roles
from core.data.schema import Schema
from core.studies.live.tally import Tally
from core.studies.results.facts import DatasetFacts
from dashboard import words
from dashboard.figures.base import (
    NARROW,
    TIGHT,
    Chart,
    axis,
    bars,
    class_colours,
    figure,
    named_axis,
)


def classes_chart(facts: DatasetFacts) -> Chart:
    schema = facts.schema
    counts = facts.class_counts
    overlap = facts.overlap
    table = pd.DataFrame(
        {"Class": schema.classes, **{split.capitalize(): n for split, n in counts.items()}}
    )
    totals = table.iloc[:, 1:].sum(axis=1)
    told = [
        f"{total:,}  ({' / '.join(f'{n[i]:,}' for n in counts.values())})"
        for i, total in enumerate(totals)
    ]
    unit = "Flows (training / validation / test)"
    if NARROW.get():
        told = [f"{total:,}" for total in totals]
        unit = "Flows"
    drawn = _class_bars(schema, list(totals), told, unit)
    caption = (
        f"{schema.benign} is the benign class. {words.count(overlap, 'test flow')} also "
        f"{'occurs' if overlap == 1 else 'occur'} in training."
    )
    return Chart("Classes", caption, table, drawn)


def features_table(schema: Schema) -> Chart:
    moves = roles(schema)
    table = pd.DataFrame(
        {
            "Feature": f.name,
            "Kind": f"{len(f.categories)} categories" if f.kind == "categorical" else f.kind,
            "A realistic attacker": moves[f.name],
            "Unit": f.unit,
            "Meaning": f.about,
        }
        for f in schema.features
        if f.modelled
    )
    rules = "; ".join(relations(schema))
    return Chart(
        f"{len(table)} features", f"Rules that changed flows obey: {rules}." if rules else "", table
    )


def loading_table(about: About) -> Chart:
    rows = [
        *(("Column left out", f"{column}: {why}", "") for column, why in about.left_out.items()),
        *(("Rows dropped", why, f"{count:,}") for why, count in about.dropped.items()),
        *(("Treated", what, f"{count:,}") for what, count in about.repairs.items()),
        *(("Note", note, "") for note in about.notes),
    ]
    table = pd.DataFrame(
        rows or [("Note", "Nothing was dropped or changed.", "")], columns=["What", "Why", "Count"]
    )
    return Chart("What loading dropped or changed", "", table)


def predictions_chart(schema: Schema, tally: Tally) -> Chart:
    counts = [tally.predictions[name] for name in schema.classes]
    drawn = _class_bars(schema, counts, [f"{count:,}" for count in counts], "Flows")
    return Chart(
        "Verdicts", "", pd.DataFrame({"Prediction": schema.classes, "Flows": counts}), drawn
    )


def hosts_table(tally: Tally) -> Chart:
    pairs = pd.DataFrame(
        [(*pair, n) for pair, n in tally.alerts.most_common()], columns=["Host", "Class", "Alerts"]
    )
    table = pairs.groupby("Host", as_index=False, sort=False).agg(
        Alerts=("Alerts", "sum"), Mostly=("Class", "first")
    )
    return Chart(
        "Alerts by host",
        "By each flow's source.",
        table.sort_values("Alerts", ascending=False, kind="stable"),
    )


def strange_table(tally: Tally) -> Chart:
    kinds = {"Unseen category": tally.unseen, "Outside the training range": tally.outside}
    rows = [
        (name, what, count) for what, found in kinds.items() for name, count in found.most_common()
    ]
    caption = (
        "A detector sees an unseen category as none, and a value out of range as the nearest in "
        "range."
    )
    return Chart(
        "Values that training never saw",
        caption,
        pd.DataFrame(rows, columns=["Feature", "What", "Cells"]),
    )


def _class_bars(schema: Schema, counts: list[int], texts: list[str], unit: str) -> go.Figure:
    x = axis(unit, range=[0, 1.35 * max(1, *counts)])
    y = named_axis(schema.classes, down=True)
    return figure(
        bars(counts, texts, class_colours(schema)),
        60 + 28 * len(counts),
        xaxis=x,
        yaxis=y,
        margin=TIGHT,
    )
