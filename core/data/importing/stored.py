"""Imported datasets on disk: the rows, a description, and a schema that the user may edit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from core import records
from core.data.builtin.table import BUILT_IN
from core.data.dataset import About, Dataset
from core.data.importing import staging
from core.data.schema import Schema
from core.errors import HardsightError, choose
from core.files import checked_name
from core.records import Record

if TYPE_CHECKING:
    from core.data.importing.draft import Draft

FORMAT = 2
SCHEMA = "schema.json"
_ABOUT = "about.json"
_ROWS = "rows.npz"


@dataclass(frozen=True)
class Card(Record):
    """What can be told of an imported dataset without reading its rows."""

    format: int
    about: About
    shapeable: bool


def imported_folders() -> dict[str, Path]:
    staging.tidy_if_idle()
    found = (path.parent for path in sorted(staging.datasets_folder().glob(f"*/{_ABOUT}")))
    return {f.name: f for f in found if not f.name.startswith(".") and f.name not in BUILT_IN}


def free_folder(name: str, replacing: bool = False) -> Path:
    """Where a new dataset `name` would live."""
    if checked_name(name, "dataset").lower() in BUILT_IN or name.lower().startswith("reference"):
        raise HardsightError(f"The name '{name}' belongs to what Hardsight ships. Choose another.")
    checked_name(f"{name}-recommended-eps0.00001", "dataset's study")
    folder = staging.datasets_folder() / name
    if folder.exists() and not replacing:
        raise HardsightError(
            f"A dataset '{name}' exists already. Choose another name, delete it, or replace it.",
            options=("replace",),
        )
    return folder


def save_imported(draft: "Draft", schema: Schema | None = None, replacing: bool = False) -> Dataset:
    """Store the draft, if it makes a usable dataset. It appears whole or not at all."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()  # it holds on to the parsed file's memory otherwise
    dataset = draft.dataset(schema)
    card = Card(FORMAT, dataset.about, dataset.schema.shapeable)
    with staging.exclusive():
        folder = free_folder(draft.about.name, replacing)
        new = staging.scratch_folder()
        records.save(draft, new / _ROWS)
        for name, record in ((SCHEMA, dataset.schema), (_ABOUT, card)):
            (new / name).write_text(records.to_json(record, indent=1), encoding="utf-8")
        staging.install(new, folder)
    return dataset


def read_card(folder: Path) -> Card:
    plain = records.read_json(folder / _ABOUT)
    stored_format = plain.get("format") if isinstance(plain, dict) else None
    if isinstance(stored_format, int) and stored_format > FORMAT:  # its keys may be unknown here
        raise HardsightError(
            f"The dataset {folder.name} was stored by a newer Hardsight. Upgrade to open it."
        )
    card = records.from_plain(Card, plain, folder / _ABOUT)
    return replace(card, about=replace(card.about, name=folder.name, title=folder.name))


def load_imported(folder: Path) -> Dataset:
    from core.data.importing.draft import Draft

    read_card(folder)
    draft = records.load(Draft, folder / _ROWS)
    draft = replace(draft, about=replace(draft.about, name=folder.name, title=folder.name))
    return draft.dataset(read_schema(folder))


def read_schema(folder: Path) -> Schema:
    path = folder / SCHEMA
    return records.from_plain(Schema, records.read_json(path), path)


def delete_dataset(name: str) -> None:
    folder = choose(imported_folders(), name, "imported dataset")
    with staging.exclusive():
        staging.discard(folder)
