"""Compute pieces on a Dask cluster. Whatever becomes of its workers, the wait for them ends."""

import logging
import operator
import pickle
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, wait

from core.errors import HardsightError
from core.records import Record

_ANSWER_SECONDS = 10  # how long the scheduler may take to accept a connection
_PATIENCE_SECONDS = 30  # how long the cluster may be without a worker, or its scheduler silent
_POLL_SECONDS = 1
_RESUME = "Finished pieces are kept: train again to resume."


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    # Dask logs a traceback for each broken connection, and warns of every dataset that is sent.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            client = Client(address, timeout=_ANSWER_SECONDS)
        except (OSError, ValueError) as error:
            raise HardsightError(f"No Dask scheduler answers at {address}.") from error
        with client:
            yield Cluster(client, address)


class Cluster:
    """A `Pool`. It takes every call that is ready, and starts the earlier ones first."""

    slots = sys.maxsize

    def __init__(self, client: Client, address: str) -> None:
        self.client = client
        self.address = address
        self._sent: dict[str, Future] = {}
        self._priorities = count(0, -1)

    def submit(self, function: Callable[..., Record], arguments: dict[str, Any]) -> Future:
        """Records hold the rows, so each is sent once, and remembered by its digest."""
        if self.client.status != "running":
            raise self._scheduler_lost()
        settings = {}
        shared = {}
        for name, value in arguments.items():
            if isinstance(value, Record):
                if value.digest not in self._sent:
                    self._sent[value.digest] = self._send(value)
                shared[name] = self._sent[value.digest]
            else:
                settings[name] = value
        call = self._send(partial(function, **settings))
        key = f"{function.__name__}-{uuid.uuid4().hex}"  # Dask estimates durations by the prefix
        priority = next(self._priorities)
        return self.client.submit(operator.call, call, key=key, priority=priority, **shared)

    def _send(self, value: object) -> Future:
        """Unpickling is a task of its own. So a worker without Hardsight fails that task, not its
        connection, and the scheduler can send the value again if a worker is lost."""
        return self.client.submit(pickle.loads, pickle.dumps(value), pure=False)

    def finished(self, futures: list[Future]) -> list[Future]:
        """Those that have ended, as soon as there is one."""
        worker_seen = time.monotonic()
        while not (finished := [future for future in futures if future.done()]):
            if self._has_worker():
                worker_seen = time.monotonic()
            elif time.monotonic() - worker_seen > _PATIENCE_SECONDS:
                raise HardsightError(
                    f"The Dask scheduler at {self.address} has had no worker for "
                    f"{_PATIENCE_SECONDS} s. Start one. {_RESUME}"
                )
            try:
                wait(futures, timeout=_POLL_SECONDS, return_when="FIRST_COMPLETED")
            except TimeoutError:
                continue
            except CancelledError as error:
                raise self._scheduler_lost() from error
        return finished

    def _has_worker(self) -> bool:
        if self.client.status != "running":
            raise self._scheduler_lost()
        try:
            return bool(self.client.nthreads(callback_timeout=_PATIENCE_SECONDS))
        except OSError as error:
            raise self._scheduler_lost() from error

    def result(self, future: Future) -> Record:
        try:
            return future.result()
        except ImportError as error:
            raise HardsightError(
                f"A Dask worker cannot load Hardsight: {error}. "
                "Install the same version on every worker."
            ) from error
        except KilledWorker as error:
            raise HardsightError(
                f"Several Dask workers died on the same piece, perhaps out of memory. {_RESUME}"
            ) from error
        except (CancelledError, ConnectionError) as error:
            raise self._scheduler_lost() from error

    def _scheduler_lost(self) -> HardsightError:
        return HardsightError(f"The Dask scheduler at {self.address} stopped answering. {_RESUME}")
