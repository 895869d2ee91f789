"""A study with its rows at hand, for everything that is computed live."""

import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from core.data.catalog import load_dataset
from core.data.dataset import Dataset
from core.data.encoding import Rows
from core.data.splits import stratified_sample
from core.detector import Detector
from core.errors import HardsightError
from core.explain.shapley import background_of
from core.models.regimes import BASELINE, REGIMES
from core.records import Array
from core.studies.pieces.models import Model
from core.studies.store import Study

_opening = threading.Lock()


@dataclass(frozen=True, eq=False)
class Lab:
    study: Study
    dataset: Dataset
    _detectors: dict[str, Detector] = field(default_factory=dict, init=False)
    _verdicts: dict[str, Array] = field(default_factory=dict, init=False)

    @cached_property
    def test(self) -> Rows:
        return self.study.encoder.rows(self.dataset.test)

    @cached_property
    def background(self) -> Array:
        """The raw rows that local explanations compare a flow with."""
        return background_of(self.dataset.train)

    def detector(self, regime: str) -> Detector:
        """The regime's detector of the first seed."""
        if regime not in self._detectors:
            model = first_model(self.study, regime)
            self._detectors[regime] = model.detector(self.study.encoder, self.dataset.train)
        return self._detectors[regime]

    def at_hand(self) -> list[str]:
        """The regimes that answer at once. A classical model may first have to be fitted."""
        return [r for r in self.study.regimes if not REGIMES[r].classical or r in self._detectors]

    def verdicts(self, regime: str) -> Array:
        """On the clean test rows."""
        if regime not in self._verdicts:
            self._verdicts[regime] = self.detector(regime).scores(self.test.x).argmax(1)
        return self._verdicts[regime]

    def surrogate(self, regime: str) -> Detector | None:
        """What attacks on the regime are transferred from: the baseline, if it is another."""
        return None if regime == BASELINE else self.detector(BASELINE)

    def positions(self, rows: int | None) -> Array:
        """Where a stratified sample of `rows` lies among the test rows; by default, all of them."""
        if rows is not None and rows < 1:
            raise HardsightError(f"Rows must be at least 1, not {rows}.")
        return stratified_sample(self.test.y, rows or len(self.test))


def first_model(study: Study, regime: str) -> Model:
    return study.piece(Model, "model", study.regime(regime), 0)


def open_lab(study: Study) -> Lab:
    """Raises `MissingDataError` if the study holds no rows and its dataset is not here."""
    with _opening:  # sessions that arrive together share one copy
        return _open_lab(study)


@lru_cache(maxsize=4)
def _open_lab(study: Study) -> Lab:
    if study.has("rows"):
        dataset = study.piece(Dataset, "rows", keep=False)
    else:
        dataset = load_dataset(study.manifest.about.name)
    if dataset.rows_digest != study.manifest.rows_digest:
        raise HardsightError(
            f"The dataset {dataset.about.name} is no longer the one that {study.name} was trained "
            "on."
        )
    return Lab(study, dataset)
