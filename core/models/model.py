"""A trained model as a study stores it."""

from dataclasses import dataclass

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.detector import Detector
from core.errors import HardsightError
from core.models.classical import fitted_classical
from core.models.network import Network
from core.models.training import History
from core.records import Record


@dataclass(frozen=True, eq=False)
class Model(Record):
    """A network, or the name and seed from which a scikit-learn model is fitted."""

    seed: int
    network: Network | None = None
    history: History | None = None
    classical: str | None = None
    class_counts: tuple[int, ...] = ()  # the rows it was trained on, added ones included

    def detector(self, encoder: Encoder, train: Flows) -> Detector:
        """The detector, fitted on `train` if the study does not hold it."""
        return self.stored() or fitted_classical(str(self.classical), encoder, train, self.seed)

    def stored(self) -> Network | None:
        """The detector, if it needs no fitting."""
        if self.network is None and self.classical is None:
            raise HardsightError(
                f"This study ships without the weights of seed {self.seed}. Use seed 0, or train "
                "the study yourself."
            )
        return self.network
