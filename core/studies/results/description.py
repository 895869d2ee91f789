"""A study's figures as plain values, at its training radius."""

from dataclasses import asdict
from typing import Any

from core.metrics import margin_of_error
from core.records import Array
from core.studies.results.decision import decide, has_decision
from core.studies.results.scores import (
    attacked_scores,
    clean_scores,
    proven,
    radii,
    rows_used,
    stored_radius,
    unfinished,
)
from core.studies.store import Study


def describe_study(study: Study) -> dict[str, Any]:
    """The study, with each regime's means over seeds, their intervals, and each seed's values."""
    manifest = study.manifest
    return {
        "name": study.name,
        "dataset": manifest.about.name,
        "simulated": manifest.about.simulated,
        "recipe": study.recipe.name,
        "threat": study.recipe.attacker.threat,
        "epsilon": study.recipe.attacker.epsilon,
        "classes": list(study.schema.classes),
        "features": list(study.encoder.features),
        "rows": {split: sum(counts) for split, counts in manifest.class_counts.items()},
        "sampling": study.recipe.sampling and asdict(study.recipe.sampling),
        "support": dict(zip(study.schema.classes, manifest.class_counts["test"], strict=True)),
        "overlap": manifest.overlap,
        "regimes": {regime: _describe_regime(study, regime) for regime in study.regimes},
        "unfinished": unfinished(study),
        "real_attacker": describe_decision(study) if has_decision(study) else None,
    }


def describe_decision(
    study: Study, budget: float | None = None, attacker: str | None = None
) -> dict[str, Any]:
    """What to deploy, and each regime's shares of attacks caught, as means over seeds."""
    decision = decide(study, budget, attacker)
    return {
        "budget": decision.budget,
        "attacker": decision.attacker,
        "advised": decision.advised.regime if decision.advised else None,
        "regimes": {
            each.regime: {
                "flows": each.flows,
                "clean_detection_rate": float(each.clean.mean()),
                "detection_rate": float(each.attacked.mean()),
                "certified_detection_rate": None if each.proven is None else each.guarantee,
                "false_alarm_rate": float(each.false_alarms.mean()),
            }
            for each in decision.candidates
        },
        "warnings": decision.warnings + decision.notes,
    }


def seed_scores(study: Study, regime: str, epsilon: float | None = None) -> list[dict[str, Any]]:
    """One row a seed, at a stored radius; by default the training radius."""
    values = _values(study, regime, stored_radius(study, epsilon))
    return [
        {"seed": seed} | {name: None if v is None else float(v[seed]) for name, v in values.items()}
        for seed in range(study.regimes[regime])
    ]


def _values(study: Study, regime: str, epsilon: float) -> dict[str, Array | None]:
    clean = clean_scores(study, regime)
    worst = attacked_scores(study, regime, epsilon)

    def bound(what: str) -> Array | None:
        found = proven(study, regime, what)
        return None if found is None else found[:, radii(study).index(epsilon)]

    return {
        "accuracy": clean.accuracy,
        "macro_f1": clean.macro_f1,
        "weighted_f1": clean.weighted_f1,
        "false_alarm_rate": clean.false_alarm_rate,
        "clean_evasion_rate": clean.evasion_rate,
        "robust_accuracy": worst.accuracy,
        "evasion_rate": worst.evasion_rate,
        "certified_accuracy": bound("accuracy"),
        "certified_evasion_rate": bound("evasion"),
    }


def _describe_regime(study: Study, regime: str) -> dict[str, Any]:
    values = _values(study, regime, study.recipe.attacker.epsilon)
    known = {name: value for name, value in values.items() if value is not None}
    seeds = study.regimes[regime]
    audited_rows, certified_rows = rows_used(study, regime)
    f1 = clean_scores(study, regime).f1.mean(0)
    return {
        "seeds": seeds,
        "alerts_only": study.alerts_only(regime),
        **{name: float(known[name].mean()) if name in known else None for name in values},
        "audited_rows": audited_rows,
        "certified_rows": certified_rows,
        "f1": dict(zip(study.schema.classes, f1.tolist(), strict=True)),
        "intervals": {n: float(margin_of_error(v)) for n, v in known.items() if seeds > 1},
        "by_seed": seed_scores(study, regime),
    }
