"""TensorFlow, loaded on first use, and graphs that are traced once for every input size."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_LOG_LEVEL = "TF_CPP_MIN_LOG_LEVEL"
_lock = threading.RLock()


@functools.cache
def load_tensorflow() -> Any:
    """Import TensorFlow, with one thread an operation unless the program has chosen otherwise."""
    with _quietly():
        import tensorflow

        # A program that has already used TensorFlow keeps its own thread settings.
        threading_settings = tensorflow.config.threading
        if not threading_settings.get_intra_op_parallelism_threads():
            with contextlib.suppress(RuntimeError):
                threading_settings.set_intra_op_parallelism_threads(1)  # see `core.blocks`
    return tensorflow


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """TensorFlow reads its log level as it loads, and prints a banner that no level hides."""
    level_is_ours = _LOG_LEVEL not in os.environ
    os.environ.setdefault(_LOG_LEVEL, "3")
    saved = os.dup(2)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)
        if level_is_ours:
            os.environ.pop(_LOG_LEVEL, None)


class _Lazy:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        with _lock:
            value = getattr(load_tensorflow(), name)
        setattr(self, name, value)
        return value


tf: Any = _Lazy()
Tensor = Any


class Compiled:
    """A function of numpy arrays that runs as a TensorFlow graph and returns numpy arrays.

    Positional arguments are arrays, or nests of them. Their sizes are left open, so a new row
    count or radius never traces again. Keyword arguments are hashable and fixed in the graph.
    XLA is left off: it compiles anew for each size, and was no faster on these networks.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._graphs: dict[object, Any] = {}
        self.__doc__ = function.__doc__

    @property
    def traces(self) -> int:
        return len(self._graphs)

    def __call__(self, *arguments: Any, **fixed: Any) -> Any:
        flat = [np.asarray(item) for item in tf.nest.flatten(arguments)]
        specs = tuple(((None,) * item.ndim, item.dtype) for item in flat)
        key = (specs, tuple(fixed.items()))
        if key not in self._graphs:
            with _lock:
                if key not in self._graphs:
                    self._graphs[key] = self._trace(arguments, specs, fixed)
        result = self._graphs[key](*map(tf.convert_to_tensor, flat))
        return tf.nest.map_structure(lambda tensor: tensor.numpy(), result)

    def _trace(self, arguments: Any, specs: Any, fixed: dict[str, Any]) -> Any:
        structure = tf.nest.map_structure(lambda _: 0, arguments)

        def from_flat(*flat: Tensor) -> Any:
            return self._function(*tf.nest.pack_sequence_as(structure, flat), **fixed)

        graph = tf.function(from_flat, autograph=False)
        return graph.get_concrete_function(*(tf.TensorSpec(*spec) for spec in specs))
