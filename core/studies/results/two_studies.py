"""Two studies of one dataset side by side: how they differ, and which figures compare."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from core.metrics import Estimate
from core.records import Array, flattened
from core.studies.results.collapse import collapses
from core.studies.results.decision import decide, has_decision
from core.studies.results.scores import clean_scores, curve_scores, proven, radii
from core.studies.store import Study

HIGHER = "Higher"
LOWER = "Lower"
SAME = "The same"
INCONCLUSIVE = "Inconclusive"
_NOT_SET = "not set"
_TUNED = ("hidden", "dropout", "batch_size", "learning_rate")  # of `Training`
_SETTINGS = {  # a field that is not listed goes by its own name
    "name": "Recipe",
    "attacker.epsilon": "Training epsilon",
    "attacker.threat": "Threat model",
    "attacker.steps": "PGD steps",
    "attacker.step": "PGD step size",
    "attacker.own_labels": "Attacks take verdicts for labels",
    "training.hidden": "Layers",
    "training.dropout": "Dropout",
    "training.normalise": "Batch normalisation",
    "training.batch_size": "Batch size",
    "training.learning_rate": "Learning rate",
    "training.prior_weight": "Allowance for rare classes",
    "tune": "Tuning trials",
    "max_parameters": "Most parameters",
    "real_attacker": "Real attacker trained for",
    "trains_on_shaping": "Trained against the real attacker",
}


@dataclass(frozen=True, eq=False)
class Pair:
    """One figure of one detector in both studies, with a value for each seed."""

    regime: str
    first: Array | None  # None if the study has no such figure
    second: Array | None
    obstacle: str = ""  # why the two give no difference

    @property
    def difference(self) -> Estimate | None:
        """The second's mean less the first's."""
        if self.obstacle or self.first is None or self.second is None:
            return None
        return difference_of_means(self.second, self.first)

    @property
    def verdict(self) -> str:
        """How the second compares with the first, or else the obstacle."""
        difference = self.difference
        if difference is None:
            return self.obstacle
        first, second = (np.unique(np.asarray(each)) for each in (self.first, self.second))
        if not difference.mean and np.array_equal(first, second):
            return SAME
        if abs(difference.mean) > difference.margin:  # never with one seed
            return HIGHER if difference.mean > 0 else LOWER
        return INCONCLUSIVE


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each `why_not_` is a sentence, or empty if those figures compare. Ask it first."""

    first: Study
    second: Study

    @property
    def studies(self) -> tuple[Study, Study]:
        return self.first, self.second

    @property
    def regimes(self) -> list[str]:
        """Those of both studies, and then those of one."""
        either = {**self.first.regimes, **self.second.regimes}
        return sorted(either, key=lambda name: not all(name in s.regimes for s in self.studies))

    @property
    def epsilons(self) -> list[float]:
        """Those at which both have results."""
        return [epsilon for epsilon in radii(self.first) if epsilon in radii(self.second)]

    def nearest_epsilon(self, epsilon: float) -> float:
        """`epsilon` if both have results at it, and else the nearest above 0 at which they do."""
        if epsilon in self.epsilons:
            return epsilon
        return min(self.epsilons[1:], key=lambda each: abs(each - epsilon))

    @property
    def why_not_at_all(self) -> str:
        first, second = self.first.schema, self.second.schema
        if (first.classes, first.benign) != (second.classes, second.benign):
            return "The two studies have different classes, so none of their figures compare."
        if self.first.manifest.rows_digest != self.second.manifest.rows_digest:
            return (
                "The two studies were trained and tested on different flows under one dataset "
                "name, so none of their figures compare."
            )
        return ""

    @property
    def why_not_within_epsilon(self) -> str:
        reasons = []
        if _encoding(self.first) != _encoding(self.second):
            reasons.append("they encode the features differently, so one epsilon is two amounts")
        first, second = (study.recipe.attacker.threat for study in self.studies)
        if first != second:
            reasons.append(f"they were attacked under different threat models ({first}, {second})")
        elif first == "realistic" and not self._has_one_schema:
            reasons.append("they describe the features differently, so a sender's reach differs")
        if not reasons:
            return self.why_not_at_all
        return f"Figures within an epsilon do not compare: {'; and '.join(reasons)}."

    @property
    def why_not_real_attacker(self) -> str:
        if lacking := [study.name for study in self.studies if not has_decision(study)]:
            return f"There are no results against the real attacker in {' or '.join(lacking)}."
        if not self._has_one_schema:
            return (
                "The two studies describe the features differently, so the real attacker's reach "
                "need not be the same in both."
            )
        return self.why_not_at_all

    def differing_settings(self) -> dict[str, tuple[str, str]]:
        """Each setting in which the studies differ, with its value in the first and the second."""
        first, second = map(_settings, self.studies)
        both = {n: (first.get(n, _NOT_SET), second.get(n, _NOT_SET)) for n in first | second}
        return {name: (ours, theirs) for name, (ours, theirs) in both.items() if ours != theirs}

    def clean(self, metric: str) -> list[Pair]:
        """`metric` is one of `Scores`."""
        return self._pairs(lambda study, regime: getattr(clean_scores(study, regime), metric))

    def attacked(self, metric: str, epsilon: float) -> list[Pair]:
        """`metric` is "proven" for proven accuracy, or one of `Scores` in the worst case."""

        def values(study: Study, regime: str) -> Array | None:
            if metric == "proven":
                curve = proven(study, regime)
            else:
                curve = getattr(curve_scores(study, regime), metric)
            return None if curve is None else curve[:, radii(study).index(epsilon)]

        return self._pairs(values)

    def real_attacker(self, metric: str, budget: float, attacker: str) -> list[Pair]:
        """`metric` is one of the arrays of `Candidate`."""
        candidates = {
            (study, each.regime): each
            for study in self.studies
            for each in decide(study, budget, attacker).candidates
        }
        return self._pairs(lambda study, regime: getattr(candidates[study, regime], metric))

    @property
    def _has_one_schema(self) -> bool:
        return self.first.schema.digest == self.second.schema.digest

    def _pairs(self, values: Callable[[Study, str], Array | None]) -> list[Pair]:
        collapsed = {name for study in self.studies for name in collapses(study)}
        pairs = []
        for regime in self.regimes:
            first, second = (
                values(study, regime) if regime in study.regimes else None for study in self.studies
            )
            obstacle = ""
            if not all(regime in study.regimes for study in self.studies):
                obstacle = "In one study only"
            elif first is None or second is None:
                obstacle = "No proof"
            elif regime in collapsed:
                obstacle = "Not compared: it hardly detects"
            elif self.first.alerts_only(regime) != self.second.alerts_only(regime):
                obstacle = "Not compared: one only alerts"
            pairs.append(Pair(regime, first, second, obstacle))
        return pairs


