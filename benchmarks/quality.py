"""Whether a result is as good as another. The same code judges ours and the peer's."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cases import EPSILON, Case
from core.attacks.catalog import AttackSettings, run_attack
from core.data.rules.validity import Validity
from core.explain.importance import permutation_importance
from core.explain.ranks import agreement
from core.explain.shapley import background_of, shap_values


def quality(stage: str, case: Case, count: int, result: Any) -> list[float]:
    rows, model = case.rows(count), case.baseline
    if stage == "pgd":
        return [case.left(model, result).mean()]
    if stage in ("deepfool", "cw", "jsma"):
        left, right = case.left(model, result, 1.0), model.scores(rows).argmax(1) == rows.y
        moves = (result[:, : case.threat.width] - rows.x[:, : case.threat.width])[right & ~left]
        return [left.mean(), np.median(np.linalg.norm(moves, axis=1))]
    if stage == "counterfactuals":
        flips = model.scores(case.encoder.inputs(result)).argmax(1) != model.scores(rows).argmax(1)
        set_by_hand = ~np.isclose(result, rows.raw)[
            :, ~Validity(case.encoder.schema, rows.raw).derived
        ]
        return [1 - flips.mean(), np.median(set_by_hand[flips].sum(1))]
    if stage == "hardened":
        rows = case.rows(2048, training=True)
        return [
            np.mean(
                run_attack(AttackSettings("pgd", EPSILON), result, case.threat, rows).predicted
                != rows.y
            )
        ]
    if stage == "dalex":
        rows = case.rows(count, training=True)
        return [
            1
            - agreement(
                result,
                permutation_importance(
                    model, case.encoder, rows, rows.y, rounds=30, seed=9
                ).overall,
            )
        ]
    if stage == "shap":
        label, probabilities = model.scores(rows).argmax(), model.probabilities(rows)[0]
        background = background_of(case.lab.dataset.train)
        values, base = shap_values(model, case.encoder, background, rows.raw, label[None], 200, 9)
        return [
            abs(base[label] + result.sum() - probabilities[label]),
            np.abs(result - values[0]).mean(),
        ]
    if stage == "score":
        verdicts = np.array(case.encoder.schema.classes)[model.scores(rows).argmax(1)]
        return [
            np.mean(pd.read_csv(result, usecols=["prediction"])["prediction"] != verdicts).round(4)
        ]
    return [result]
