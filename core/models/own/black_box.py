"""A model that can only be asked."""

import threading
from dataclasses import dataclass

import numpy as np

from core.caching import cached_property
from core.data.encoding import Inputs
from core.detector import alert_columns
from core.models.own import pickles
from core.models.own.inputs import ModelInputs
from core.models.own.outputs import Outputs
from core.models.own.predictor import Answer, Predictor
from core.models.own.reading import predictor_of, read_content
from core.records import Array, Record

_ROWS = 65_536  # of one call
_asking = threading.RLock()  # users' code need not be safe on threads


@dataclass(frozen=True, eq=False)
class BlackBox(Record):
    library: str
    inputs: ModelInputs
    outputs: Outputs
    cost: int
    content: Array | None = None  # the bytes of a file that holds no code
    checksum: str = ""  # or else, of its pickle in the private cache

    @property
    def stands_for(self) -> Array | None:
        outputs = self.outputs
        return alert_columns(outputs.count, outputs.benign) if outputs.alerts_only else None

    def scores(self, rows: Inputs) -> Array:
        return self._stacked([self.outputs.scores(each) for each in self._answers(rows.raw)])

    def probabilities(self, rows: Inputs) -> Array:
        return self._stacked([self.outputs.probabilities(each) for each in self._answers(rows.raw)])

    def predictor(self) -> Predictor:
        """Raises if the model cannot be loaded here."""
        if self.content is None:
            pickles.refuse_if_shared()
        with _asking:
            return self._loaded

    @cached_property
    def _loaded(self) -> Predictor:
        if self.content is None:
            return predictor_of(pickles.load(self.checksum))
        return read_content(self.library, self.content.tobytes(), "The stored model")

    def _answers(self, raw: Array) -> list[Answer]:
        answers = []
        for start in range(0, len(raw), _ROWS):
            frame = self.inputs.frame(raw[start : start + _ROWS])
            with _asking:
                answers.append(self.predictor().ask(frame))
        return answers

    def _stacked(self, blocks: list[Array]) -> Array:
        return np.concatenate([np.zeros((0, self.outputs.count)), *blocks])
