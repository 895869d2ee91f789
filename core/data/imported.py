"""Imported datasets on disk: the rows, a description, and a schema that the user may edit."""

import json
import shutil
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from core import records
from core.data.builtin import BUILT_IN
from core.data.dataset import About, Dataset
from core.data.schema import Schema
from core.errors import HardsightError, choose
from core.files import artifacts_folder, checked_name
from core.records import R, Record

if TYPE_CHECKING:
    from core.data.own.draft import Draft

FORMAT = 1
SCHEMA, _ABOUT, _ROWS = "schema.json", "about.json", "rows.npz"


@dataclass(frozen=True)
class Card(Record):
    """What can be told of an imported dataset without reading its rows."""

    format: int
    about: About
    shapeable: bool


def imported_folders() -> dict[str, Path]:
    found = (path.parent for path in sorted((artifacts_folder() / "datasets").glob(f"*/{_ABOUT}")))
    return {f.name: f for f in found if not f.name.startswith(".") and f.name not in BUILT_IN}


def free_folder(name: str, replacing: bool = False) -> Path:
    """Where a new dataset `name` would live."""
    if checked_name(name, "dataset").lower() in BUILT_IN or name.lower().startswith("reference"):
        raise HardsightError(f"The name '{name}' belongs to what Hardsight ships. Choose another.")
    checked_name(f"{name}-recommended-eps0.00001", "dataset's study")
    folder = artifacts_folder() / "datasets" / name
    if folder.exists() and not replacing:
        raise HardsightError(
            f"A dataset '{name}' exists already. Choose another name, delete it, or pass --replace."
        )
    return folder


def save_imported(draft: "Draft", schema: Schema | None = None, replacing: bool = False) -> Dataset:
    """Store the draft, if it makes a usable dataset. It appears whole or not at all."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()  # it holds on to the parsed file's memory otherwise
    folder, dataset = free_folder(draft.about.name, replacing), draft.dataset(schema)
    new, old = (folder.with_name(f".{uuid.uuid4().hex}") for _ in range(2))
    try:
        records.save(draft, new / _ROWS)
        for name, record in (
            (SCHEMA, dataset.schema),
            (_ABOUT, Card(FORMAT, dataset.about, dataset.schema.shapeable)),
        ):
            (new / name).write_text(records.to_json(record, indent=1), encoding="utf-8")
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        for leftover in (new, old) if folder.exists() else (new,):
            shutil.rmtree(leftover, ignore_errors=True)
    return dataset


def read_card(folder: Path) -> Card:
    card = _read(Card, folder / _ABOUT)
    if card.format > FORMAT:
        raise HardsightError(
            f"The dataset {folder.name} was stored by a newer Hardsight. Upgrade to open it."
        )
    return replace(card, about=replace(card.about, name=folder.name, title=folder.name))


def load_imported(folder: Path) -> Dataset:
    from core.data.own.draft import Draft

    read_card(folder)
    draft = records.load(Draft, folder / _ROWS)
    draft = replace(draft, about=replace(draft.about, name=folder.name, title=folder.name))
    return draft.dataset(_read(Schema, folder / SCHEMA))


def delete_dataset(name: str) -> None:
    folder = choose(imported_folders(), name, "imported dataset")
    (folder / _ABOUT).unlink()  # first, so that a half-deleted dataset is never listed
    shutil.rmtree(folder)


def _read(kind: type[R], path: Path) -> R:
    try:
        return records.from_plain(kind, json.loads(path.read_bytes()), path)
    except ValueError as error:
        raise HardsightError(f"{path} is not valid JSON: {error}.") from error
