"""Studies on disk: a manifest that maps slots to keys, and one file of plain arrays a key."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import filelock

from core import records
from core.caching import cached_property
from core.data.dataset import About
from core.data.encoding import Encoder
from core.data.schema import Schema
from core.errors import HardsightError, choose, describe
from core.files import artifacts_folder, atomic, checked_name, named_lock
from core.models.regimes import BASELINE, FAMILIES, Family, regime_of
from core.records import DamagedError, R, Record
from core.studies.consistency import contradictions
from core.studies.migration import migrated
from core.studies.pieces.kinds import Kind
from core.studies.recipes import Recipe

FORMAT = 2
MANIFEST = "manifest.json"
REFERENCE_PREFIX = "reference-"
_KEY = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class OwnModelCard(Record):
    """What pages say of a model that was trained elsewhere. It has one seed."""

    family: str  # one of `FAMILIES`
    source: str = ""  # what it was read from, in words
    alerts_only: bool = False  # it has two classes, and the study more
    threshold: float | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Manifest(Record):
    format: int
    about: About
    rows_digest: str
    class_counts: dict[str, tuple[int, ...]]  # by split
    overlap: int  # test rows that also occur in training
    encoder: Encoder
    recipe: Recipe
    regimes: tuple[str, ...]  # every detector of the study, in the order in which it is shown
    seeds: int
    versions: dict[str, str]
    medians: tuple[float, ...] = ()  # of the numeric columns' training values, in raw units
    finished: dict[str, int] = field(default_factory=dict)  # regime -> seeds with all results
    pieces: dict[str, str] = field(default_factory=dict)  # slot -> key
    own_regimes: tuple[str, ...] = ()  # those of `regimes` that add the user's rows
    # Slots whose keys format 1 made. The next run takes their pieces over under today's keys.
    inherited: tuple[str, ...] = ()
    own_models: dict[str, OwnModelCard] = field(default_factory=dict)  # these are among `regimes`

    @property
    def trained_regimes(self) -> tuple[str, ...]:
        """Those that Hardsight trains, over all seeds."""
        return tuple(name for name in self.regimes if name not in self.own_models)

    def family(self, name: str) -> Family:
        card = self.own_models.get(name)
        return regime_of(name).family if card is None else FAMILIES[card.family]


@lru_cache(maxsize=4096)  # a page reads hundreds of pieces
def piece_path(folder: Path, key: str) -> Path:
    _check_key(folder, key)
    return folder / "pieces" / f"{key}.npz"


@dataclass(frozen=True, eq=False)
class Study:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def shipped(self) -> bool:
        return self.folder.parent == reference_folder()

    @property
    def encoder(self) -> Encoder:
        return self.manifest.encoder

    @property
    def schema(self) -> Schema:
        return self.manifest.encoder.schema

    @property
    def recipe(self) -> Recipe:
        return self.manifest.recipe

    @cached_property
    def regimes(self) -> dict[str, int]:
        """The regimes that have results, and over how many seeds. All are
        read against the baseline, so there are none until it has its own."""
        finished = self.manifest.finished if self.manifest.finished.get(BASELINE) else {}
        return {name: finished[name] for name in self.manifest.regimes if finished.get(name)}

    def regime(self, name: str) -> str:
        choose(self.regimes, name, f"trained regime in {self.name} named")
        return name

    def alerts_only(self, regime: str) -> bool:
        """Whether the detector is judged as alert or no alert, since it names no attack class."""
        card = self.manifest.own_models.get(regime)
        return card is not None and card.alerts_only

    def lists(self, kind: Kind[R], *parts: object) -> bool:
        """Whether the manifest names the piece, whether or not its file is there."""
        return kind.slot(*parts) in self.manifest.pieces

    def has(self, kind: Kind[R], *parts: object) -> bool:
        key = self.manifest.pieces.get(kind.slot(*parts))
        return key is not None and piece_path(self.folder, key).is_file()

    def read(self, kind: Kind[R], *parts: object, keep: bool = True) -> R:
        """A piece. With `keep` it stays in memory until its file changes."""
        slot = kind.slot(*parts)
        remedy = "Reinstall Hardsight." if self.shipped else "Train the study again to rebuild it."
        if not self.has(kind, *parts):
            raise DamagedError(f"The piece {slot} of {self.name} is missing. {remedy}")
        path = piece_path(self.folder, self.manifest.pieces[slot])
        try:
            if keep:
                return _load_kept(cast(type, kind.record), path, _stamp(path))
            return records.load(kind.record, path)
        except DamagedError as error:
            raise DamagedError(f"The piece {slot} of {self.name}: {error} {remedy}") from error

    def read_seeds(self, kind: Kind[R], regime: str) -> list[R]:
        """The regime's piece of each finished seed."""
        return [self.read(kind, regime, seed) for seed in range(self.regimes[regime])]


