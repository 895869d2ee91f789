"""A network's preprocessing as one table or one curve a column."""

import numpy as np

from core.models.own.parts import NotConvertibleError
from core.models.own.probing import Preprocessing, Response
from core.models.raw_columns import Column
from core.records import Array

_TOLERANCE = 1e-5  # relative, and absolute below 1
_ROUNDS = 100
_KNOTS = 50_000
_SHARES = np.array([[0.25], [0.5], [0.75]])  # where a stretch between two knots is checked
_DECADES = 10.0 ** np.arange(30)


def raw_columns(preprocessing: Preprocessing) -> dict[int, Column]:
    """By their place in the matrix. A constant column has none."""
    columns = {}
    curves = {}
    for response in preprocessing.responses:
        if response.empty is not None:
            curves[response.feature] = _Curves(response, preprocessing)
            continue
        for place, table in zip(response.columns.tolist(), response.values.T, strict=True):
            columns[place] = Column(response.feature, table.copy())
    for _ in range(_ROUNDS):
        rough = {feature: each for feature, each in curves.items() if each.unchecked.any()}
        if not rough:
            return columns | {k: v for each in curves.values() for k, v in each.columns().items()}
        matrix = preprocessing.at({feature: each.probes() for feature, each in rough.items()})
        for each in rough.values():
            each.refine(matrix)
    raise NotConvertibleError("its preprocessing jumps, so no curve follows it closely enough")


class _Curves:
    """The columns of one numeric feature. They share their knots."""

    def __init__(self, response: Response, preprocessing: Preprocessing) -> None:
        self._response = response
        points = response.points
        # Interpolating across many decades would lose the small values to rounding.
        knots = np.unique([*points, *_DECADES, *-_DECADES])
        self._knots = knots[(knots >= points[0]) & (knots <= points[-1])]
        self._values = preprocessing.at({response.feature: self._knots})[:, response.columns]
        self.unchecked = np.ones(len(self._knots) - 1, bool)  # by stretch

    def probes(self) -> Array:
        at = np.flatnonzero(self.unchecked)
        return (self._knots[at] + _SHARES * np.diff(self._knots)[at]).ravel()

    def refine(self, matrix: Array) -> None:
        """Halve each stretch in which the `matrix` at the probes is off the straight line."""
        at = np.flatnonzero(self.unchecked)
        probes = self.probes().reshape(len(_SHARES), -1)
        true = matrix[: probes.size, self._response.columns].reshape(*probes.shape, -1)
        line = self._values[at] + _SHARES[:, :, None] * np.diff(self._values, axis=0)[at]
        off = (np.abs(true - line) > _TOLERANCE * np.maximum(1, np.abs(true))).any((0, 2))
        self.unchecked[at] = off
        self.unchecked = np.insert(self.unchecked, at[off], True)
        self._knots = np.insert(self._knots, at[off] + 1, probes[1, off])
        self._values = np.insert(self._values, at[off] + 1, true[1, off], axis=0)
        if len(self._knots) > _KNOTS:
            raise NotConvertibleError("no curve follows its preprocessing closely enough")

    def columns(self) -> dict[int, Column]:
        response = self._response
        fills = np.asarray(response.empty).tolist()
        return {
            place: Column(response.feature, None, self._knots, values.copy(), fill)
            for place, values, fill in zip(
                response.columns.tolist(), self._values.T, fills, strict=True
            )
        }
