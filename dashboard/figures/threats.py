"""Charts of what each kind of attacker can do."""

import textwrap

import numpy as np
import pandas as pd

from core.attacks.shaping import PADDED
from core.attacks.threats import THREATS
from core.data.roles import role_warnings
from core.studies.results.scores import clean_scores, without_gradients
from core.studies.results.threats import accuracy_by_threat, raw_reach, shaping_evasion
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import (
    GREY,
    HARMFUL,
    NARROW,
    ORANGE,
    TIGHT,
    Chart,
    Panels,
    bars,
    cells,
    figure,
    named_axis,
    plain,
    rate_axis,
)
from dashboard.figures.overview import Measure, by_regime


def threats_chart(study: Study) -> Chart:
    found = {
        regime: accuracy_by_threat(study, regime)
        for regime in study.regimes
        if regime not in without_gradients(study)
    }

    def under(threat: str) -> Measure:
        return Measure(f"PGD, {threat}", lambda regime: np.array([found[regime][threat]]))

    clean = Measure("Clean", lambda regime: clean_scores(study, regime).accuracy[:1])
    caption = (
        "Accuracy of the first seed under PGD of 10 steps, at the training epsilon "
        f"({study.recipe.attacker.epsilon:g}). Each threat model contains those before it, so "
        "its attacker takes the best of their attacks and its own."
    )
    allowed = (f"{name.capitalize()}: {THREATS[name].about}" for name in reversed(THREATS))
    caption = " ".join([caption, *allowed, *role_warnings(study.schema, "realistic")])
    return by_regime(
        "Accuracy by threat model",
        caption,
        list(found),
        [clean, *map(under, reversed(THREATS))],
        better=1,
    )


def impossible_chart(title: str, overall: float, reasons: dict[str, float]) -> Chart:
    reasons = {why: part for why, part in reasons.items() if part >= 0.0005}  # would show as 0.0%
    ordered = {"Any of these": overall, **dict(sorted(reasons.items(), key=lambda item: -item[1]))}
    traces = bars(
        list(ordered.values()),
        [*map(words.percent, ordered.values())],
        [GREY, *[ORANGE] * len(reasons)],
    )
    narrow = NARROW.get()
    lines = [textwrap.wrap(why, 24) if narrow else [why] for why in ordered]
    names = named_axis(list(ordered), down=True)
    names["ticktext"] = ["<br>".join(map(plain, each)) for each in lines]
    drawn = figure(
        traces,
        80 + (10 + 16 * max(map(len, lines))) * len(ordered),
        xaxis=rate_axis("Share of attacked flows", 1.45 if narrow else 1.12, tickvals=[0, 0.5, 1]),
        yaxis=names,
        margin=TIGHT,
    )
    caption = "Rules of traffic that the attacked flows break, and their originals do not."
    return Chart(
        title,
        caption,
        pd.DataFrame({"Broken": list(ordered), "Share": list(ordered.values())}),
        drawn,
        formats={"Share": words.percent},
    )


def shaping_chart(study: Study, packets: str, label: int | None) -> Chart:
    panels = Panels([*map(words.title, study.regimes)], 3 if len(study.regimes) > 4 else 2, 0.05)
    rows = []
    for panel, regime in enumerate(study.regimes):
        found = shaping_evasion(study, regime, packets, label)
        pads = found.pads
        slows = found.slows
        by_class = found.by_class
        rates = found.chosen.T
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
    caption = (
        f"Percent of {who} flows that some padding and slow-down up to these gets scored benign. "
        f"Padded: {PADDED[packets].lower()}. The top left is clean. No packet is added and no "
        f"header set, and {found.flows:,} test flows are shaped. Features are derived; no such "
        "traffic was sent."
    )
    drawn = panels.figure(
        125,
        named_axis(pads, "Padding (bytes a packet)"),
        named_axis([f"×{s:g}" for s in slows], "Slow-down", down=True),
    )
    return Chart(
        "Evasion by shaping",
        caption,
        pd.DataFrame(rows, columns=["Detector", "Class", "Padding", "Slow-down", "Evasion"]),
        drawn,
        formats={"Evasion": words.percent},
        within=("Class", "Padding", "Slow-down"),
    )


def raw_radius_table(study: Study, epsilon: float) -> Chart:
    encoder = study.encoder
    medians = np.array(study.manifest.medians)
    low, high = raw_reach(study, epsilon)
    features = [study.schema.features[index] for index in encoder.numeric]
    figures = {
        "Median": medians,
        "Down to": low,
        "Up to": high,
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
