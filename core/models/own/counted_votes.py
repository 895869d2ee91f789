"""A forest whose tied votes are settled by rounding, as scikit-learn settles them."""

from dataclasses import dataclass

import numpy as np

from core.caching import cached_property
from core.data.encoding import Inputs
from core.models.trees import TreeEnsemble
from core.records import Array


@dataclass(frozen=True, eq=False)
class CountedVotes(TreeEnsemble):
    """Thirds of votes can add up to 0.5 for one class and to 0.4999999999999999 for another.

    This adds and divides as scikit-learn does. No tie has a side, so none can be proven.
    """

    voters: int = 1
    order: tuple[int, ...] = ()  # of the classes; the first of equal ones wins

    def scores(self, rows: Inputs) -> Array:
        scores = self.linear_scores(rows)
        order = np.array(self.order)
        scores[:, order] /= self.voters
        scores[np.arange(len(scores)), order[scores[:, order].argmax(1)]] += 1e-12
        return scores

    @cached_property
    def offsets(self) -> Array:
        return self.base
