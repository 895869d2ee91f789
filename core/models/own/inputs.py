"""The DataFrame that a user's model is shown: the file's values, under the model's names."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from core.data.schema import is_empty_cell
from core.models.own.predictor import Value
from core.records import Array, Record

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Input(Record):
    """One column of the model's."""

    name: str
    feature: int
    # For a categorical feature, what each code is shown as, then an unknown one. None is empty.
    table: tuple[Value, ...] = ()
    categories: tuple[Value, ...] = ()  # those of its pandas dtype, if the model wants one
    per_unit: float = 1.0  # raw units in one of the file's
    takes_empty: bool = True  # otherwise it gets 0, or "" for text

    def shown(self, raw: Array) -> Any:
        import pandas as pd

        values = raw[:, self.feature]
        if self.table:
            values = self._by_code()[values.astype(np.intp)]
            whole = {type(each) for each in self.table if each is not None}
            if whole in ({int}, {bool}) and not np.isnan(values).any():  # as pandas reads a file
                values = values.astype(whole.pop())
        else:
            empty = np.nan if self.takes_empty else 0.0
            values = np.where(is_empty_cell(values), empty, values / self.per_unit)
        if not self.categories:
            return values
        known = pd.Index(self.categories)
        return pd.Categorical.from_codes(known.get_indexer(values), known)

    def is_empty(self, raw: Array) -> Array:
        values = raw[:, self.feature]
        if self.table:
            return np.array([each is None for each in self.table])[values.astype(np.intp)]
        return is_empty_cell(values)

    def _by_code(self) -> Array:
        is_text = any(isinstance(each, str) for each in self.table)
        filler = "" if is_text else 0
        empty = np.nan if self.takes_empty else filler
        values = [empty if each is None else each for each in self.table]
        return np.array(values, object if is_text else None)


@dataclass(frozen=True)
class ModelInputs(Record):
    columns: tuple[Input, ...]

    def frame(self, raw: Array) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({column.name: column.shown(raw) for column in self.columns})
