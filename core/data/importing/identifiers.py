"""Columns that say who or when, not what a flow did: addresses, source ports, times and ids."""

import re

import numpy as np

from core.data.importing.gathering import Column
from core.data.reading import names
from core.data.reading.usual_names import IDENTIFIERS, MEASURE
from core.records import Array

_SAMPLE = 4000
_ENOUGH = 20  # values, to judge how they behave
_WINDOW = 1000  # more connections than a count of recent ones reaches
_ADDRESS = re.compile(
    r"(.*[^\w./])?(\d{1,3}\.){3}\d{1,3}(\W.*)?"  # alone, with a port, or in a flow's key
    r"|\[?(([0-9a-f]{0,4}:){3,7}|([0-9a-f]{0,4}:)+:)[0-9a-f]{0,4}(\W.*)?"  # IPv6 or MAC
    r"|([0-9a-f]{2}-){5}[0-9a-f]{2}|([0-9a-f]{2}:){2}[0-9a-f]{2}"  # MAC, or its vendor
    r"|([a-z0-9-]+\.){2,}[a-z]{2,}"  # a host's name
    r"|\d+_\d+"  # masked as network_host
)
_TIMESTAMP = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ t,]+\d{1,2}:\d\d.*)?"
    r"|[0-2]?\d(:[0-5]\d){2}(\.\d+)?( ?[ap]m)?"
)
_PRIVATE_NETWORKS = ((0x0A000000, 2**24), (0xAC100000, 2**20), (0xC0A80000, 2**16))  # start, size
_YEAR_1998 = 9e8
_YEAR_2040 = 2.2e9
_THREE_YEARS = 1e8


def identifier(column: Column) -> str | None:
    """What kind of identifier the column is, by its name or by its values, if it is one."""
    key = names.key(column.name)
    for what, pattern in IDENTIFIERS.items():
        if pattern.fullmatch(key):
            return what
    if not column.is_numeric:
        return _text_identifier(column.sample())
    values = column.numbers()
    first = _finite(values[: 5 * _SAMPLE])
    spread = _finite(values[:: 1 + len(values) // _SAMPLE])
    if len(first) >= _ENOUGH and (np.diff(first) == 1).mean() > 0.95 and _keeps_rising(first):
        return "an id"
    if _is_epoch_time(spread):
        return "a timestamp"
    if MEASURE.search(key):  # a file may be sorted by its bytes, and they may take any value
        return None
    if _is_numeric_address(spread):
        return "an address"
    if _keeps_rising(first) or _follows_row_order(spread):
        return "a time or a counter, since it follows the order of the rows"
    if _is_source_port(spread):
        return "a source port"
    return "an id" if _never_repeats(first) else None


def _finite(values: Array) -> Array:
    return values[np.abs(values) < 1e300]


def _text_identifier(sample: list[str]) -> str | None:
    cells = [cell.strip().lower() for cell in sample]
    if np.mean([bool(_TIMESTAMP.fullmatch(cell)) for cell in cells]) > 0.8:
        return "a timestamp"
    # The other cells of an address column are hosts' names, which may look like anything.
    if np.mean([bool(_ADDRESS.fullmatch(cell[:200])) for cell in cells]) > 0.25:
        return "an address"
    return "an id" if len(cells) >= _ENOUGH and len(set(cells)) > 0.95 * len(cells) else None


def _is_epoch_time(values: Array) -> bool:
    """Seconds since 1970, or finer units, within three years. Zero stands for "never"."""
    times = values[values > 0]
    if not len(times) or (len(times) < len(values) and len(np.unique(times)) < 5):
        return False
    middle = np.median(times)
    for unit in (1, 1e3, 1e6, 1e9):
        if _YEAR_1998 < middle / unit < _YEAR_2040:
            return bool(np.mean(np.abs(times - middle) < _THREE_YEARS * unit) >= 0.8)
    return False


def _is_numeric_address(values: Array) -> bool:
    """IPv4 addresses as 32-bit numbers: many are private, or they crowd into one network."""
    values = values[values != 0]
    if len(values) < _ENOUGH or (values % 1).any() or values.max() >= 2**32:
        return False
    if np.mean(values >= 2**24) < 0.95:
        return False
    private = sum(
        np.mean((values >= low) & (values < low + size)) for low, size in _PRIVATE_NETWORKS
    )
    networks, counts = np.unique(values // 2**16, return_counts=True)
    hosts = np.unique(values[values // 2**16 == networks[counts.argmax()]])
    return bool(private >= 0.3 or (counts.max() >= 0.3 * len(values) and len(hosts) >= 3))


def _keeps_rising(values: Array) -> bool:
    """From row to row, but for a new start with each capture. Counts over a window of recent
    connections also rise, but through the same values again and again."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    if len(steps) < _ENOUGH - 1:
        return False
    return bool(
        np.mean(steps > 0) >= 0.95 and len(np.unique(values)) >= min(len(steps) / 2, _WINDOW)
    )


def _follows_row_order(values: Array) -> bool:
    """Whether neighbouring rows hold neighbouring values, as start times do in a log that is
    written when flows end. In a random order, ranks lie 29% of their range apart."""
    values = values[values != 0]
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) < max(_ENOUGH, 0.8 * len(values)):
        return False
    return bool(np.quantile(np.abs(np.diff(ranks)), 0.75) <= max(2, 0.01 * len(distinct)))


def _is_source_port(values: Array) -> bool:
    """Systems draw them at random, mostly from the upper half of the 16-bit range."""
    if len(values) < _ENOUGH or (values % 1).any() or values.min() < 0 or values.max() > 65535:
        return False
    upper = values[values >= 32768]
    if np.mean(values >= 1024) < 0.6 or len(upper) < len(values) / 4:
        return False
    return len(np.unique(upper)) >= len(upper) / 2


def _never_repeats(values: Array) -> bool:
    """Row numbers in any order. Measured whole numbers that lie so close would also coincide."""
    gaps = np.diff(np.sort(values))
    return bool(not (values % 1).any() and gaps.all() and (gaps == 1).sum() >= 2 * _ENOUGH)
