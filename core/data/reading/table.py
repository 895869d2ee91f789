"""One table of a user's file, to be read a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from core.data.reading import limits
from core.data.reading.names import standard_names

TOTAL = "the row is a total, not a flow"


@dataclass(frozen=True, eq=False)
class Chunk:
    columns: list[pa.Array]  # strings, or numbers where the file's format has them
    problems: dict[int, str] = field(default_factory=dict)  # row -> why its cells cannot be trusted
    repeated_headers: int = 0

    def __len__(self) -> int:
        return len(self.columns[0])


@dataclass(eq=False)
class Table:
    source: str  # the file's name, for messages
    header: list[str]  # as the file has it
    # Each part parses itself when called, so that parts can be parsed on several threads.
    parts: Iterator[Callable[[], Chunk]]
    decimal: str = "."
    headerless: bool = False

    def __post_init__(self) -> None:
        limits.check(len(self.header), limits.COLUMNS, "columns", self.source)
        self.names = standard_names(self.header)
