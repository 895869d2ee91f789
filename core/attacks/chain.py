"""The chain rule through a dataset's derived features."""

import numpy as np

from core.data.encoding import Encoder
from core.data.rules.validity import Validity
from core.records import Array


class Chain:
    """How derived columns follow the others near some rows, in encoded units."""

    _NUDGE = np.float32(0.01)

    def __init__(self, encoder: Encoder, validity: Validity, origin: Array) -> None:
        self._derived = np.flatnonzero(validity.derived[encoder.numeric])
        self._drivers = np.flatnonzero(validity.drivers[encoder.numeric])
        self._slopes = np.zeros((len(origin), len(self._drivers), len(self._derived)), np.float32)
        for place, column in enumerate(self._drivers.tolist()):
            nudge = np.where(origin[:, column] > 0.5, -self._NUDGE, self._NUDGE)
            raw = validity.source.copy()
            raw[:, encoder.numeric[column]] = encoder.unscale(origin[:, column] + nudge, column)
            moved = validity.settle(raw)[:, encoder.numeric[self._derived]]
            change = encoder.scale(moved, self._derived) - origin[:, self._derived]
            self._slopes[:, place] = change / nudge[:, None]

    def total(self, gradient: Array, rows: Array | slice = slice(None)) -> Array:
        """Pass the derived columns' gradient on to the columns that they follow, in place."""
        passed = np.einsum("nij,nj->ni", self._slopes[rows], gradient[:, self._derived])
        gradient[:, self._drivers] += passed
        gradient[:, self._derived] = 0
        return gradient
