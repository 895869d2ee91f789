"""The charts of a whole study by name, as figures that stand alone."""

import textwrap
from collections.abc import Callable

import plotly.graph_objects as go

from core.errors import HardsightError, choose
from core.studies.results.ranking import rank
from core.studies.results.scores import stored_radius
from core.studies.store import Study
from dashboard.figures import (
    explanations,
    overview,
    performance,
    robustness,
    samples,
    threats,
    training,
)
from dashboard.figures.base import LIGHT_TEMPLATE, Chart, plain

_CAPTION_WIDTH = 130  # characters
_LINE_HEIGHT = 17  # pixels
_SHARES = performance.VIEWS[0]
CHARTS: dict[str, Callable[[Study, float], Chart]] = {
    "clean": lambda study, epsilon: overview.clean_chart(rank(study, epsilon)),
    "attacked": lambda study, epsilon: overview.attacked_chart(rank(study, epsilon)),
    "differences": lambda study, epsilon: overview.differences_chart(rank(study, epsilon)),
    "trade-off": lambda study, epsilon: robustness.trade_off_chart(rank(study, epsilon)),
    "confusion": lambda study, _: performance.regime_confusions(study, [*study.regimes], _SHARES),
    "attacked-confusion": lambda study, epsilon: performance.regime_confusions(
        study, [*study.regimes], _SHARES, ("worst", epsilon)
    ),
    "classes": lambda study, epsilon: performance.class_chart(study, "f1", "worst", epsilon),
    "bands": lambda study, epsilon: robustness.band_chart(study, "accuracy", epsilon),
    "evasion-bands": lambda study, epsilon: robustness.band_chart(study, "evasion", epsilon),
    "transfer": lambda study, _: robustness.transfer_chart(study, "accuracy"),
    "threats": lambda study, _: threats.threats_chart(study),
    "ranks": lambda study, _: explanations.rank_chart(study),
    "agreement": lambda study, _: explanations.agreement_chart(study),
    "samples": lambda study, _: samples.projection_chart(
        study, range(len(study.schema.classes)), lines=False
    ),
    "training": lambda study, _: training.training_chart(study),
}


def named_figure(study: Study, name: str, epsilon: float | None) -> go.Figure:
    """The chart, under its title and its caption, which says what its figures are of."""
    draw = choose(CHARTS, name, "figure")
    if len(study.regimes) < (2 if name == "differences" else 1):
        raise HardsightError(f"{study.name} has too few trained regimes for that figure.")
    chart = draw(study, stored_radius(study, epsilon))
    figure = go.Figure(chart.figure)
    caption = [plain(line) for line in textwrap.wrap(chart.caption, _CAPTION_WIDTH)]
    head = 44 + _LINE_HEIGHT * len(caption)
    height = figure.layout.height + head
    title = {
        "text": plain(chart.title),
        "subtitle": {"text": "<br>".join(caption), "font": {"size": 12}},
        "x": 0.01,
        "y": 1 - 24 / height,
    }
    return figure.update_layout(
        template=LIGHT_TEMPLATE,
        title=title,
        height=height,
        margin={"t": figure.layout.margin.t + head},
        legend={"y": 1 - head / height},
    )
