"""A gradient-free attack: keep random changes that bring a row nearer to the aim."""

import numpy as np

from core.attacks.criteria import Criterion
from core.attacks.threats import Threat
from core.blocks import stack_blocks
from core.data.encoding import Rows
from core.detector import Detector
from core.records import Array


def random_search(
    detector: Detector,
    threat: Threat,
    source: Rows,
    criterion: Criterion,
    epsilon: float | Array,
    queries: int,
    seed: int = 0,
) -> Array:
    """Propose the movable columns of each row, after `queries` looks at the detector's scores.

    Each try sends some columns to a face of the box: many at first, then ever fewer.
    """
    radii = np.broadcast_to(epsilon, len(source))

    def block(part: slice) -> Array:
        region = threat.region(source[part], radii[part])
        wanted = criterion[part]
        random = np.random.default_rng([seed, part.start])
        low, high = region.box
        best = region.origin.copy()
        record = wanted.margin(detector.scores(region.source))
        for share in np.geomspace(1.0, min(0.5, 3 / threat.width), queries):
            if (record > 0).all():
                break
            draw = random.random(best.shape, np.float32)
            goal = np.where(draw < share, np.where(draw < share / 2, low, high), best)
            z, settled = region.approach(best, goal)
            margin = wanted.margin(detector.scores(region.inputs(settled)))
            better = margin >= record  # ties too: a tree's scores are flat almost everywhere
            best[better] = z[better]
            record[better] = margin[better]
        return best

    return stack_blocks(block, len(source), threat.block)
