"""Add a model that was trained elsewhere to a study, or remove one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from core import records
from core.data.dataset import Dataset
from core.errors import HardsightError, choose
from core.models.model import Model
from core.models.own import pickles
from core.models.own.adoption import adopt
from core.models.own.reading import Given
from core.models.regimes import ADDITIONS, BASELINE, OWN_NAME, REGIMES
from core.process import one_blas_thread
from core.records import Record
from core.studies import store
from core.studies.pieces import kinds
from core.studies.running.runner import OnProgress, Progress
from core.studies.running.task_graph import TaskGraph
from core.studies.running.workers import Workers
from core.studies.running.writer import sole_writer
from core.studies.store import Manifest, OwnModelCard, Study

Pieces = dict[str, tuple[str, Record]]  # slot -> key and piece


@dataclass(frozen=True)
class ModelChoices:
    threshold: float | None = None  # alert where the probability of any attack exceeds it
    columns: Sequence[str] = ()  # the features that it takes, in its order
    classes: Sequence[str] = ()  # the study's names for its classes, in its order


def check_addable(study: Study, name: str) -> None:
    _check_writable(study)
    if name in REGIMES or name in ADDITIONS or not OWN_NAME.fullmatch(name):
        raise HardsightError(
            f"'{name}' cannot name your model. Use up to 30 small letters, digits and dashes, "
            "starting with a letter, and none of Hardsight's own names."
        )
    if name in study.manifest.own_regimes:
        raise HardsightError(f"'{name}' is the name of your regime. Choose another.")
    study.regime(BASELINE)


def add_model(
    study: Study,
    dataset: Dataset,
    name: str,
    given: Given,
    choices: ModelChoices,
    on_progress: OnProgress | None = None,
) -> OwnModelCard:
    """Attack and explain the model, and only then write it. One of the same name is replaced."""
    check_addable(study, name)
    report = on_progress or (lambda _: None)
    report(Progress("Checking the model"))
    dataset = replace(dataset, schema=study.schema)
    adopted = adopt(given, dataset, study.encoder, **vars(choices))
    own = adopted.model
    source = f"{given.source} ({given.predictor.library})"
    card = OwnModelCard(
        own.family.name, source, adopted.alerts_only, choices.threshold, adopted.warnings
    )
    with pickles.kept(adopted.pickle):
        manifest = _with_model(study.manifest, name, card)
        pieces = _results(Study(study.folder, manifest), dataset, name, Model(0, own=own), report)
        report(Progress("Saving", 1.0))
        with sole_writer(study.name, lambda: None):
            now = store.read_study(study.folder)
            check_addable(now, name)
            if _basis(now.manifest) != _basis(study.manifest):
                raise HardsightError(f"{study.name} changed meanwhile. Add the model again.")
            _write(now, _with_model(now.manifest, name, card), pieces)
    report(Progress("Done", 1.0, computed=len(pieces)))
    return card


def remove_model(study: Study, name: str) -> None:
    _check_writable(study)
    with sole_writer(study.name, lambda: None):
        now = store.read_study(study.folder)
        choose(now.manifest.own_models, name, f"model of your own in {study.name} named")
        _write(now, _without_model(now.manifest, name), {})


def _check_writable(study: Study) -> None:
    if study.shipped:
        raise HardsightError(f"{study.name} ships with Hardsight and is read-only. Train your own.")


def _basis(manifest: Manifest) -> tuple[str, ...]:
    """What a model's results were computed against."""
    return manifest.rows_digest, manifest.encoder.digest, manifest.recipe.digest


def _results(study: Study, dataset: Dataset, name: str, model: Model, report: OnProgress) -> Pieces:
    slot = kinds.MODEL.slot(name, 0)
    known = {slot: model, kinds.MODEL.slot(BASELINE, 0): study.read(kinds.MODEL, BASELINE, 0)}
    tasks = sorted(TaskGraph(dataset, study.manifest).results(name, 0), key=lambda t: -t.weight)
    pieces: Pieces = {slot: (model.digest, model)}
    model.stored()  # a pickle that does not load fails here, and not in every task
    progress = Progress("Attacking and explaining")
    report(progress)
    with Workers().start() as compute, one_blas_thread:
        for index, piece in compute([(task.function, task.resolved(known)) for task in tasks]):
            task = tasks[index]
            pieces[task.slot] = task.key(known), piece
            done = progress.fraction + task.weight / sum(each.weight for each in tasks)
            progress = replace(progress, fraction=min(done, 1.0), detail=task.label)
            report(progress)
    return pieces


def _without_model(manifest: Manifest, name: str) -> Manifest:
    return replace(
        manifest,
        regimes=tuple(each for each in manifest.regimes if each != name),
        own_models={key: card for key, card in manifest.own_models.items() if key != name},
        finished={key: seeds for key, seeds in manifest.finished.items() if key != name},
        pieces={s: key for s, key in manifest.pieces.items() if s.split("/")[1:2] != [name]},
    )


def _with_model(manifest: Manifest, name: str, card: OwnModelCard) -> Manifest:
    others = _without_model(manifest, name)
    return replace(
        others,
        regimes=manifest.regimes if name in manifest.regimes else (*manifest.regimes, name),
        own_models={**others.own_models, name: card},
        finished={**others.finished, name: 1},
    )


def _write(study: Study, manifest: Manifest, pieces: Pieces) -> None:
    """Files first, then the manifest in one step. What the manifest then lacks is deleted."""
    keys = {slot: key for slot, (key, _) in pieces.items()}
    manifest = replace(manifest, pieces=manifest.pieces | keys)
    current = study.manifest
    try:
        for key, piece in pieces.values():
            records.save(piece, store.piece_path(study.folder, key))
        store.write_manifest(study.folder, manifest)
        current = manifest
    finally:
        for key in {*study.manifest.pieces.values(), *keys.values()} - {*current.pieces.values()}:
            store.piece_path(study.folder, key).unlink(missing_ok=True)
