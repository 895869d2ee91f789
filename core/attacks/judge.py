"""The one judge: no attack grades itself."""

from dataclasses import dataclass

import numpy as np

from core.attacks.threats import Threat
from core.blocks import map_blocks
from core.data.encoding import Encoder, Rows
from core.data.rules.validity import Validity
from core.detector import Detector
from core.records import Array

BLURRED_CATEGORY = "A category is a blend of several"


@dataclass(frozen=True, eq=False)
class Verdict:
    source: Rows
    x: Array  # the judged rows; the source row where the change was not allowed
    predicted: Array
    allowed: Array
    raw: Array | None  # set where the judge worked in raw units

    def flows(self, encoder: Encoder, rows: Array | slice = slice(None)) -> Array:
        """The judged rows in raw units. A blend of categories becomes its largest part."""
        if self.raw is None:
            return encoder.decode(self.x[rows], self.source[rows])
        return self.raw[rows]


def judge(
    detector: Detector, threat: Threat, source: Rows, proposed: Array, epsilon: float | Array
) -> Verdict:
    """Repair each proposed row, check it against the threat model, and score it afresh.

    `proposed` holds at least the threat's movable columns; any others are restored.
    """
    radii = np.broadcast_to(epsilon, len(source))

    x = np.empty_like(source.x)

    def block(part: slice) -> tuple[Array, Array, Array | None]:
        region = threat.region(source[part], radii[part])
        settled = region.settle(proposed[part, : threat.width].astype(np.float32, copy=False))
        allowed = settled.allowed[:, None]
        x[part] = region.whole(np.where(allowed, settled.z, region.origin))
        raw = None if settled.raw is None else np.where(allowed, settled.raw, region.source.raw)
        return detector.scores(x[part]).argmax(1), settled.allowed, raw

    predicted, allowed, raw = zip(*map_blocks(block, len(source)), strict=True)
    return Verdict(
        source,
        x,
        np.concatenate(predicted),
        np.concatenate(allowed),
        None if raw[0] is None else np.concatenate(raw),
    )


def judge_flows(detector: Detector, encoder: Encoder, source: Rows, raw: Array) -> Verdict:
    """The same for flows that were changed in raw units, with no radius: they must be valid."""
    allowed = Validity(encoder.schema, source.raw).valid(raw)
    raw = np.where(allowed[:, None], raw, source.raw)
    x = encoder.encode(raw)
    return Verdict(source, x, detector.scores(x).argmax(1), allowed, raw)


def impossible(encoder: Encoder, verdict: Verdict) -> dict[str, Array]:
    """For each thing that real flows obey, in words, the judged rows that break it."""
    one_hot = verdict.x[:, len(encoder.numeric) :]
    blurred = ((one_hot != 0) & (one_hot != 1)).any(1)
    for name in encoder.categories:
        group = encoder.groups[name]
        total = verdict.x[:, group].sum(1)
        blurred |= (total != 1) & (total != verdict.source.x[:, group].sum(1))
    broken = Validity(encoder.schema, verdict.source.raw).broken(verdict.flows(encoder))
    return {BLURRED_CATEGORY: blurred, **broken}
