"""Compare settings of a regime without touching a test row.

An ordinary validation split of NSL-KDD scores near 1 whatever the settings, because it holds no
new attack type. So each fold hides whole attack types from training, and scores on them together
with half of the validation rows. The other half decides when to stop. That half holds one U2R row,
so up to 50 more of each attack type come from the part of KDDTrain+ that the 20% subset lacks.

Each setting is paired with the baseline of the same fold and seed. Intervals are over seeds.

    python -m benchmarks.holdout hardened robust_weight=0.5 robust_weight=0.8
    python -m benchmarks.holdout cf-aug --seeds 5 limit=3 limit=1,fraction=0.5
"""

import argparse
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from core.attacks.catalog import AttackSettings, run_attack
from core.blocks import cores
from core.data.catalog import load_dataset
from core.data.dataset import Dataset, Flows, row_hashes
from core.data.encoding import Encoder
from core.metrics import Estimate, Scores, confusion
from core.models.model import Model
from core.records import Array
from core.studies.pieces.additions import add_counterfactuals, augment
from core.studies.pieces.examples import AddedRows
from core.studies.pieces.models import Robust, train_model
from core.studies.recipes import DEFAULT_RECIPE, RECIPES, Augmentation

FOLDS = (
    ("smurf", "nmap", "guess_passwd"),
    ("back", "portsweep", "warezmaster"),
    ("teardrop", "satan", "multihop"),
    ("pod", "ipsweep", "imap"),
)
RECIPE = RECIPES[DEFAULT_RECIPE].recipe
MEASURES = ("accuracy", "macro-F1", "false alarms", "under PGD")
_MORE_ROWS = 50


def more_attacks(subset: Dataset, full: Dataset) -> Flows:
    """The first training rows of each attack type that only `full` has, in `subset`'s codes."""
    rows = full.train[full.train.y != full.schema.benign_index]
    for column, ours, theirs in zip(
        rows.raw.T, subset.schema.features, full.schema.features, strict=True
    ):
        if ours.categories:
            column[:] = pd.Index(ours.categories).get_indexer(theirs.categories)[column.astype(int)]
    rows = rows[(rows.raw >= 0).all(1)]  # -1 is a service that the subset lacks
    seen = row_hashes(subset.schema, np.vstack([subset.train.raw, subset.validation.raw]))
    rows = rows[~np.isin(row_hashes(subset.schema, rows.raw), seen)]
    by_type = [np.flatnonzero(rows.subtype == code) for code in np.unique(rows.subtype)]
    return rows[np.concatenate([each[:_MORE_ROWS] for each in by_type])]


@dataclass(frozen=True)
class Fold:
    encoder: Encoder
    train: Flows
    stop: Flows
    scored: Flows
    seed: int

    @classmethod
    def hiding(cls, hidden: tuple[str, ...], dataset: Dataset, more: Flows, seed: int) -> "Fold":
        codes = [dataset.about.subtypes.index(name) for name in hidden]
        unseen = dataset.train[np.isin(dataset.train.subtype, codes)]
        train, stop = (
            flows[~np.isin(flows.subtype, codes)]
            for flows in (dataset.train, dataset.validation[::2])
        )
        parts = (dataset.validation[1::2], unseen, more)
        scored = Flows(np.vstack([f.raw for f in parts]), np.hstack([f.y for f in parts]))
        return cls(
            Encoder.fit(dataset.schema, train.raw, RECIPE.scaling), train, stop, scored, seed
        )

    @cached_property
    def baseline(self) -> Model:
        return self._trained()

    @cached_property
    def counterfactuals(self) -> AddedRows:
        limit = RECIPE.counterfactual_limit
        return add_counterfactuals(self.encoder, self.train, self.baseline, limit, None)

    def model(self, regime: str, settings: dict[str, Any]) -> Model:
        if regime == "baseline":
            return self.baseline
        if regime == "cf-aug":
            chosen = Augmentation(**settings)
            added = augment(self.encoder, self.train, self.baseline, self.counterfactuals, chosen)
            return self._trained(added=(added,))
        objective = replace(getattr(RECIPE, regime), **settings)
        attacker = RECIPE.attacker
        return self._trained(robust=Robust(objective, attacker.threat, attacker.epsilon))

    def scores(self, regime: str, settings: dict[str, Any]) -> Array:
        """One value for each of `MEASURES`."""
        detector = self.model(regime, settings).detector(self.encoder, self.train)
        rows = self.encoder.rows(self.scored)
        schema = self.encoder.schema
        counts = confusion(rows.y, detector.scores(rows).argmax(1), len(schema.classes))
        clean = Scores(counts, schema.benign_index)
        pgd = AttackSettings("pgd", RECIPE.attacker.epsilon, 30)
        attacked = run_attack(pgd, detector, RECIPE.attacker.threat_over(self.encoder), rows)
        under_pgd = np.mean(attacked.predicted == rows.y)
        return np.array([clean.accuracy, clean.macro_f1, clean.false_alarm_rate, under_pgd])

    def _trained(self, **how: Any) -> Model:
        return train_model(self.encoder, self.train, self.stop, RECIPE.training, self.seed, **how)


def scores_by_seed(folds: list[Fold], regime: str, settings: dict[str, Any]) -> Array:
    """Means over the folds, shape (seeds, measures)."""
    scores = Parallel(cores(), backend="threading")(
        delayed(fold.scores)(regime, settings) for fold in folds
    )
    return np.reshape(scores, (-1, len(FOLDS), len(MEASURES))).mean(1)


def parse_settings(text: str) -> dict[str, Any]:
    pairs = (each.split("=") for each in text.split(","))
    return {name: json.loads(value) for name, value in pairs}


def print_row(name: str, scores: Array, spec: str) -> None:
    estimates = (Estimate.of(column) for column in scores.T)
    cells = (f"{each.mean:{spec}} ± {each.margin:.3f}" for each in estimates)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("regime", choices=("hardened", "certified", "cf-aug"))
    parser.add_argument("settings", nargs="+", help="each is NAME=VALUE[,NAME=VALUE...]")
    parser.add_argument("--seeds", type=int, default=2)
    given = parser.parse_args()
    settings = {text: parse_settings(text) for text in given.settings}
    dataset = load_dataset("nsl-kdd")
    more = more_attacks(dataset, load_dataset("nsl-kdd-full"))
    seeds = range(given.seeds)
    folds = [Fold.hiding(hidden, dataset, more, seed) for seed in seeds for hidden in FOLDS]
    print(f"| setting | {' | '.join(MEASURES)} |")
    baseline = scores_by_seed(folds, "baseline", {})
    print_row("baseline", baseline, ".3f")
    for text, chosen in settings.items():
        print_row(text, scores_by_seed(folds, given.regime, chosen) - baseline, "+.3f")


if __name__ == "__main__":
    main()
