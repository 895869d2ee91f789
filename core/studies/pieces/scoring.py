"""Pieces that score a detector on test rows: clean, and under the recipe's own attacks."""

from dataclasses import dataclass

import numpy as np

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.judge import Verdict, impossible
from core.attacks.shaping import PADDED, PADS, SLOWS, evasions
from core.attacks.threats import THREATS, Threat
from core.data.dataset import Dataset, Flows
from core.data.encoding import Encoder
from core.data.splits import stratified_sample
from core.detector import Detector, affordable
from core.errors import HardsightError
from core.metrics import confusion, share
from core.records import Array, Record
from core.studies.pieces.models import Model
from core.studies.recipes import Attacker

ATTACKED_ROWS = 25_000  # a larger test set is attacked on a stratified sample of this size
RECIPE_ATTACKS = ("fgsm", "pgd", "deepfool")
FALSE_POSITIVE_GRID = np.linspace(0, 1, 81) ** 2  # finer where false alarms are few
BUDGETS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)


@dataclass(frozen=True, eq=False)
class Evaluation(Record):
    """Confusion counts and ROC curves: each class against the rest, then the micro-average."""

    counts: Array
    curves: Array  # (classes + 1, grid): true-positive rates at `FALSE_POSITIVE_GRID`
    auc: Array  # (classes + 1,): NaN for a class with no test row

    @property
    def hard_auc(self) -> float:
        """The micro-averaged AUC of hard predictions, which follows from accuracy alone."""
        accuracy = np.trace(self.counts) / self.counts.sum()
        return float((1 + accuracy - (1 - accuracy) / (len(self.counts) - 1)) / 2)


@dataclass(frozen=True, eq=False)
class CleanScores(Record):
    result: Evaluation
    top_benign_scores: Array  # the highest alert scores of benign validation rows, descending
    benign_validation_rows: int
    detection: Array  # (budgets,): on test rows, at the threshold chosen for each of `BUDGETS`
    false_alarms: Array  # (budgets,)

    def threshold(self, budget: float) -> float:
        """Alert above this score, and at most `budget` of benign validation rows raise one."""
        return _threshold(self.top_benign_scores, self.benign_validation_rows, budget)


@dataclass(frozen=True, eq=False)
class Perturbation(Record):
    participation: Array  # (columns,): the share of rows in which each encoded column moved
    mean_change: float  # absolute, over all columns and rows
    median_distance: float  # L2, over the rows that moved


@dataclass(frozen=True, eq=False)
class RecipeAttacks(Record):
    """The recipe's attacks at the training radius, each by its name."""

    clean: Evaluation  # on the same rows
    transferred: dict[str, Evaluation]  # made against the baseline
    adaptive: dict[str, Evaluation]  # made against the model itself; empty if it has no gradients
    perturbations: dict[str, Perturbation]  # of the adaptive attacks


@dataclass(frozen=True, eq=False)
class ThreatAttacks(Record):
    """PGD at the training radius under each threat model, by its name."""

    counts: dict[str, Array]
    impossible: dict[str, float]  # the share of changed rows that could be no real flow
    reasons: dict[str, dict[str, float]]  # the share that breaks each requirement


@dataclass(frozen=True, eq=False)
class ShapingGrid(Record):
    pads: tuple[int, ...]
    slows: tuple[float, ...]
    support: Array  # (classes,): attack flows; 0 for the benign class
    evaded: dict[str, Array]  # by which packets are padded: (pads, slows, classes), at or below


def attacked_sample(test: Flows, size: int = ATTACKED_ROWS) -> Flows:
    return test[stratified_sample(test.y, size)]


def alert_scores(probabilities: Array, benign: int) -> Array:
    """The probability of any attack."""
    return np.delete(probabilities, benign, 1).sum(1)


def evaluate(model: Detector, x: Array, y: Array) -> Evaluation:
    from sklearn.metrics import auc, roc_curve

    probabilities = model.probabilities(x)
    classes = probabilities.shape[1]
    truth = np.eye(classes, dtype=bool)[y]
    curves, areas = np.full((classes + 1, len(FALSE_POSITIVE_GRID)), np.nan), []
    pairs = [*zip(truth.T, probabilities.T, strict=True), (truth.ravel(), probabilities.ravel())]
    for index, (positive, score) in enumerate(pairs):
        if positive.any() and not positive.all():
            false, true, _ = roc_curve(positive, score)
            curves[index] = np.interp(FALSE_POSITIVE_GRID, false, true)
            areas.append(auc(false, true))
        else:
            areas.append(np.nan)
    counts = confusion(y, probabilities.argmax(1), classes)
    return Evaluation(counts, curves.astype(np.float16), np.array(areas))


