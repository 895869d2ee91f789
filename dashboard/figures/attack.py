"""Charts of one attack's outcome."""

import numpy as np
import pandas as pd

from core.data.dataset import to_frame
from core.metrics import Estimate
from core.records import Array
from core.studies.live.flow import flow_number
from core.studies.live.outcome import AttackOutcome
from core.studies.live.stored_attack import StoredAttack, StoredShaping
from dashboard import words
from dashboard.figures.base import GREY, ORANGE, Chart, axis, bars, figure, grouped_bars, named_axis
from dashboard.figures.explanations import feature_bars
from dashboard.figures.performance import VIEWS, confusion_chart
from dashboard.figures.tables import written_as

Attacked = AttackOutcome | StoredAttack
_EXAMPLES = 12
_CHANGES_SHOWN = 2


def outcome_confusions(outcome: Attacked) -> Chart:
    matrices = {"Before": outcome.before.counts, "After": outcome.after.counts}
    return confusion_chart(
        "Confusion matrix",
        f"Flows, before and after {outcome.setting}.",
        outcome.encoder.schema,
        matrices,
        VIEWS[1],
        alerts_only=matrices if outcome.before.alerts_only else (),
    )


def outcome_f1(outcome: Attacked) -> Chart:
    classes = list(range(len(outcome.encoder.schema.classes)))
    return _before_after(
        outcome, "F1 by class", "F1", classes, outcome.before.f1, outcome.after.f1, ".2f"
    )


def outcome_evasion(outcome: Attacked) -> Chart:
    schema = outcome.encoder.schema
    classes = [c for c in range(len(schema.classes)) if c != schema.benign_index]
    both = outcome.before.evasion_by_class, outcome.after.evasion_by_class
    return _before_after(outcome, "Evasion by class", "Scored benign", classes, *both, ".0%")


def senders_chart(stored: StoredShaping) -> Chart:
    """What one detector catches of each named attacker."""
    caught = {"Unchanged": float(stored.chosen.clean[0])}
    caught |= {name.capitalize(): float(c.attacked[0]) for name, c in stored.by_attacker.items()}
    colours = [ORANGE if name == stored.attacker.capitalize() else GREY for name in caught]
    drawn = figure(
        bars(list(caught.values()), [*map(words.percent, caught.values())], colours),
        90 + 30 * len(caught),
        xaxis=axis("Attack flows caught", range=[0, 1.2], tickvals=[0, 0.5, 1], tickformat="~%"),
        yaxis=named_axis(list(caught), down=True),
    )
    caption = (
        f"{stored.chosen.flows:,} attack flows, at a false-alarm budget of "
        f"{100 * stored.budget:g}%. {stored.attacker.capitalize()} is the attacker chosen above."
    )
    table = pd.DataFrame({"Attacker": list(caught), "Caught": list(caught.values())})
    formats = {"Caught": words.percent}
    return Chart("Attacks caught, by attacker", caption, table, drawn, formats=formats)


def movement_chart(outcome: AttackOutcome) -> Chart:
    table = outcome.movement()
    values = [Estimate(value, np.nan) for value in table["Mean change"]]
    rows = (
        "the flows that the attack fooled"
        if outcome.fooled.any()
        else "all flows, since none was fooled"
    )
    chart = feature_bars(
        "The features that moved",
        f"Over {rows}.",
        "Mean change (share of the encoded range)",
        list(table["Feature"]),
        values,
        ORANGE,
        top=12,
    )
    return Chart(chart.title, chart.caption, table, chart.figure)


def example_rows(outcome: AttackOutcome) -> Array:
    return outcome.examples(_EXAMPLES)


def examples_table(outcome: AttackOutcome) -> Chart:
    encoder = outcome.encoder
    verdict = outcome.verdict
    rows = example_rows(outcome)
    schema = encoder.schema
    source = verdict.source[rows]
    table = []
    before, after = (
        to_frame(schema, raw).to_dict("records") for raw in (source.raw, verdict.raw[rows])
    )
    for place, row in enumerate(rows):
        moved = np.abs(verdict.x[row] - source.x[place])
        changed = [name for name in encoder.features if before[place][name] != after[place][name]]
        changed.sort(
            key=lambda name: (
                -round(float(moved[encoder.groups[name]].max()), 4),
                not schema[name].unit,
            )
        )
        told = [
            f"{n} {words.amount(before[place][n])} → "
            f"{words.amount(after[place][n], schema[n].unit)}"
            for n in changed[:_CHANGES_SHOWN]
        ]
        if outcome.shaped:
            told = [outcome.shaped.in_words(row)]
        table.append(
            {
                "Test flow": flow_number(outcome.positions[row]),
                "Class": schema.classes[source.y[place]],
                "Now scored": words.verdict(
                    outcome.lab.study, outcome.request.regime, verdict.predicted[row]
                ),
                "Changed": len(changed),
                "What the sender did" if outcome.shaped else "Largest changes": "; ".join(told),
            }
        )
    return Chart(
        "Example flows",
        "In raw units. These are changes of features: no such traffic was sent.",
        pd.DataFrame(table),
    )


def _before_after(
    outcome: Attacked,
    title: str,
    unit: str,
    classes: list[int],
    before: Array,
    after: Array,
    spec: str,
) -> Chart:
    names = [outcome.encoder.schema.classes[c] for c in classes]
    support = outcome.before.support[classes]
    sides = {"Before": (before[classes], GREY), "After": (after[classes], ORANGE)}
    traces = grouped_bars(
        {
            k: (list(v), [format(each, spec) for each in v], colour)
            for k, (v, colour) in sides.items()
        }
    )
    x = axis(unit, range=[0, 1.14], tickvals=[0, 0.5, 1], tickformat="~%" if "%" in spec else "~r")
    y = named_axis(
        [f"{name} ({count:,})" for name, count in zip(names, support, strict=True)], down=True
    )
    table = pd.DataFrame(
        {"Class": names, "Support": support, "Before": before[classes], "After": after[classes]}
    )
    return Chart(
        title,
        "",
        table,
        figure(traces, 90 + 36 * len(outcome.before.support), xaxis=x, yaxis=y, barmode="overlay"),
        formats=written_as(spec, *sides),
    )
