"""One-vs-rest scikit-learn models with the settings of Sauka et al.

Fitted ones can only be stored as pickles, so they stay in the user's private cache and never
enter a study.
"""

import contextlib
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from core.blocks import cores, stack_blocks
from core.data.dataset import Flows
from core.data.encoding import Encoder, Inputs
from core.files import atomic, cache_folder
from core.metrics import share
from core.models.network import Network, softmax
from core.records import Array, fingerprint

_PAPER_SEED = 42
_COST_OF_A_TREE = 1000  # multiplications that take as long as one row through one tree


@dataclass(frozen=True, eq=False)
class OneVsRest(ABC):
    fitted: Any  # a OneVsRestClassifier
    classes: int
    _BOTH_CLASSES = 0.0  # what the two scores of a two-class model sum to

    @property
    def cost(self) -> int:
        return _COST_OF_A_TREE * sum(len(_trees(each)) for each in self.fitted.estimators_)

    def scores(self, rows: Inputs) -> Array:
        return stack_blocks(lambda part: self._scores(rows.x[part]), len(rows.x), 4096)

    @abstractmethod
    def probabilities(self, rows: Inputs) -> Array: ...

    @abstractmethod
    def _score(self, model: Any, x: Array) -> Array:
        """One class's score for each row."""

    def _scores(self, x: Array) -> Array:
        x = np.ascontiguousarray(x, np.float32)
        columns = [self._score(each, x) for each in self.fitted.estimators_]
        if len(columns) == 1:  # two classes share one model
            columns.insert(0, self._BOTH_CLASSES - columns[0])
        scores = np.full((len(x), self.classes), -1e6)
        scores[:, self.fitted.classes_] = np.column_stack(columns)
        return scores


class Trees(OneVsRest):
    _BOTH_CLASSES = 1.0

    def probabilities(self, rows: Inputs) -> Array:
        """Normalised votes."""
        votes = np.maximum(self.scores(rows), 0) + 1e-12
        return share(votes, votes.sum(1, keepdims=True))

    def _score(self, model: Any, x: Array) -> Array:
        # Straight to the trees: a forest's own predict spends longer on dispatch than on rows.
        trees = _trees(model)
        return sum((tree.tree_.predict(x)[:, 1] for tree in trees), np.zeros(len(x))) / len(trees)


class LinearSvm(OneVsRest):
    def probabilities(self, rows: Inputs) -> Array:
        """An SVM has none, so its margins go through a softmax."""
        return softmax(self.scores(rows))

    def stand_in(self) -> Network:
        return self._as_network

    @cached_property
    def _as_network(self) -> Network:
        columns = self.fitted.n_features_in_
        bias = self._scores(np.zeros((1, columns)))[0]
        weights = self._scores(np.eye(columns)) - bias
        return Network(((weights.astype("f4"), bias.astype("f4")),))

    def _score(self, model: Any, x: Array) -> Array:
        return x @ model.coef_[0] + model.intercept_[0]


def _trees(model: Any) -> list[Any]:
    return getattr(model, "estimators_", [model])


def _unfitted(name: str, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import LinearSVC
    from sklearn.tree import DecisionTreeClassifier

    models = {
        "decision-tree": DecisionTreeClassifier(max_depth=12),
        "random-forest": RandomForestClassifier(
            400, max_depth=70, min_samples_leaf=4, min_samples_split=10, n_jobs=cores()
        ),
        "linear-svm": LinearSVC(C=1, loss="hinge"),
    }
    return OneVsRestClassifier(models[name].set_params(random_state=_PAPER_SEED + seed))


def fitted_classical(name: str, encoder: Encoder, train: Flows, seed: int) -> OneVsRest:
    """The fitted model from the cache; fitted now if it is missing or unreadable."""
    import filelock
    import joblib
    import sklearn
    from sklearn.exceptions import ConvergenceWarning

    key = fingerprint([name, encoder, train, seed, sklearn.__version__])
    path = cache_folder() / "classical" / f"{key}.joblib"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    classes = len(encoder.schema.classes)
    kind = LinearSvm if name == "linear-svm" else Trees
    with filelock.FileLock(path.with_suffix(".lock")):
        with contextlib.suppress(Exception):  # a damaged pickle can raise anything
            return kind(joblib.load(path), classes)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = _unfitted(name, seed).fit(encoder.encode(train.raw), train.y)
        with atomic(path) as partial:
            joblib.dump(fitted, partial)
    return kind(fitted, classes)
