"""The order in time of a column's cells."""

import numpy as np
import pyarrow.compute as pc

from core.data.importing.gathering import Column
from core.errors import HardsightError
from core.records import Array


def time_order(column: Column) -> Array:
    """Numbers that sort as the column's times do; NaN where a cell is no time."""
    import pandas as pd

    if column.is_numeric:
        return column.numbers()
    coded = column.texts()
    texts = pc.utf8_trim_whitespace(coded.dictionary)
    codes = coded.indices.to_numpy()
    dates = pc.extract_regex(texts, r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]").drop_null()
    # Each reading is possible only if what it takes for the month never passes 12.
    readings = [
        day_first
        for day_first in ((False, True) if len(dates) else (False,))
        if (pc.max(dates.field(int(day_first)).cast("int8")).as_py() or 0) <= 12
    ]
    orders = [
        pd.to_datetime(texts.to_pandas(), format="mixed", dayfirst=each, errors="coerce", utc=True)
        .rank(method="dense")
        .to_numpy()
        for each in readings
    ]
    if not orders or not np.array_equal(orders[0], orders[-1], equal_nan=True):
        raise HardsightError(
            f"In '{column.name}', '{texts[0]}' could start with the day or the month, and the "
            "order of rows depends on it. Write the dates as year-month-day."
        )
    return orders[0][codes]
