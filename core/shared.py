"""Results that many callers ask for, perhaps at the same moment, and that are computed once."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass
class _Entry(Generic[T]):
    lock: threading.Lock = field(default_factory=threading.Lock)
    found: list[T] = field(default_factory=list)  # the result, once there is one


class Shared(Generic[T]):
    """The results of the last `size` keys. Callers must not change them.

    Unlike `functools.lru_cache`, it has a second caller wait for the first. If that one fails or
    is interrupted, the next computes the result itself.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[Hashable, _Entry[T]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        with entry.lock:
            if not entry.found:
                entry.found.append(compute())
            return entry.found[0]
