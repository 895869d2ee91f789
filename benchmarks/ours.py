"""Each stage as Hardsight runs it, judging included."""

from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.cases import EPSILON, Case, Run
from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.counterfactuals import find_counterfactuals
from core.explain.importance import permutation_importance
from core.explain.local import local_shap
from core.explain.shapley import background_of
from core.models.objectives import Objective
from core.models.training import Examples, Trainer
from core.studies.live.audit import AuditRequest, audit
from core.studies.live.score_file import score_file

SAMPLED = {"cw": 2048, "jsma": 4096}  # ART's own loops, too slow to run on every size


def variants(stage: str, case: Case) -> dict[str, tuple[Run, int | None]]:
    model, encoder, background = case.baseline, case.encoder, background_of(case.lab.dataset.train)

    def attack(count: int) -> Any:
        plan = AttackSettings(stage, EPSILON if stage == "pgd" else 1.0)
        return run_attack(plan, model, case.threat, case.rows(count)).x

    def audited(count: int) -> float:
        lab = replace(case.lab)
        vars(lab)["test"] = case.rows(count)
        return audit(lab, AuditRequest("hardened")).robust_accuracy

    def epoch(count: int) -> Any:
        rows, hardened = case.rows(count, training=True), case.lab.study.recipe.hardened
        robust = replace(hardened, ramp_epochs=0)
        objective = robust if stage == "hardened" else Objective()
        training = replace(case.training, prior_weight=0)
        box = case.threat.box(rows, EPSILON) if stage == "hardened" else None
        trainer = Trainer(
            Examples.of(rows.x, rows.y, box), case.classes, training, objective, EPSILON, 0
        )
        loss = trainer.epoch()
        return trainer.network() if stage == "hardened" else loss

    def importance(count: int) -> Any:
        rows = case.rows(count, training=True)
        return permutation_importance(model, encoder, rows, rows.y).overall

    def shap(count: int) -> Any:
        flow = case.rows(count)
        return local_shap(
            model, encoder, background, flow.raw[0], int(np.argmax(model.scores(flow)))
        ).values

    def score(count: int) -> Any:
        score_file(case.lab.study, "baseline", case.file(count), case.folder / "ours.csv")
        return case.folder / "ours.csv"

    runs: dict[str, Run] = {
        "audit": audited,
        "counterfactuals": lambda count: (
            find_counterfactuals(model, encoder, case.rows(count), 100).raw
        ),
        "epoch": epoch,
        "hardened": epoch,
        "dalex": importance,
        "shap": shap,
        "score": score,
    }
    return {"ours": (runs.get(stage, attack), SAMPLED.get(stage))}
