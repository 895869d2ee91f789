"""Charts of how much attack each regime withstands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.attacks.shaping import PADDED
from core.attacks.threats import THREATS
from core.metrics import Estimate, Scores, margin_of_error, share
from core.records import Array
from core.studies.curves import Curve
from core.studies.ranking import Standing
from core.studies.scoring import RECIPE_ATTACKS, Realism, Shaping
from core.studies.store import Study
from core.studies.summary import clean_scores, curve_scores, exchange_values, proven, radii
from dashboard import words
from dashboard.figures.base import (
    DIVERGING,
    GREY,
    HARMFUL,
    ORANGE,
    Chart,
    Panels,
    axis,
    bars,
    cells,
    colour_of,
    faded,
    figure,
    line,
    named_axis,
    rate_axis,
    with_margins,
)
from dashboard.figures.overview import Measure, by_regime

BANDS = {"accuracy": "Accuracy", "evasion": "Evasion"}


def band_chart(study: Study, what: str, epsilon: float, regimes: Sequence[str] = ()) -> Chart:
    regimes, grid = regimes or list(study.regimes), radii(study)
    places, rows, notes = list(range(len(grid))), [], set()
    panels = Panels(
        [words.title(regime) for regime in regimes], 3 if len(regimes) in (3, 5, 6, 9) else 4
    )
    for panel, regime in enumerate(regimes):
        scores, bound, colour = (
            curve_scores(study, regime),
            proven(study, regime, what),
            colour_of(regime),
        )
        found = scores.accuracy if what == "accuracy" else scores.evasion_rate
        hover: dict[str, Any] = {
            "showlegend": False,
            "text": [f"{r:g}" for r in grid],
            "hovertemplate": "%{y:.1%} at epsilon %{text}",
        }
        errors = {"array": margin_of_error(found), "thickness": 1, "width": 0, "color": colour}
        panels.add(
            panel,
            line(
                [grid.index(epsilon)] * 2,
                [0, 1],
                "",
                GREY,
                "dot",
                showlegend=False,
                hoverinfo="skip",
                opacity=0.5,
            ),
        )
        panels.add(panel, line(places, found.mean(0), "Attacked", colour, error_y=errors, **hover))
        if bound is not None:
            panels.add(
                panel,
                line(
                    places,
                    bound.mean(0),
                    "Proven",
                    colour,
                    "dash",
                    fill="tonexty",
                    fillcolor=faded(colour, 0.2),
                    **hover,
                ),
            )
        band, total = study.piece(Curve, "curve", regime, 0).band, int(scores.support[0, 0].sum())
        if total < sum(study.manifest.class_counts["test"]):
            notes.add(
                " Costly models and large test sets are attacked on a sample; the table gives its size."
            )
        if 0 < band.proof_rows < total:
            notes.add(f" Proofs are estimated from a sample of {band.proof_rows:,} flows.")
        rows += [
            {
                "Regime": words.title(regime),
                "Epsilon": radius,
                "Flows": total,
                "Attacked": Estimate.of(found[:, i]),
            }
            | ({} if bound is None else {"Proven": Estimate.of(bound[:, i])})
            for i, radius in enumerate(grid)
        ]
    for name, dash in (("Worst attack found", "solid"), ("Proven bound", "dash")):
        panels.add(0, line([None], [None], name, GREY, dash, showlegend=True))
    x = named_axis(
        [f"{r:g}" for r in grid],
        "Attack epsilon",
        range=[0, len(grid) - 1],
        tickangle=-45 if len(regimes) > 2 else 0,
    )
    caption = f"The true figure lies in the band, under the {study.recipe.attacker.threat} threat model; epsilon 0 is clean. {words.over_seeds(study)}{''.join(sorted(notes))}"
    drawn = panels.figure(
        160 if panels.rows > 1 else 260,
        x,
        rate_axis(BANDS[what], 1.02, tickvals=[0, 0.5, 1]),
        foot=65,
    )
    return Chart(f"{BANDS[what]} against epsilon", caption, with_margins(rows), drawn)


def trade_off_chart(study: Study, ranked: list[Standing], epsilon: float) -> Chart:
    traces, rows = [], []
    for each in sorted(ranked, key=lambda each: list(study.regimes).index(each.regime)):
        clean, robust, name = (
            Estimate.of(each.clean.macro_f1),
            Estimate.of(each.worst.accuracy),
            words.title(each.regime),
        )
        thin = {"thickness": 1, "width": 0, "color": colour_of(each.regime)}
        traces.append(
            line(
                [clean.mean],
                [robust.mean],
                name,
                colour_of(each.regime),
                mode="markers",
                marker={"size": 15},
                cliponaxis=False,
                error_x={"array": [clean.margin], **thin},
                error_y={"array": [robust.margin], **thin},
                hovertemplate="Macro-F1 %{x:.3f}, audited %{y:.1%}",
            )
        )
        rows.append({"Regime": name, "Clean macro-F1": clean, "Audited accuracy": robust})
    drawn = figure(
        traces,
        420,
        xaxis=axis("Clean macro-F1"),
        yaxis=rate_axis("Audited accuracy"),
        showlegend=True,
    )
    caption = f"Up and to the right is better. Audited at {words.setting(study, epsilon)}. {words.over_seeds(study)}"
    return Chart("Clean against robust", caption, with_margins(rows), drawn)


EXCHANGE_MEASURES = {
    "accuracy": "Accuracy",
    "change": "Change in AUC",
    "hard_auc": "AUC of verdicts",
    "auc": "AUC of probabilities",
}


def exchange_chart(study: Study, measure: str) -> Chart:
    regimes, attacks = list(study.regimes), ["Clean", *map(words.title, RECIPE_ATTACKS)]
    modes = {
        "transferred": "Transferred: made against the baseline",
        "adaptive": "Adaptive: made against the model itself",
    }
    spec, panels, rows = (
        {"accuracy": ".1%", "change": "+.1%"}.get(measure, ".3f"),
        Panels(list(modes.values()), 2, 0.05),
        [],
    )
    for panel, mode in enumerate(modes):
        columns = [("clean", ""), *((mode, attack) for attack in RECIPE_ATTACKS)]
        found = [
            [Estimate.of(exchange_values(study, r, *column, measure)) for column in columns]
            for r in regimes
        ]
        shade = np.array([[e.mean for e in row] for row in found])
        text = [["no gradients" if np.isnan(v) else format(v, spec) for v in row] for row in shade]
        look: dict[str, Any] = {"scale": DIVERGING, "lowest": -1.0} if measure == "change" else {}
        panels.add(
            panel, *cells(shade, text, [[words.decimal(e) for e in row] for row in found], **look)
        )
        rows += [
            {"Attack made": mode, "Regime": words.title(r), **dict(zip(attacks, row, strict=True))}
            for r, row in zip(regimes, found, strict=True)
        ]
    caption = (
        f"The recipe's attacks at the training radius ({words.setting(study, study.recipe.attacker.epsilon)}); DeepFool has no radius. "
        + "The change is the robustness measure of Sauka et al. (Equation 12), from the micro-averaged AUC of verdicts. "
        * (measure == "change")
        + "Only the adaptive figures say how robust a model is."
    )
    drawn = panels.figure(
        34 * len(regimes),
        named_axis(attacks, "Attack"),
        named_axis([*map(words.title, regimes)], down=True),
    )
    return Chart(
        f"{EXCHANGE_MEASURES[measure]}, transferred and adaptive",
        caption,
        with_margins(rows),
        drawn,
    )


def threats_chart(study: Study) -> Chart:
    pieces = {
        r: study.piece(Realism, "realism", r, 0)
        for r in study.regimes
        if study.has("realism", r, 0)
    }

    def under(threat: str) -> Measure:
        return Measure(
            f"PGD, {threat}",
            lambda r: Scores(pieces[r].counts[threat][None], study.schema.benign_index).accuracy,
        )

    clean = Measure("Clean", lambda regime: clean_scores(study, regime).accuracy[:1])
    caption = f"Accuracy of the first seed under PGD of 10 steps, at the training radius ({study.recipe.attacker.epsilon:g})."
    return by_regime(
        "Accuracy by threat model", caption, list(pieces), [clean, *map(under, reversed(THREATS))]
    )


def impossible_chart(title: str, overall: float, reasons: dict[str, float]) -> Chart:
    ordered = {"Any of these": overall, **dict(sorted(reasons.items(), key=lambda item: -item[1]))}
    traces = bars(
        list(ordered.values()),
        [*map(words.percent, ordered.values())],
        [GREY, *[ORANGE] * len(reasons)],
    )
    names = named_axis(list(ordered), down=True) | {"ticktext": list(ordered)}
    drawn = figure(
        traces,
        80 + 26 * len(ordered),
        xaxis=rate_axis("Share of changed flows", 1.12),
        yaxis=names,
        margin={"l": 8, "r": 8, "t": 4, "b": 8},
    )
    caption = "What the changed rows break. Every real flow of the dataset that they came from obeys each of these."
    return Chart(
        title,
        caption,
        pd.DataFrame({"Broken": list(ordered), "Share": list(ordered.values())}),
        drawn,
    )


def unseen_chart(study: Study, epsilon: float) -> Chart:
    """Detection of attack flows whose type training held, against those whose type it lacked."""
    benign, level = study.schema.benign_index, radii(study).index(epsilon)

    def counts(regime: str, unseen: bool) -> Array:
        pairs = [
            (c.band.worst, c.unseen)
            for c in study.over_seeds(Curve, "curve", regime)
            if c.unseen is not None
        ]
        return np.array([new if unseen else whole - new for whole, new in pairs])

    def detected(name: str, unseen: bool, at: int) -> Measure:
        return Measure(
            name, lambda regime: 1 - Scores(counts(regime, unseen)[:, at], benign).evasion_rate
        )

    first = next(iter(study.regimes))
    known, new = (
        int(np.delete(counts(first, unseen)[0, 0], benign, 0).sum()) for unseen in (False, True)
    )
    return by_regime(
        "Known and unseen attack types",
        f"The share of attack flows that raise an alert: {known:,} of types that training holds, and {new:,} of types that it lacks. Attacked is the audit's worst case at {words.setting(study, epsilon)}.",
        list(study.regimes),
        [
            detected("Known, clean", False, 0),
            detected("Known, attacked", False, level),
            detected("Unseen, clean", True, 0),
            detected("Unseen, attacked", True, level),
        ],
    )


def shaping_chart(study: Study, packets: str, label: int | None) -> Chart:
    panels, rows = (
        Panels([*map(words.title, study.regimes)], 3 if len(study.regimes) > 4 else 2, 0.05),
        [],
    )
    chosen = slice(None) if label is None else slice(label, label + 1)
    for panel, regime in enumerate(study.regimes):
        pieces = study.over_seeds(Shaping, "shaping", regime)
        pads, slows = pieces[0].pads, pieces[0].slows
        by_class = np.mean([share(p.evaded[packets], p.support) for p in pieces], 0)
        rates = np.mean(
            [share(p.evaded[packets][..., chosen].sum(2), p.support[chosen].sum()) for p in pieces],
            0,
        ).T
        text = [[f"{100 * v:.1f}" if v < 0.1 else f"{100 * v:.0f}" for v in row] for row in rates]
        panels.add(
            panel,
            *cells(rates**0.5, text, [[f"{v:.2%} evade" for v in row] for row in rates], HARMFUL),
        )
        rows += [
            (words.title(regime), study.schema.classes[c], pads[p], slows[s], by_class[p, s, c])
            for p, s, c in np.ndindex(by_class.shape)
            if c != study.schema.benign_index
        ]
    who = "attack" if label is None else study.schema.classes[label]
    caption = f"Percent of {who} flows that some padding and slow-down up to these gets scored benign. {PADDED[packets]} padded. The top left is clean. Features are derived; no such traffic was sent."
    drawn = panels.figure(
        125,
        named_axis(pads, "Padding (bytes a packet)"),
        named_axis([f"×{s:g}" for s in slows], "Slow-down", down=True),
    )
    return Chart(
        "Evasion by shaping",
        caption,
        pd.DataFrame(rows, columns=["Regime", "Class", "Padding", "Slow-down", "Evasion"]),
        drawn,
    )


def raw_radius_table(study: Study, epsilon: float) -> Chart:
    encoder, medians = study.encoder, np.array(study.manifest.medians)
    low, high = (
        encoder.unscale(np.clip(encoder.scale(medians) + side, 0, 1))
        for side in (-epsilon, epsilon)
    )
    features = [study.schema.features[index] for index in encoder.numeric]
    figures = {
        "Median": medians,
        "Down to": np.minimum(low, medians),
        "Up to": np.maximum(high, medians),
    }
    table = pd.DataFrame(
        {
            "Feature": [f.name for f in features],
            **figures,
            "Unit": [f.unit for f in features],
            "Meaning": [f.about for f in features],
        }
    )
    shown = table.assign(
        **{name: [words.amount(round(v, 6)) for v in values] for name, values in figures.items()}
    )
    how = (
        "Scaling is logarithmic, so the reach grows with the value."
        if encoder.scaling == "log"
        else "Scaling is linear, so one extreme training value widens the reach for every flow."
    )
    return Chart(
        f"Epsilon {epsilon:g} in raw units",
        f"How far an attacker can move each feature from its training median. {how}",
        table,
        display=shown,
    )
