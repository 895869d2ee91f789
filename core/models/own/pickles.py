"""Models that are code. They stay in the user's private cache, and never enter a study."""

import hashlib
import os
import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from core.errors import HardsightError
from core.files import atomic, cache_folder
from core.models.own.predictor import first_line

_SHARE = "HARDSIGHT_SHARE"


def refuse_if_shared() -> None:
    if os.environ.get(_SHARE):
        raise HardsightError(
            "This model is a pickle, which a shared server never loads. Its stored results show."
        )


def read_trusted(path: Path) -> Any:
    """What a pickle or joblib file holds. This runs whatever code is in it."""
    import joblib

    refuse_if_shared()
    try:
        return joblib.load(path)
    except (ImportError, AttributeError) as error:
        raise _needs_code(error) from error
    except Exception as error:  # a damaged pickle can raise anything
        raise HardsightError(f"{path.name} is damaged: {first_line(error)}.") from error


def pickled(model: Any) -> tuple[str, bytes]:
    """The model's SHA-256 and its bytes."""
    import cloudpickle

    try:
        content = cloudpickle.dumps(model)
    except Exception as error:
        raise HardsightError(
            f"The model cannot be kept, since it cannot be pickled: {first_line(error)}."
        ) from error
    return hashlib.sha256(content).hexdigest(), content


@contextmanager
def kept(content: bytes | None) -> Iterator[None]:
    """Put a pickle, if there is one, in the cache. A new one stays only if the block ends well."""
    if content is None:
        yield
        return
    path = path_of(hashlib.sha256(content).hexdigest())
    is_new = not path.exists()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic(path) as partial:
        partial.write_bytes(content)
    try:
        yield
    except BaseException:
        if is_new:
            path.unlink(missing_ok=True)
        raise


def load(checksum: str) -> Any:
    refuse_if_shared()
    path = path_of(checksum)
    if not path.is_file():
        raise HardsightError(
            "This model is code, so it is kept only on the machine where it was added, and "
            f"{path} is missing here. Its stored results show. Add it again to use it."
        )
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != checksum:
        raise HardsightError(f"{path} has changed since the model was added. Add it again.")
    try:
        return pickle.loads(content)
    except Exception as error:
        raise _needs_code(error) from error


def path_of(checksum: str) -> Path:
    if not re.fullmatch("[0-9a-f]{64}", checksum):
        raise HardsightError("The stored model is damaged.")
    return cache_folder() / "own-models" / f"{checksum}.pickle"


def _needs_code(error: Exception) -> HardsightError:
    return HardsightError(f"The model needs code that cannot be loaded here: {first_line(error)}.")
