"""The audit of trees beside Veritas, and the query search beside HopSkipJump.

python -m benchmarks.trees
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from core.attacks import art_adapter
from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.judge import judge
from core.attacks.threats import Threat
from core.audit.cascade import run_audit
from core.audit.ledger import Ledger
from core.data.catalog import load_dataset
from core.data.dataset import Dataset
from core.data.encoding import Encoder, Rows
from core.data.splits import stratified_sample
from core.ensemble import Ensemble
from core.metrics import Scores
from core.models.boosting import boost
from core.models.classical import class_mix
from core.models.sklearn_trees import boosted_trees
from core.models.trees import TreeEnsemble
from core.proofs import veritas_search
from core.proofs.questions import BROKEN, OPEN, PROVEN
from core.records import Array

EPSILON = 0.1
_VERITAS_ROWS = 2000
_HOP_ROWS = 40


class Case(NamedTuple):
    trees: TreeEnsemble
    threat: Threat
    rows: Rows


def two_class_case(dataset: Dataset) -> Case:
    """200 boosted trees of depth 6 that tell attacks from benign flows, and the test rows."""
    benign = dataset.schema.benign
    schema = dataset.schema
    features = tuple(replace(feature, fixed_for=()) for feature in schema.features)
    schema = replace(schema, features=features, classes=(benign, "Attack"))
    encoder = Encoder.fit(schema, dataset.train.raw, "log")
    train, test = (
        replace(encoder.rows(flows), y=(flows.y != dataset.schema.benign_index).astype(int))
        for flows in (dataset.train, dataset.test)
    )
    fitted = boost(train.x, train.y, train.x[:0], train.y[:0], 0, max_iter=200)
    mix, base = class_mix(fitted.classes_, 2)
    base += mix @ fitted._baseline_prediction[0]
    trees = TreeEnsemble(Ensemble.of(boosted_trees(fitted)), mix, base, 0)
    return Case(trees, Threat("numeric", encoder), test)


def veritas_alone(case: Case) -> Array:
    """Its answer for each row. A row that is wrong when clean is broken, and costs it nothing."""
    trees, threat, rows = case
    answers = np.full(len(rows), BROKEN)
    right = trees.scores(rows).argmax(1) == rows.y
    for label in (0, 1):
        chosen = right & (rows.y == label)
        cells = trees.cells(threat.reach(rows[chosen], EPSILON))
        question = trees.alert_question(bool(label), None)
        answers[chosen] = veritas_search.decide(trees.ensemble, question, cells, np.inf)
    return answers


def evasions(case: Case, attack: str) -> Array:
    settings = AttackSettings(attack, EPSILON, goal="benign")
    return run_attack(settings, *case).predicted == 0


def hop_skip_jump(case: Case) -> Array:
    """ART's defaults, on the movable columns. A change past epsilon is cut back to it."""
    trees, threat, rows = case
    art = art_adapter._art()

    def predict(x: Array) -> Array:
        return np.eye(2)[trees.scores(Rows(x, x, x)).argmax(1)]

    estimator = art.estimators.classification.BlackBoxClassifier(
        predict, rows.x.shape[1:], 2, clip_values=(0, 1)
    )
    attack = art.attacks.evasion.HopSkipJump(estimator, 4096, norm=np.inf, verbose=False)
    mask = (np.arange(rows.x.shape[1]) < threat.width).astype("f4")
    np.random.seed(0)  # noqa: NPY002
    z = attack.generate(rows.x, rows.y, mask=mask)[:, : threat.width]
    return (
        judge(trees, threat, rows, np.clip(z, *threat.box(rows, EPSILON)), EPSILON).predicted == 0
    )


def timed(name: str, work: Callable[[Case], Any], case: Case) -> Any:
    work(case._replace(rows=case.rows[:2]))  # warm
    wall, processor = time.perf_counter(), time.process_time()
    found = work(case)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{name}, {len(case.rows):,} rows: {wall:.3g} s, {processor:.3g} s of processor time")
    return found


def audit(case: Case) -> Ledger:
    return run_audit(*case, EPSILON)


def main() -> None:
    case = two_class_case(load_dataset("nsl-kdd"))
    band = timed("Audit", audit, case).band()
    print(
        f"  audited {Scores(band.worst, 0).accuracy[1]:.2%}, proven {band.proven_accuracy[1]:.2%}"
    )
    few = case._replace(rows=case.rows[stratified_sample(case.rows.y, _VERITAS_ROWS)])
    ledger = timed("Audit", audit, few)
    ours = np.select(
        [ledger.falls["mistake"] <= 1, ledger.proven["mistake"] == 1], [BROKEN, PROVEN], OPEN
    )
    theirs = timed("Veritas alone", veritas_alone, few)
    print(
        f"  it leaves {(theirs == OPEN).sum()} rows open, and the audit {(ours == OPEN).sum()}; "
        f"of the rest, {((ours != theirs) & (theirs != OPEN)).sum()} answers differ"
    )
    rows = case.rows
    caught = rows[(rows.y == 1) & (case.trees.scores(rows).argmax(1) == 1)]
    attacks: dict[str, Callable[[Case], Array]] = {
        "Exact": lambda case: evasions(case, "exact"),
        "Query search": lambda case: evasions(case, "query"),
    }
    sample = caught[stratified_sample(caught.y, _HOP_ROWS)]
    for rows, compared in ((caught, attacks), (sample, attacks | {"HopSkipJump": hop_skip_jump})):
        for name, attack in compared.items():
            print(f"  {timed(name, attack, case._replace(rows=rows)).sum():,} evasions")


if __name__ == "__main__":
    main()
