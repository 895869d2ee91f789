"""Where files live, and how they are written without ever being seen half done."""

import functools
import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs
import tenacity

from core.errors import HardsightError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}")
PARTIAL = ".partial"


def artifacts_folder() -> Path:
    """The folder of the user's studies and imported datasets."""
    return Path(os.environ.get("HARDSIGHT_ARTIFACTS") or "artifacts").expanduser().absolute()


def cache_folder() -> Path:
    """The user's private cache: downloads, and fitted scikit-learn models."""
    chosen = os.environ.get("HARDSIGHT_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("hardsight")


def named_lock(name: str) -> filelock.BaseFileLock:
    """A lock on part of the artifacts folder. The system frees it when its holder dies."""
    folder = artifacts_folder() / ".locks"
    folder.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(folder / f"{name}.lock")


def checked_name(name: str, what: str) -> str:
    """`name`, if it is safe as one folder name on every system."""
    if not _NAME.fullmatch(name) or name.endswith("."):
        raise HardsightError(
            f"'{name}' cannot name a {what}. Use up to 100 letters, digits and . _ + -, "
            "starting with a letter or a digit."
        )
    return name


# Windows refuses to move a file, or to move another over it, while any process has it open, and
# to open one while it is being replaced. Both pass in a moment.
_retry_if_held = functools.partial(
    tenacity.retry,
    retry=tenacity.retry_if_exception_type(PermissionError),
    wait=tenacity.wait_random(0.005, 0.05),
    reraise=True,
)


@_retry_if_held(stop=tenacity.stop_after_delay(5))
def move(source: Path, target: Path) -> None:
    """Rename in one step, over a file that may be there."""
    source.replace(target)


@_retry_if_held(stop=tenacity.stop_after_attempt(5))
def read_bytes(path: Path) -> bytes:
    """The content of a file that another process may be replacing."""
    return path.read_bytes()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` only if the block ends well."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        move(partial, path)
    except OSError as error:
        if error.errno and str(error.filename or partial) == str(partial):
            error.filename = str(path)
        raise
    finally:
        if partial.exists():
            partial.unlink()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def disk_use(folder: Path) -> int:
    """Bytes held by the files under `folder`."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