@cache
def reference_folder() -> Path:
    """The shipped studies: inside the installed package, or else in the checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "reference"
    return installed if installed.is_dir() else package.parent / "artifacts" / "reference"


def local_folders() -> list[Path]:
    """The user's own study folders."""
    found = artifacts_folder().glob(f"*/{MANIFEST}")
    return sorted(path.parent for path in found if not path.parent.name.startswith("."))


def study_folders() -> dict[str, Path]:
    """Every study by name: the user's own first."""
    shipped = sorted(path.parent for path in reference_folder().glob(f"*/{MANIFEST}"))
    return {folder.name: folder for folder in (*local_folders(), *shipped)}


def list_studies() -> tuple[dict[str, Study], dict[str, str]]:
    """The studies that open, and for each that does not, why."""
    studies = {}
    problems = {}
    for name, folder in study_folders().items():
        try:
            studies[name] = read_study(folder)
        except (HardsightError, OSError) as error:
            problems[name] = describe(error)
    return studies, problems


def open_study(name: str) -> Study:
    return read_study(choose(study_folders(), name, "study"))


def read_study(folder: Path) -> Study:
    return _read_study(folder, _stamp(folder / MANIFEST))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with atomic(folder / MANIFEST) as partial:
        partial.write_text(records.to_json(manifest, indent=1), encoding="utf-8")


def own_folder(name: str) -> Path:
    """Where the user's study `name` lives, or would."""
    if checked_name(name, "study").lower().startswith(REFERENCE_PREFIX) or name.lower() in _KEPT:
        raise HardsightError(f"The name '{name}' is kept for what Hardsight ships or stores.")
    return artifacts_folder() / name


_KEPT = ("reference", "datasets")


def study_lock(name: str) -> filelock.BaseFileLock:
    """Held by whoever writes the study. The system frees it when its holder dies."""
    return named_lock(name)


def own_mark(name: str) -> Path:
    """Exists if the study was begun here. Only such a study's pieces may enter another: one that
    was copied in could hold anything under any key."""
    return artifacts_folder() / ".own" / name


def delete_study(name: str) -> None:
    folder = choose(study_folders(), name, "study")
    if folder.parent == reference_folder():
        raise HardsightError(f"{name} ships with Hardsight and cannot be deleted.")
    with _unless_busy(name):
        (folder / MANIFEST).unlink()  # first, so that a half-deleted study is never listed
        shutil.rmtree(folder)
        own_mark(name).unlink(missing_ok=True)


@contextmanager
def _unless_busy(name: str) -> Iterator[None]:
    try:
        with study_lock(name).acquire(blocking=False):
            yield
    except filelock.Timeout as error:
        raise HardsightError(f"{name} is being trained. Cancel that first.") from error


def _check_key(folder: Path, key: str) -> None:
    if not _KEY.fullmatch(key):
        raise DamagedError(f"{folder / MANIFEST} is damaged: '{key}' is not a key.")


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=2048)
def _load_kept(kind: type, path: Path, _: object) -> Any:
    return records.load(kind, path)


@lru_cache(maxsize=256)
def _read_study(folder: Path, _: object) -> Study:
    path = folder / MANIFEST
    plain = records.read_json(path)
    if not isinstance(plain, dict) or type(plain.get("format")) is not int or plain["format"] < 1:
        raise DamagedError(f"{path} is damaged: it is not a study's manifest.")
    if plain["format"] > FORMAT:
        raise HardsightError(
            f"The study {folder.name} has format {plain['format']}, and this Hardsight reads up "
            f"to {FORMAT}. Upgrade Hardsight to open it."
        )
    study = Study(folder, records.from_plain(Manifest, migrated(plain), path))
    for key in study.manifest.pieces.values():
        _check_key(folder, key)
    if contradiction := next(contradictions(study), None):
        raise DamagedError(f"{path} is not valid: {contradiction}.")
    return study
