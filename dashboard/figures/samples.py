"""Charts of the rows that regimes add."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from core.explain.projection import Projection
from core.metrics import Estimate, share
from core.models.regimes import ADDITIONS
from core.studies.additions import Spread
from core.studies.detectors import Model
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import (
    GREY,
    Chart,
    Panels,
    axis,
    class_colours,
    faded,
    legend_entry,
    line,
    with_margins,
)
from dashboard.figures.overview import Measure, by_regime

_LINES = 150
_REGIME_OF = {"cf": "cf-aug"}  # whose colour and name a kind of row takes


def spreads(study: Study) -> dict[str, list[Spread]]:
    """For each kind of added row, its summary for each seed."""
    seeds = range(study.manifest.seeds)
    found = {
        kind: [
            study.piece(Spread, "spread", kind, s) for s in seeds if study.has("spread", kind, s)
        ]
        for kind in ADDITIONS
    }
    return {kind: pieces for kind, pieces in found.items() if pieces}


def projection_chart(study: Study, classes: Collection[int], lines: bool) -> Chart:
    projection, colours = (
        study.piece(Projection, "projection"),
        np.array(class_colours(study.schema)),
    )
    added = {kind: pieces[0] for kind, pieces in spreads(study).items()}
    titles = ["Original rows", *(f"{ADDITIONS[kind]} rows" for kind in added)]
    panels, names, tables = (
        Panels(titles, 2 if len(titles) in (2, 4) else 3, 0.05),
        np.array(study.schema.classes),
        [],
    )
    sets = [
        (projection.points, projection.y, projection.shown),
        *((s.points, s.y, s.source) for s in added.values()),
    ]
    backdrop = projection.points[np.isin(projection.y, list(classes))][::3]
    for panel, (points, y, source) in enumerate(sets):
        kept = np.isin(y, list(classes))
        if panel:
            panels.add(panel, _dots(backdrop, faded(GREY, 0.18), hoverinfo="skip"))
        if panel and lines:
            starts, step = (
                list(added.values())[panel - 1].starts[kept],
                max(1, kept.sum() // _LINES),
            )
            path = np.stack([starts, points[kept], np.full_like(starts, np.nan)], 1)[
                ::step
            ].reshape(-1, 2)
            panels.add(
                panel,
                line(
                    path[:, 0], path[:, 1], "", faded(GREY, 0.6), showlegend=False, hoverinfo="skip"
                )
                | {"line": {"width": 1, "color": faded(GREY, 0.6)}},
            )
        for label in classes:
            own = y == label
            panels.add(
                panel,
                _dots(
                    points[own],
                    faded(colours[label], 0.7),
                    customdata=source[own, None].tolist(),
                    hovertemplate="Training flow %{customdata[0]}<extra></extra>",
                ),
            )
        tables.append(
            pd.DataFrame(
                {
                    "Rows": titles[panel],
                    "Class": names[y[kept]],
                    "PC1": points[kept, 0],
                    "PC2": points[kept, 1],
                }
            )
        )
    panels.add(0, *(legend_entry(names[label], colours[label], "circle") for label in classes))
    everything = np.concatenate([points for points, _, _ in sets])
    low, high = everything.min(0), everything.max(0)
    across, up = (
        axis(
            f"Component {i + 1} ({projection.explained[i]:.0%} of variance)",
            range=[low[i] - 0.1, high[i] + 0.1],
            showgrid=False,
        )
        for i in range(2)
    )
    caption = "Principal components of the original training rows, first seed. Added rows take their source's colour, over the originals in grey. A sample is drawn, with rare classes kept."
    return Chart("Where the rows lie", caption, pd.concat(tables), panels.figure(250, across, up))


def displacement_chart(study: Study) -> Chart:
    found = {_REGIME_OF.get(kind, kind): pieces for kind, pieces in spreads(study).items()}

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
        each = np.mean(
            [model.class_counts for model in study.over_seeds(Model, "model", regime)], 0
        )
        counts[words.title(regime)] = np.rint([*each, each.sum()]).astype(int)
    table = pd.DataFrame({"Class": classes, **counts})
    caption = "What each regime was trained on, as in Table 4 of Al-Essa et al. These counts are a fifth smaller than a whole training file's, since validation rows are set aside before any row is added."
    return Chart(
        "Training rows by class",
        caption,
        table,
        display=table.assign(**{n: [f"{v:,}" for v in c] for n, c in counts.items()}),
    )


def yield_table(study: Study) -> Chart:
    pieces, available = spreads(study)["cf"], np.array(study.manifest.class_counts["train"])
    made = np.array([[*piece.made, piece.made.sum()] for piece in pieces])
    shares = share(made, np.array([*available, available.sum()]))
    rows = [
        {"Class": name, "Yield": Estimate.of(shares[:, c])}
        for c, name in enumerate([*study.schema.classes, "Total"])
    ]
    shown = pd.DataFrame(
        {
            "Class": [*study.schema.classes, "Total"],
            "Found": [f"{n:,.0f}" for n in made.mean(0)],
            "Yield": [words.percent(Estimate.of(s)) for s in shares.T],
        }
    )
    caption = f"Training rows with a valid counterfactual within L1 distance {np.mean([p.limit or 0 for p in pieces]):.3g}."
    return Chart("Counterfactuals found", caption, with_margins(rows), display=shown)


def _dots(points: np.ndarray, colour: str, **trace: object) -> dict[str, object]:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": points[:, 0],
        "y": points[:, 1],
        "marker": {"size": 5, "color": colour},
        "showlegend": False,
        **trace,
    }
