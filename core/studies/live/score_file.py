"""Score a user's file with a study's detector, a chunk at a time."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from core.blocks import map_stream
from core.data.formats import nsl_kdd
from core.data.importing.inference import meter_of
from core.data.reading import names
from core.data.reading.cells import category_key, read_texts
from core.data.reading.files import open_tables, reading
from core.data.reading.matching import Matcher
from core.data.reading.table import Chunk, Table
from core.destinations import FileKind, columns_of, open_destination
from core.detector import Detector
from core.errors import HardsightError
from core.records import Array
from core.spreadsheets import csv_rows, free_name
from core.studies.live.lab import first_model, open_lab
from core.studies.pieces.scoring import CleanScores, alert_scores
from core.studies.store import Study

OUTPUTS = ("prediction", "confidence", "problem")
SCORED_FLOWS = FileKind(
    "a file of scored flows", lambda path: tuple(columns_of(path)[-len(OUTPUTS) :]) == OUTPUTS
)
_STRANGE_SHARE = 0.1
_MOST_HOSTS = 100_000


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

    def add(self, other: "Tally") -> None:
        for name, counter in vars(self).items():
            counter.update(+getattr(other, name))
        if len(self.alerts) > 2 * _MOST_HOSTS:  # memory must not grow with the file
            self.alerts = Counter(dict(self.alerts.most_common(_MOST_HOSTS)))

    def summary(self, study: Study) -> dict[str, object]:
        totals, benign = self.totals, study.schema.benign
        return {
            "rows": totals["rows"],
            "scored": totals["scored"],
            "alerts": totals["scored"] - self.predictions[benign],
            "predictions": {name: self.predictions[name] for name in study.schema.classes},
            "labelled_rows": totals["labelled"],
            "accuracy": totals["right"] / totals["labelled"] if totals["labelled"] else None,
            "unseen_categories": dict(self.unseen),
            "out_of_range": dict(self.outside),
            "empty_cells": self.empty.total(),
            "warnings": self.warnings(study),
        }

    def warnings(self, study: Study) -> list[str]:
        totals, found, trained = self.totals, [], study.manifest.about.meter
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
        if trained and meter and meter != trained:
            found.append(
                f"This file comes from the {meter} CICFlowMeter, and the model was trained on "
                f"flows from the {trained} one. They compute several features differently, so "
                "the verdicts are unreliable."
            )
        if study.manifest.about.simulated:
            found.append("The model was trained on simulated flows.")
        return found


def score_file(
    study: Study,
    regime: str,
    path: Path,
    out: Path,
    budget: float | None = None,
    decimal: str | None = None,
) -> Tally:
    """Write each row of `path` to the CSV file `out`, with `OUTPUTS` after its own columns.

    With a false-alarm `budget`, a row alerts if it passes the threshold chosen for that budget.
    """
    if out.exists() and out.samefile(path):
        raise HardsightError("The output would overwrite the file that is being scored.")
    model = first_model(study, regime).network or open_lab(study).detector(regime)
    threshold = (
        None if budget is None else study.piece(CleanScores, "clean", regime, 0).threshold(budget)
    )
    tally = Tally()
    first = None
    with open_destination(out, SCORED_FLOWS) as file, reading(path):
        for table in open_tables(path, decimal):
            scorer = _Scorer(study, model, threshold, table, first or table)
            if first is None:
                first = table
                _write_header(file, table)
            for text, counts in map_stream(partial(_Scorer.score, scorer), table.parts):
                file.write(text)
                tally.add(counts)
        if not tally.totals["rows"]:
            raise HardsightError(f"{path.name} holds no rows.")
    return tally


def _write_header(file: IO[bytes], table: Table) -> None:
    """The file's own names, except where one is ours: a second `prediction` would mislead."""
    own = [name.strip() for name in table.header]
    header = [free_name(name, [*OUTPUTS, *own]) if name in OUTPUTS else name for name in own]
    file.write(csv_rows([pa.array([name]) for name in (*header, *OUTPUTS)]))


