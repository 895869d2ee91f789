"""Write a result where the user asks: into a file, through a link, or down a pipe."""

import csv
import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from core.errors import HardsightError
from core.files import atomic

STDOUT = 1
STDERR = 2
_DESCRIPTOR_FOLDERS = (Path("/dev/fd"), Path("/proc/self/fd"))
_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class FileKind:
    """A kind of result. It may replace only an empty file, or an earlier result of its kind."""

    title: str
    matches: Callable[[Path], bool]


def check_destination(path: Path, kind: FileKind) -> None:
    """Raise if `path` holds something that a result of this kind must not replace."""
    if is_stream(path) or not path.exists():
        return
    if path.is_dir():
        raise HardsightError(f"{path} is a folder. Name a file.")
    if path.stat().st_size and not kind.matches(path):
        raise HardsightError(
            f"{path} exists and is not {kind.title}, so Hardsight will not overwrite it. "
            "Choose another name, or delete it first."
        )
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def open_destination(path: Path, kind: FileKind) -> AbstractContextManager[IO[bytes]]:
    """A binary file for the result. A plain file changes only if the block ends well."""
    check_destination(path, kind)
    if is_stream(path):
        return open_stream(path)
    if path.exists() and path.stat().st_nlink > 1:
        return _rewriting(path)
    return _replacing(Path(os.path.realpath(path)))


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device, or a file that the shell has opened for us."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISREG(mode):
        inherited = path.parent in _DESCRIPTOR_FOLDERS
        return inherited or is_open_as(path, STDOUT) or is_open_as(path, STDERR)
    return not stat.S_ISDIR(mode)


def open_stream(path: Path) -> IO[bytes]:
    for descriptor in (STDOUT, STDERR):
        if is_open_as(path, descriptor):  # opening it afresh would lose the shell's position
            return os.fdopen(os.dup(descriptor), "wb")
    return path.open("ab")


def is_open_as(path: Path, descriptor: int) -> bool:
    """Whether what is written to `path` ends up among what is written to `descriptor`."""
    try:
        status = path.stat()
        discarded = os.path.samestat(status, Path(os.devnull).stat())
        return not discarded and os.path.samestat(status, os.fstat(descriptor))
    except OSError:
        return False


def head_of(path: Path) -> str:
    """The start of a file as text: enough to tell its kind."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")


def columns_of(path: Path) -> list[str]:
    """The names in the first row of a comma-separated file; none if it has no such row."""
    try:
        return next(csv.reader(head_of(path).splitlines()), [])
    except csv.Error:
        return []


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    with atomic(path) as partial, partial.open("wb") as file:
        if path.exists():  # before any content, so that a private file is never readable
            _copy_access(path, partial)
        yield file


@contextmanager
def _rewriting(path: Path) -> Iterator[IO[bytes]]:
    """For a file with hard links, which a replacement would leave with the old content."""
    with tempfile.TemporaryFile(dir=path.parent) as staged:
        yield staged
        staged.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(staged, file)


def _copy_access(source: Path, target: Path) -> None:
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away
            os.chown(target, -1, status.st_gid)
            os.chown(target, status.st_uid, -1)
    shutil.copymode(source, target)
