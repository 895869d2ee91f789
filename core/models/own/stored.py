"""A user's model as a study stores it."""

from dataclasses import dataclass

from core.detector import Alarm, Detector
from core.models.own.black_box import BlackBox
from core.models.own.counted_votes import CountedVotes
from core.models.own.raw_network import RawNetwork
from core.models.regimes import BLACK_BOX, LINEAR, NETWORK, TREES, Family
from core.models.thresholded import Thresholded
from core.models.trees import TreeEnsemble
from core.records import DamagedError, Record


@dataclass(frozen=True, eq=False)
class OwnModel(Record):
    """It has one of these forms."""

    benign: int
    threshold: float | None = None
    trees: TreeEnsemble | None = None
    counted_votes: CountedVotes | None = None
    network: RawNetwork | None = None
    black_box: BlackBox | None = None

    @property
    def family(self) -> Family:
        if self.network is not None:
            return NETWORK if len(self.network.network.layers) > 1 else LINEAR
        return TREES if self.black_box is None else BLACK_BOX

    def detector(self) -> Detector:
        """Raises if it is a black box that cannot be loaded here."""
        detector = self.trees or self.counted_votes or self.network or self.black_box
        if detector is None:
            raise DamagedError("The stored model is damaged. Add it again.")
        if self.black_box is not None:
            self.black_box.predictor()
        return at_threshold(detector, self.benign, self.threshold)


def at_threshold(detector: Detector, benign: int, threshold: float | None) -> Detector:
    return detector if threshold is None else Thresholded(detector, Alarm(benign, threshold))