def score_clean(dataset: Dataset, encoder: Encoder, model: Model) -> CleanScores:
    detector, benign = model.detector(encoder, dataset.train), encoder.schema.benign_index
    quiet, test = dataset.validation[dataset.validation.y == benign], encoder.rows(dataset.test)
    scores = alert_scores(detector.probabilities(encoder.encode(quiet.raw)), benign)
    top = np.sort(scores)[::-1][: int(BUDGETS[-1] * len(scores)) + 1]
    thresholds = np.array([_threshold(top, len(scores), budget) for budget in BUDGETS])
    alerts = alert_scores(detector.probabilities(test.x), benign) > thresholds[:, None]
    detection, false_alarms = (
        share(alerts[:, chosen].sum(1), chosen.sum())
        for chosen in (test.y != benign, test.y == benign)
    )
    return CleanScores(
        evaluate(detector, test.x, test.y), top, len(scores), detection, false_alarms
    )


def score_recipe_attacks(
    dataset: Dataset, encoder: Encoder, model: Model, baseline: Model, attacker: Attacker
) -> RecipeAttacks:
    target, surrogate = (each.detector(encoder, dataset.train) for each in (model, baseline))
    rows = encoder.rows(attacked_sample(dataset.test))
    threat = Threat(attacker.threat, encoder)
    found = RecipeAttacks(evaluate(target, rows.x, rows.y), {}, {}, {})
    for attack in RECIPE_ATTACKS:
        plan = attacker.plan(attack)
        verdict = run_attack(plan, target, threat, rows, surrogate)
        result = found.transferred[attack] = evaluate(target, verdict.x, rows.y)
        if target.layers:
            if model.digest != baseline.digest:
                verdict = run_attack(plan, target, threat, rows)
                result = evaluate(target, verdict.x, rows.y)
            found.adaptive[attack], found.perturbations[attack] = result, perturbation_of(verdict)
    return found


def perturbation_of(verdict: Verdict) -> Perturbation:
    change = np.abs(verdict.x - verdict.source.x)
    distances = np.linalg.norm(change[change.any(1)], axis=1)
    median = float(np.median(distances)) if len(distances) else 0.0
    return Perturbation((change > 0).mean(0), float(change.mean()), median)


def score_threat_attacks(
    dataset: Dataset, encoder: Encoder, model: Model, epsilon: float
) -> ThreatAttacks:
    detector = model.detector(encoder, dataset.train)
    rows, found = encoder.rows(attacked_sample(dataset.test)), ThreatAttacks({}, {}, {})
    for name in THREATS:
        verdict = run_attack(AttackSettings("pgd", epsilon), detector, Threat(name, encoder), rows)
        found.counts[name] = confusion(rows.y, verdict.predicted, len(encoder.schema.classes))
        found.impossible[name], found.reasons[name] = impossible_shares(encoder, verdict)
    return found


def score_shaping(dataset: Dataset, encoder: Encoder, model: Model) -> ShapingGrid:
    detector = model.detector(encoder, dataset.train)
    flows = attacked_sample(dataset.test, affordable(detector, ATTACKED_ROWS, 2000))
    rows = encoder.rows(flows[flows.y != encoder.schema.benign_index])
    classes, evaded = np.eye(len(encoder.schema.classes), dtype=int)[rows.y], {}
    for packets in PADDED:
        passes = evasions(detector, encoder, rows, PADS, SLOWS, packets)
        evaded[packets] = np.logical_or.accumulate(np.logical_or.accumulate(passes, 0), 1) @ classes
    return ShapingGrid(PADS, SLOWS, classes.sum(0), evaded)


def impossible_shares(encoder: Encoder, verdict: Verdict) -> tuple[float, dict[str, float]]:
    """Among the changed rows, the share that is impossible, and the share for each reason."""
    broken = impossible(encoder, verdict)
    changed = max(1, int((verdict.x != verdict.source.x).any(1).sum()))
    reasons = {why: float(rows.sum() / changed) for why, rows in broken.items() if rows.any()}
    return float(np.logical_or.reduce(list(broken.values())).sum() / changed), reasons


def _threshold(top: Array, rows: int, budget: float) -> float:
    if not 0 <= budget <= BUDGETS[-1]:
        raise HardsightError(f"The false-alarm budget must be between 0 and {BUDGETS[-1]}.")
    return float(top[int(budget * rows)]) if rows else 0.5
