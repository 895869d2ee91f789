"""What each kind of attacker could do to a study's detectors."""

from dataclasses import dataclass

import numpy as np

from core.attacks.threats import THREATS
from core.metrics import Scores, share
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.pieces import kinds
from core.studies.store import Study


@dataclass(frozen=True, eq=False)
class ShapingEvasion:
    """The share of attack flows that some shaping up to each amount gets past, over seeds."""

    pads: tuple[int, ...]
    slows: tuple[float, ...]
    flows: int
    chosen: Array  # (pads, slows), of the chosen classes together
    by_class: Array  # (pads, slows, classes)


def accuracy_by_threat(study: Study, regime: str) -> dict[str, float]:
    """The first seed's accuracy under PGD, from the narrowest threat model to the widest.

    An attacker may use the attack of any threat model that theirs contains, so it never rises.
    """
    counts = study.read(kinds.THREAT_ATTACKS, regime, 0).counts
    names = list(reversed(THREATS))
    found = Scores(np.array([counts[name] for name in names]), study.schema.benign_index).accuracy
    return dict(zip(names, np.minimum.accumulate(found).tolist(), strict=True))


def impossible_flows(study: Study, threat: str) -> tuple[float, dict[str, float]]:
    """The share of PGD's rows against the baseline that no flow could be, and that by reason."""
    piece = study.read(kinds.THREAT_ATTACKS, BASELINE, 0)
    return piece.impossible[threat], piece.reasons[threat]


def shaping_evasion(study: Study, regime: str, packets: str, label: int | None) -> ShapingEvasion:
    """For the class `label`, or for all attacks."""
    pieces = study.read_seeds(kinds.SHAPING_GRID, regime)
    classes = slice(None) if label is None else slice(label, label + 1)
    evaded = np.array([piece.evaded[packets] for piece in pieces])
    support = np.array([piece.support for piece in pieces])[:, None, None]
    return ShapingEvasion(
        pieces[0].pads,
        pieces[0].slows,
        flows=int(pieces[0].support[classes].sum()),
        chosen=share(evaded[..., classes].sum(3), support[..., classes].sum(3)).mean(0),
        by_class=share(evaded, support).mean(0),
    )


def raw_reach(study: Study, epsilon: float) -> tuple[Array, Array]:
    """How low and how high `epsilon` takes each numeric feature from its median, in raw units."""
    encoder = study.encoder
    medians = np.array(study.manifest.medians)
    low, high = (
        encoder.unscale(np.clip(encoder.scale(medians) + side, 0, 1))
        for side in (-epsilon, epsilon)
    )
    return np.minimum(low, medians), np.maximum(high, medians)
