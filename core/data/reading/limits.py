"""How large a user's data may be."""

from core.errors import HardsightError

BYTES = 8_000_000_000  # of one file, unpacked
ROWS = 10_000_000  # to import; scoring streams any number
CELLS = 600_000_000  # rows times columns, to import
COLUMNS = 1000
CLASSES = 100
CATEGORIES = 100  # of one feature; rarer ones share a single category
LINE = 1_000_000  # characters


def check(count: int, limit: int, what: str, source: str) -> None:
    if count > limit:
        raise HardsightError(f"{source} has more than {limit:,} {what}, which is the limit.")
