"""Score a user's file or DataFrame with a study's detector, a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa

from core.blocks import map_stream
from core.data.formats.cic_meters import METERS
from core.data.formats.cic_rows import meter_of
from core.data.reading import captures, names, usual_names
from core.data.reading.cells import read_texts
from core.data.reading.files import open_tables, reading
from core.data.reading.matching import Matcher
from core.data.reading.table import Chunk, Table
from core.destinations import FileKind, columns_of, open_destination
from core.detector import Detector, expected
from core.errors import HardsightError
from core.models.thresholded import Thresholded
from core.records import Array
from core.spreadsheets import csv_rows, free_name
from core.studies.live.budget import at_budget
from core.studies.live.lab import model_of, open_lab
from core.studies.live.labels import Labels
from core.studies.live.tally import Tally
from core.studies.live.verdict_names import verdict_names
from core.studies.store import Study

if TYPE_CHECKING:
    import pandas as pd

OUTPUTS = ("prediction", "confidence", "problem")
SCORED_FLOWS = FileKind(
    "a file of scored flows", lambda path: tuple(columns_of(path)[-len(OUTPUTS) :]) == OUTPUTS
)


def score_file(
    study: Study,
    regime: str,
    path: Path,
    out: Path,
    budget: float | None = None,
    decimal: str | None = None,
    seed: int = 0,
    columns: Sequence[str] | None = None,
) -> Tally:
    """Write each row of `path` to the CSV file `out`, with `OUTPUTS` after its own columns.

    With a false-alarm `budget`, a row alerts if it passes the threshold chosen for that budget.
    `columns` are the names for a file without a header.
    """
    if out.exists() and out.samefile(path):
        raise HardsightError("The output would overwrite the file that is being scored.")
    model, tally = _deployed(study, regime, seed, budget)
    first = None
    tables = open_tables(
        path, decimal, columns=columns, check_capture=partial(check_capture, study)
    )
    with open_destination(out, SCORED_FLOWS) as file, reading(path):
        for table in tables:
            table = table.with_omitted(first.names if first else study.schema.names)
            tally.totals["other events"] += table.skipped_events.total()
            scorer = _Scorer(study, regime, model, table, first or table)
            if first is None:
                first = table
                _write_header(file, table)
            for text, counts in map_stream(scorer.as_csv, table.parts):
                file.write(text)
                tally.add(counts)
        if not tally.totals["rows"]:
            raise HardsightError(f"{path.name} holds no rows.")
    return tally


def score_frame(
    study: Study, regime: str, frame: "pd.DataFrame", budget: float | None = None, seed: int = 0
) -> tuple["pd.DataFrame", Tally]:
    """The frame with `OUTPUTS` after its own columns, and what was found."""
    model, tally = _deployed(study, regime, seed, budget)
    batches = []
    with reading(frame):
        [table] = open_tables(frame)
        scorer = _Scorer(study, regime, model, table, table)
        for outputs, _, counts in map_stream(lambda parse: scorer.score(parse()), table.parts):
            batches.append(pa.record_batch(outputs, OUTPUTS))
            tally.add(counts)
    found = pa.Table.from_batches(batches).to_pandas().set_axis(frame.index)
    scored = frame.set_axis(_apart_from_outputs(list(frame.columns)), axis=1)
    return scored.assign(**{name: found[name].to_numpy() for name in OUTPUTS}), tally


def _deployed(study: Study, regime: str, seed: int, budget: float | None) -> tuple[Detector, Tally]:
    """The detector, and the tally to start from. A stored one needs none of the study's rows."""
    model = model_of(study, regime, seed).stored() or open_lab(study, seed).detector(regime)
    model, notes = at_budget(model, study, regime, seed, budget)
    return model, Tally(notes=Counter(notes))


def check_capture(study: Study, source: str) -> None:
    if study.manifest.about.meter != captures.METER:
        raise HardsightError(
            f"{source} is a packet capture, which NFStream turns into flows, but {study.name} was "
            "not trained on NFStream's flows. Each meter cuts and measures flows in its own way, "
            "so the verdicts would mean nothing. Run the capture through the meter that made the "
            "training data and score its output, or train a study on captures."
        )


def _apart_from_outputs(own: list[str]) -> list[str]:
    """The source's own names, except where one is ours: a second `prediction` would mislead."""
    return [free_name(name, [*OUTPUTS, *own]) if name in OUTPUTS else name for name in own]


