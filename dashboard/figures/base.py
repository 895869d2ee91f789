"""The chart type, the colours, and the pieces that charts are made of.

Colours work on light and dark pages alike: fills are translucent, and text takes the page's own.
"""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.data.schema import Schema
from core.metrics import Estimate
from core.models.regimes import regime_of
from core.records import Array

Trace = dict[str, Any]
TIGHT = {"l": 8, "r": 12, "t": 4, "b": 8}  # margins, where there is no legend or panel title
NARROW = ContextVar("narrow", default=False)  # figures are being made for a phone
_LEGEND_WIDTH = 900  # pixels, on a small laptop
_NARROW_LEGEND_WIDTH = 300
REGIME = "Detector"  # the column that names the rows of which one can be the best
GREY = "#8A94A0"
BLUE = "#2F80CE"
ORANGE = "#D55E00"
_ATTACK_COLOURS = (
    "#E69F00",
    "#2F80CE",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    "#999933",
    "#9A6FD0",
    "#8C6D46",
    "#AA4499",
)


# For figures outside a page, which lends them its theme.
_AXIS = {"gridcolor": "#E6EAEF", "zerolinecolor": "#B8C0CA", "ticklabelstandoff": 6}
LIGHT_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "color": "#1B2530"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure with the table behind it, or a table alone. All its text is plain text."""

    title: str
    caption: str
    table: pd.DataFrame
    figure: go.Figure | None = None
    display: pd.DataFrame | None = None  # the table as shown, if that differs from its download
    wrap: bool = False  # the shown table has long cells, and is all to be read
    # For print. How the figure writes a column's values, where there is no `display`:
    formats: Mapping[str, Callable[[float], str]] = field(default_factory=dict)
    better: int = 0  # 1 if higher is better, -1 if lower, in columns whose heading does not tell
    within: tuple[str, ...] = ()  # regimes are compared among rows that agree in these columns


def plain(text: object) -> str:
    """Text for plotly, which would read tags and entities in it."""
    return html.escape(str(text), quote=False)


def labels(texts: Iterable[object], most: int = 34) -> list[str]:
    """Axis labels: plain, and with the middle of a long one left out."""
    most = min(most, 22) if NARROW.get() else most
    whole = [str(text) for text in texts]
    return [plain(t if len(t) <= most else f"{t[: most - 12]}…{t[-11:]}") for t in whole]


def colour_of(regime: str) -> str:
    return regime_of(regime).colour


def class_colours(schema: Schema) -> list[str]:
    attacks = [name for name in schema.classes if name != schema.benign]
    return [
        GREY
        if name == schema.benign
        else _ATTACK_COLOURS[attacks.index(name) % len(_ATTACK_COLOURS)]
        for name in schema.classes
    ]


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


RISING = [[0, faded(BLUE, 0.04)], [1, faded(BLUE, 0.42)]]
HARMFUL = [[0, faded(ORANGE, 0.04)], [1, faded(ORANGE, 0.42)]]
DIVERGING = [[0, faded(ORANGE, 0.42)], [0.5, faded(GREY, 0.05)], [1, faded(BLUE, 0.42)]]


def least_width(drawn: go.Figure) -> int:
    """The pixels that a figure of `cells`, one panel wide, needs for no two numbers to touch."""
    texts = [trace for trace in drawn.data if getattr(trace, "mode", None) == "markers+text"]
    if not texts or not drawn.layout.yaxis.ticktext:
        return 0

    def longest(labels: Iterable[str]) -> int:
        return max(len(html.unescape(line)) for each in labels for line in each.split("<br>"))

    row = max((max(each.x) + 1) * max(30, 8 + 7 * longest(each.text)) for each in texts)
    return int(50 + 6 * longest(drawn.layout.yaxis.ticktext) + row)


def figure(traces: Sequence[Trace], height: int, **layout: Any) -> go.Figure:
    defaults = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 30, "b": 8},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yref": "container",
            "yanchor": "top",
            "traceorder": "normal",
        },
        "dragmode": False,
        "barcornerradius": 3,
        "template": "none",
    }
    return go.Figure({"data": list(traces), "layout": defaults | layout})


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    text = {"text": plain(title), "standoff": 14, "font": {"size": 12}}
    return {"title": text, "automargin": True, "zeroline": False, "fixedrange": True, **settings}


def rate_axis(title: str = "", top: float = 1.0, **settings: Any) -> dict[str, Any]:
    return axis(title, range=[0, top], tickformat=".0%", **settings)


def named_axis(
    names: Sequence[object], title: str = "", down: bool = False, **settings: Any
) -> dict[str, Any]:
    """Positions 0, 1, ... under names, so that numeric or repeated names keep their places."""
    ends = [-0.5, len(names) - 0.5]
    ticks = {"tickvals": list(range(len(names))), "ticktext": labels(names), "ticks": ""}
    return axis(
        title, **{"range": ends[::-1] if down else ends, "showgrid": False, **ticks, **settings}
    )


class Panels:
    """Small multiples. Only the first column shows y labels, and only the last row x labels.

    On a phone they are stacked.
    """

    def __init__(self, titles: Sequence[str], columns: int, gap: float = 0.08) -> None:
        self.titles = titles
        self.columns = 1 if NARROW.get() else min(columns, len(titles))
        self.gap = gap
        self.rows = -(-len(titles) // self.columns)
        self.traces: list[Trace] = []

    def add(self, panel: int, *traces: Trace) -> None:
        self.traces += [{**trace, **self.refs(panel)} for trace in traces]

    @staticmethod
    def refs(panel: int) -> dict[str, str]:
        number = panel + 1 if panel else ""
        return {"xaxis": f"x{number}", "yaxis": f"y{number}"}

    def figure(
        self, row_height: int, x: dict | Sequence[dict], y: dict, foot: int = 50, **layout: Any
    ) -> go.Figure:
        """`foot` is the room that the x labels need. They are left out where the panel below has
        the same."""
        axes = [x] * len(self.titles) if isinstance(x, dict) else list(x)
        differ = any(a != b for a, b in zip(axes, axes[self.columns :], strict=False))
        labels_all = differ or NARROW.get()
        gap = 32 + foot if labels_all else 32
        entries = [trace["name"] for trace in self.traces if trace.get("showlegend")]
        # A legend that wraps does so in columns.
        widest = 45 + 6 * max(map(len, entries), default=0)
        notes = []
        across = max(1, (_NARROW_LEGEND_WIDTH if NARROW.get() else _LEGEND_WIDTH) // widest)
        head = 30 + 24 * -(-len(entries) // across)
        for panel, title in enumerate(self.titles):
            refs = self.refs(panel)
            hidden = {"showticklabels": False, "title": None}
            is_last = panel + self.columns >= len(self.titles)
            own_x = axes[panel]
            layout[f"xaxis{refs['xaxis'][1:]}"] = own_x if is_last or labels_all else own_x | hidden
            layout[f"yaxis{refs['yaxis'][1:]}"] = y | hidden if panel % self.columns else y
            place = {
                "xref": f"{refs['xaxis']} domain",
                "yref": f"{refs['yaxis']} domain",
                "x": 0,
                "y": 1,
            }
            anchor = {"xanchor": "left", "yanchor": "bottom", "yshift": 2, "showarrow": False}
            notes.append(
                {"text": f"<b>{plain(title)}</b>", "font": {"size": 12}, **place, **anchor}
            )
        grid = {"rows": self.rows, "columns": self.columns, "pattern": "independent"}
        return figure(
            self.traces,
            head + foot + self.rows * (row_height + gap) - gap,
            grid=grid | {"xgap": self.gap, "ygap": gap / (row_height + gap)},
            annotations=notes,
            margin={"l": 8, "r": 18, "t": head, "b": 8},
            **{"showlegend": head > 30, **layout},
        )


def cells(
    shade: Array,
    text: Sequence[Sequence[str]],
    hover: Sequence[Sequence[str]],
    scale: list = RISING,
    lowest: float = 0.0,
    tag: object = None,
) -> list[Trace]:
    """A shaded table. The numbers are points of their own, since heatmaps report no clicks."""
    rows, columns = np.indices(shade.shape).reshape(2, -1).tolist()
    shading = {"z": shade, "zmin": lowest, "zmax": 1, "colorscale": scale, "showscale": False}
    still = {"marker": {"opacity": 0}}
    return [
        {"type": "heatmap", **shading, "xgap": 2, "ygap": 2, "hoverinfo": "skip"},
        {
            "type": "scatter",
            "mode": "markers+text",
            "x": columns,
            "y": rows,
            "text": [cell for row in text for cell in row],
            "hovertext": [plain(cell) for row in hover for cell in row],
            "customdata": [[tag, row, column] for row, column in zip(rows, columns, strict=True)],
            "hoverinfo": "text",
            "marker": {"size": 22, "opacity": 0, "color": GREY},
            "selected": still,
            "unselected": still,
            "textfont": {"size": 12, "weight": 600},
            "showlegend": False,
        },
    ]


def bars(
    values: Sequence[Estimate | float], texts: Sequence[str], colour: Any, **trace: Any
) -> list[Trace]:
    """Horizontal bars at positions 0, 1, ..., with intervals, and the text beyond each."""
    estimates = [v if isinstance(v, Estimate) else Estimate(float(v), np.nan) for v in values]
    means, margins = np.array([[e.mean, e.margin] for e in estimates]).reshape(-1, 2).T
    places = np.arange(len(values)) + trace.pop("shift", 0.0)
    ends = np.fmax(means + np.nan_to_num(margins), 0)
    common = {"y": places, "showlegend": False, "hoverinfo": "skip", "cliponaxis": False}
    errors = {"array": margins, "thickness": 1.2, "width": 2, "color": "#7A8591"}
    marker = colour if isinstance(colour, dict) else {"color": colour}
    return [
        {
            "type": "bar",
            "orientation": "h",
            "x": means,
            "marker": marker,
            "error_x": errors,
            **common,
            **trace,
        },
        {
            "type": "scatter",
            "mode": "text",
            "x": ends,
            "text": [f" {t}" for t in texts],
            "textposition": "middle right",
            "textfont": {"size": 12},
            **common,
        },
    ]


def grouped_bars(
    series: dict[str, tuple[Sequence[Estimate | float], Sequence[str], Any]],
) -> list[Trace]:
    """Several `bars` a position, each with its name, values, texts and colour."""
    width = 0.82 / len(series)
    traces = []
    for place, (name, (values, texts, colour)) in enumerate(series.items()):
        shift = (place - (len(series) - 1) / 2) * width
        traces += bars(
            values, texts, colour, shift=shift, width=0.92 * width, name=name, showlegend=True
        )
    return traces


def line(x: Any, y: Any, name: str, colour: str, dash: str = "solid", **trace: Any) -> Trace:
    style = {"color": colour, "width": 2, "dash": dash}
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "name": plain(name),
        "line": style,
        **trace,
    }


def legend_entry(name: str, colour: str, symbol: str = "square") -> Trace:
    marker = {"color": colour, "symbol": symbol, "size": 10}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [None],
        "y": [None],
        "name": plain(name),
        "marker": marker,
        "showlegend": True,
    }
