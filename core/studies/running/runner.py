"""The coordinator: find or compute each piece of a study, and be the only one to write."""

import inspect
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from core import records
from core.data.catalog import load_dataset
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.errors import HardsightError
from core.files import PARTIAL, atomic
from core.models.regimes import REGIMES
from core.models.settings import Training
from core.models.tuning import tune
from core.records import DamagedError, Record
from core.studies import store
from core.studies.request import Request
from core.studies.results.collapse import collapses
from core.studies.running.task_graph import Ref, Task, TaskGraph
from core.studies.running.workers import Compute, Workers
from core.studies.store import Manifest, Study

# Part of every key. Raise it when a piece's function changes its result for the same arguments.
REVISION = 1
_LIBRARIES = (
    "hardsight",
    "numpy",
    "tensorflow",
    "tensorflow-cpu",
    "keras",
    "scikit-learn",
    "dalex",
    "shap",
    "hyperopt",
    "adversarial-robustness-toolbox",
)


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


def run_study(
    request: Request,
    workers: Workers | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Study:
    """Train what the request names and its study lacks. Safe to interrupt, and to repeat."""
    folder = store.own_folder(request.study_name)
    on_progress(Progress())
    dataset = load_dataset(request.dataset)
    if "shaped" in request.regimes and not dataset.schema.shapeable:
        raise HardsightError(
            f"The regime 'shaped' needs CICFlowMeter features, which {request.dataset} lacks."
        )
    lock = store.study_lock(folder.name)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        on_progress(Progress("Waiting for another run of this study"))
        lock.acquire()
    try:
        workers = workers or Workers()
        with workers.start() as compute:
            _Run(folder, dataset, request, compute, workers.share_memory, on_progress).complete()
    finally:
        lock.release()
    return store.read_study(folder)


class _Run:
    def __init__(
        self,
        folder: Path,
        dataset: Dataset,
        request: Request,
        compute: Compute,
        live: bool,
        on_progress: Callable[[Progress], None],
    ) -> None:
        self.folder, self.dataset, self.compute = folder, dataset, compute
        self.live, self.on_progress, self.progress = live, on_progress, Progress()
        self.manifest = manifest = self._manifest(request)
        self.graph = TaskGraph(
            dataset, manifest.encoder, manifest.recipe, manifest.regimes, manifest.seeds
        )
        self.elsewhere = [
            other
            for other in store.local_folders()
            if other != folder and store.own_mark(other.name).exists()
        ]
        self.pieces: dict[str, Record] = {}
        self.results = {
            (name, seed): [task.slot for task in self.graph.results(name, seed)]
            for name in manifest.regimes
            for seed in range(manifest.seeds)
        }
        recipe = manifest.recipe
        self.total = recipe.tune * self.graph.trial(0, recipe.training).weight + sum(
            task.weight for tasks in self.graph.stages(recipe.training).values() for task in tasks
        )

    def complete(self) -> None:
        if not self.folder.exists():
            with atomic(store.own_mark(self.folder.name)) as mark:
                mark.touch()
        store.write_manifest(self.folder, self.manifest)
        if not self._find("rows", Dataset, self.dataset.digest):
            records.save(self.dataset, store.piece_path(self.folder, self.dataset.digest))
        self._register("rows", self.dataset.digest, self.dataset)
        training = self._tuned()
        for stage, tasks in self.graph.stages(training).items():
            self._run(stage, tasks)
        searches = [
            self.graph.working_radius(name, collapse.seeds[0], training)
            for name, collapse in collapses(Study(self.folder, self.manifest)).items()
            if collapse.blames_radius
        ]
        if searches:
            self._run("Looking for a training epsilon that works", searches)
        for leftover in self.folder.rglob(f".*{PARTIAL}"):  # of a run that was killed
            leftover.unlink()
        self._report(stage="Done", fraction=1.0, detail="", loss=None)

    def _manifest(self, request: Request) -> Manifest:
        """A new manifest, or the study's own, extended by the request's regimes and seeds."""
        dataset, recipe = self.dataset, request.settings
        encoder = Encoder.fit(dataset.schema, dataset.train.raw, recipe.scaling)
        regimes, seeds, finished, pieces = request.wanted_regimes, request.seeds, {}, {}
        if old := self._existing():
            differences = {
                "its data": old.rows_digest != dataset.rows_digest,
                "its schema": old.encoder.schema != dataset.schema,
                "its recipe": old.recipe.name != recipe.name,
                "its training radius or attacks": old.recipe.attacker != recipe.attacker,
                "its tuning": (old.recipe.tune, old.recipe.max_parameters)
                != (recipe.tune, recipe.max_parameters),
            }
            if changed := [what for what, differs in differences.items() if differs]:
                raise HardsightError(
                    f"The study {self.folder.name} exists, and differs in {' and '.join(changed)}. "
                    "Give this one another name, or delete that one."
                )
            regimes, seeds = regimes | set(old.regimes), max(seeds, old.seeds)
            finished, pieces = old.finished, old.pieces
            recipe = old.recipe  # as it was then, so that all of a study's seeds are trained alike
        return Manifest(
            store.FORMAT,
            dataset.about,
            dataset.rows_digest,
            dataset.class_counts(),
            dataset.overlap(),
            encoder,
            recipe,
            tuple(name for name in REGIMES if name in regimes),
            seeds,
            old.versions if old and old.pieces else _versions(),
            tuple(float(np.median(dataset.train.raw[:, index])) for index in encoder.numeric),
            finished,
            pieces,
        )

    def _existing(self) -> Manifest | None:
        if not (self.folder / store.MANIFEST).exists():
            foreign = [p for p in self.folder.glob("[!.]*") if p.name != "pieces"]
            if foreign:
                raise HardsightError(
                    f"{self.folder} exists and is not a study. Choose another name."
                )
            return None
        try:
            return store.read_study(self.folder).manifest
        except DamagedError as error:
            self._note(f"{error} Rebuilding it.")
            return None

    def _tuned(self) -> Training:
        recipe, encoder = self.manifest.recipe, self.manifest.encoder

        def evaluate(first: int, settings: Sequence[Training]) -> list[Any]:
            tasks = [self.graph.trial(first + i, each) for i, each in enumerate(settings)]
            self._run("Tuning", tasks)
            return [self.pieces[task.slot] for task in tasks]

        def fits(training: Training) -> bool:
            size = training.parameters(len(encoder.columns), len(encoder.schema.classes))
            return recipe.max_parameters is None or size <= recipe.max_parameters

        return (
            tune(recipe.training, recipe.tune, evaluate, fits) if recipe.tune else recipe.training
        )

    def _run(self, stage: str, tasks: list[Task]) -> None:
        self._report(stage=stage, detail="", loss=None)
        waiting, calls = [], []
        for task in sorted(tasks, key=lambda task: -task.weight):  # long ones first
            arguments = {name: self._resolve(value) for name, value in task.arguments.items()}
            key = records.fingerprint([REVISION, task.function.__name__, arguments])
            signature = inspect.signature(task.function)
            if piece := self._find(task.slot, signature.return_annotation, key):
                self._register(task.slot, key, piece)
                self._advance(task, reused=True)
                continue
            if self.live and "on_epoch" in signature.parameters:
                arguments["on_epoch"] = partial(self._on_epoch, task)
            waiting.append((task, key))
            calls.append((task.function, arguments))
        for index, piece in self.compute(calls):
            task, key = waiting[index]
            records.save(piece, store.piece_path(self.folder, key))
            self._register(task.slot, key, piece)
            self._advance(task, reused=False)

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._resolve, value))
        return self.pieces[value.slot] if isinstance(value, Ref) else value

    def _find(self, slot: str, kind: type[Record], key: str) -> Record | None:
        """The piece from this study, or else copied from another of the user's."""
        own = store.piece_path(self.folder, key)
        for path in (own, *(store.piece_path(other, key) for other in self.elsewhere)):
            try:
                piece = records.load(kind, path)
                if path != own:
                    with atomic(own) as copy:
                        shutil.copyfile(path, copy)
                return piece
            except (FileNotFoundError, PermissionError):
                continue
            except DamagedError as error:
                if path == own:
                    self._note(f"The piece {slot}: {error} Rebuilding it.")
        return None

    def _register(self, slot: str, key: str, piece: Record) -> None:
        self.pieces[slot] = piece
        finished = dict(self.manifest.finished)
        outdated, pieces = self.manifest.pieces.get(slot), {**self.manifest.pieces, slot: key}
        for name, seed in self.results:
            if finished.get(name, 0) == seed and all(s in pieces for s in self.results[name, seed]):
                finished[name] = seed + 1
        if (pieces, finished) != (self.manifest.pieces, self.manifest.finished):
            self.manifest = replace(self.manifest, pieces=pieces, finished=finished)
            store.write_manifest(self.folder, self.manifest)
        if outdated and outdated not in pieces.values():
            store.piece_path(self.folder, outdated).unlink(missing_ok=True)

    def _advance(self, task: Task, reused: bool) -> None:
        now, step = self.progress, task.weight / self.total
        self._report(
            fraction=min(1.0, now.fraction + step),
            detail=task.label,
            computed=now.computed + (not reused),
            reused=now.reused + reused,
            reused_fraction=now.reused_fraction + step * reused,
        )

    def _on_epoch(self, task: Task, epoch: int, loss: float) -> None:
        # Called from worker threads, so it reports without touching the coordinator's state.
        self.on_progress(replace(self.progress, detail=f"{task.label}, epoch {epoch}", loss=loss))

    def _note(self, text: str) -> None:
        self._report(notes=(*self.progress.notes, text))

    def _report(self, **changes: Any) -> None:
        self.progress = replace(self.progress, **changes)
        self.on_progress(self.progress)


def _versions() -> dict[str, str]:
    found = {}
    for name in _LIBRARIES:
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found
