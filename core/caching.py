"""`functools.cached_property` as Python has it from 3.12.

In 3.11, all objects of a class share one lock for it. Blocks of rows then wait for each other, and
forever if the thread that holds the lock waits for them.
"""

import functools
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        def __init__(self, function: Any) -> None:
            super().__init__(function)
            self.lock = nullcontext()
