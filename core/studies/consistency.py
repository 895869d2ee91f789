"""What a manifest must satisfy beyond its types. It is plain JSON, so people edit it."""

import math
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from core.attacks.threats import THREATS
from core.data.encoding import Encoder
from core.data.rules.rulebook import RULES, rules_of
from core.data.shaping.levers import ATTACKERS
from core.errors import HardsightError
from core.models.regimes import BASELINE, FAMILIES, OWN_NAME, REGIMES
from core.records import DamagedError
from core.studies.grids import radii_for
from core.studies.pieces import kinds
from core.studies.recipes import RECIPES, Recipe

if TYPE_CHECKING:
    from core.studies.store import Manifest, Study

MAX_SEEDS = 100
_SPLITS = ("train", "validation", "test")


def contradictions(study: "Study") -> Iterator[str]:
    """Each as "key: what is wrong". Take only the first: later checks rely on earlier ones."""
    yield from _in_recipe(study.recipe)
    yield from _in_encoder(study.encoder)
    yield from _in_counts(study.manifest)
    yield from _in_progress(study)
    yield from _with_pieces(study)


def _in_recipe(recipe: Recipe) -> Iterator[str]:
    attacker = recipe.attacker
    yield from _unknown("recipe.name", [recipe.name], RECIPES)
    yield from _unknown("recipe.attacker.threat", [attacker.threat], THREATS)
    yield from _unknown("recipe.real_attacker", [recipe.real_attacker], ATTACKERS)
    if not 0 < attacker.epsilon <= 1:
        yield f"recipe.attacker.epsilon: {attacker.epsilon:g} is not above 0 and at most 1"
    if attacker.steps < 1:
        yield f"recipe.attacker.steps: {attacker.steps} is below 1"
    if attacker.step is not None and not attacker.step > 0:
        yield f"recipe.attacker.step: {attacker.step:g} is not above 0"
    if recipe.tune < 0:
        yield f"recipe.tune: {recipe.tune} is below 0"


def _in_encoder(encoder: Encoder) -> Iterator[str]:
    schema = encoder.schema
    if len(set(schema.classes)) < len(schema.classes):
        yield "encoder.schema.classes: two classes have the same name"
    yield from _unknown("encoder.schema.rules", schema.rules, RULES)
    try:
        rules_of(schema)
    except HardsightError as error:
        yield f"encoder.schema.relations: {str(error).removesuffix('.')}"
    yield from _not_finite("encoder.offsets", encoder.offsets, len(encoder.numeric))
    yield from _not_finite("encoder.spans", encoder.spans, len(encoder.numeric))
    if any(span <= 0 for span in encoder.spans):
        yield "encoder.spans: every span must be above 0"
    categorical = [f.name for f in schema.features if f.modelled and f.kind == "categorical"]
    if list(encoder.categories) != categorical:
        yield f"encoder.categories: the keys must be: {', '.join(categorical) or 'none'}"
    for name, seen in encoder.categories.items():
        yield from _unknown(f"encoder.categories.{name}", seen, schema[name].categories)


def _in_counts(manifest: "Manifest") -> Iterator[str]:
    classes = len(manifest.encoder.schema.classes)
    if set(manifest.class_counts) != set(_SPLITS):
        yield f"class_counts: the keys must be: {', '.join(_SPLITS)}"
    for split, counts in manifest.class_counts.items():
        if len(counts) != classes:
            yield f"class_counts.{split}: {len(counts)} counts for {classes} classes"
        if min(counts) < 0 or not any(counts):
            yield f"class_counts.{split}: counts must be 0 or more, and not all 0"
    if len(manifest.about.reference_counts) not in (0, classes):
        yield f"about.reference_counts: there must be none, or one for each of {classes} classes"
    if not 0 <= manifest.overlap <= sum(manifest.class_counts["test"]):
        yield f"overlap: {manifest.overlap} is not between 0 and the number of test rows"
    yield from _not_finite("medians", manifest.medians, len(manifest.encoder.numeric))


def _in_progress(study: "Study") -> Iterator[str]:
    manifest = study.manifest
    own = {"own_regimes": manifest.own_regimes, "own_models": tuple(manifest.own_models)}
    yield from _unknown("regimes", manifest.regimes, [*REGIMES, *chain(*own.values())])
    for key, names in own.items():
        yield from _unknown(key, names, manifest.regimes)
        for name in names:
            if not OWN_NAME.fullmatch(name):
                yield f"{key}: '{name}' cannot name a regime"
    for name, card in manifest.own_models.items():
        yield from _unknown(f"own_models.{name}.family", [card.family], FAMILIES)
    if BASELINE not in manifest.regimes:
        yield f"regimes: '{BASELINE}' is missing"
    if not 1 <= manifest.seeds <= MAX_SEEDS:
        yield f"seeds: {manifest.seeds} is not between 1 and {MAX_SEEDS}"
    yield from _unknown("finished", manifest.finished, manifest.regimes)
    for regime, seeds in manifest.finished.items():
        if not 0 <= seeds <= manifest.seeds:
            yield f"finished.{regime}: {seeds} is not between 0 and the seeds, {manifest.seeds}"
        for seed in range(seeds):
            if not (
                study.lists(kinds.CLEAN, regime, seed) and study.lists(kinds.CURVE, regime, seed)
            ):
                yield f"finished.{regime}: it is {seeds}, but pieces lacks results of seed {seed}"


def _with_pieces(study: "Study") -> Iterator[str]:
    """The baseline's pieces show how many radii, classes and columns the study really has."""
    try:
        counts = study.read(kinds.CURVE, BASELINE, 0).band.worst
        network = study.read(kinds.MODEL, BASELINE, 0).network
    except (DamagedError, OSError):
        return  # not there yet, or named as damaged by whoever needs it
    epsilon = study.recipe.attacker.epsilon
    if len(counts) != len(radii_for(epsilon)):
        yield f"recipe.attacker.epsilon: the stored results were not made for {epsilon:g}"
    if counts.shape[-1] != len(study.schema.classes):
        yield f"encoder.schema.classes: the stored results have {counts.shape[-1]} classes"
    if network is not None and network.columns != len(study.encoder.columns):
        yield f"encoder: the stored networks take {network.columns} columns"


def _unknown(key: str, names: Iterable[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            yield f"{key}: '{name}' is not one of: {', '.join(known)}"


def _not_finite(key: str, values: Collection[float], features: int) -> Iterator[str]:
    if len(values) != features:
        yield f"{key}: {len(values)} values for {features} numeric features"
    if not all(map(math.isfinite, values)):
        yield f"{key}: every value must be a finite number"
