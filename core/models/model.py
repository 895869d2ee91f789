"""A trained model as a study stores it."""

from dataclasses import dataclass

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.detector import Detector
from core.errors import HardsightError
from core.models.classical import fit_classical
from core.models.network import Network
from core.models.own.stored import OwnModel
from core.models.training import History
from core.models.trees import TreeEnsemble
from core.records import Record


@dataclass(frozen=True, eq=False)
class Model(Record):
    seed: int
    network: Network | None = None
    history: History | None = None
    classical: str | None = None  # format 1 stored only the name of a scikit-learn model
    class_counts: tuple[int, ...] = ()  # the rows it was trained on, added ones included
    trees: TreeEnsemble | None = None
    own: OwnModel | None = None  # one that was trained elsewhere

    def detector(self, encoder: Encoder, train: Flows) -> Detector:
        """The detector, fitted on `train` if the study does not hold it."""
        return self.stored() or fit_classical(
            str(self.classical), encoder.schema, encoder.rows(train), self.seed
        )

    def stored(self) -> Detector | None:
        """The detector, if it needs no fitting."""
        if self.own is not None:
            return self.own.detector()
        detector = self.network or self.trees
        if detector is None and self.classical is None:
            raise HardsightError(
                f"This study ships without the weights of seed {self.seed}. Use seed 0, or train "
                "the study yourself."
            )
        return detector
