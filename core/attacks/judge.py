"""The one judge: no attack grades itself."""

from dataclasses import dataclass

import numpy as np

from core.attacks.regions import ShapedRegion
from core.attacks.threats import Threat
from core.blocks import map_blocks, stack_blocks
from core.data.encoding import Encoder, Inputs, LazyInputs, Rows
from core.data.rules.validity import Validity
from core.detector import Detector, verdicts_from
from core.records import Array

BLURRED_CATEGORY = "A category is a blend of several"


@dataclass(frozen=True, eq=False)
class Verdict:
    """Judged rows, and the class that the detector gives each."""

    source: Rows
    rows: Inputs  # the source row where the change was not allowed
    scores: Array
    predicted: Array
    allowed: Array

    @property
    def x(self) -> Array:
        return self.rows.x

    @property
    def raw(self) -> Array:
        """The judged rows in raw units. A blend of categories becomes its largest part."""
        return self.rows.raw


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
        refused = np.flatnonzero(~settled.allowed)
        settled.z[refused] = region.origin[refused]
        if settled.raw is not None:
            settled.raw[refused] = region.source.raw[refused]
        rows = region.inputs(settled)
        x[part] = rows.x
        return detector.scores(rows), settled.allowed, settled.raw

    scores, allowed, raws = zip(*map_blocks(block, len(source)), strict=True)

    def raw() -> Array:
        if raws[0] is not None:
            return np.concatenate(raws)
        return stack_blocks(lambda part: threat.encoder.decode(x[part], source[part]), len(x))

    rows = LazyInputs(x, raw)
    return _verdict(detector, source, rows, np.concatenate(scores), np.concatenate(allowed))


def judge_flows(detector: Detector, region: ShapedRegion, raw: Array) -> Verdict:
    """The same for flows that were shaped in raw units."""
    source = region.source
    allowed = region.allows(raw)
    rows = region.threat.encoder.inputs(np.where(allowed[:, None], raw, source.raw))
    return _verdict(detector, source, rows, detector.scores(rows), allowed)


def _verdict(
    detector: Detector, source: Rows, rows: Inputs, scores: Array, allowed: Array
) -> Verdict:
    return Verdict(source, rows, scores, verdicts_from(detector, scores, source.y), allowed)


def impossible(encoder: Encoder, verdict: Verdict) -> dict[str, Array]:
    """For each thing that real flows obey, in words, the judged rows that break it."""
    one_hot = verdict.x[:, len(encoder.numeric) :]
    blurred = ((one_hot != 0) & (one_hot != 1)).any(1)
    for name in encoder.categories:
        group = encoder.groups[name]
        total = verdict.x[:, group].sum(1)
        blurred |= (total != 1) & (total != verdict.source.x[:, group].sum(1))
    broken = Validity(encoder.schema, verdict.source.raw).broken(verdict.raw)
    return {BLURRED_CATEGORY: blurred, **broken}
