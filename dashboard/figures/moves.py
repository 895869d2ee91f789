"""Charts and sentences about a sender's ranked moves."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.records import Array
from core.studies.live.flow import flow_number
from core.studies.live.moves import MoveResult, MovesResult, RankedMoves
from dashboard import words
from dashboard.figures.base import HARMFUL, NARROW, Chart, cells, figure, named_axis, plain

ALL = "All attacks"
_LINE = 48  # characters
_NARROW_LINE = 26
_SHOWN_CHANGES = 3


def answer(found: MovesResult) -> str:
    name = words.title(found.regime)
    anyway = words.percent(found.clean_evasion_rate)
    if not found.moves:
        return f"No move that was tried gets more attacks past {name} than the {anyway} it misses."
    best = found.moves[0]
    return (
        f"{best.text}: {words.percent(best.evasion_rate)} of attacks then pass {name}, against "
        f"{anyway} with no move."
    )


def moves_chart(found: MovesResult) -> Chart:
    caption = (
        f"The share of {found.rows:,} attack test flows that is scored benign when the move is "
        f"made on every one. The sender may {found.levers}. The audit, which finds each flow its "
        "own moves, gets more past. Features are derived; no such traffic was sent."
    )
    return _chart("Moves, strongest first", caption, found, found.moves)


def outside_chart(found: MovesResult) -> Chart:
    caption = (
        "The threat model holds these features fixed. If a sender on your network can set one, "
        'choose it under "Amounts".'
    )
    return _chart("Outside the threat model", caption, found, found.outside)


def examples_table(ranked: RankedMoves, positions: Array, raw: Array) -> Chart:
    """The test flows at `positions`, whose values after a move are `raw`."""
    lab = ranked.lab
    schema = lab.study.schema

    def told(index: int, before: float, after: float) -> str:
        feature = schema.features[index]
        if feature.kind == "categorical":
            was, now = (feature.categories[int(code)] for code in (before, after))
            return f"{feature.name} {was} → {now}"
        return f"{feature.name} {words.amount(before)} → {words.amount(after, feature.unit)}"

    rows = []
    for position, after in zip(positions.tolist(), raw, strict=True):
        before = lab.test.raw[position]
        changed = np.flatnonzero(before != after)
        shown = [told(index, before[index], after[index]) for index in changed[:_SHOWN_CHANGES]]
        rows.append(
            {
                "Test flow": flow_number(position),
                "Class": schema.classes[lab.test.y[position]],
                "Changed": len(changed),
                "First changes": "; ".join(shown),
            }
        )
    caption = "Caught before the move, and scored benign after it."
    if ranked.result.budget is not None:
        caption += " The inspector shows probabilities, and the verdict without a budget."
    return Chart("Flows that it gets past", caption, pd.DataFrame(rows))


def _chart(title: str, caption: str, found: MovesResult, moves: Sequence[MoveResult]) -> Chart:
    """The first row is that of no move, and the first column that of all attacks."""
    classes = [ALL, *found.clean_evasion_by_class]
    texts = ["No move", *(move.text for move in moves)]
    rates = np.array(
        [
            [found.clean_evasion_rate, *found.clean_evasion_by_class.values()],
            *([move.evasion_rate, *move.evasion_by_class.values()] for move in moves),
        ]
    )
    numbers = [[f"{v:.0%}" if v >= 0.1 or v == 0 else f"{v:.1%}" for v in row] for row in rates]
    hover = [[f"{c}: {v:.2%} pass" for c, v in zip(classes, row, strict=True)] for row in rates]
    line = _NARROW_LINE if NARROW.get() else _LINE
    wrapped = [textwrap.wrap(text, line, max_lines=5) for text in texts]
    names = named_axis(texts, down=True)
    names["ticktext"] = ["<br>".join(map(plain, lines)) for lines in wrapped]
    heads = named_axis(classes, side="top", tickfont={"size": 11})
    heads["ticktext"] = [
        "<br>".join(map(plain, textwrap.wrap(c, 14, max_lines=3))) for c in classes
    ]
    height = max(34, 6 + 16 * max(map(len, wrapped)))
    drawn = figure(
        cells(rates, numbers, hover, HARMFUL),
        80 + height * len(texts),
        xaxis=heads,
        yaxis=names,
    )
    table = pd.DataFrame(rates, columns=classes)
    table.insert(0, "Move", texts, allow_duplicates=True)
    return Chart(title, caption, table, drawn)
