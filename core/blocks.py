"""Run row-wise work in blocks, one block a core.

Our matrices are small, so one thread a block beats many threads a matrix product. Blocks also
bound memory, and since their size is fixed, results do not depend on the number of cores.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

from core.process import one_blas_thread
from core.records import Array

S = TypeVar("S")
T = TypeVar("T")
BLOCK = 1024
_PREFIX = "hardsight-block"


@cache
def cores() -> int:
    """Threads to use: `HARDSIGHT_THREADS`, or else every core this process may run on."""
    from joblib import cpu_count

    return max(1, int(os.environ.get("HARDSIGHT_THREADS") or cpu_count()))


def map_blocks(work: Callable[[slice], T], count: int, size: int = BLOCK) -> list[T]:
    """Call `work` on consecutive slices of `count` rows. No rows still make one empty slice."""
    parts = [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
    with one_blas_thread:
        if len(parts) == 1 or threading.current_thread().name.startswith(_PREFIX):
            return [work(part) for part in parts]
        return list(_pool().map(work, parts))


def stack_blocks(work: Callable[[slice], Array], count: int, size: int = BLOCK) -> Array:
    """`map_blocks` for work that returns one array row for each row."""
    results = map_blocks(work, count, size)
    return results[0] if len(results) == 1 else np.concatenate(results)


def map_stream(work: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """`map` in order on every core, holding only a few items at a time."""
    pending: deque[Future[T]] = deque()
    for item in items:
        pending.append(_pool().submit(work, item))
        if len(pending) > cores():
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix=_PREFIX)