def difference_of_means(values: Array, others: Array) -> Estimate:
    """The mean of `values` less that of `others`, with Welch's 95% interval.

    Two studies need not share their number of seeds, or what a seed draws, so none are paired.
    """
    mean = round(float(np.mean(values) - np.mean(others)), 12)  # rounding error is no difference
    counts = np.array([len(values), len(others)])
    if counts.min() < 2:
        return Estimate(mean, np.nan)
    variances = np.array([np.var(values, ddof=1), np.var(others, ddof=1)]) / counts
    if not variances.any():
        return Estimate(mean, 0.0)
    from scipy.special import stdtrit

    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    return Estimate(mean, float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum())))


def rivals(study: Study, studies: Mapping[str, Study]) -> list[Study]:
    """The other studies of its dataset, those that compare most fully first."""

    def limits(other: Study) -> tuple[bool, bool]:
        both = Comparison(study, other)
        return bool(both.why_not_at_all), bool(both.why_not_within_epsilon)

    dataset = study.manifest.about.name
    others = [s for s in studies.values() if s.manifest.about.name == dataset]
    return sorted((other for other in others if other.name != study.name), key=limits)


def _encoding(study: Study) -> tuple[object, ...]:
    encoder = study.encoder
    return encoder.features, encoder.scaling, encoder.offsets, encoder.spans, encoder.categories


def _settings(study: Study) -> dict[str, str]:
    manifest = study.manifest
    fields = dict(flattened(asdict(study.recipe)))
    if study.recipe.tune:
        fields |= {f"training.{name}": "tuned" for name in _TUNED}
    named = {path: name for path, name in _SETTINGS.items() if path in fields}
    named |= {
        path: path.replace(".", ": ").replace("_", " ").capitalize()
        for path in fields
        if path not in named
    }
    flows = sum(map(sum, manifest.class_counts.values()))
    return {
        "Flows": f"{flows:,} (checksum {manifest.rows_digest[:8]})",
        "Classes": ", ".join(study.schema.classes),
        "Features": str(len(study.encoder.features)),
        **{name: _in_words(fields[path]) for path, name in named.items()},
        "Seeds": str(max(study.regimes.values())),
    }


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:g}"
    return _NOT_SET if value is None else str(value)
