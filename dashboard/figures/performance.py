"""Charts of what each regime gets right and wrong."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from core.data.schema import Schema
from core.metrics import Estimate, share, whole_counts
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.grids import FALSE_POSITIVE_GRID
from core.studies.results.alerts import alerts_at
from core.studies.results.scores import (
    attacked_scores,
    clean_scores,
    roc_curves,
    without_gradients,
)
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import (
    DIVERGING,
    GREY,
    RISING,
    Chart,
    Panels,
    cells,
    class_colours,
    colour_of,
    line,
    named_axis,
    rate_axis,
)
from dashboard.figures.tables import readable, with_margins, written_as

VIEWS = ("Shares", "Counts", "Difference from the baseline")
_VOLUME = "Alerts per million flows"
_MOST_LABELLED = 24  # classes; past this, cells are too small for their numbers


def side_by_side(schema: Schema) -> int:
    """How many confusion matrices fit in a row of a small screen."""
    return 3 if len(schema.classes) <= 6 else 2 if len(schema.classes) <= 11 else 1


def confusion_chart(
    title: str,
    caption: str,
    schema: Schema,
    matrices: dict[str, Array],
    view: str = VIEWS[0],
    baseline: Array | None = None,
    alerts_only: Collection[str] = (),
) -> Chart:
    """Confusion counts side by side. Differences are from the `baseline` counts. The matrices
    named in `alerts_only` get two columns."""
    classes = schema.classes
    panels = Panels(list(matrices), side_by_side(schema), gap=0.05)
    rows = []
    axes = []
    slanted = len(classes) > 6 or max(map(len, classes)) > 7
    for panel, (name, by_class) in enumerate(matrices.items()):
        columns: Sequence[str] = classes
        column_of = np.eye(len(classes), dtype=int)  # (classes, columns)
        if name in alerts_only:
            columns = words.ALERT_COLUMNS
            is_benign = column_of[schema.benign_index]
            column_of = np.column_stack([is_benign, 1 - is_benign])
        axes.append(named_axis(columns, "Scored as", tickangle=-35 if slanted else 0))
        shares = _row_shares(by_class @ column_of)
        counts = whole_counts(by_class @ column_of)
        shade = shares
        scale = RISING
        lowest = 0.0
        text = [[_short_percent(s) if s else "" for s in row] for row in shares]
        if view == VIEWS[1]:
            text = [[f"{n:,.0f}" if n else "" for n in row] for row in counts]
        elif view == VIEWS[2] and baseline is not None:
            change = shares - _row_shares(baseline @ column_of)
            text = [[f"{100 * d:+.0f}" if abs(d) >= 0.005 else "" for d in row] for row in change]
            # Blue is better: more on the diagonal, or less off it.
            shade = 2 * change * (2 * column_of - 1)
            scale = DIVERGING
            lowest = -1.0
        hover = [
            [
                f"{true} scored as {scored}: {counts[i, j]:,.0f} flows, {shares[i, j]:.1%}"
                for j, scored in enumerate(columns)
            ]
            for i, true in enumerate(classes)
        ]
        if len(classes) > _MOST_LABELLED:
            text = [[""] * len(columns)] * len(classes)
        panels.add(panel, *cells(shade, text, hover, scale, lowest, panel))
        rows += [
            (name, classes[i], columns[j], counts[i, j], shares[i, j])
            for i, j in np.ndindex(counts.shape)
        ]
    drawn = panels.figure(
        max(170, 27 * len(classes)),
        axes,
        named_axis(classes, "True class", down=True),
        foot=100 if slanted else 50,
    )
    table = pd.DataFrame(rows, columns=["Detector", "True class", "Scored as", "Flows", "Share"])
    return Chart(title, caption, table, drawn, formats={"Share": words.percent})


def regime_confusions(
    study: Study, regimes: Sequence[str], view: str, attack: tuple[str, float] | None = None
) -> Chart:
    """Clean, or under `attack`: one of `CONDITIONS` and a radius."""

    def counts(regime: str) -> Array:
        scores = (
            attacked_scores(study, regime, attack[1], attack[0])
            if attack
            else clean_scores(study, regime)
        )
        return scores.counts.mean(0)

    unit = "Each line is one true class; the diagonal is right. "
    if view == VIEWS[2]:
        unit = "Percentage points; blue is better. "
    return confusion_chart(
        f"Under attack: {words.attack_name(*attack)}" if attack else "On clean traffic",
        unit
        + (f"{attack_caption(study, *attack)} " if attack else "")
        + words.over_seeds(study, intervals=False),
        study.schema,
        {words.title(regime): counts(regime) for regime in regimes},
        view,
        counts(BASELINE),
        [words.title(regime) for regime in regimes if study.alerts_only(regime)],
    )


def class_chart(study: Study, metric: str, condition: str, epsilon: float) -> Chart:
    regimes = list(study.regimes)
    classes = study.schema.classes
    support = study.manifest.class_counts["test"]
    sides = {
        "Clean": [clean_scores(study, regime) for regime in regimes],
        words.attack_name(condition, epsilon): [
            attacked_scores(study, r, epsilon, condition) for r in regimes
        ],
    }
    panels = Panels(list(sides), 2, gap=0.04)
    rows = []
    for panel, (side, scores) in enumerate(sides.items()):
        values = {m: [getattr(each, m) for each in scores] for m in words.CLASS_METRICS}
        found = [[Estimate.of(each[:, c]) for each in values[metric]] for c in range(len(classes))]
        hover = [
            [
                f"{words.title(r)}, {name}: {words.decimal(e)}"
                for r, e in zip(regimes, row, strict=True)
            ]
            for name, row in zip(classes, found, strict=True)
        ]
        shade = np.array([[e.mean for e in row] for row in found])
        panels.add(panel, *cells(shade, [[f"{v:.2f}" for v in row] for row in shade], hover))
        rows += [
            {
                "Condition": side,
                "Detector": words.title(regime),
                "Class": name,
                "Support": int(scores[r].support[0, c]),
            }
            | {title: Estimate.of(values[m][r][:, c]) for m, title in words.CLASS_METRICS.items()}
            for r, regime in enumerate(regimes)
            for c, name in enumerate(classes)
        ]
    names = [f"{name} ({count:,})" for name, count in zip(classes, support, strict=True)]
    x = named_axis([words.title(regime) for regime in regimes], tickangle=-35)
    drawn = panels.figure(34 * len(classes), x, named_axis(names, "", down=True), foot=70)
    caption = (
        f"Test flows of each class in brackets. {attack_caption(study, condition, epsilon)} "
        f"{words.over_seeds(study)}"
    )
    return Chart(
        f"{words.CLASS_METRICS[metric]} by class",
        caption,
        with_margins(rows),
        drawn,
        formats=written_as(".2f", *words.CLASS_METRICS.values()),
        within=("Condition", "Class"),
    )


def roc_chart(study: Study, regime: str, transferred: bool) -> Chart:
    results = {
        "Clean" if attack == "clean" else words.attack_title(attack): found
        for attack, found in roc_curves(study, regime, transferred).items()
    }
    names = [*study.schema.classes, "Micro-average"]
    colours = [*class_colours(study.schema), colour_of(regime)]
    areas = {side: auc for side, (_, auc) in results.items()}
    panels = Panels(
        [f"{side}: AUC {auc[:, -1].mean():.3f}" for side, auc in areas.items()], 4, gap=0.2
    )
    rows = [
        {"Curve": name} | {side: Estimate.of(auc[:, c]) for side, auc in areas.items()}
        for c, name in enumerate(names)
    ]
    for panel, (curves, _) in enumerate(results.values()):
        panels.add(
            panel,
            line([0, 1], [0, 1], "", GREY, "dot", showlegend=False, hoverinfo="skip", opacity=0.4),
        )
        for name, colour, curve in zip(names, colours, curves, strict=True):
            dash = "dash" if name is names[-1] else "solid"
            panels.add(
                panel,
                line(
                    FALSE_POSITIVE_GRID,
                    curve,
                    name,
                    colour,
                    dash,
                    showlegend=not panel,
                    legendgroup=name,
                ),
            )
    attacker = study.recipe.attacker
    how = "made against the baseline" if transferred else "made against this detector"
    caption = (
        f"Each class against the rest, from probabilities. Attacks are {how}, at the training "
        f"{words.setting(study, attacker.epsilon)}; DeepFool has no epsilon."
    )
    if study.alerts_only(regime):
        caption += " It names no attack class, so each is scored by the probability of an alert."
    drawn = panels.figure(
        215, rate_axis("False positives", tickvals=[0, 0.5, 1]), rate_axis("True positives", 1.02)
    )
    shown = readable(rows, words.decimal)
    return Chart(f"ROC curves: {words.title(regime)}", caption, with_margins(rows), drawn, shown)


def threshold_table(study: Study, budget: float, prevalence: float) -> Chart:
    rows = []
    notes = []
    for regime in study.regimes:
        alerts = alerts_at(study, regime, budget, prevalence)
        notes += alerts.notes
        figures = {
            "Detection": Estimate.of(alerts.detection),
            "False alarms": Estimate.of(alerts.false_alarms),
            "Precision": Estimate.of(alerts.precision),
            _VOLUME: Estimate.of(1e6 * alerts.volume),
        }
        rows.append({"Detector": words.title(regime), **figures})
    shown = readable(rows, words.percent, **{_VOLUME: lambda each: f"{each.mean:,.0f}"})
    quiet = alerts.benign_validation_rows
    setting = " ".join(alerts.warnings) or (
        f"Each threshold lets at most {100 * budget:g}% of the {quiet:,} benign validation flows "
        "raise an alert."
    )
    caption = f"{setting} The figures are from test flows, where the budget may not hold."
    return Chart("At your budget", " ".join([caption, *notes]), with_margins(rows), display=shown)


def attack_caption(study: Study, condition: str, epsilon: float) -> str:
    what = {
        "worst": "The worst attack found for each flow",
        "pgd": "PGD of 10 steps",
        "fgsm": "FGSM",
    }[condition]
    note = words.alerts_note(study) + words.sample_note(study)
    if condition == "worst":
        note = words.audit_note(study, epsilon)
    elif names := [*map(words.title, without_gradients(study))]:
        note = f" {words.listed(names)}: no gradients, so by transfer from the baseline.{note}"
    return f"{what}, {words.setting(study, epsilon)}.{note}"


def _row_shares(counts: Array) -> Array:
    return share(counts, counts.sum(1, keepdims=True))


def _short_percent(value: float) -> str:
    return "&lt;1%" if value < 0.005 else f"{value:.0%}"
