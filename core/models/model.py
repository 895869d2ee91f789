"""A trained model as a study stores it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version

import filelock

from core import records
from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.detector import Detector
from core.errors import HardsightError
from core.files import cache_folder
from core.models.classical import fit_classical
from core.models.monotone import Way
from core.models.network import Network
from core.models.own.stored import OwnModel
from core.models.training import History
from core.models.trees import TreeEnsemble
from core.records import DamagedError, Record, fingerprint


@dataclass(frozen=True, eq=False)
class Model(Record):
    seed: int
    network: Network | None = None
    history: History | None = None
    classical: str | None = None  # format 1 stored only the name of a scikit-learn model
    class_counts: tuple[int, ...] = ()  # the rows it was trained on, added ones included
    trees: TreeEnsemble | None = None
    own: OwnModel | None = None  # one that was trained elsewhere
    ways: dict[str, Way] = field(default_factory=dict)  # of each input of a monotone detector

    def detector(self, encoder: Encoder, train: Flows) -> Detector:
        """The detector, fitted on `train` if the study does not hold it."""
        return self.stored() or self._fitted(encoder, train).detector(encoder, train)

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

    def _fitted(self, encoder: Encoder, train: Flows) -> "Model":
        """From the user's cache, or else fitted now: a forest takes a minute."""
        name = str(self.classical)
        key = fingerprint([name, encoder, train, self.seed, version("scikit-learn")])
        path = cache_folder() / "classical" / f"{key}.npz"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock")):
            with suppress(FileNotFoundError, DamagedError):
                return records.load(Model, path)
            fitted = fit_classical(name, encoder.schema, encoder.rows(train), self.seed)
            if isinstance(fitted, Network):
                model = replace(self, network=fitted)
            else:
                model = replace(self, trees=fitted)
            records.save(model, path)
        return model
