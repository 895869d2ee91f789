"""A gradient attack's way through a region that has rules."""

import numpy as np

from core.attacks.regions import RuledRegion
from core.records import Array


class RuledPath:
    """Repairs its rows once a step.

    A step that is not allowed is not tried again. The columns that were to blame go on from their
    last good value with half the stride, and so close in on the limit.
    """

    def __init__(self, region: RuledRegion, start: Array) -> None:
        self.region = region
        self.z, self.settled = region.approach(region.origin, start)
        self._last_allowed = self.z.copy()
        self._unblamed = self.z.copy()
        self._stride = np.full_like(self.z, np.inf)

    def step(self, goal: Array) -> None:
        good = self._unblamed
        z = np.clip(goal, good - self._stride, good + self._stride)
        self.z = z = np.clip(z, *self.region.box)
        self.settled = self.region.settle(z)
        allowed = self.settled.allowed
        move = z - good
        blamed = np.zeros(z.shape, bool)
        refused = np.flatnonzero(~allowed)
        blamed[refused] = self.region.to_blame(self.settled.z[refused], move[refused], refused)
        np.copyto(self._stride, np.abs(move) / 2, where=blamed & (move != 0))
        np.copyto(good, z, where=~blamed)
        np.copyto(self._last_allowed, z, where=allowed[:, None])

    def retreat(self) -> None:
        """Move each row that is not allowed back until it is."""
        rows = np.flatnonzero(~self.settled.allowed)
        if len(rows):
            good, _ = self.region.approach(self._last_allowed[rows], self._unblamed[rows], rows)
            self.z[rows], settled = self.region.approach(good, self.z[rows], rows)
            self.settled.put(rows, settled)
