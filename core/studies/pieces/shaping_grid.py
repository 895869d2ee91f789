"""The piece that holds evasion at each amount of padding and slow-down, and no other lever."""

from dataclasses import dataclass

import numpy as np

from core.attacks.judge import judge_flows
from core.attacks.shaping import region_of
from core.attacks.threats import SHAPING, Threat
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.data.shaping.levers import Levers
from core.models.model import Model
from core.records import Array, Record
from core.studies.grids import PADS, SLOWS
from core.studies.pieces.evaluation import attacked_sample

_FLOWS = 1000


@dataclass(frozen=True, eq=False)
class ShapingGrid(Record):
    pads: tuple[int, ...]
    slows: tuple[float, ...]
    support: Array  # (classes,): attack flows; 0 for the benign class
    evaded: dict[str, Array]  # by which packets are padded: (pads, slows, classes), at or below


def score_shaping(dataset: Dataset, encoder: Encoder, model: Model) -> ShapingGrid:
    detector = model.detector(encoder, dataset.train)
    benign = encoder.schema.benign_index
    rows = encoder.rows(attacked_sample(dataset.test[dataset.test.y != benign], _FLOWS))
    levers = Levers(PADS[-1], SLOWS[-1], fields=False)
    region = region_of(Threat(SHAPING, encoder, levers), rows)
    shaper = region.shaper

    def passes(pad: float, slow: float, pad_empty: float) -> Array:
        found = []
        for order in (0.0, 1.0)[: 1 + (slow > 1)]:
            amounts = {"pad_data": pad, "pad_empty": pad_empty, "slow": slow, "order": order}
            settings = np.tile([amounts[dial.name] for dial in shaper.dials], (len(rows), 1))
            raw = shaper.shape(settings, np.arange(len(rows)))
            found.append(judge_flows(detector, region, raw).predicted == benign)
        return np.any(found, 0)

    data = np.array([[passes(pad, slow, 0) for slow in SLOWS] for pad in PADS])
    every = data | np.array([[passes(pad, slow, pad) for slow in SLOWS] for pad in PADS])
    classes = np.eye(len(encoder.schema.classes), dtype=int)[rows.y]
    evaded = {
        packets: np.logical_or.accumulate(np.logical_or.accumulate(found, 0), 1) @ classes
        for packets, found in (("all", every), ("data", data))
    }
    return ShapingGrid(PADS, SLOWS, classes.sum(0), evaded)
