"""A study with its rows and one seed's detectors at hand, for everything that is computed live."""

import threading
from dataclasses import dataclass, field, replace
from functools import lru_cache

from core.attacks.shaping import usual_flows
from core.caching import cached_property
from core.data.builtin.table import BUILT_IN
from core.data.catalog import load_dataset
from core.data.dataset import Dataset
from core.data.encoding import Rows
from core.data.splits import stratified_sample
from core.detector import Detector, clean_verdicts
from core.errors import HardsightError
from core.explain.shapley import background_of
from core.models.model import Model
from core.models.regimes import BASELINE, BLACK_BOX
from core.records import Array
from core.studies.pieces import kinds
from core.studies.store import Study

_opening = threading.Lock()


@dataclass(frozen=True, eq=False)
class Lab:
    study: Study
    dataset: Dataset
    seed: int = 0
    _detectors: dict[str, Detector] = field(default_factory=dict, init=False)
    _verdicts: dict[str, Array] = field(default_factory=dict, init=False)

    @cached_property
    def test(self) -> Rows:
        return self.study.encoder.rows(self.dataset.test)

    @cached_property
    def background(self) -> Array:
        """The raw rows that local explanations compare a flow with."""
        return background_of(self.dataset.train)

    @cached_property
    def usual(self) -> Array:
        """The benign flows whose fields the real attacker copies."""
        return usual_flows(self.study.schema, self.dataset.train)

    def detector(self, regime: str) -> Detector:
        if regime not in self._detectors:
            model = model_of(self.study, regime, self.seed)
            self._detectors[regime] = model.detector(self.study.encoder, self.dataset.train)
        return self._detectors[regime]

    def at_hand(self, chosen: str | None = None) -> list[str]:
        """The regimes that answer at once, and a `chosen` one. A black box may be slow, or not
        on this machine, and format 1 has its scikit-learn models fitted first."""
        study = self.study
        return [
            name
            for name in study.regimes
            if name == chosen
            or (study.manifest.family(name) != BLACK_BOX and not model_of(study, name).classical)
        ]

    def verdicts(self, regime: str) -> Array:
        """Predicted class of each clean test row, shape (rows,)."""
        if regime not in self._verdicts:
            self._verdicts[regime] = clean_verdicts(self.detector(regime), self.test)
        return self._verdicts[regime]

    def surrogate(self, regime: str) -> Detector | None:
        """What attacks on the regime are transferred from: the baseline, if it is another."""
        return None if regime == BASELINE else self.detector(BASELINE)

    def positions(self, rows: int | None) -> Array:
        """Where a stratified sample of `rows` lies among the test rows; by default, all of them."""
        return checked_sample(self.test.y, rows)


def checked_sample(y: Array, rows: int | None) -> Array:
    if rows is not None and rows < 1:
        raise HardsightError(f"Rows must be at least 1, not {rows}.")
    return stratified_sample(y, rows or len(y))


def model_of(study: Study, regime: str, seed: int = 0) -> Model:
    seeds = study.regimes[study.regime(regime)]
    if not 0 <= seed < seeds:
        trained = "only seed 0" if seeds == 1 else f"seeds 0 to {seeds - 1}"
        raise HardsightError(f"{study.name} has {trained} of {regime}, and no seed {seed}.")
    return study.read(kinds.MODEL, regime, seed)


def has_flows(study: Study) -> bool:
    """False if the study's flows have yet to be downloaded. It loads nothing."""
    built_in = BUILT_IN.get(study.manifest.about.name)
    return study.has(kinds.ROWS) or built_in is None or built_in.present


def open_lab(study: Study, seed: int = 0) -> Lab:
    """Raises `MissingDataError` if the study holds no rows and its dataset is not here."""
    with _opening:  # sessions that arrive together share one copy
        return _open_lab(study, seed)


@lru_cache(maxsize=4)
def _open_lab(study: Study, seed: int) -> Lab:
    if seed:
        return Lab(study, _open_lab(study, 0).dataset, seed)
    about = study.manifest.about
    if study.has(kinds.ROWS):
        dataset = study.read(kinds.ROWS, keep=False)
    else:
        dataset = load_dataset(about.name)
    if dataset.rows_digest != study.manifest.rows_digest:
        raise HardsightError(
            f"The dataset {about.name} is no longer the one that {study.name} was trained on."
        )
    return Lab(study, replace(dataset, about=about))
