"""Every dataset by name: the built-in ones, then the user's own."""

from dataclasses import dataclass
from pathlib import Path

from core.data.builtin.sources import OnDownload
from core.data.builtin.table import BUILT_IN
from core.data.dataset import About, Dataset
from core.data.importing.stored import imported_folders, load_imported, read_card, read_schema
from core.data.shaping.layout import has_levers
from core.errors import HardsightError, choose, describe


@dataclass(frozen=True)
class Listing:
    about: About
    present: bool
    built_in: bool
    has_levers: bool


def list_datasets() -> dict[str, Listing]:
    found = {name: Listing(e.about, e.present, True, True) for name, e in BUILT_IN.items()}
    for name, folder in imported_folders().items():
        try:
            card = read_card(folder)
            found[name] = Listing(card.about, True, False, _has_levers(folder))
        except (HardsightError, OSError) as error:  # still listed, so that it can be deleted
            found[name] = Listing(
                About(name, name, warnings=(describe(error),)), True, False, False
            )
    return found


def _has_levers(folder: Path) -> bool:
    try:
        return has_levers(read_schema(folder))
    except HardsightError:  # a slip in the schema is named when the dataset is loaded
        return False


def load_dataset(name: str) -> Dataset:
    if name in BUILT_IN:
        return BUILT_IN[name].load()
    folders = imported_folders()
    choose({**BUILT_IN, **folders}, name, "dataset")
    return load_imported(folders[name])


def fetch_built_in(name: str, on_download: OnDownload) -> None:
    choose(BUILT_IN, name, "built-in dataset").fetch(on_download)
