"""How large a user's data may be."""

from core.errors import HardsightError

BYTES = 8_000_000_000  # of one file, unpacked
EXPANSION = 200  # times its packed size; logs of flows reach a fraction of that
ANY_EXPANSION_BELOW = 250_000_000  # bytes, unpacked
ROWS = 10_000_000  # to import; scoring streams any number
CELLS = 600_000_000  # rows times columns, to import
COLUMNS = 1000
CLASSES = 100
CATEGORIES = 100  # of one feature; rarer ones share a single category
LINE = 1_000_000  # characters


def check_expansion(unpacked: int, packed: int, source: str) -> None:
    """Only unpacking tells a gzip's size, so one that swells is stopped long before `BYTES`."""
    check(unpacked, BYTES, "bytes when unpacked", source)
    if unpacked > max(ANY_EXPANSION_BELOW, EXPANSION * packed):
        raise HardsightError(
            f"{source} expands to more than {EXPANSION} times its size, which is the limit. "
            "If it does hold flows, unpack it first."
        )


def check(count: int, limit: int, what: str, source: str) -> None:
    if count > limit:
        raise HardsightError(f"{source} has more than {limit:,} {what}, which is the limit.")
