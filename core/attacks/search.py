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
        region, wanted = threat.region(source[part], radii[part]), criterion[part]
        random = np.random.default_rng([seed, part.start])
        low, high = region.box
        best, record = region.origin.copy(), wanted.margin(detector.scores(region.source.x))
        for share in np.geomspace(1.0, min(0.5, 3 / threat.width), queries):
            if (record > 0).all():
                break
            draw = random.random(best.shape, np.float32)
            goal = np.where(draw < share, np.where(draw < share / 2, low, high), best)
            z, settled = region.approach(best, goal)
            margin = wanted.margin(detector.scores(region.whole(settled)))
            better = margin >= record  # ties too: a tree's scores are flat almost everywhere
            best[better], record[better] = z[better], margin[better]
        return best

    return stack_blocks(block, len(source))
