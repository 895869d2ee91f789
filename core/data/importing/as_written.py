"""Put back what the import levelled for our models: a user's own must see the file's values."""

from dataclasses import replace

import numpy as np

from core.data.importing.categories import with_rare_names
from core.data.importing.gathering import Gathered
from core.data.reading import names
from core.data.reading.cells import OTHER
from core.data.schema import EMPTY_CELL, Schema
from core.records import Array


def restore_cells(schema: Schema, raw: Array, found: Gathered, rows: Array) -> Schema:
    """Mark empty cells and name rare categories in `raw`, in place. Returns the schema for it."""
    features = list(schema.features)
    for index, feature in enumerate(features):
        name = names.find(feature.name, list(found.columns))
        if name is None or feature.one_hot:
            continue
        column = found.columns[name]
        if feature.kind != "categorical":
            if column.counts[0] < found.rows:
                raw[np.isnan(column.numbers()[rows]), index] = EMPTY_CELL
        elif feature.categories[-1] == OTHER:
            every, codes = column.categories()
            features[index], raw[:, index] = with_rare_names(
                feature, raw[:, index], every, codes[rows]
            )
    return replace(schema, features=tuple(features))
