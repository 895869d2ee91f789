"""Where pieces are computed: on threads, in processes, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import count
from multiprocessing.pool import ThreadPool
from typing import Any, Protocol

from core.blocks import cores
from core.errors import HardsightError
from core.records import Record

Call = tuple[Callable[..., Record], dict[str, Any]]
Compute = Callable[[Iterable[Call | None]], Iterator[tuple[int, Record]]]
_IDLE_SECONDS = 300  # after which a worker process ends, so that none outlives a killed run
_MAX_THREADS = 8  # each holds its own encoded copy of the training rows


class Pool(Protocol):
    slots: int  # how many calls it is given at a time

    def submit(self, function: Callable[..., Record], arguments: dict[str, Any]) -> Any:
        """Start the call, and return its future."""

    def finished(self, futures: list[Any]) -> Iterable[Any]:
        """Those that have ended, as soon as there is one."""

    def result(self, future: Any) -> Record: ...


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
        """Yield a function that runs calls, and gives each one's number and result as it ends.

        Calls are drawn only as a worker becomes free, so they may depend on earlier results. A
        None among them means that there is nothing to start until another call has ended.
        """
        with self._pool() as pool:
            yield partial(_compute, pool)

    def _pool(self) -> AbstractContextManager[Pool]:
        if self.share_memory:
            return _threads(self.jobs or min(cores(), _MAX_THREADS))
        if not self.scheduler:
            return _processes(self.jobs or 1)
        if find_spec("distributed") is None:
            raise HardsightError("A cluster needs Dask: install Hardsight's 'cluster' extra.")
        from core.studies.running.cluster import connect

        return connect(self.scheduler)


def _compute(pool: Pool, calls: Iterable[Call | None]) -> Iterator[tuple[int, Record]]:
    offered = iter(calls)
    numbers = count()
    running: dict[Any, int] = {}
    while True:
        while len(running) < pool.slots and (call := next(offered, None)):
            running[pool.submit(*call)] = next(numbers)
        if not running:
            return
        for future in pool.finished(list(running)):
            yield running.pop(future), pool.result(future)


@dataclass
class _LocalPool:
    slots: int
    start: Callable[[Callable[[], Record]], Future[Record]]

    def submit(self, function: Callable[..., Record], arguments: dict[str, Any]) -> Future[Record]:
        with _naming_a_dead_worker():
            return self.start(partial(function, **arguments))

    def finished(self, futures: list[Future[Record]]) -> Iterable[Future[Record]]:
        return wait(futures, return_when=FIRST_COMPLETED).done

    def result(self, future: Future[Record]) -> Record:
        with _naming_a_dead_worker():
            return future.result()


@contextmanager
def _threads(slots: int) -> Iterator[Pool]:
    """Daemon threads, which an interrupted run does not wait for as it would for an executor's."""

    def start(call: Callable[[], Record]) -> Future[Record]:
        future: Future[Record] = Future()
        pool.apply_async(call, callback=future.set_result, error_callback=future.set_exception)
        return future

    with ThreadPool(slots) as pool:
        yield _LocalPool(slots, start)


@contextmanager
def _processes(slots: int) -> Iterator[Pool]:
    from joblib.externals.loky import ProcessPoolExecutor

    limits = {
        "HARDSIGHT_THREADS": str(max(1, cores() // slots)),
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    }
    executor = ProcessPoolExecutor(slots, timeout=_IDLE_SECONDS, env=limits)
    try:
        yield _LocalPool(slots, executor.submit)
    finally:
        executor.shutdown(kill_workers=True)


@contextmanager
def _naming_a_dead_worker() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise HardsightError(
            "A worker process died, perhaps out of memory. "
            "Finished pieces are kept: train again to resume."
        ) from error
