"""Settings that libraries keep for the whole process. We borrow them, and give them back."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import threadpoolctl

_random_lock = threading.RLock()


@contextmanager
def global_random() -> Iterator[None]:
    """Sole use of numpy's global generator, which ART, dalex and shap all seed and draw from."""
    with _random_lock:
        state = np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002


class _OneBlasThread:
    """A context that limits BLAS to one thread for as long as any thread is inside it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limit.enter_context(_blas().limit(limits=1))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limit.close()


@cache
def _blas() -> threadpoolctl.ThreadpoolController:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneBlasThread()
