"""Published figures beside ours."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.metrics import Estimate
from core.studies.papers.checks import AGREES, DIFFERS, NOT_COMPARABLE, Checked
from dashboard.figures.base import BLUE, GREY, ORANGE, Chart, axis, figure, named_axis, with_margins

_MARKS = {AGREES: ("✓", BLUE), DIFFERS: ("✗", ORANGE), NOT_COMPARABLE: ("–", GREY)}


def summary_sentence(tables: Sequence[Checked]) -> str:
    figures, claims = (
        Counter(
            c.verdict
            for table in tables
            if (table.title == "Claims") == wanted
            for c in table.checks
        )
        for wanted in (False, True)
    )
    if not figures[AGREES] + figures[DIFFERS]:
        return (
            "None of the paper's figures can be compared with this study. "
            f"{tables[0].checks[0].why}"
        )
    compared = [count[AGREES] + count[DIFFERS] for count in (figures, claims)]
    return (
        f"{figures[AGREES]} of {compared[0]} comparisons with published figures agree, and "
        f"{claims[AGREES]} of {compared[1]} tests of the claims pass."
    )


def tally_chart(tables: Sequence[Checked]) -> Chart:
    counts = {v: [sum(c.verdict == v for c in table.checks) for table in tables] for v in _MARKS}
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "x": found,
            "y": list(range(len(tables))),
            "name": verdict,
            "marker": {"color": _MARKS[verdict][1]},
            "text": [n or "" for n in found],
            "textposition": "inside",
            "textangle": 0,
            "insidetextfont": {"color": "#FFFFFF"},
            "hoverinfo": "skip",
        }
        for verdict, found in counts.items()
    ]
    titles = [table.title for table in tables]
    y = named_axis(titles, down=True) | {"ticktext": titles}
    drawn = figure(
        traces, 85 + 26 * len(tables), xaxis=axis("Figures or claims"), yaxis=y, barmode="stack"
    )
    return Chart("Verdicts by table", "", pd.DataFrame({"Table": titles, **counts}), drawn)


def checks_table(table: Checked) -> Chart:
    rows = [
        {
            "What": c.what,
            "Published": c.published,
            "Ours": c.ours,
            "Verdict": c.verdict,
            "Why": c.why,
        }
        for c in table.checks
    ]
    shown = pd.DataFrame(
        {
            "Verdict": f"{_MARKS[c.verdict][0]}\N{NO-BREAK SPACE}{c.verdict}",
            "What": c.what,
            "Published": c.published if isinstance(c.published, str) else f"{c.published:,g}",
            "Ours": _ours(c.ours),
            "Why": c.why,
        }
        for c in table.checks
    )
    return Chart(table.title, table.rule, with_margins(rows), display=shown, wrap=True)


def _ours(value: Estimate | str) -> str:
    if isinstance(value, str):
        return value
    spec = ",.0f" if abs(value.mean) >= 100 else ".1f" if abs(value.mean) > 1 else ".3f"
    return format(value.mean, spec) + (
        "" if np.isnan(value.margin) else f" ± {value.margin:{spec}}"
    )
