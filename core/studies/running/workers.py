"""Where pieces are computed: on threads, in processes, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from core.blocks import cores
from core.errors import HardsightError
from core.records import Record

Call = tuple[Callable[..., Record], dict[str, Any]]
Compute = Callable[[Sequence[Call]], Iterator[tuple[int, Record]]]
_MAX_THREADS = 8  # each holds its own encoded copy of the training rows


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # processes; by default threads of this process
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.scheduler:
            raise HardsightError(
                "Work goes to local processes or to a scheduler, not both.", ("jobs", "scheduler")
            )
        if self.jobs is not None and not 1 <= self.jobs <= 256:
            raise HardsightError(f"Jobs must be between 1 and 256, not {self.jobs}.")

    @property
    def share_memory(self) -> bool:
        return self.jobs in (None, 1) and not self.scheduler

    @contextmanager
    def start(self) -> Iterator[Compute]:
        """Yield a function that runs calls, and gives each one's position and result as it ends."""
        if not self.scheduler:
            yield self._compute_here
            return
        if find_spec("distributed") is None:
            raise HardsightError("A cluster needs Dask: install Hardsight's 'cluster' extra.")
        from core.studies.running.cluster import connect

        with connect(self.scheduler) as cluster:
            yield cluster.compute

    def _compute_here(self, calls: Sequence[Call]) -> Iterator[tuple[int, Record]]:
        import joblib

        if not calls:
            return
        threads = max(1, cores() // self.jobs) if self.jobs and self.jobs > 1 else None
        backend: dict[str, Any] = {"backend": "threading", "n_jobs": min(cores(), _MAX_THREADS)}
        if self.jobs:
            backend = {"backend": "loky", "n_jobs": self.jobs, "inner_max_num_threads": 1}
        try:
            with joblib.parallel_config(**backend):
                parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
                yield from parallel(
                    joblib.delayed(_call)(index, *call, threads) for index, call in enumerate(calls)
                )
        except BrokenExecutor as error:
            raise HardsightError(
                "A worker process died, perhaps out of memory. "
                "Finished pieces are kept: train again to resume."
            ) from error


def _call(
    index: int, function: Callable[..., Record], arguments: dict[str, Any], threads: int | None
) -> tuple[int, Record]:
    if threads:
        os.environ["HARDSIGHT_THREADS"] = str(threads)
    return index, function(**arguments)
