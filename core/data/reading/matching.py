"""A new file's chunks as raw rows of a known schema."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from core.data.encoding import Encoder
from core.data.formats import cic_rows
from core.data.reading import names
from core.data.reading.cells import OTHER, category_key, read_numbers, read_texts
from core.data.reading.table import Chunk, Table
from core.data.schema import EMPTY_CELL
from core.errors import HardsightError
from core.records import Array


@dataclass(eq=False)
class Matched:
    raw: Array  # finite throughout; the code of an unknown category is -1
    problems: dict[int, str]  # row -> why it cannot be scored
    strange: Array  # rows with an unseen category, or a value outside the training range
    plain: set[int] = field(default_factory=set)  # the file's columns that hold only numbers
    unseen: Counter[str] = field(default_factory=Counter)  # feature -> cells
    outside: Counter[str] = field(default_factory=Counter)
    empty: Counter[str] = field(default_factory=Counter)


class Matcher:
    """Finds the model's inputs among a table's columns by name, in any order and spelling."""

    def __init__(self, encoder: Encoder, table: Table) -> None:
        self.encoder = encoder
        self.decimal = table.decimal
        schema = encoder.schema
        found = {name: names.find(name, table.names) for name in schema.names}
        self.groups = {  # the places of the columns of a category that the table has one-hot
            feature.name: [table.names.index(str(each)) for each in columns]
            for feature in schema.features
            if (columns := [names.find(each, table.names) for each in feature.one_hot])
            and all(columns)
        }
        if missing := [n for n in encoder.features if not found[n] and n not in self.groups]:
            more = f", and {len(missing) - 15} more" if len(missing) > 15 else ""
            raise HardsightError(
                f"{table.source} lacks columns that the model needs: "
                f"{', '.join(missing[:15])}{more}."
            )
        self.places = {
            name: table.names.index(match)
            for name, match in found.items()
            if match and name not in self.groups
        }
        self.complete = len(self.places) + len(self.groups) == len(schema.names)
        low, high = (encoder.unscale(np.full(len(encoder.numeric), end)) for end in (0.0, 1.0))
        self.ranges = {
            schema.names[index]: ends
            for index, *ends in zip(encoder.numeric, low, high, strict=True)
        }
        self.expects_microseconds = cic_rows.counts_microseconds(schema)
        self.codes = {
            f.name: {category_key(c, f.name): code for code, c in enumerate(f.categories)}
            for f in schema.features
        }

    def match(self, chunk: Chunk) -> Matched:
        schema = self.encoder.schema
        count = len(chunk)
        raw = np.zeros((len(schema.names), count)).T  # column by column in memory
        found = Matched(raw, dict(chunk.problems), np.zeros(count, bool))
        empties = np.zeros(count, int)
        for name, places in self.groups.items():
            raw[:, schema.position[name]] = self._one_hot(name, places, chunk, found)
        for name, place in self.places.items():
            cells = chunk.columns[place]
            if schema[name].kind == "categorical":
                raw[:, schema.position[name]] = self._categories(name, *read_texts(cells), found)
                continue
            read = read_numbers(cells, self.decimal)
            raw[:, schema.position[name]] = read.values + 0.0  # a written -0 is no empty cell
            if read.unreadable is None:
                found.plain.add(place)
            if name in self.ranges:
                missing = np.isnan(read.values)
                unreadable = np.zeros(count, bool) if read.unreadable is None else read.unreadable
                for row in np.flatnonzero(unreadable):
                    found.problems.setdefault(int(row), f"'{name}' is not a number: '{cells[row]}'")
                empties += missing
                found.empty[name] = int((missing & ~unreadable).sum())
        if self.expects_microseconds:
            cic_rows.to_microseconds(schema, raw)
        for name in self.places:
            self._bring_into_range(name, raw[:, schema.position[name]], found)
        # Zeek leaves the duration and both byte counts of an unanswered probe unset.
        for row in np.flatnonzero(4 * empties > 3 * len(self.ranges)):
            found.problems.setdefault(int(row), "most of its numbers are empty")
        return found

    def _bring_into_range(self, name: str, values: Array, found: Matched) -> None:
        """Count the values outside the training range, and make them finite, in place."""
        low, high = self.ranges.get(name, (0, 0))
        if name in self.ranges:
            outside = (values < low - 1e-9 * abs(low)) | (values > high + 1e-9 * abs(high))
            found.outside[name] = int(outside.sum())
            found.strange |= outside
        if not np.isfinite(values).all():
            np.nan_to_num(values, copy=False, nan=EMPTY_CELL, neginf=low, posinf=high)

    def _one_hot(self, name: str, places: list[int], chunk: Chunk, found: Matched) -> Array:
        flags = []
        for place in places:
            texts, cells = read_texts(chunk.columns[place])
            flags.append(np.array([category_key(text) in ("1", "true") for text in texts])[cells])
        is_set = np.array(flags)
        for row in np.flatnonzero(is_set.sum(0) > 1):
            found.problems.setdefault(int(row), f"more than one column of '{name}' is set")
        texts = [*self.encoder.schema[name].categories, ""]
        cells = np.where(is_set.any(0), is_set.argmax(0), len(places))
        return self._categories(name, texts, cells, found)

    def _categories(self, name: str, texts: list[str], cells: Array, found: Matched) -> Array:
        known = self.codes[name]
        feature = self.encoder.schema[name]
        codes = np.array(
            [known.get(category_key(text, name), known.get(OTHER, -1)) for text in texts], int
        )
        if name in self.encoder.categories:
            seen = [feature.categories.index(each) for each in self.encoder.categories[name]]
            unseen = ~np.isin(feature.merged(codes), seen)[cells]
            found.unseen[name] = int(unseen.sum())
            found.strange |= unseen
        return codes[cells]
