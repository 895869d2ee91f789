"""Which regime to use. The headline, the cards, the table and the report all read one `Ranking`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from core.caching import cached_property
from core.metrics import Estimate, Scores, differences, margin_of_error, share
from core.models.regimes import BASELINE
from core.records import Array
from core.studies.results.collapse import Collapse, collapses
from core.studies.results.scores import attacked_scores, clean_scores, proven, radii
from core.studies.store import Study

_HOLDS = 0.5  # of its clean accuracy, under the audit


@dataclass(frozen=True, eq=False)
class Standing:
    """One regime at one radius. Every array holds one value a seed."""

    regime: str
    clean: Scores
    worst: Scores
    proven: Array | None
    collapse: Collapse | None = None

    @property
    def has_weak_audit(self) -> bool:
        """With no proof, nothing says how much its attacks have missed."""
        return self.proven is None

    @property
    def is_ranked(self) -> bool:
        """Whether its figures under attack can be trusted and compared. A collapsed detector has
        no verdict to change, and one that only alerts cannot mistake one attack for another."""
        return not (self.has_weak_audit or self.clean.alerts_only or self.collapse)

    @property
    def overall(self) -> Array:
        """The geometric mean of clean macro-F1, audited accuracy and 1 - false alarms."""
        return np.cbrt(
            self.clean.macro_f1 * self.worst.accuracy * (1 - self.clean.false_alarm_rate)
        )

    @property
    def holds(self) -> bool:
        """Whether it keeps half its clean accuracy under the audit."""
        return bool(self.worst.accuracy.mean() >= _HOLDS * self.clean.accuracy.mean())


@dataclass(frozen=True)
class Pick:
    regime: str
    value: Estimate
    ties: tuple[str, ...]  # regimes that the seeds cannot tell from it
    passed_over: tuple[str, ...] = ()  # regimes with a better figure, which cannot be trusted


@dataclass(frozen=True, eq=False)
class Ranking:
    study: Study
    epsilon: float
    standings: dict[str, Standing]  # by regime: the ranked ones first, and the best of them first
    reweighted: bool = False  # to the class shares of the population that the data was drawn from

    @property
    def baseline(self) -> Standing:
        return self.standings[BASELINE]

    @cached_property
    def picks(self) -> dict[str, Pick | None]:
        """The best regime for each aim, or None where no regime can be advised."""
        ranked = [name for name, each in self.standings.items() if each.is_ranked]
        working = [name for name, each in self.standings.items() if each.collapse is None]
        naming = [name for name in working if not self.standings[name].clean.alerts_only]
        return {
            "overall": self._pick(lambda each: each.overall, ranked),
            "clean": self._pick(lambda each: each.clean.macro_f1, naming),
            "robust": self._pick(lambda each: each.worst.accuracy, ranked),
            "proven": self._pick(lambda each: each.proven, ranked),
            "quiet": self._pick(lambda each: each.clean.false_alarm_rate, working, sign=-1),
        }

    def differences(self, values: Mapping[str, Array], first: str, second: str) -> Array:
        """`first - second`, seed by seed. A user's own model is set against every seed."""
        if self.study.manifest.own_models.keys() & {first, second}:
            return values[first] - values[second]
        return differences(values[first], values[second])

    def _pick(
        self, measure: Callable[[Standing], Array | None], trusted: list[str], sign: int = 1
    ) -> Pick | None:
        """The trusted regime with the highest mean, or with `sign` -1 the lowest."""
        measured = {name: measure(each) for name, each in self.standings.items()}
        values = {name: sign * each for name, each in measured.items() if each is not None}
        candidates = [name for name in trusted if name in values]
        if not candidates:
            return None
        best = max(candidates, key=lambda name: values[name].mean())
        rivals = [name for name in candidates if name != best]
        leads = {name: self.differences(values, best, name) for name in rivals}
        return Pick(
            best,
            Estimate.of(sign * values[best]),
            ties=tuple(name for name in rivals if _tied(leads[name], len(rivals))),
            passed_over=tuple(name for name in values if values[name].mean() > values[best].mean()),
        )


def rank(study: Study, epsilon: float, reweight: bool = False) -> Ranking:
    """The study's regimes at a stored radius."""
    collapsed = collapses(study)
    population = np.array(study.manifest.about.reference_counts)
    reweight = reweight and bool(len(population))
    found = []
    for regime in study.regimes:
        clean = clean_scores(study, regime)
        worst = attacked_scores(study, regime, epsilon)
        bounds = proven(study, regime)
        bound = None if bounds is None else bounds[:, radii(study).index(epsilon)]
        if reweight:
            bound = None if bound is None else _reweighted_bound(bound, worst, population)
            clean = clean.reweighted(population)
            worst = worst.reweighted(population)
        found.append(Standing(regime, clean, worst, bound, collapsed.get(regime)))
    found.sort(
        key=lambda each: (
            each.collapse is not None,
            not each.is_ranked,
            -each.overall.mean(),
            -each.clean.macro_f1.mean(),
        )
    )
    return Ranking(study, epsilon, {each.regime: each for each in found}, reweight)


def _tied(leads: Array, comparisons: int) -> bool:
    return bool(leads.mean() <= np.nan_to_num(margin_of_error(leads, comparisons)))


def _reweighted_bound(bound: Array, worst: Scores, population: Array) -> Array:
    """Proofs are not stored by class, so every unproven survivor gets the heaviest weight."""
    support = worst.support[0]
    heaviest = share(population / population.sum(), support / support.sum()).max()
    return np.maximum(
        0, worst.reweighted(population).accuracy - heaviest * (worst.accuracy - bound)
    )
