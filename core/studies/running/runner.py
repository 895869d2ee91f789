"""The coordinator: find or compute each piece of a study."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from core.data.catalog import load_dataset
from core.data.dataset import Dataset, Flows
from core.data.shaping.layout import check_levers
from core.errors import HardsightError
from core.models.regimes import ADDITIONS, OWN_NAME, REGIMES
from core.models.settings import Training
from core.models.tuning import tune
from core.process import one_blas_thread
from core.records import DamagedError, Record
from core.studies import store
from core.studies.pieces import kinds
from core.studies.request import Request
from core.studies.results.collapse import collapses
from core.studies.running.manifests import manifest_for
from core.studies.running.task_graph import Task, TaskGraph
from core.studies.running.workers import Call, Compute, Workers
from core.studies.running.writer import Writer, sole_writer
from core.studies.store import Manifest, Study


@dataclass(frozen=True)
class Progress(Record):
    stage: str = "Loading the data"
    fraction: float = 0.0
    detail: str = ""
    loss: float | None = None  # the latest validation loss
    computed: int = 0  # pieces
    reused: int = 0
    reused_fraction: float = 0.0  # the part of `fraction` that took no time
    notes: tuple[str, ...] = ()


OnProgress = Callable[[Progress], object]


def run_study(
    request: Request, workers: Workers | None = None, on_progress: OnProgress | None = None
) -> Study:
    """Train what the request names and its study lacks. Safe to interrupt, and to repeat."""
    folder = store.own_folder(request.study_name)
    reporter = _Reporter(on_progress)
    dataset = load_dataset(request.dataset)
    if request.needs_levers:
        check_levers(dataset.schema)
    with sole_writer(folder.name, reporter.wait):
        manifest = manifest_for(folder, dataset, request, reporter.note)
        dataset = replace(dataset, schema=manifest.encoder.schema)
        return _complete(folder, dataset, manifest, {}, workers or Workers(), reporter)


def run_own_regime(
    study: Study, dataset: Dataset, name: str, rows: Flows, on_progress: OnProgress | None = None
) -> Study:
    """Train a regime that adds `rows` to the training rows, over all of the study's seeds.

    Other rows under a name that the study has replace that regime.
    """
    if study.shipped:
        raise HardsightError(f"{study.name} ships with Hardsight and is read-only. Train your own.")
    if name in REGIMES or name in ADDITIONS or not OWN_NAME.fullmatch(name):
        raise HardsightError(
            f"'{name}' cannot name your regime. Use up to 30 small letters, digits and dashes, "
            "starting with a letter, and none of Hardsight's own names."
        )
    reporter = _Reporter(on_progress)
    with sole_writer(study.name, reporter.wait):
        manifest = store.read_study(study.folder).manifest
        if name in manifest.own_models:
            raise HardsightError(f"'{name}' is the name of your model. Choose another.")
        if name not in manifest.own_regimes:
            manifest = replace(
                manifest,
                regimes=(*manifest.regimes, name),
                own_regimes=(*manifest.own_regimes, name),
            )
        return _complete(study.folder, dataset, manifest, {name: rows}, Workers(), reporter)


class _Reporter:
    def __init__(self, on_progress: OnProgress | None) -> None:
        self.send = on_progress or (lambda _: None)
        self.progress = Progress()
        self.send(self.progress)

    def report(self, **changes: Any) -> None:
        self.progress = replace(self.progress, **changes)
        self.send(self.progress)

    def note(self, text: str) -> None:
        self.report(notes=(*self.progress.notes, text))

    def wait(self) -> None:
        self.report(stage="Waiting for another run of this study")

    def advance(self, label: str, share: float, reused: bool) -> None:
        now = self.progress
        self.report(
            fraction=min(1.0, now.fraction + share),
            detail=label,
            computed=now.computed + (not reused),
            reused=now.reused + reused,
            reused_fraction=now.reused_fraction + (share if reused else 0),
        )

    def on_epoch(self, label: str, epoch: int, loss: float) -> None:
        # Called from worker threads, so it reports without touching the coordinator's state.
        self.send(replace(self.progress, detail=f"{label}, epoch {epoch}", loss=loss))


def _complete(
    folder: Path,
    dataset: Dataset,
    manifest: Manifest,
    own_rows: dict[str, Flows],
    workers: Workers,
    reporter: _Reporter,
) -> Study:
    graph = TaskGraph(dataset, manifest)
    results = {
        (name, seed): [task.slot for task in graph.results(name, seed)]
        for name in manifest.trained_regimes
        for seed in range(manifest.seeds)
    }
    with workers.start() as compute, one_blas_thread:
        writer = Writer(folder, manifest, results, reporter.note)
        _Run(graph, writer, compute, workers.share_memory, reporter).complete(own_rows)
    return store.read_study(folder)


class _Run:
    def __init__(
        self, graph: TaskGraph, writer: Writer, compute: Compute, live: bool, reporter: _Reporter
    ) -> None:
        """With `live`, tasks run in this process, and can report each epoch."""
        self.graph = graph
        self.writer = writer
        self.compute = compute
        self.live = live
        self.reporter = reporter
        recipe = graph.recipe
        self.tasks = [task for tasks in graph.stages(recipe.training).values() for task in tasks]
        tuning = recipe.tune * graph.trial(0, recipe.training).weight
        self.total = tuning + sum(task.weight for task in self.tasks)

    def complete(self, own_rows: dict[str, Flows]) -> None:
        self.writer.keep(kinds.ROWS, piece=self.graph.dataset)
        for name in self.graph.manifest.own_regimes:
            self._keep_own_rows(name, own_rows.get(name))
        training = self._tuned()
        self._run(self.graph.stages(training))
        searches = [
            self.graph.working_radius(name, collapse.seeds[0], training)
            for name, collapse in collapses(self.writer.study).items()
            if collapse.blames_radius
        ]
        if searches:
            self._run({"Looking for a training epsilon that works": searches})
        self.writer.clear_up()
        self.reporter.report(stage="Done", fraction=1.0, detail="", loss=None)

    def _keep_own_rows(self, name: str, rows: Flows | None) -> None:
        study = self.writer.study
        if rows is None:
            try:
                rows = study.read(kinds.OWN_ROWS, name, keep=False)
            except DamagedError as error:
                raise HardsightError(
                    f"The rows of your regime '{name}' in {study.name} are missing or damaged. "
                    "Add the regime again."
                ) from error
        if study.manifest.pieces.get(kinds.OWN_ROWS.slot(name)) != rows.digest:
            self.writer.forget(name, [t.slot for t in self.tasks if t.parts[:1] == (name,)])
        self.writer.keep(kinds.OWN_ROWS, name, piece=rows)

    def _tuned(self) -> Training:
        recipe = self.graph.recipe
        encoder = self.graph.manifest.encoder

        def evaluate(first: int, settings: Sequence[Training]) -> list[Any]:
            tasks = [self.graph.trial(first + i, each) for i, each in enumerate(settings)]
            self._run({"Tuning": tasks})
            return [self.writer.pieces[task.slot] for task in tasks]

        def fits(training: Training) -> bool:
            size = training.parameters(len(encoder.columns), len(encoder.schema.classes))
            return recipe.max_parameters is None or size <= recipe.max_parameters

        if not recipe.tune:
            return recipe.training
        return tune(recipe.training, recipe.tune, evaluate, fits)

    def _run(self, stages: dict[str, list[Task]]) -> None:
        """Start each task as soon as the pieces that it needs are there, and a worker is free."""
        writer = self.writer
        stage_of = {task: stage for stage, tasks in stages.items() for task in tasks}
        waiting = sorted(stage_of, key=self.graph.urgency)
        started: list[tuple[Task, str]] = []

        def calls() -> Iterator[Call | None]:
            while waiting:
                task = next((each for each in waiting if each.needs <= writer.pieces.keys()), None)
                if task is None:
                    yield None
                    continue
                waiting.remove(task)
                key = task.key(writer.pieces)
                if writer.reuse(task, key):
                    self.reporter.advance(task.label, task.weight / self.total, reused=True)
                    continue
                if task.kind is not kinds.CLEAN:  # it comes early, and is over at once
                    self.reporter.report(stage=stage_of[task], loss=None)
                started.append((task, key))
                yield self._call(task)

        for number, piece in self.compute(calls()):
            task, key = started[number]
            writer.put(task.slot, key, piece)
            self.reporter.advance(task.label, task.weight / self.total, reused=False)
            self._let_go_of_added_rows(waiting)
        assert not waiting, "a task needs a piece that no task makes"

    def _let_go_of_added_rows(self, waiting: list[Task]) -> None:
        """They are as large as the training rows, and there are some for every seed."""
        needed = set().union(*(task.needs for task in waiting))
        for task in self.tasks:
            if task.kind is kinds.ADDED and task.slot not in needed:
                self.writer.pieces.pop(task.slot, None)

    def _call(self, task: Task) -> Call:
        writer = self.writer
        if writer.manifest.inherited:
            writer.disinherit([each.slot for each in self.tasks if task.slot in each.needs])
        arguments = task.resolved(writer.pieces)
        if self.live and "on_epoch" in inspect.signature(task.function).parameters:
            arguments["on_epoch"] = partial(self.reporter.on_epoch, task.label)
        return task.function, arguments
