"""Published tables and claims beside ours."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.metrics import Estimate
from core.studies.papers.checks import (
    AGREES,
    DIFFERS,
    NOT_COMPARABLE,
    SHARED_AT_LEAST,
    Cell,
    FeatureLists,
    Table,
)
from core.studies.papers.claims import (
    CLAIM_RULE,
    CONTRADICTED,
    INCONCLUSIVE,
    SUPPORTED,
    VERDICTS,
    Claim,
)
from core.studies.papers.comparison import Comparison
from dashboard import words
from dashboard.figures.base import Chart
from dashboard.figures.tables import with_margins

KEY = "Each cell reads: the paper's figure / ours. ✓ agrees, ✗ differs, no mark: not comparable."
_MARKS = {
    AGREES: "✓",
    DIFFERS: "✗",
    SUPPORTED: "✓",
    CONTRADICTED: "✗",
    INCONCLUSIVE: "?",
    NOT_COMPARABLE: "",
}


def tables_sentence(comparison: Comparison, seeds: int) -> str:
    figures = comparison.agreement
    if not _compared(figures):
        return "None of the paper's figures can be judged on this study. Ours stand beside them."
    text = f"{figures[AGREES]} of {_compared(figures)} comparisons with published figures agree."
    return _hedged(text, seeds)


def claims_sentence(comparison: Comparison, seeds: int) -> str:
    counts = comparison.claim_verdicts
    judged = sum(counts[verdict] for verdict in VERDICTS)
    if not judged:
        return "No claim can be tested on this study."
    parts = [
        f"{counts[verdict] or 'none'} {'are' if counts[verdict] > 1 else 'is'} {verdict.lower()}"
        for verdict in sorted(VERDICTS, key=lambda verdict: -counts[verdict])
    ]
    text = f"Of {words.count(judged, 'claim')} tested, {words.listed(parts)}."
    if counts[INCONCLUSIVE]:
        text += " Inconclusive means that this study cannot tell, not that the paper is wrong."
    return _hedged(text, seeds)


def table_chart(table: Table | FeatureLists) -> Chart:
    return _numbers_chart(table) if isinstance(table, Table) else _lists_chart(table)


def claims_chart(claims: Sequence[Claim]) -> Chart:
    table = pd.DataFrame(
        {"Verdict": claim.verdict, "Claim": claim.what, "Evidence": claim.evidence}
        for claim in claims
    )
    shown = table.assign(Verdict=[_marked(claim.verdict) for claim in claims])
    return Chart("Claims", CLAIM_RULE, table, display=shown, wrap=True)


def _hedged(text: str, seeds: int) -> str:
    return text if seeds > 1 else f"{text} With one seed, every verdict is provisional."


def _numbers_chart(table: Table) -> Chart:
    """The paper's rows and columns, with a line in a cell for each reading."""
    lines: dict[str, dict[str, list[str]]] = {}
    for cell in table.cells:
        row = lines.setdefault(cell.place.row, {})
        row.setdefault(cell.place.column, []).append(_cell_text(cell, table.decimals))
    shown = pd.DataFrame(
        {table.row_title: name} | {column: "\n".join(texts) for column, texts in row.items()}
        for name, row in lines.items()
    )
    caption = _score(table.agreement) + table.rule
    return Chart(table.title, caption, _numbers(table), display=shown.fillna("–"), wrap=True)


def _numbers(table: Table) -> pd.DataFrame:
    """The same rows, with a column of numbers for the paper's value and for each of ours."""
    readings: dict[str, dict[str, None]] = {}
    for cell in table.cells:
        if cell.place.reading:
            readings.setdefault(cell.place.column, {})[cell.place.reading] = None
    rows: dict[str, dict[str, Any]] = {}
    for cell in table.cells:
        place = cell.place
        row = rows.setdefault(place.row, {table.row_title: place.row})
        row[f"{place.column}, paper"] = cell.published
        # A figure that no reading changes stands under each of its column's readings.
        for reading in [place.reading] if place.reading else readings.get(place.column, [""]):
            name = f"{place.column}, ours ({reading})" if reading else f"{place.column}, ours"
            row[name] = cell.ours or Estimate(np.nan, np.nan)
    return with_margins(rows.values())


def _cell_text(cell: Cell, decimals: int) -> str:
    spec = f"z,.{decimals}f"
    ours = "–"
    if cell.ours is not None:
        ours = format(cell.ours.mean, spec)
        if cell.ours.margin > 0:  # neither one seed, nor the same in all
            ours += f" ± {cell.ours.margin:{spec}}"
    parts = (_as_printed(cell.published), "/", ours, _MARKS[cell.verdict], cell.place.reading)
    return " ".join(filter(None, parts))


def _as_printed(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.2f}" if round(value, 2) == value else f"{value:g}"


def _lists_chart(table: FeatureLists) -> Chart:
    download = pd.DataFrame(
        {
            table.row_title: each.row,
            "Paper": ", ".join(each.published),
            "Ours": ", ".join(each.ours),
            "Listed": len(each.published),
            "Shared": each.shared if each.ours else np.nan,
        }
        for each in table.lists
    )
    shared = [
        f"{each.shared} of {len(each.published)} {_MARKS[each.verdict]}" if each.ours else "–"
        for each in table.lists
    ]
    shown = download.drop(columns="Listed").assign(Shared=[_unbroken(text) for text in shared])
    rule = f"Our list of the same length must hold {SHARED_AT_LEAST:.0%} of the paper's."
    return Chart(table.title, _score(table.agreement) + rule, download, display=shown, wrap=True)


def _compared(counts: Counter[str]) -> int:
    return counts[AGREES] + counts[DIFFERS]


def _score(counts: Counter[str]) -> str:
    return f"{counts[AGREES]} of {_compared(counts)} agree. " if _compared(counts) else ""


def _marked(verdict: str) -> str:
    return _unbroken(f"{_MARKS[verdict]} {verdict}".strip())


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")
