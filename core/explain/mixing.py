"""Rows made of other rows' features, which is what every explainer here scores."""

import numpy as np

from core.data.encoding import Encoder, Inputs, LazyInputs
from core.detector import Detector
from core.records import Array


class Mixer:
    """Explainers see one column a model input, which holds the *donor*: the row of `pool` that the
    input is taken from. So a category moves whole, and the detector gets exact raw values."""

    def __init__(self, model: Detector, encoder: Encoder, pool: Inputs) -> None:
        self.model = model
        self.pool = pool
        self.groups = list(encoder.groups.values())
        self._positions = np.array([encoder.schema.position[name] for name in encoder.features])
        self._input_of = encoder.feature_of

    def donors(self) -> Array:
        """The pool's own rows, shape (rows, inputs). Equal values share a donor, so an explainer
        can tell which mixes change nothing."""
        found = []
        for values in self.pool.raw[:, self._positions].T:
            bits = values.astype(float).view(np.int64)  # an empty cell is not a 0
            _, first, member = np.unique(bits, return_index=True, return_inverse=True)
            found.append(first[member])
        return np.column_stack(found).astype(float)

    def __call__(self, donors: Array) -> Array:
        """The probabilities of the rows that `donors` make, shape (rows, classes)."""
        donors = np.asarray(donors).astype(np.intp)
        columns = len(self._input_of)
        x = self.pool.x.take((donors * columns)[:, self._input_of] + np.arange(columns))

        def raw() -> Array:
            mixed = self.pool.raw[donors[:, 0]]  # for the features that are no input
            mixed[:, self._positions] = self.pool.raw[donors, self._positions]
            return mixed

        return self.model.probabilities(LazyInputs(x, raw))
