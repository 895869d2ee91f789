"""Which regime to use: a ranking on clean, robust and false-alarm figures together."""

from dataclasses import dataclass

import numpy as np

from core.metrics import Estimate, Scores
from core.models.regimes import BASELINE, REGIMES
from core.records import Array
from core.studies.store import Study
from core.studies.summary import attacked_scores, clean_scores, proven, radii

_SLACK = 0.1  # how far behind the baseline on clean traffic a regime may be and still be advised


@dataclass(frozen=True, eq=False)
class Standing:
    """One regime at one radius. Every array holds one value a seed."""

    regime: str
    clean: Scores
    worst: Scores
    proven: Array | None

    @property
    def classical(self) -> bool:
        return REGIMES[self.regime].classical

    @property
    def overall(self) -> Array:
        """The geometric mean of clean macro-F1, audited accuracy and 1 - false alarms.

        A model that always alarms scores 0 on the last, and so cannot lead.
        """
        return np.cbrt(
            self.clean.macro_f1 * self.worst.accuracy * (1 - self.clean.false_alarm_rate)
        )


@dataclass(frozen=True)
class Pick:
    regime: str
    value: Estimate
    ties: tuple[str, ...]  # regimes whose paired difference from it lies inside its interval


def standings(study: Study, epsilon: float) -> list[Standing]:
    """Best first. Classical models come last: their audit is weaker, so it flatters them."""
    found = []
    for regime in study.regimes:
        bound = proven(study, regime)
        at_radius = None if bound is None else bound[:, radii(study).index(epsilon)]
        found.append(
            Standing(
                regime,
                clean_scores(study, regime),
                attacked_scores(study, regime, epsilon),
                at_radius,
            )
        )
    return sorted(found, key=lambda s: (s.classical, -s.overall.mean(), -s.clean.macro_f1.mean()))


def advice(ranked: list[Standing]) -> dict[str, Pick]:
    """The best regime for each aim: overall, clean, robust, proven and quiet."""
    base = next((s for s in ranked if s.regime == BASELINE), ranked[0]).clean
    usable = [
        s
        for s in ranked
        if s.clean.false_alarm_rate.mean() <= base.false_alarm_rate.mean() + _SLACK
        and s.clean.accuracy.mean() >= base.accuracy.mean() - _SLACK
    ]
    aims = {
        "overall": {s.regime: s.overall for s in ranked if not s.classical},
        "clean": {s.regime: s.clean.macro_f1 for s in usable},
        "robust": {s.regime: s.worst.accuracy for s in usable if not s.classical},
        "proven": {s.regime: s.proven for s in usable if s.proven is not None},
        "quiet": {s.regime: s.clean.false_alarm_rate for s in usable},
    }
    return {
        aim: pick(values, -1 if aim == "quiet" else 1) for aim, values in aims.items() if values
    }


def pick(values: dict[str, Array], sign: int = 1) -> Pick:
    """The regime with the highest mean, or with `sign` -1 the lowest."""
    best = max(values, key=lambda regime: sign * values[regime].mean())
    leads = {
        r: Estimate.paired(sign * values[best], sign * v) for r, v in values.items() if r != best
    }
    ties = tuple(r for r, lead in leads.items() if lead.mean <= np.nan_to_num(lead.margin))
    return Pick(best, Estimate.of(values[best]), ties)