class _Scorer:
    def __init__(
        self, study: Study, model: Detector, threshold: float | None, table: Table, first: Table
    ) -> None:
        self.study, self.model, self.threshold = study, model, threshold
        self.matcher = Matcher(study.encoder, table)
        keys, wanted = ([names.key(name) for name in each.names] for each in (table, first))
        if set(keys) != set(wanted):
            raise HardsightError(f"{table.source} and {first.source} differ in their columns.")
        self.order = [keys.index(each) for each in wanted]
        self.host = next(
            (i for i, each in enumerate(keys) if names.SOURCE_HOST.fullmatch(each)), None
        )
        labels = (study.manifest.about.label, "label", "class")
        self.label = next(
            (keys.index(each) for each in map(names.key, labels) if each in keys), None
        )
        self.classes = {
            category_key(name): index for index, name in enumerate(study.schema.classes)
        }
        if study.manifest.about.subtypes:
            self.classes |= {n: study.schema.classes.index(c) for n, c in nsl_kdd.CLASS_OF.items()}

    def score(self, parse: Callable[[], Chunk]) -> tuple[bytes, Tally]:
        chunk, schema, tally = parse(), self.study.schema, Tally()
        if not len(chunk):
            return b"", tally
        matched = self.matcher.match(chunk)
        probabilities = self.model.probabilities(self.study.encoder.encode(matched.raw))
        predicted, failed = self._verdicts(probabilities), np.zeros(len(chunk), bool)
        failed[list(matched.problems)] = True
        confidence = probabilities[np.arange(len(chunk)), predicted].round(6)
        problems = np.full(len(chunk), None, object)
        problems[list(matched.problems)] = list(matched.problems.values())
        outputs = [
            pa.array(schema.classes).take(pa.array(predicted, mask=failed)),
            pa.array(confidence, mask=failed),
            pa.array(problems, pa.string()),
        ]
        own = [chunk.columns[place] for place in self.order]
        text = csv_rows([*own, *outputs], {self.order.index(place) for place in matched.plain})

        tally.totals.update(
            rows=len(chunk),
            scored=int((~failed).sum()),
            strange=int((matched.strange & ~failed).sum()),
        )
        tally.predictions.update(
            dict(
                zip(
                    schema.classes,
                    np.bincount(predicted[~failed], minlength=len(schema.classes)).tolist(),
                    strict=True,
                )
            )
        )
        tally.unseen, tally.outside, tally.empty = matched.unseen, matched.outside, matched.empty
        if self.study.manifest.about.meter and self.matcher.complete and not failed.all():
            tally.meters[meter_of(schema, matched.raw[~failed][:1000])] = len(chunk)
        self._count_rest(chunk, predicted, failed, tally)
        return text, tally

    def _verdicts(self, probabilities: Array) -> Array:
        if self.threshold is None:
            return probabilities.argmax(1)
        benign = self.study.schema.benign_index
        attack = np.where(np.arange(probabilities.shape[1]) == benign, -1, probabilities).argmax(1)
        return np.where(alert_scores(probabilities, benign) > self.threshold, attack, benign)

    def _count_rest(self, chunk: Chunk, predicted: Array, failed: Array, tally: Tally) -> None:
        """Accuracy where the file has labels that the study knows, and alerts by host."""
        schema = self.study.schema
        if self.label is not None:
            texts, codes = read_texts(chunk.columns[self.label])
            y = np.array([self.classes.get(category_key(text), -1) for text in texts])[codes]
            known = (y >= 0) & ~failed
            tally.totals.update(labelled=int(known.sum()), right=int((y == predicted)[known].sum()))
            tally.totals["other labels"] = int(((y < 0) & ~failed).sum())
        if self.host is not None:
            hosts, codes = read_texts(chunk.columns[self.host])
            alerts = (predicted != schema.benign_index) & ~failed
            pairs, counts = np.unique(
                codes[alerts] * len(schema.classes) + predicted[alerts], return_counts=True
            )
            for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
                host, label = divmod(pair, len(schema.classes))
                tally.alerts[hosts[host], schema.classes[label]] += count
