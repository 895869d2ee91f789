"""The piece behind the decision: detection under each named attacker, at each budget."""

from dataclasses import dataclass, replace

import numpy as np

from core.attacks.shaping import usual_flows
from core.attacks.threats import SHAPING, Threat
from core.audit.real_attacker import lowest_alert_scores, proven_alerts
from core.data.dataset import Dataset
from core.data.encoding import Encoder
from core.data.shaping.levers import ATTACKERS
from core.detector import affordable, alert_scores, provers_of
from core.models.model import Model
from core.records import Array, Record
from core.studies.grids import BUDGETS, SHAPED_FLOWS
from core.studies.pieces.clean_scores import thresholds_for
from core.studies.pieces.evaluation import attacked_sample


@dataclass(frozen=True, eq=False)
class RealAttacker(Record):
    """How many of a sample of attack flows raise an alert, at each of `BUDGETS`."""

    flows: int
    clean: Array  # (budgets,)
    attacked: dict[str, Array]  # by attacker
    proven: dict[str, Array]  # empty if the detector has no prover


def score_real_attacker(dataset: Dataset, encoder: Encoder, model: Model) -> RealAttacker:
    detector = model.detector(encoder, dataset.train)
    benign = encoder.schema.benign_index
    size = SHAPED_FLOWS if affordable(detector, 10, 0) > 2 else SHAPED_FLOWS // 4
    rows = encoder.rows(attacked_sample(dataset.test[dataset.test.y != benign], size))
    thresholds = thresholds_for(dataset, encoder, model, detector)[::-1]  # ascending

    def by_budget(levels: Array) -> Array:
        return (levels > np.arange(len(BUDGETS))[::-1, None]).sum(1)

    clean = np.searchsorted(thresholds, alert_scores(detector.probabilities(rows), benign))
    found = RealAttacker(len(rows), by_budget(clean), {}, {})
    if not len(rows):
        return replace(found, attacked=dict.fromkeys(ATTACKERS, found.clean))
    threats = [Threat(SHAPING, encoder, levers) for levers in ATTACKERS.values()]
    usual = usual_flows(encoder.schema, dataset.train)
    lowest = lowest_alert_scores(detector, threats, rows, usual, thresholds)
    proven = clean
    for name, threat, scores in zip(ATTACKERS, threats, lowest, strict=True):
        caught = np.searchsorted(thresholds, scores)
        found.attacked[name] = by_budget(caught)
        if provers_of(detector):
            possible = np.minimum(caught, proven)
            proven = proven_alerts(detector, threat, rows, thresholds, caught, possible)
            found.proven[name] = by_budget(proven)
    return found
