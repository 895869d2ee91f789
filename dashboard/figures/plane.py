"""Decision regions on a plane through one flow."""

from typing import Any

import numpy as np
import pandas as pd

from core.data.schema import Schema
from core.studies.live.plane import Plane
from dashboard import words
from dashboard.figures.base import Chart, Panels, axis, class_colours, faded, legend_entry, line

_INK = "#6B7683"
_MARK = {"size": 13, "line": {"width": 1.5, "color": "#FFFFFF"}}


def plane_chart(schema: Schema, plane: Plane, epsilon: float) -> Chart:
    colours = class_colours(schema)
    count = len(schema.classes)
    scale = [
        [(index + end) / count, faded(colour, 0.42)]
        for index, colour in enumerate(colours)
        for end in (0, 1)
    ]
    panels = Panels([*map(words.title, plane.verdicts)], 3 if len(plane.verdicts) != 4 else 2, 0.04)
    for panel, verdicts in enumerate(plane.verdicts.values()):
        shown: dict[str, Any] = {"showlegend": not panel, "hoverinfo": "name"}
        regions = {
            "z": verdicts.astype(np.uint8),
            "x": plane.along,
            "y": plane.across,
            "zmin": -0.5,
            "zmax": count - 0.5,
        }
        panels.add(
            panel,
            {
                "type": "heatmap",
                **regions,
                "colorscale": scale,
                "showscale": False,
                "hoverinfo": "skip",
            },
            line(plane.box[:, 0], plane.box[:, 1], f"Epsilon {epsilon:g}", _INK, "dash", **shown),
            line(
                plane.path[:, 0],
                plane.path[:, 1],
                "PGD's path",
                "#C2401F",
                mode="lines+markers",
                marker={"size": 5},
                **shown,
            ),
            line(
                [0],
                [0],
                "Flow",
                _INK,
                mode="markers",
                marker={"color": "#1B2530", **_MARK},
                **shown,
            ),
            line(
                plane.counterfactual[:1],
                plane.counterfactual[1:],
                "Nearest other verdict",
                _INK,
                mode="markers",
                marker={"color": "#1B2530", "symbol": "diamond", **_MARK},
                **shown,
            ),
        )
    seen = np.unique(list(plane.verdicts.values()))
    panels.add(
        0, *(legend_entry(schema.classes[label], faded(colours[label], 0.6)) for label in seen)
    )
    x, y = (
        axis(title, range=[lines[0], lines[-1]], showgrid=False, showticklabels=False)
        for title, lines in (("Along the attack", plane.along), ("Across it", plane.across))
    )
    shares = {
        words.title(r): np.bincount(v.ravel(), minlength=count) / v.size
        for r, v in plane.verdicts.items()
    }
    caption = (
        "A flat slice through all the features, coloured by each detector's verdict. The path and "
        "the nearest flow with another verdict are Baseline's."
    )
    return Chart(
        "A plane through the flow",
        caption,
        pd.DataFrame({"Share of the plane": schema.classes, **shares}),
        panels.figure(165 if panels.rows > 1 else 260, x, y, foot=30),
    )
