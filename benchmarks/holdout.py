"""Compare settings of a robust regime without touching a test row.

An ordinary validation split of NSL-KDD scores near 1 whatever the settings, because it holds no
new attack type. So each fold hides whole attack types from training, and scores on them together
with half of the validation rows. The other half decides when to stop.

    python -m benchmarks.holdout hardened robust_weight 0.5 0.8 1.0
"""

import argparse
import json
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.threats import Threat
from core.blocks import cores
from core.data.catalog import load_dataset
from core.data.dataset import Dataset, Flows
from core.data.encoding import Encoder
from core.metrics import Scores, confusion
from core.models.objectives import Objective
from core.studies.pieces.models import Robust, train_model
from core.studies.recipes import DEFAULT_RECIPE, RECIPES

FOLDS = (
    ("smurf", "nmap", "guess_passwd"),
    ("back", "portsweep", "warezmaster"),
    ("teardrop", "satan", "multihop"),
    ("pod", "ipsweep", "imap"),
)
RECIPE = RECIPES[DEFAULT_RECIPE].recipe


def fold_scores(dataset: Dataset, hidden: tuple[str, ...], objective: Objective) -> list[float]:
    """Clean accuracy, clean macro-F1 and accuracy under PGD."""
    codes = [dataset.about.subtypes.index(name) for name in hidden]
    train, stop, check = dataset.train, dataset.validation[::2], dataset.validation[1::2]
    unseen = train[np.isin(train.subtype, codes)]
    train, stop = (flows[~np.isin(flows.subtype, codes)] for flows in (train, stop))
    encoder, attacker = Encoder.fit(dataset.schema, train.raw, RECIPE.scaling), RECIPE.attacker
    robust = Robust(objective, attacker.threat, attacker.epsilon)
    model = train_model(encoder, train, stop, RECIPE.training, 0, robust=robust).network
    rows = encoder.rows(Flows(np.vstack([check.raw, unseen.raw]), np.hstack([check.y, unseen.y])))
    threat = Threat(attacker.threat, encoder)
    attacked = run_attack(
        AttackSettings("pgd", attacker.epsilon, 30), model, threat, rows
    ).predicted
    clean = Scores(confusion(rows.y, model.scores(rows).argmax(1), len(dataset.schema.classes)), 0)
    return [float(clean.accuracy), float(clean.macro_f1), float(np.mean(attacked == rows.y))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("regime", choices=("hardened", "certified"))
    parser.add_argument("setting")
    parser.add_argument("values", nargs="+")
    given = parser.parse_args()
    dataset, default = load_dataset("nsl-kdd"), getattr(RECIPE, given.regime)
    print(f"{given.setting:>16}  accuracy  macro-F1  under PGD")
    for text in given.values:
        value = json.loads(text)
        objective = replace(default, **{given.setting: value})
        folds = Parallel(cores(), backend="threading")(
            delayed(fold_scores)(dataset, hidden, objective) for hidden in FOLDS
        )
        print(f"{text:>16}" + "".join(f"{score:10.3f}" for score in np.mean(folds, 0)), flush=True)


if __name__ == "__main__":
    main()
