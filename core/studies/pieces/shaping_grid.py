"""The piece that holds evasion at each amount of padding and slow-down."""

from dataclasses import dataclass

import numpy as np

from core.attacks.shaping import PADDED, PADS, SLOWS, evasions
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.detector import affordable
from core.models.model import Model
from core.records import Array, Record
from core.studies.grids import ATTACKED_ROWS
from core.studies.pieces.evaluation import attacked_sample


@dataclass(frozen=True, eq=False)
class ShapingGrid(Record):
    pads: tuple[int, ...]
    slows: tuple[float, ...]
    support: Array  # (classes,): attack flows; 0 for the benign class
    evaded: dict[str, Array]  # by which packets are padded: (pads, slows, classes), at or below


def score_shaping(dataset: Dataset, encoder: Encoder, model: Model) -> ShapingGrid:
    detector = model.detector(encoder, dataset.train)
    flows = attacked_sample(dataset.test, affordable(detector, ATTACKED_ROWS, 2000))
    rows = encoder.rows(flows[flows.y != encoder.schema.benign_index])
    classes = np.eye(len(encoder.schema.classes), dtype=int)[rows.y]
    evaded = {}
    for packets in PADDED:
        passes = evasions(detector, encoder, rows, PADS, SLOWS, packets)
        evaded[packets] = np.logical_or.accumulate(np.logical_or.accumulate(passes, 0), 1) @ classes
    return ShapingGrid(PADS, SLOWS, classes.sum(0), evaded)
