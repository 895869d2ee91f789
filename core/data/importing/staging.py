"""Put a dataset's folder in place, or take it away, whole: one process at a time, and through
hidden folders that are cleared away even if that process is killed."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.files import artifacts_folder, move, named_lock

_DATASETS = "datasets"  # also the name of the lock, since no study may have it
_SCRATCH = re.compile(r"\.[0-9a-f]{32}")
_REPLACED = ".replaced-"


def datasets_folder() -> Path:
    return artifacts_folder() / _DATASETS


@contextmanager
def exclusive(wait: bool = True) -> Iterator[None]:
    """Held around every change. Whoever holds it knows that no hidden folder is in use."""
    with named_lock(_DATASETS).acquire(blocking=wait):
        _tidy()
        try:
            yield
        finally:
            _tidy()


def tidy_if_idle() -> None:
    """Clear up after a killed import, unless another is at work or the folder is read-only."""
    if _leftovers():
        with suppress(OSError), exclusive(wait=False):
            pass


def scratch_folder() -> Path:
    """A new hidden name. Whatever is left under it is removed when `exclusive` ends."""
    return datasets_folder() / f".{uuid.uuid4().hex}"


def install(new: Path, folder: Path) -> None:
    if folder.exists():
        move(folder, folder.with_name(f"{_REPLACED}{folder.name}"))
    move(new, folder)


def discard(folder: Path) -> None:
    move(folder, scratch_folder())


def _leftovers() -> list[Path]:
    hidden = datasets_folder().glob(".*")
    return [p for p in hidden if _SCRATCH.fullmatch(p.name) or p.name.startswith(_REPLACED)]


def _tidy() -> None:
    for path in _leftovers():
        if path.name.startswith(_REPLACED):
            original = path.with_name(path.name.removeprefix(_REPLACED))
            # If the replacement never arrived, this is the only copy. Otherwise it loses its
            # name first, so that half of it can never be restored.
            move(path, scratch_folder() if original.exists() else original)
    for path in _leftovers():
        if path.is_symlink():
            path.unlink()
        else:
            shutil.rmtree(path, ignore_errors=True)