def _write_header(file: IO[bytes], table: Table) -> None:
    header = _apart_from_outputs([name.strip().replace("\n", " ") for name in table.header])
    file.write(csv_rows([pa.array([name]) for name in (*header, *OUTPUTS)]))


class _Scorer:
    def __init__(
        self, study: Study, regime: str, model: Detector, table: Table, first: Table
    ) -> None:
        self.study = study
        self.model = model
        self.names = verdict_names(study, regime)
        self.matcher = Matcher(study.encoder, table)
        keys, wanted = ([names.key(name) for name in each.names] for each in (table, first))
        needed = {names.key(name) for name in table.names if not table.may_omit(name)}
        if not needed <= set(wanted) <= set(keys):
            raise HardsightError(f"{table.source} and {first.source} differ in their columns.")
        self.order = [keys.index(each) for each in wanted]
        self.host = next(
            (i for i, each in enumerate(keys) if usual_names.SOURCE_HOST.fullmatch(each)), None
        )
        self.from_cicflowmeter = study.manifest.about.meter in {each.name for each in METERS}
        self.labels = Labels(study, table)

    def as_csv(self, parse: Callable[[], Chunk]) -> tuple[bytes, Tally]:
        chunk = parse()
        if not len(chunk):
            return b"", Tally()
        outputs, numeric, tally = self.score(chunk)
        own = [chunk.columns[place] for place in self.order]
        numbers = {at for at, place in enumerate(self.order) if place in numeric}
        return csv_rows([*own, *outputs], numbers), tally

    def score(self, chunk: Chunk) -> tuple[list[pa.Array], set[int], Tally]:
        """The `OUTPUTS`, the places of the chunk's columns that hold only numbers, and counts."""
        schema = self.study.schema
        tally = Tally()
        matched = self.matcher.match(chunk)
        probabilities = self.model.probabilities(self.study.encoder.inputs(matched.raw))
        predicted = self._verdicts(probabilities)
        failed = np.zeros(len(chunk), bool)
        failed[list(matched.problems)] = True
        confidence = probabilities[np.arange(len(chunk)), predicted].round(6)
        problems = np.full(len(chunk), None, object)
        problems[list(matched.problems)] = list(matched.problems.values())
        outputs = [
            pa.array(self.names).take(pa.array(predicted, mask=failed)),
            pa.array(confidence, mask=failed),
            pa.array(problems, pa.string()),
        ]
        tally.totals.update(
            rows=len(chunk),
            scored=int((~failed).sum()),
            strange=int((matched.strange & ~failed).sum()),
        )
        for label, count in enumerate(np.bincount(predicted[~failed]).tolist()):
            tally.predictions[self.names[label]] += count
        tally.unseen, tally.outside, tally.empty = matched.unseen, matched.outside, matched.empty
        if self.from_cicflowmeter and self.matcher.complete and not failed.all():
            tally.meters[meter_of(schema, matched.raw[~failed][:1000])] = len(chunk)
        self._count_rest(chunk, predicted, failed, tally)
        return outputs, matched.plain, tally

    def _verdicts(self, probabilities: Array) -> Array:
        if isinstance(self.model, Thresholded):
            return self.model.scores_of(probabilities).argmax(1)
        return probabilities.argmax(1)

    def _count_rest(self, chunk: Chunk, predicted: Array, failed: Array, tally: Tally) -> None:
        """Accuracy where the file has labels that the study knows, and alerts by host."""
        schema = self.study.schema
        if self.labels.column is not None:
            y = self.labels.of(chunk)
            known = (y >= 0) & ~failed
            tally.totals.update(
                labelled=int(known.sum()),
                right=int((expected(self.model, y) == predicted)[known].sum()),
            )
            tally.totals["other labels"] = int(((y < 0) & ~failed).sum())
        if self.host is not None:
            hosts, codes = read_texts(chunk.columns[self.host])
            alerts = (predicted != schema.benign_index) & ~failed
            pairs, counts = np.unique(
                codes[alerts] * len(schema.classes) + predicted[alerts], return_counts=True
            )
            for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
                host, label = divmod(pair, len(schema.classes))
                tally.alerts[hosts[host], self.names[label]] += count
