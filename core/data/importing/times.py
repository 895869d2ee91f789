"""The order in time of a column's cells."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.data.importing.gathering import Column
from core.errors import HardsightError
from core.records import Array

if TYPE_CHECKING:
    import pandas as pd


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
    times = [
        pd.to_datetime(texts.to_pandas(), format="mixed", dayfirst=each, errors="coerce", utc=True)
        for each in readings
    ]
    orders = [each.rank(method="dense").to_numpy() for each in times]
    if not orders or not np.array_equal(orders[0], orders[-1], equal_nan=True):
        raise HardsightError(
            f"In '{column.name}', '{texts[0]}' could start with the day or the month, and the "
            "order of rows depends on it. Write the dates as year-month-day."
        )
    order = orders[0][codes]
    if (np.diff(order) < 0).any() and _may_pass_noon(texts, times[0].dropna()):
        raise HardsightError(
            f"The hours in '{column.name}' are ambiguous: none is past 12 and none has AM or PM, "
            "so 1:00 could come before 11:00 or after it. Write the times with 24 hours, or with "
            "AM and PM."
        )
    return order


def _may_pass_noon(texts: pa.Array, times: "pd.Series") -> bool:
    """Whether the times look like a 12-hour clock's, and some day's hours run on from 12 to 1.

    They do if they lie closer together around the dial that way than as they are written.
    """
    marked = pc.match_substring_regex(texts, r"\d\s*[ap]\.?m\b|\dT\d", ignore_case=True)
    if pc.any(marked).as_py() or not times.dt.hour.between(1, 12).all():
        return False
    for _, day in times.dt.hour.groupby(times.dt.floor("D")):
        hours = np.unique(day)
        if len(hours) > 1 and np.diff(hours).max() >= hours[0] + 12 - hours[-1]:
            return True
    return False
