"""Every dataset by name."""

from dataclasses import dataclass

from core.data.builtin import BUILT_IN
from core.data.dataset import About, Dataset
from core.errors import choose


@dataclass(frozen=True)
class Listing:
    about: About
    present: bool
    built_in: bool


def list_datasets() -> dict[str, Listing]:
    return {name: Listing(entry.about, entry.present, True) for name, entry in BUILT_IN.items()}


def load_dataset(name: str) -> Dataset:
    return choose(BUILT_IN, name, "dataset").load()
