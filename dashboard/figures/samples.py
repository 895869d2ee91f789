"""Charts of the rows that regimes add."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from core.explain.projection import Projection
from core.metrics import Estimate
from core.models.regimes import ADDITIONS
from core.records import Array
from core.studies.results.training import (
    AddedSummary,
    added_summaries,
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
    class_colours,
    faded,
    legend_entry,
    line,
    readable,
    with_margins,
)
from dashboard.figures.overview import Measure, by_regime

_LINES = 150
_FRAME = {"showline": True, "mirror": True, "linecolor": faded(GREY, 0.3)}
_REGIME_OF = {"cf": "cf-aug"}  # whose colour and name a kind of row takes


def projection_chart(study: Study, classes: Collection[int], lines: bool) -> Chart:
    original = projection(study)
    colours = class_colours(study.schema)
    added = {
        f"{ADDITIONS[kind]} rows": pieces[0] for kind, pieces in added_summaries(study).items()
    }
    sets: dict[str, Projection | AddedSummary] = {"Original rows": original, **added}
    panels = Panels(list(sets), 2 if len(sets) in (2, 4) else 3, 0.05)
    names = np.array(study.schema.classes)
    tables = []
    everything = np.concatenate([each.points for each in sets.values()])
    low, high = everything.min(0) - 0.1, everything.max(0) + 0.1

    def dots(rows: Projection | AddedSummary, chosen: Array, colour: str, cells: int) -> Trace:
        """One point a cell of a fine grid: others would lie under it, and slow the page."""
        index = np.flatnonzero(chosen)
        grid = np.rint((rows.points[index] - low) / (high - low) * [cells, 0.6 * cells])
        index = index[np.unique(grid, axis=0, return_index=True)[1]]
        source = rows.source if isinstance(rows, AddedSummary) else rows.shown
        return line(
            rows.points[index, 0],
            rows.points[index, 1],
            "",
            colour,
            mode="markers",
            marker={"size": 5},
            showlegend=False,
            customdata=source[index, None].tolist(),
            hovertemplate="Training flow %{customdata[0]}<extra></extra>",
        )

    for panel, (title, rows) in enumerate(sets.items()):
        kept = np.isin(rows.y, list(classes))
        if isinstance(rows, AddedSummary):
            panels.add(
                panel, dots(original, np.isin(original.y, list(classes)), faded(GREY, 0.2), 50)
            )
            if lines:
                panels.add(panel, _links(rows.starts[kept], rows.points[kept]))
        panels.add(panel, *(dots(rows, rows.y == c, faded(colours[c], 0.8), 110) for c in classes))
        first, second = rows.points[kept].T
        tables.append(
            pd.DataFrame({"Rows": title, "Class": names[rows.y[kept]], "PC1": first, "PC2": second})
        )
    panels.add(0, *(legend_entry(names[label], colours[label], "circle") for label in classes))
    across, up = (
        axis(
            f"Component {i + 1} ({part:.0%} of variance)",
            range=[low[i], high[i]],
            showgrid=False,
            **_FRAME,
        )
        for i, part in enumerate(original.explained)
    )
    caption = (
        "Principal components of the original training rows, first seed. Added rows take their "
        "source's colour, over the originals in pale grey. A sample is drawn, with rare classes "
        "kept."
    )
    return Chart("Where the rows lie", caption, pd.concat(tables), panels.figure(250, across, up))


def displacement_chart(study: Study) -> Chart:
    found = {_REGIME_OF.get(kind, kind): pieces for kind, pieces in added_summaries(study).items()}

    def measure(name: str, field: str, spec: str) -> Measure:
        return Measure(
            name, lambda regime: np.array([getattr(p, field) for p in found[regime]]), spec, None
        )

    measures = [
        measure("Mean displacement on the plane", "displacement", ".3f"),
        measure("Mean L1 distance, all columns", "distance", ".2f"),
        measure("Features changed (median)", "features_changed", ".0f"),
    ]
    caption = f"From each added row to its source, in encoded units. {words.over_seeds(study)}"
    return by_regime("How far the rows move", caption, list(found), measures)


def rows_table(study: Study) -> Chart:
    classes = [*study.schema.classes, "Total"]
    counts = {}
    for regime in study.regimes:
        if regime in study.manifest.own_models:
            continue
        each = training_counts(study, regime).mean(0)
        counts[words.title(regime)] = np.rint([*each, each.sum()]).astype(int)
    table = pd.DataFrame({"Class": classes, **counts})
    caption = (
        "What each regime was trained on, as in Table 4 of Al-Essa et al. These counts are a "
        "fifth smaller than a whole training file's, since validation rows are set aside before "
        "any row is added."
    )
    return Chart(
        "Training rows by class",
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
    shown = readable(rows, words.percent, Found=lambda each: f"{each.mean:,.0f}")
    caption = (
        "Training rows with a valid counterfactual within L1 distance "
        f"{np.mean([p.limit or 0 for p in pieces]):.3g}."
    )
    return Chart("Counterfactuals found", caption, with_margins(rows), display=shown)


def _links(starts: Array, ends: Array) -> Trace:
    every = max(1, len(starts) // _LINES)
    path = np.stack([starts, ends, np.full_like(starts, np.nan)], 1)[::every].reshape(-1, 2)
    thin = {"line": {"width": 1, "color": GREY}, "showlegend": False, "hoverinfo": "skip"}
    return line(path[:, 0], path[:, 1], "", GREY) | thin
