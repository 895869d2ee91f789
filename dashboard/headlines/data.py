"""What the Datasets and Synthetic samples pages answer."""

import numpy as np

from core.studies.results.facts import DatasetFacts
from core.studies.results.training import added_flows
from core.studies.store import Study
from dashboard.words import listed


def samples(study: Study, epsilon: float | None = None) -> str:
    added = added_flows(study, epsilon)
    if not added:
        return "No detector of this study was trained on a fixed set of added flows."
    moves = sorted((np.mean([s.displacement for s in each.seeds]), each.title) for each in added)
    text = (
        "On the first two principal components, a flow moves on average by "
        f"{listed(f'{distance:.3f} ({name})' for distance, name in moves)}."
    )
    if all(each.epsilon is None for each in added):
        return text
    return f"{text} The detectors were trained at epsilon {study.recipe.attacker.epsilon:g}."


def dataset(facts: DatasetFacts) -> str:
    totals = np.sum(list(facts.class_counts.values()), 0)
    schema = facts.schema
    inputs = sum(feature.modelled for feature in schema.features)
    return (
        f"{facts.about.title} has {totals.sum():,} flows of {len(totals)} classes, with {inputs} "
        f"features; the rarest class is {schema.classes[totals.argmin()]}, with {totals.min():,}."
    )
