"""What both sides of the benchmark share: models, rows, sizes, and how results are judged."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from core.attacks.judge import judge
from core.attacks.threats import Threat
from core.data.dataset import to_frame
from core.data.encoding import Rows
from core.models.network import Network
from core.records import Array
from core.studies.live.lab import model_of, open_lab
from core.studies.store import open_study

DATASETS = ("nsl-kdd", "cicids17-sample")
EPSILON = 0.1
Run = Callable[[int], Any]  # does a stage's work on the first so many rows


@dataclass(frozen=True)
class Stage:
    title: str
    checked_rows: int  # quality is compared on this many
    quality: str  # lower is better
    slack: float = 0.0


STAGES = {
    "pgd": Stage("PGD, 10 steps", 2048, "accuracy left", 0.001),
    "deepfool": Stage("DeepFool", 1024, "accuracy left, median L2"),
    "cw": Stage("C&W", 256, "accuracy left, median L2", 0.01),
    "jsma": Stage("JSMA", 1024, "accuracy left, median L2", 0.01),
    "audit": Stage("Audit", 256, "accuracy left", 0.001),
    "counterfactuals": Stage("Counterfactuals", 24, "not found, features changed"),
    "epoch": Stage("Training epoch", 10_000, "training loss", 0.02),
    "hardened": Stage("Hardened epoch", 2048, "error under PGD", 0.02),
    "dalex": Stage("DALEX importance", 1000, "1 - rank agreement with a long run", 0.02),
    "shap": Stage("SHAP for one flow", 1, "additivity error, error against a long run", 0.002),
    "score": Stage("Score, file to file", 100_000, "verdicts that differ from the model's"),
}


class Case:
    """One dataset's shipped study, with its test rows shuffled and repeated as needed."""

    def __init__(self, dataset: str, folder: Path) -> None:
        self.lab, self.folder = open_lab(open_study(f"reference-{dataset}-recommended")), folder
        self.encoder, self.training = self.lab.study.encoder, self.lab.study.recipe.training
        self.threat, self.classes = (
            Threat("numeric", self.encoder),
            len(self.encoder.schema.classes),
        )
        self.baseline, self.hardened = (self._network(name) for name in ("baseline", "hardened"))
        self._rows: dict[tuple[int, bool], Rows] = {}

    def sizes(self, stage: str) -> dict[str, int]:
        full = {"epoch": len(self.train), "hardened": len(self.train)}.get(
            stage, len(self.lab.test)
        )
        special = {
            "dalex": {"full": 1000},
            "shap": {"full": 1},
            "score": {"100": 100, "full": 1_000_000},
        }
        return special.get(stage, {"100": 100, "full": full, "10x": 10 * full})

    @cached_property
    def train(self) -> Rows:
        return self.encoder.rows(self.lab.dataset.train)

    def rows(self, count: int, training: bool = False) -> Rows:
        if (count, training) not in self._rows:
            source = self.train if training else self.lab.test
            order = np.random.default_rng(0).permutation(len(source))
            self._rows[count, training] = source[np.resize(order, count)]
        return self._rows[count, training]

    def file(self, count: int) -> Path:
        path = self.folder / f"{self.lab.study.name}-{count}.csv"
        if not path.exists():
            table = to_frame(self.encoder.schema, self.rows(min(count, len(self.lab.test))).raw)
            header, *lines = table.to_csv(index=False).splitlines(keepends=True)
            with path.open("w") as file:
                file.write(header)
                file.writelines(lines[row % len(lines)] for row in range(count))
        return path

    def left(self, model: Network, x: Array, epsilon: float = EPSILON) -> Array:
        """Which rows are right both when clean and as the judge scores `x`."""
        rows = self.rows(len(x))
        judged = judge(model, self.threat, rows, x, epsilon).predicted
        return (judged == rows.y) & (model.scores(rows).argmax(1) == rows.y)

    def _network(self, regime: str) -> Network:
        network = model_of(self.lab.study, regime).network
        assert network is not None
        return network


def seconds(run: Run, count: int) -> tuple[float, Any]:
    """The best of up to five runs, for as long as they take under a second and a half in all."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1.5:
        started = time.perf_counter()
        result = run(count)
        times.append(time.perf_counter() - started)
    return min(times), result
