"""The only writer of a study's folder. Its manifest names a piece only once the file is whole."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import filelock

from core import records
from core.files import PARTIAL, atomic
from core.records import DamagedError, R, Record
from core.studies import store
from core.studies.pieces.kinds import Kind
from core.studies.running.task_graph import Task
from core.studies.store import Manifest, Study


@contextmanager
def sole_writer(name: str, on_wait: Callable[[], None]) -> Iterator[None]:
    lock = store.study_lock(name)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class Writer:
    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        results: Mapping[tuple[str, int], Sequence[str]],
        note: Callable[[str], None],
    ) -> None:
        """`results` has, for each regime and seed in order, the slots that make it finished."""
        self.folder = folder
        self.manifest = manifest
        self.pieces: dict[str, Record] = {}
        self._results = results
        self._note = note
        self._others = [
            other
            for other in store.local_folders()
            if other != folder and store.own_mark(other.name).exists()
        ]
        if not folder.exists():
            with atomic(store.own_mark(folder.name)) as mark:
                mark.touch()
        store.write_manifest(folder, manifest)

    @property
    def study(self) -> Study:
        return Study(self.folder, self.manifest)

    def reuse(self, task: Task, key: str) -> bool:
        """Take the piece from this study, or from another of the user's, if either has it."""
        if piece := self._load(task.kind, task.slot, self._path(key)):
            self._register(task.slot, key, piece)
            return True
        if task.slot in self.manifest.inherited and task.inherits and task.kind.revision == 1:
            old = self._path(self.manifest.pieces[task.slot])
            if piece := self._load(task.kind, task.slot, old):
                self.put(task.slot, key, piece)
                return True
        for other in self._others:
            path = store.piece_path(other, key)
            if piece := self._load(task.kind, task.slot, path):
                with atomic(self._path(key)) as copy:
                    shutil.copyfile(path, copy)
                self._register(task.slot, key, piece)
                return True
        return False

    def keep(self, kind: Kind[R], *parts: object, piece: R) -> None:
        """Store a piece that is given, not computed, unless it is there already."""
        slot = kind.slot(*parts)
        if self._load(kind, slot, self._path(piece.digest)):
            self._register(slot, piece.digest, piece)
        else:
            self.put(slot, piece.digest, piece)

    def put(self, slot: str, key: str, piece: Record) -> None:
        records.save(piece, self._path(key))
        self._register(slot, key, piece)

    def disinherit(self, slots: Sequence[str]) -> None:
        """Have these computed afresh, if format 1 made them."""
        kept = tuple(slot for slot in self.manifest.inherited if slot not in slots)
        self._write(replace(self.manifest, inherited=kept))

    def forget(self, regime: str, slots: Sequence[str]) -> None:
        """Take a regime's results off the study, so that none is shown beside their successors."""
        pieces = {slot: key for slot, key in self.manifest.pieces.items() if slot not in slots}
        finished = {name: n for name, n in self.manifest.finished.items() if name != regime}
        self._write(replace(self.manifest, pieces=pieces, finished=finished))

    def clear_up(self) -> None:
        """Remove what a run that was killed left half written."""
        for leftover in self.folder.rglob(f".*{PARTIAL}"):
            leftover.unlink()

    def _path(self, key: str) -> Path:
        return store.piece_path(self.folder, key)

    def _load(self, kind: Kind[R], slot: str, path: Path) -> R | None:
        try:
            return records.load(kind.record, path)
        except (FileNotFoundError, PermissionError):
            return None
        except DamagedError as error:
            if path.is_relative_to(self.folder):
                self._note(f"The piece {slot}: {error} Rebuilding it.")
            return None

    def _register(self, slot: str, key: str, piece: Record) -> None:
        self.pieces[slot] = piece
        pieces = {**self.manifest.pieces, slot: key}
        finished = dict(self.manifest.finished)
        for (name, seed), slots in self._results.items():
            if finished.get(name, 0) == seed and all(each in pieces for each in slots):
                finished[name] = seed + 1
        inherited = tuple(each for each in self.manifest.inherited if each != slot)
        self._write(replace(self.manifest, pieces=pieces, finished=finished, inherited=inherited))

    def _write(self, manifest: Manifest) -> None:
        if manifest == self.manifest:
            return
        outdated = set(self.manifest.pieces.values()) - set(manifest.pieces.values())
        store.write_manifest(self.folder, manifest)
        self.manifest = manifest
        for key in outdated:
            self._path(key).unlink(missing_ok=True)
