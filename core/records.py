"""Frozen dataclasses of plain values and arrays: hashed by content, stored without pickle."""

import dataclasses
import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pydantic

from core.caching import cached_property
from core.errors import HardsightError
from core.files import atomic, read_bytes

Array = np.ndarray
R = TypeVar("R", bound="Record")
PROSE = {"prose": True}  # the metadata of a field that no result depends on
_ARRAY = "$array"
_EDITABLE = "editable"  # the validation context of a file that has no checksum
_COMPRESS_BELOW = 10_000_000  # bytes; zlib is too slow for whole datasets


class DamagedError(HardsightError):
    """A stored file is not what was written."""


class Record:
    """Base of every stored dataclass. Fields hold JSON values, arrays or other records."""

    __pydantic_config__ = pydantic.ConfigDict(arbitrary_types_allowed=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, plain: Any, info: pydantic.ValidationInfo) -> Any:
        if info.context == _EDITABLE and isinstance(plain, dict):
            valid = [field.name for field in dataclasses.fields(cast(Any, cls))]
            for key in plain:
                if key not in valid:
                    raise ValueError(f"there is no key '{key}'. Choose from: {', '.join(valid)}")
        return plain

    @cached_property
    def digest(self) -> str:
        """A hash of the record's type and content. It leaves out prose, and fields at their
        default, so neither a reworded text nor a new field changes it."""
        fields = dataclasses.fields(cast(Any, self))
        values = {f.name: getattr(self, f.name) for f in fields if f.metadata != PROSE}
        chosen = {f.name for f in fields if f.name in values and not _is_default(f, values[f.name])}
        return fingerprint([type(self).__name__, {name: values[name] for name in chosen}])


def fingerprint(value: object) -> str:
    """A hash of the whole content of plain values, arrays and records."""

    def leaf(item: object) -> object:
        if isinstance(item, Record):
            return item.digest
        if isinstance(item, np.ndarray):
            data = np.ascontiguousarray(item).reshape(-1).view(np.uint8)
            return [item.dtype.str, item.shape, hashlib.sha256(data.data).hexdigest()]
        return _scalar(item)

    text = json.dumps(value, default=leaf, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of nested dictionaries, each under its dotted path."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def to_json(record: Record, indent: int | None = None) -> str:
    """A record without arrays as JSON text."""
    return _dump(record, _scalar, indent)


def read_json(path: Path) -> Any:
    """Parse a JSON file that may have been edited. Raises `DamagedError` if it cannot be."""
    try:
        return json.loads(read_bytes(path), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"{path} is damaged: it is not valid JSON: {error}.") from error


def from_plain(kind: type[R], plain: object, source: Path) -> R:
    """Check parsed JSON against the record's keys and field types, and build the record."""
    return _validated(kind, plain, source, _EDITABLE)


def save(record: Record, path: Path) -> None:
    """Write one .npz file: the arrays, the rest as JSON, and a checksum of both and its name."""
    arrays: dict[str, Any] = {}

    def set_aside(item: object) -> object:
        if not isinstance(item, np.ndarray):
            return _scalar(item)
        name = f"a{len(arrays)}"
        arrays[name] = item
        return {_ARRAY: name}

    text = _dump(record, set_aside, None)
    arrays["json"] = np.frombuffer(text.encode(), np.uint8)
    arrays["checksum"] = np.array(fingerprint([path.name, arrays]))
    small = sum(array.nbytes for array in arrays.values()) < _COMPRESS_BELOW
    with atomic(path) as partial, partial.open("wb") as file:
        (np.savez_compressed if small else np.savez)(file, **arrays)


def load(kind: type[R], path: Path) -> R:
    """Read what `save` wrote. Raises `DamagedError` if the file was cut or edited."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        if str(arrays.pop("checksum")) != fingerprint([path.name, arrays]):
            raise ValueError("its checksum does not match")
        plain = json.loads(
            arrays["json"].tobytes(),
            object_hook=lambda item: arrays[item[_ARRAY]] if _ARRAY in item else item,
        )
    except (PermissionError, FileNotFoundError):
        raise
    except (ValueError, TypeError, KeyError, EOFError, OSError, RuntimeError, zlib.error,
            zipfile.BadZipFile) as error:  # fmt: skip
        raise DamagedError(f"{path} is damaged: it was cut short or edited.") from error
    return _validated(kind, plain, path, None)


def _validated(kind: type[R], plain: object, source: Path, context: str | None) -> R:
    try:
        return _adapter(cast(type, kind)).validate_python(plain, context=context)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            cause = f"{'.'.join(map(str, first['loc']))}: {cause}"
        raise DamagedError(f"{source} is not valid: {cause}.") from error
    except HardsightError as error:  # a record's own check
        raise DamagedError(f"{source} is not valid: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a repeated key JSON keeps the last, which would undo an edit in silence."""
    found = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is given twice")
        found[key] = value
    return found


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def _is_default(field: dataclasses.Field[Any], value: object) -> bool:
    has_factory = field.default_factory is not dataclasses.MISSING
    default = cast(Any, field.default_factory)() if has_factory else field.default
    return not isinstance(value, np.ndarray) and value == default


def _scalar(item: object) -> object:
    if isinstance(item, np.generic):
        return item.item()
    raise TypeError(f"{type(item).__name__} cannot be stored")


def _dump(record: Record, leaf: Callable[[object], object], indent: int | None) -> str:
    return json.dumps(
        record,
        default=lambda item: _fields(item) if isinstance(item, Record) else leaf(item),
        indent=indent,
    )


@cache
def _adapter(kind: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(kind)
