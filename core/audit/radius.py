"""How far one flow lies from another verdict, bounded from both sides."""

from dataclasses import dataclass, replace

import numpy as np

from core.attacks.criteria import Criterion
from core.attacks.gradient import WORST_CASE, pgd
from core.attacks.judge import judge
from core.attacks.query import query_search
from core.attacks.search import random_search
from core.attacks.threats import Threat
from core.data.encoding import Rows
from core.detector import Detector, gradient_source, provers_of

_RADII = np.geomspace(1e-4, 1, 128)  # 7.5% apart


@dataclass(frozen=True)
class Radii:
    proven: float | None  # no change within this alters the verdict; None if there are no proofs
    found: float | None  # the smallest radius at which an attack altered it, if one did
    becomes: int | None


def flip_radii(model: Detector, threat: Threat, flow: Rows, surrogate: Detector | None) -> Radii:
    """Attack and bound the one row of `flow` at every radius of a ladder, as a single batch."""
    scores = model.scores(flow)
    rows = replace(flow, y=scores.argmax(1))[np.zeros(len(_RADII), int)]
    criterion = Criterion.leave(rows.y, scores.shape[1])
    proposals = [random_search(model, threat, rows, criterion, _RADII, 10)]
    if source := gradient_source(model) or gradient_source(surrogate or model):
        ascent = replace(WORST_CASE, steps=30)
        proposals.append(pgd(source, threat, rows, criterion, _RADII, ascent))
    proofs = [each.prove(threat.reach(rows, _RADII), rows.y) for each in provers_of(model)]
    proposals += [each.counterexamples for each in proofs if each.counterexamples is not None]
    if gradient_source(model) is None:
        proposals.append(query_search(model, threat, rows, criterion, _RADII, 1))
    verdicts = np.array([judge(model, threat, rows, z, _RADII).predicted for z in proposals]).T
    flips = np.argwhere(verdicts != rows.y[0])
    found = float(_RADII[flips[0, 0]]) if len(flips) else None
    becomes = int(verdicts[tuple(flips[0])]) if len(flips) else None
    if not proofs:
        return Radii(None, found, becomes)
    holds = np.any([proof.proven for proof in proofs], 0).all(1)
    return Radii(float(_RADII[holds].max(initial=0.0)), found, becomes)
