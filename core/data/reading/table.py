"""One table of a user's file, to be read a chunk at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from core.data.reading import limits
from core.data.reading.names import key, standard_names
from core.spreadsheets import unescaped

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
    headerless: bool = False  # and so taken for NSL-KDD
    nominal: frozenset[int] = frozenset()  # columns that the format declares to be categories
    optional: re.Pattern[str] | None = None  # fields that the format omits where they are unset
    unset: str = ""  # the cell of such a field
    skipped_events: Counter[str] = field(default_factory=Counter)  # type -> events, not flows

    def __post_init__(self) -> None:
        limits.check(len(self.header), limits.COLUMNS, "columns", self.source)
        self.names = standard_names([unescaped(name) for name in self.header])

    def may_omit(self, name: str) -> bool:
        """Whether the lack of this column only means that it is unset in every row."""
        return bool(self.optional and self.optional.fullmatch(name))

    def with_omitted(self, wanted: Iterable[str]) -> "Table":
        """The table with an unset column for each of the `wanted` that its format omitted."""
        present = {key(name) for name in self.names}
        omitted = [n for n in dict.fromkeys(wanted) if key(n) not in present and self.may_omit(n)]

        def widened(parse: Callable[[], Chunk]) -> Chunk:
            chunk = parse()
            unset = [pa.repeat(self.unset, len(chunk))] * len(omitted)
            return replace(chunk, columns=chunk.columns + unset)

        if not omitted:
            return self
        parts = (partial(widened, parse) for parse in self.parts)
        return replace(self, header=self.header + omitted, parts=parts)
