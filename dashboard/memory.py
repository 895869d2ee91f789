"""What the server clears away between runs of a page."""

import gc
import time
from dataclasses import dataclass

from streamlit.runtime.scriptrunner import script_runner

_PAUSE = 30  # seconds


@dataclass
class _Collector:
    last: float

    def __call__(self) -> None:
        """Old results sit in reference cycles, and Python seldom looks at a heap of this size."""
        if time.monotonic() - self.last > _PAUSE:
            self.last = time.monotonic()
            gc.collect()


_collect = _Collector(time.monotonic())


def collect_seldom() -> None:
    """Once Keras is loaded, Streamlit clears its session for every run, and has no setting against
    it. That collects all garbage too, which stops every visitor for a third of a second."""
    script_runner._clean_problem_modules = _collect
