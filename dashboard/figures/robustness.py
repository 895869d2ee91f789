"""Charts of how much attack each regime withstands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.metrics import Estimate, margin_of_error
from core.models.regimes import BASELINE
from core.studies.grids import RECIPE_ATTACKS
from core.studies.results.ranking import Ranking
from core.studies.results.scores import (
    attacked_scores,
    curve_scores,
    known_and_unseen,
    proven,
    radii,
    recipe_attack_values,
)
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import (
    DIVERGING,
    GREY,
    Chart,
    Panels,
    axis,
    cells,
    colour_of,
    faded,
    figure,
    line,
    named_axis,
    rate_axis,
)
from dashboard.figures.overview import Measure, by_regime
from dashboard.figures.tables import with_margins, written_as

BANDS = {"accuracy": "Accuracy", "evasion": "Evasion"}


def band_chart(study: Study, what: str, epsilon: float, regimes: Sequence[str] = ()) -> Chart:
    regimes = regimes or list(study.regimes)
    grid = radii(study)
    places = list(range(len(grid)))
    rows = []
    panels = Panels(
        [words.audited_title(study, regime) for regime in regimes],
        3 if len(regimes) in (3, 5, 6, 9) else 4,
    )
    for panel, regime in enumerate(regimes):
        scores = curve_scores(study, regime)
        bound = proven(study, regime, what)
        colour = colour_of(regime)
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
        total = int(scores.support[0, 0].sum())
        rows += [
            {
                "Detector": words.title(regime),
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
    caption = (
        "The true figure lies in the band between the worst attack found and the proof, under the "
        f"{study.recipe.attacker.threat} threat model. Epsilon 0 is clean traffic, and the dotted "
        f"line is the sidebar's. {words.over_seeds(study)}{words.audit_note(study, None)}"
    )
    drawn = panels.figure(
        160 if panels.rows > 1 else 260,
        x,
        rate_axis(BANDS[what], 1.02, tickvals=[0, 0.5, 1]),
        foot=65,
    )
    return Chart(
        f"{BANDS[what]} against epsilon",
        caption,
        with_margins(rows),
        drawn,
        formats=dict.fromkeys(("Attacked", "Proven"), words.percent),
        better=1 if what == "accuracy" else -1,
        within=("Epsilon",),
    )


def trade_off_chart(ranking: Ranking) -> Chart:
    study = ranking.study
    epsilon = ranking.epsilon
    traces = []
    rows = []
    for each in (ranking.standings[regime] for regime in study.regimes):
        clean = Estimate.of(each.clean.macro_f1)
        robust = Estimate.of(each.worst.accuracy)
        name = words.title(each.regime)
        thin = {"thickness": 1, "width": 0, "color": colour_of(each.regime)}
        traces.append(
            line(
                [clean.mean],
                [robust.mean],
                words.audited_title(study, each.regime),
                colour_of(each.regime),
                mode="markers",
                marker={"size": 15},
                cliponaxis=False,
                error_x={"array": [clean.margin], **thin},
                error_y={"array": [robust.margin], **thin},
                hovertemplate="Macro-F1 %{x:.3f}, audited %{y:.1%}",
            )
        )
        rows.append({"Detector": name, "Clean macro-F1": clean, "Audited accuracy": robust})
    drawn = figure(
        traces,
        420,
        xaxis=axis("Clean macro-F1"),
        yaxis=rate_axis("Audited accuracy"),
        showlegend=True,
    )
    caption = (
        f"Up and to the right is better. Audited at {words.setting(study, epsilon)}. "
        f"{words.over_seeds(study)}{words.audit_note(study, epsilon)}"
    )
    return Chart(
        "On clean traffic, and under attack",
        caption,
        with_margins(rows),
        drawn,
        formats={"Audited accuracy": words.percent},
    )


TRANSFER_MEASURES = {
    "accuracy": "Accuracy",
    "change": "Change in AUC",
    "hard_auc": "AUC of verdicts",
    "auc": "AUC of probabilities",
}


def transfer_chart(study: Study, measure: str) -> Chart:
    regimes = list(study.regimes)
    epsilon = study.recipe.attacker.epsilon
    modes = {
        "transferred": "Transferred: made against the baseline",
        "adaptive": "Adaptive: made against each detector",
    }
    spec = {"accuracy": ".1%", "change": "+.1%"}.get(measure, ".3f")
    look: dict[str, Any] = {"scale": DIVERGING, "lowest": -1.0} if measure == "change" else {}
    panels = Panels(list(modes.values()), 2, 0.05)
    axes = []
    rows = []

    def row(regime: str, mode: str) -> dict[str, Estimate]:
        found = {"Clean": recipe_attack_values(study, regime, "clean", "", measure)}
        found |= {
            words.attack_title(a): recipe_attack_values(study, regime, mode, a, measure)
            for a in RECIPE_ATTACKS
        }
        if (mode, measure) == ("adaptive", "accuracy"):
            found["Audit"] = attacked_scores(study, regime, epsilon).accuracy
        return {name: Estimate.of(values) for name, values in found.items()}

    for panel, mode in enumerate(modes):
        found = [row(regime, mode) for regime in regimes]
        shade = np.array([[each.mean for each in values.values()] for values in found])
        text = [["–" if np.isnan(v) else format(v, spec) for v in values] for values in shade]
        hover = [[words.decimal(each) for each in values.values()] for values in found]
        panels.add(panel, *cells(shade, text, hover, **look))
        axes.append(named_axis(list(found[0]), "Attack"))
        rows += [
            {"Attack made": mode, "Detector": words.title(regime), **values}
            for regime, values in zip(regimes, found, strict=True)
        ]
    caption = (
        f"The recipe's attacks at the training {words.setting(study, epsilon)}; DeepFool "
        "has no epsilon. "
        "Transfer flatters a detector, and so can any single attack: the audit is the figure to "
        "trust."
    )
    caption += words.alerts_note(study)
    if study.recipe.attacker.own_labels:
        caption += (
            " As in the paper, these attacks take the detector's verdicts for labels, so they can "
            "mend its mistakes."
        )
    if measure == "change":
        caption += (
            " The change is Equation 12 of Sauka et al., from the micro-averaged AUC of verdicts."
        )
    drawn = panels.figure(
        34 * len(regimes), axes, named_axis([*map(words.title, regimes)], down=True)
    )
    return Chart(
        f"{TRANSFER_MEASURES[measure]}, transferred and adaptive",
        caption,
        with_margins(rows),
        drawn,
        formats=written_as(spec, "Clean", "Audit", *map(words.attack_title, RECIPE_ATTACKS)),
        better=int(measure != "change"),
        within=("Attack made",),
    )


def unseen_chart(study: Study, epsilon: float) -> Chart:
    """Detection of attack flows whose type training held, against those whose type it lacked."""
    level = radii(study).index(epsilon)
    found = {r: scores for r in study.regimes if (scores := known_and_unseen(study, r))}

    def detected(name: str, unseen: bool, at: int) -> Measure:
        return Measure(name, lambda regime: 1 - found[regime][unseen].evasion_rate[:, at])

    known, new = (int(np.delete(s.support[0, 0], s.benign).sum()) for s in found[BASELINE])
    return by_regime(
        "Known and unseen attack types",
        f"The share of attack flows that raise an alert: {known:,} of types that training holds, "
        f"and {new:,} of types that it lacks. Attacked is the worst attack found at "
        f"{words.setting(study, epsilon)}.",
        list(found),
        [
            detected("Known, clean", False, 0),
            detected("Known, attacked", False, level),
            detected("Unseen, clean", True, 0),
            detected("Unseen, attacked", True, level),
        ],
        better=1,
    )
