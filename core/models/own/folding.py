"""Trees over preprocessed columns as trees over raw values, with the same verdicts to the bit."""

import numpy as np

from core.ensemble import LARGEST, Ensemble, Tree
from core.models.own.parts import Forest, NotConvertibleError
from core.models.own.probing import Preprocessing, Response
from core.models.raw_columns import Column, RawColumns
from core.records import Array

_SIGN = np.int64(-(2**63))


def fold(forest: Forest, preprocessing: Preprocessing) -> tuple[Ensemble, RawColumns]:
    """A numeric feature is read as it is, and each set of categories as a column of 0 and 1."""
    splits = _Splits(forest)
    constant = np.ones(len(splits.column), bool)
    numeric = []
    for response in preprocessing.responses:
        nodes = np.flatnonzero(splits.is_split & np.isin(splits.source, response.columns))
        constant[nodes] = False
        if not len(nodes):
            continue
        if response.empty is None:
            splits.by_category(nodes, response)
        elif splits.categorical.keys() & nodes.tolist():
            raise NotConvertibleError("it takes a numeric feature for categories")
        else:
            numeric.append((nodes, response))
    for node in np.flatnonzero(constant & splits.is_split).tolist():
        splits.fix(node, bool(splits.goes_left(node, preprocessing.usual[splits.source[node]])))
    if numeric:
        _by_value(splits, numeric, preprocessing)
    columns = tuple(splits.columns) or (Column(0),)
    return Ensemble.of(splits.trees()), RawColumns(columns)


class _Splits:
    """All trees' nodes in a row, while they are rewritten."""

    def __init__(self, forest: Forest) -> None:
        self._forest = forest
        self._ends = np.cumsum([len(tree.left) for tree in forest.trees])
        self.source, self.threshold, self.missing_right, left = (
            np.concatenate([getattr(tree, name) for tree in forest.trees])
            for name in ("column", "threshold", "missing_right", "left")
        )
        self.is_split = left >= 0
        self.categorical = {
            int(self._ends[tree]) - len(forest.trees[tree].left) + node: split
            for tree, own in forest.splits.items()
            for node, split in own.items()
        }
        self.column = np.zeros(len(left), int)  # among `columns`
        self.swapped = np.zeros(len(left), bool)  # its children change places
        self.columns: list[Column] = []
        self._places: dict[tuple[int, bytes], int] = {}

    def goes_left(self, node: int, values: Array) -> Array:
        left = values <= self.threshold[node]
        if split := self.categorical.get(node):
            left = np.isin(np.trunc(values), split.listed) == split.listed_go_left
        return np.where(np.isnan(values), not self.missing_right[node], left)

    def fix(self, node: int, left: bool) -> None:
        """Send every row one way."""
        self.threshold[node] = LARGEST
        self.missing_right[node] = False
        self.swapped[node] = not left

    def by_category(self, nodes: Array, response: Response) -> None:
        places = np.searchsorted(response.columns, self.source[nodes])
        for node, place in zip(nodes.tolist(), places, strict=True):
            left = self.goes_left(node, response.values[:, place])
            table = left != left[-1]
            self.fix(node, bool(left[-1]))
            if table.any():
                self.threshold[node] = 0.5
                self.column[node] = self.place_of(response.feature, table)

    def place_of(self, feature: int, table: Array | None = None) -> int:
        key = (feature, b"" if table is None else table.tobytes())
        if key not in self._places:
            self._places[key] = len(self.columns)
            self.columns.append(Column(feature, None if table is None else table.astype(float)))
        return self._places[key]

    def trees(self) -> list[Tree]:
        trees = []
        for tree, end in zip(self._forest.trees, self._ends, strict=True):
            own = slice(end - len(tree.left), end)
            trees.append(
                tree._replace(
                    left=np.where(self.swapped[own], tree.right, tree.left),
                    right=np.where(self.swapped[own], tree.left, tree.right),
                    column=self.column[own],
                    threshold=self.threshold[own],
                    missing_right=self.missing_right[own],
                )
            )
        return trees


class _Search:
    """For each distinct test on one feature, the last raw value that falls as its lowest does."""

    def __init__(self, response: Response, columns: Array, thresholds: Array) -> None:
        tests, self.member = np.unique(
            np.column_stack([columns, thresholds]), axis=0, return_inverse=True
        )
        self.columns = tests[:, 0].astype(int)
        self.thresholds = tests[:, 1]
        left = response.values[:, np.searchsorted(response.columns, self.columns)] <= tests[:, 1]
        self.starts_left = left[0]
        last = (left == left[0]).sum(0) - 1
        self.never_turns = last == len(left) - 1
        self.low = _ordered(response.points[last])
        self.high = _ordered(response.points[np.minimum(last + 1, len(left) - 1)])

    @property
    def middle(self) -> Array:
        return (self.low >> 1) + (self.high >> 1) + (self.low & self.high & 1)

    def narrow(self, matrix: Array) -> None:
        left = matrix[np.arange(len(self.columns)), self.columns] <= self.thresholds
        middle = self.middle
        self.low = np.where(left == self.starts_left, middle, self.low)
        self.high = np.where(left == self.starts_left, self.high, middle)


def _by_value(
    splits: _Splits, numeric: list[tuple[Array, Response]], preprocessing: Preprocessing
) -> None:
    """Bisect on the preprocessing itself, over the floats in their order, all features at once."""
    searches = {
        response.feature: _Search(response, splits.source[nodes], splits.threshold[nodes])
        for nodes, response in numeric
    }
    while any((each.high - 1 > each.low).any() for each in searches.values()):
        matrix = preprocessing.at({key: _floats(each.middle) for key, each in searches.items()})
        for search in searches.values():
            search.narrow(matrix)
    for nodes, response in numeric:
        search = searches[response.feature]
        member = search.member.ravel()
        empty = np.asarray(response.empty)[np.searchsorted(response.columns, splits.source[nodes])]
        right = np.where(
            np.isnan(empty), splits.missing_right[nodes], empty > splits.threshold[nodes]
        )
        splits.swapped[nodes] = ~search.starts_left[member]
        splits.missing_right[nodes] = right != splits.swapped[nodes]
        splits.threshold[nodes] = np.where(search.never_turns, LARGEST, _floats(search.low))[member]
        splits.column[nodes] = splits.place_of(response.feature)


def _ordered(values: Array) -> Array:
    """Floats as whole numbers in the same order, with neighbours one apart."""
    bits = values.view(np.int64)
    return np.where(bits < 0, _SIGN - bits, bits)


def _floats(ordered: Array) -> Array:
    return np.where(ordered < 0, _SIGN - ordered, ordered).view(float)
