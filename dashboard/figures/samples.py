"""Charts of the flows that regimes add to the training flows."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from core.explain.projection import Projection
from core.metrics import Estimate, whole_counts
from core.models.regimes import ADDITIONS
from core.records import Array
from core.studies.live.flow import flow_number
from core.studies.results.training import (
    AddedFlows,
    AddedSummary,
    added_flows,
    added_summaries,
    clouds,
    counterfactual_yield,
    projection,
    training_counts,
)
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import (
    GREY,
    Chart,
    Panels,
    Trace,
    axis,
    bars,
    class_colours,
    colour_of,
    faded,
    legend_entry,
    line,
    named_axis,
)
from dashboard.figures.tables import readable, with_margins, written_as

_LINES = 150
_PIXELS = (820, 250)  # of a row of panels, on a laptop
_FRAME = {"showline": True, "mirror": True, "linecolor": faded(GREY, 0.3)}
_REGIME_OF = {"cf": "cf-aug"}  # whose colour a kind of added flow takes
_DISTANCES = {  # each one's field of `AddedSummary`, and its format
    "Mean distance on PC1 and PC2": ("displacement", ".3f"),
    "Mean L1 distance, all features": ("distance", ".2f"),
    "Features changed (median)": ("features_changed", ".0f"),
}


def projection_chart(
    study: Study, classes: Collection[int], lines: bool, epsilon: float | None = None
) -> Chart:
    """The added flows as trained on. With `epsilon`, those that can follow it do, on axes that
    hold them at every epsilon."""
    original = projection(study)
    colours = class_colours(study.schema)
    added = added_flows(study, epsilon)
    sets: dict[str, Projection | AddedSummary] = {"Original": original}
    sets |= {each.title: each.seeds[0] for each in added}
    side_by_side = 2 if len(sets) in (2, 4) else 3
    panels = Panels(list(sets), side_by_side, 0.05)
    names = np.array(study.schema.classes)
    tables = []
    low, high = _extent(study, at_every_epsilon=epsilon is not None)

    pixels = np.array([_PIXELS[0] / side_by_side, _PIXELS[1]])

    def dots(flows: Projection | AddedSummary, chosen: Array, colour: str, apart: int) -> Trace:
        """Points about so many pixels `apart`: others would lie under them, and slow the page."""
        index = np.flatnonzero(chosen)
        grid = np.rint((flows.points[index] - low) / (high - low) * pixels / apart)
        index = index[np.unique(grid, axis=0, return_index=True)[1]]
        source = flows.source if isinstance(flows, AddedSummary) else flows.shown
        return line(
            flows.points[index, 0],
            flows.points[index, 1],
            "",
            colour,
            mode="markers",
            marker={"size": 5},
            showlegend=False,
            customdata=[[each, flow_number(each)] for each in source[index].tolist()],
            hovertemplate="Training flow %{customdata[1]}<extra></extra>",
        )

    for panel, (title, flows) in enumerate(sets.items()):
        kept = np.isin(flows.y, list(classes))
        if isinstance(flows, AddedSummary):
            panels.add(
                panel, dots(original, np.isin(original.y, list(classes)), faded(GREY, 0.2), 10)
            )
            if lines:
                panels.add(panel, _links(flows.starts[kept], flows.points[kept]))
        for label in classes:
            panels.add(panel, dots(flows, flows.y == label, faded(colours[label], 0.8), 5))
        first, second = flows.points[kept].T
        columns = {"Flows": title, "Class": names[flows.y[kept]], "PC1": first, "PC2": second}
        tables.append(pd.DataFrame(columns))
    panels.add(0, *(legend_entry(names[label], colours[label], "circle") for label in classes))
    across, up = (
        axis(
            f"PC{i + 1} ({part:.0%} of variance)",
            range=[low[i], high[i]],
            tickvals=_ticks(low[i], high[i]),
            tickangle=0,
            ticklabelstandoff=4,
            showgrid=False,
            **_FRAME,
        )
        for i, part in enumerate(original.explained)
    )
    caption = (
        "A sample of the training flows, rare classes kept, on their first two principal "
        "components (PC1 and PC2)."
    )
    if added:
        caption += (
            " Added flows are the first seed's. They take their source's colour, over the "
            "originals in pale grey."
        )
    augmentation = study.recipe.augmentation
    if augmentation and augmentation.fraction < 1 and "cf" in added_summaries(study):
        caption += (
            f" Counterfactuals stop {augmentation.fraction:.0%} of the way to the other verdict."
        )
    if untrained := _never_trained_on(added):
        caption += (
            f" No detector was trained on these {untrained} flows: training used epsilon "
            f"{study.recipe.attacker.epsilon:g}."
        )
    drawn = panels.figure(250, across, up)
    drawn.update_layout(margin={"pad": 0})  # Streamlit's would push each frame into its title
    return Chart("Where the flows lie", caption, pd.concat(tables), drawn)


def displacement_chart(study: Study, epsilon: float | None = None) -> Chart:
    """With `epsilon`, as in `projection_chart`."""
    added = added_flows(study, epsilon)
    colours = [colour_of(_REGIME_OF.get(each.kind, each.kind)) for each in added]
    followers = [] if epsilon is None else list(clouds(study).values())
    panels = Panels(list(_DISTANCES), 3)
    rows: list[dict[str, object]] = [{"Added flows": each.title} for each in added]
    axes = []
    for panel, (name, (field, spec)) in enumerate(_DISTANCES.items()):
        values = [Estimate.of(np.array([getattr(s, field) for s in each.seeds])) for each in added]
        panels.add(panel, *bars(values, [format(v.mean, spec) for v in values], colours))
        ends = [value.mean + np.nan_to_num(value.margin) for value in values]
        top = max(1e-3, *ends, *(getattr(cloud, field).max() for cloud in followers))
        axes.append(axis(range=[0, 1.3 * top], visible=False))  # each bar has its figure
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    caption = (
        "From each added flow to its source, with every feature scaled from 0 to 1. "
        f"{words.over_seeds(study)}"
    )
    if untrained := _never_trained_on(added):
        caption += f" {untrained}: the first seed alone, estimated from the drawn sample."
    names = named_axis([each.title for each in added], down=True)
    drawn = panels.figure(27 * len(added), axes, names, foot=8, barmode="overlay")
    formats = {name: written_as(spec, name)[name] for name, (_, spec) in _DISTANCES.items()}
    return Chart("How far the flows move", caption, with_margins(rows), drawn, formats=formats)


def rows_table(study: Study) -> Chart:
    classes = [*study.schema.classes, "Total"]
    counts = {}
    for regime in study.regimes:
        if regime in study.manifest.own_models:
            continue
        each = whole_counts(training_counts(study, regime).mean(0))
        counts[words.title(regime)] = [*each, each.sum()]
    table = pd.DataFrame({"Class": classes, **counts})
    caption = (
        "What each detector was trained on, as in Table 4 of Al-Essa et al. These counts are a "
        "fifth smaller than a whole training file's, since validation flows are set aside before "
        "any flow is added."
    )
    if study.recipe.sampling:
        caption += f" {study.recipe.sampling.about}"
    return Chart(
        "Training flows by class",
        caption,
        table,
        display=table.assign(**{n: [f"{v:,}" for v in c] for n, c in counts.items()}),
    )


def yield_table(study: Study) -> Chart:
    pieces = added_summaries(study)["cf"]
    made, shares = counterfactual_yield(study)
    rows = [
        {"Class": name, "Found": Estimate.of(made[:, c]), "Yield": Estimate.of(shares[:, c])}
        for c, name in enumerate([*study.schema.classes, "Total"])
    ]
    shown = readable(rows, words.percent)
    by_class = whole_counts(made[:, :-1].mean(0))
    shown["Found"] = [f"{count:,}" for count in (*by_class, by_class.sum())]
    caption = (
        "Training flows with a valid counterfactual within L1 distance "
        f"{np.mean([p.limit or 0 for p in pieces]):.3g}."
    )
    return Chart("Counterfactuals found", caption, with_margins(rows), display=shown)


def _never_trained_on(added: list[AddedFlows]) -> str:
    names = [ADDITIONS[each.kind] for each in added if not each.trained_on]
    return words.listed(names) if names else ""


def _extent(study: Study, at_every_epsilon: bool) -> tuple[Array, Array]:
    """The lowest and the highest corner of a frame that holds every point."""
    original = projection(study).points
    points = [original, *(seeds[0].points for seeds in added_summaries(study).values())]
    if at_every_epsilon:
        points += [original + shift for cloud in clouds(study).values() for shift in cloud.shifts]
    everything = np.concatenate(points)
    return everything.min(0) - 0.1, everything.max(0) + 0.1


def _ticks(low: float, high: float) -> list[float]:
    """Two to five round values. Left to itself, plotly gives a narrow panel one."""
    step = next((s for s in (0.05, 0.1, 0.2, 0.5, 1, 2, 5) if high - low < 5 * s), 10)
    return (step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)).round(2).tolist()


def _links(starts: Array, ends: Array) -> Trace:
    every = max(1, len(starts) // _LINES)
    path = np.stack([starts, ends, np.full_like(starts, np.nan)], 1)[::every].reshape(-1, 2)
    thin = {"line": {"width": 1, "color": GREY}, "showlegend": False, "hoverinfo": "skip"}
    return line(path[:, 0], path[:, 1], "", GREY) | thin
