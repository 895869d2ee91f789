"""What scoring a user's flows found, counted a chunk at a time."""

from collections import Counter
from dataclasses import dataclass, field

from core.data.formats.catalog import FORMATS
from core.data.formats.cic_rows import could_have_written
from core.studies.store import Study

_STRANGE_SHARE = 0.1
_MOST_HOSTS = 100_000


@dataclass(frozen=True)
class ScoreResult:
    rows: int
    scored: int
    alerts: int
    predictions: dict[str, int]  # class -> rows
    labelled_rows: int
    accuracy: float | None  # on the labelled rows
    unseen_categories: dict[str, int]  # feature -> cells
    out_of_range: dict[str, int]
    empty_cells: int
    warnings: tuple[str, ...]


@dataclass
class Tally:
    """Counts that add up over chunks."""

    totals: Counter[str] = field(default_factory=Counter)  # rows, scored, strange, labelled, ...
    predictions: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)  # feature -> cells
    outside: Counter[str] = field(default_factory=Counter)
    empty: Counter[str] = field(default_factory=Counter)
    meters: Counter[str] = field(default_factory=Counter)  # which CICFlowMeter -> rows
    alerts: Counter[tuple[str, str]] = field(default_factory=Counter)  # (host, class) -> rows
    notes: Counter[str] = field(default_factory=Counter)  # warnings that no row caused

    def add(self, other: "Tally") -> None:
        for name, counter in vars(self).items():
            counter.update(+getattr(other, name))
        if len(self.alerts) > 2 * _MOST_HOSTS:  # memory must not grow with the file
            self.alerts = Counter(dict(self.alerts.most_common(_MOST_HOSTS)))

    def summary(self, study: Study) -> ScoreResult:
        totals = self.totals
        benign = study.schema.benign
        return ScoreResult(
            rows=totals["rows"],
            scored=totals["scored"],
            alerts=totals["scored"] - self.predictions[benign],
            predictions=dict.fromkeys(study.schema.classes, 0) | dict(self.predictions),
            labelled_rows=totals["labelled"],
            accuracy=totals["right"] / totals["labelled"] if totals["labelled"] else None,
            unseen_categories=dict(self.unseen),
            out_of_range=dict(self.outside),
            empty_cells=self.empty.total(),
            warnings=tuple(self.warnings(study)),
        )

    def warnings(self, study: Study) -> list[str]:
        totals = self.totals
        found = list(self.notes)
        if totals["other events"]:
            found.append(f"{totals['other events']:,} events are not flows, and were skipped.")
        if unscored := totals["rows"] - totals["scored"]:
            found.append(f"{unscored:,} rows could not be scored. Their 'problem' column says why.")
        if totals["strange"] > _STRANGE_SHARE * totals["scored"]:
            worst = ", ".join(name for name, _ in (self.unseen + self.outside).most_common(3))
            found.append(
                "This file does not look like the training data: "
                f"{totals['strange'] / totals['scored']:.0%} of its rows hold an unseen category "
                f"or a value outside the training range, most often in {worst}."
            )
        if blank := [name for name, count in self.empty.items() if count == totals["rows"]]:
            found.append(f"Empty in every row, and so read as 0: {', '.join(blank)}.")
        if totals["labelled"] and totals["other labels"]:
            found.append(
                f"The accuracy leaves out {totals['other labels']:,} rows whose label is not one "
                "of the model's classes."
            )
        meter = max(self.meters, key=lambda name: self.meters[name], default="")
        if meter and not could_have_written(meter, study.schema):
            found.append(
                f"This file comes from {FORMATS[meter].title}, and the model was trained on flows "
                "from another. They compute several features differently, so the verdicts are "
                "unreliable."
            )
        if study.manifest.about.simulated:
            found.append("The model was trained on simulated flows.")
        return found
