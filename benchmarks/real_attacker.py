"""`monotone` and `boosted` against the real attacker, on whole test sets.

python -m benchmarks.real_attacker cicids17-sample unlimited --seeds 5
python -m benchmarks.real_attacker cicids17-sample unlimited --seeds 5 --without "Dst Port"
python -m benchmarks.real_attacker unsw standard --budget 0.05 --regimes monotone boosted
"""

import argparse
import json
import time
from dataclasses import replace

import numpy as np

from core.attacks.shaping import usual_flows
from core.attacks.threats import SHAPING, Threat
from core.audit.moves import rank_moves
from core.audit.real_attacker import audit_levers
from core.data.catalog import load_dataset
from core.data.dataset import Dataset, row_hashes
from core.data.encoding import Encoder
from core.data.shaping.levers import ATTACKERS
from core.detector import Alarm, Detector
from core.metrics import Scores
from core.models.thresholded import Thresholded
from core.studies.pieces.clean_scores import score_clean
from core.studies.pieces.models import fit_scikit_learn, train_monotone


def without(dataset: Dataset, name: str) -> Dataset:
    """With the feature unseen. Rows that then repeat an earlier one, in any split, are dropped."""
    features = tuple(
        replace(f, modelled=f.modelled and f.name != name) for f in dataset.schema.features
    )
    schema = replace(dataset.schema, features=features)
    splits = list(dataset.splits.values())
    hashes = np.concatenate([row_hashes(schema, flows.raw) for flows in splits])
    first = np.isin(np.arange(len(hashes)), np.unique(hashes, return_index=True)[1])
    kept = np.split(first, np.cumsum([len(flows) for flows in splits])[:-1])
    return Dataset(dataset.about, schema, *(f[k] for f, k in zip(splits, kept, strict=True)))


def measure(dataset: Dataset, regime: str, attacker: str, budget: float | None, seed: int) -> dict:
    encoder = Encoder.fit(dataset.schema, dataset.train.raw, "log")
    benign = dataset.schema.benign_index
    threat = Threat(SHAPING, encoder, ATTACKERS[attacker])
    given = encoder, dataset.train, dataset.validation
    if regime == "monotone":
        model = train_monotone(*given, threat.levers, seed)
    else:
        model = fit_scikit_learn(*given, regime, seed)
    detector: Detector = model.detector(encoder, dataset.train)
    if budget is not None:
        threshold = score_clean(dataset, encoder, model).threshold(budget)
        detector = Thresholded(detector, Alarm(benign, threshold))
    rows = encoder.rows(dataset.test)
    usual = usual_flows(dataset.schema, dataset.train)
    started = time.perf_counter()
    band = audit_levers(detector, threat, rows, usual).band()
    seconds = time.perf_counter() - started
    scores = Scores(band.worst, benign)
    moves = rank_moves(detector, threat, rows[rows.y != benign], usual) if seed == 0 else []
    return {
        "regime": regime,
        "seed": seed,
        "rows": len(rows),
        "macro_f1": scores.macro_f1[0],
        "false_alarm_rate": scores.false_alarm_rate[0],
        "clean_evasion_rate": scores.evasion_rate[0],
        "evasion_rate": scores.evasion_rate[1],
        "certified_evasion_rate": band.proven_evasion[1],
        "audit_seconds": seconds,
        "first_move": [[move.text, move.passes.mean()] for move in moves[:1]],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("attacker", choices=ATTACKERS)
    parser.add_argument("--regimes", nargs="+", default=["monotone"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--budget", type=float)
    parser.add_argument("--without", metavar="FEATURE")
    asked = parser.parse_args()
    loaded = load_dataset(asked.dataset)
    if asked.without:
        loaded = without(loaded, asked.without)
    for name in asked.regimes:
        for number in range(asked.seeds):
            print(
                json.dumps(measure(loaded, name, asked.attacker, asked.budget, number)), flush=True
            )
