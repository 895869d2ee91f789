"""What a model's preprocessing does to each feature, found by running it."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.data.dataset import Dataset
from core.data.schema import EMPTY_CELL
from core.models.own.inputs import ModelInputs
from core.models.own.parts import NotConvertibleError
from core.records import Array

_FAR = (1e30, 1e15)  # how far out a feature is followed: the first that the preprocessing takes
_QUANTILES = np.linspace(0, 1, 33)
_CELLS = 4_000_000  # of one call's result


@dataclass(frozen=True, eq=False)
class Response:
    """The columns that one feature makes."""

    feature: int
    columns: Array
    points: Array  # rising values of a numeric feature, or each code of a category and then -1
    values: Array  # (points, columns)
    empty: Array | None  # (columns,), for an empty cell; None for a category


class Preprocessing:
    """A model's preprocessing as a function of raw rows."""

    def __init__(self, matrix: Callable[[Any], Array], inputs: ModelInputs, dataset: Dataset):
        self._matrix = matrix
        self._inputs = inputs
        self._dataset = dataset
        self.row = dataset.test.raw[0] + 0.0
        self.usual = self._run(self.row[None])[0]
        features = sorted({column.feature for column in inputs.columns})
        self.responses = [each for each in map(self._response, features) if len(each.columns)]
        sources = np.zeros(len(self.usual), int)
        for response in self.responses:
            sources[response.columns] += 1
        if sources.max() != 1:
            raise NotConvertibleError("its preprocessing mixes columns")

    def at(self, values: dict[int, Array]) -> Array:
        """The matrix, where each of some features takes its values, from the first row down."""
        raw = np.tile(self.row, (max(map(len, values.values())), 1))
        for feature, own in values.items():
            raw[: len(own), feature] = own
        size = max(1, _CELLS // len(self.usual))
        return np.concatenate([self._run(raw[i : i + size]) for i in range(0, len(raw), size)])

    def _run(self, raw: Array) -> Array:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return self._matrix(self._inputs.frame(raw))

    def _tried(self, feature: int, value: float) -> Array | None:
        try:
            return self.at({feature: np.array([value])})[0]
        except ValueError:
            return None

    def _response(self, feature: int) -> Response:
        described = self._dataset.schema.features[feature]
        if described.kind == "categorical":
            codes = np.array([*range(len(described.categories)), -1.0])
            values = self._by_code(feature, codes)
            columns = self._moved(values)
            return Response(feature, columns, codes, values[:, columns], None)
        points = self._points(feature)
        values = self.at({feature: np.append(points, EMPTY_CELL)})
        columns = self._moved(values)
        curves = values[:-1, columns]
        if np.isnan(curves).any():
            raise NotConvertibleError(f"it takes some values of '{described.name}' for missing")
        steps = np.diff(curves, axis=0)
        if ((steps > 0).any(0) & (steps < 0).any(0)).any():
            raise NotConvertibleError(f"its preprocessing is not monotone in '{described.name}'")
        return Response(feature, columns, points, curves, values[-1, columns])

    def _by_code(self, feature: int, codes: Array) -> Array:
        try:
            return self.at({feature: codes})
        except ValueError:  # it refuses a category, on which it then has no verdict to match
            tried = [self._tried(feature, code) for code in codes]
            return np.array([self.usual if each is None else each for each in tried])

    def _points(self, feature: int) -> Array:
        """Values that the rows have, others between them, and the furthest that can be taken."""
        seen = np.concatenate([flows.raw[:, feature] for flows in self._dataset.splits.values()])
        points = np.unique(np.quantile(np.unique(seen), _QUANTILES, method="lower"))
        ends = []
        for sign in (-1, 1):
            for far in _FAR:
                found = self._tried(feature, sign * far)
                if found is not None and (np.isfinite(found) | np.isnan(self.usual)).all():
                    ends.append(sign * far)
                    break
        return np.unique([*points, *(points[1:] + points[:-1]) / 2, *ends]) + 0.0

    def _moved(self, values: Array) -> Array:
        same = (values == self.usual) | (np.isnan(values) & np.isnan(self.usual))
        return np.flatnonzero(~same.all(0))
