"""What a user's columns mean: by their format, or else by their rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.data.formats import cic_meters, cic_rows
from core.data.formats.catalog import CATEGORY_KEYS, Recognised, recognise
from core.data.importing.gathering import Column
from core.data.importing.one_hot import with_groups_merged
from core.data.reading import names
from core.data.rules import fitting
from core.data.rules.discovery import with_found_relations
from core.data.rules.rulebook import RULES
from core.data.schema import Control, Feature, Kind, Schema
from core.records import Array

_SAMPLE = 50_000
# Guesses for a table of no known format. Any other feature is free to move.
_FIXED = re.compile(".*port|(resp|dst|bwd|server).*")
_GROWS = re.compile("dur|.*duration.*|(orig|src|fwd|client|tot|total)?(bytes|pkts|packets)(sent)?")


def declared_columns(columns: Sequence[str]) -> dict[str, str | None]:
    """The columns that the table's format declares: why each is no feature, or else None."""
    known = recognise(columns)
    return {} if known is None else {**dict.fromkeys(known.features), **known.left_out}


def is_category(column: Column) -> bool:
    """Whether it holds text, or numbers that name things, such as a protocol's."""
    return not column.is_numeric or names.key(column.name) in CATEGORY_KEYS


def numeric_feature(name: str, values: Array) -> Feature:
    """An unknown feature is free to move: a wrong guess then understates robustness."""
    finite = values[np.isfinite(values)]
    least, most = (finite.min(), finite.max()) if len(finite) else (0, 0)
    kind: Kind = "binary" if (least, most) == (0, 1) else "integer"
    if (finite != np.floor(finite)).any():
        kind = "continuous"
    control: Control = "up" if _GROWS.fullmatch(names.key(name)) else "free"
    if kind == "binary" or _FIXED.fullmatch(names.key(name)):
        control = "fixed"
    low = -1.0 if least == -1 else None
    return Feature(name, kind, 0.0 if least >= 0 else low, control=control)


def understood(schema: Schema, raw: Array, columns: Sequence[str]) -> tuple[Schema, Array, str]:
    """The schema with each feature's role and the relations that hold, the rows under it, and the
    name of their format, if it is known. `columns` are all of the table's, features or not."""
    known = recognise(columns)
    undeclared = [name for name in schema.names if known is None or name not in known.features]
    schema, raw = with_groups_merged(schema, raw, undeclared)
    if known is None:
        schema = replace(schema, roles_known=False)
        return with_found_relations(schema, finite_sample(raw), undeclared), raw, ""
    is_cic = known.format is cic_meters.CORRECTED
    in_seconds = is_cic and cic_rows.to_microseconds(schema, raw)
    if in_seconds:
        schema = _with_kinds_of(schema, raw)
    sample = finite_sample(raw)
    schema = with_found_relations(_as_declared(schema, sample, known), sample, undeclared)
    if not is_cic:
        return schema, raw, known.format.name
    schema = replace(schema, shapeable=cic_rows.is_shapeable(schema, sample))
    meter = cic_meters.PYTHON.name if in_seconds else cic_rows.meter_of(schema, sample)
    return schema, raw, meter or known.format.name


def with_rules_that_hold(schema: Schema, raw: Array) -> Schema:
    """The schema, less any rule that its features' kinds or the rows no longer bear out."""
    sample = finite_sample(raw)
    rules = [name for name in schema.rules if fitting.still_holds(RULES[name], schema, sample)]
    return replace(
        schema,
        rules=tuple(rules),
        relations=tuple(each for each in schema.relations if fitting.applies(each, schema)),
        shapeable=schema.shapeable and len(rules) == len(schema.rules),
    )


def finite_sample(raw: Array) -> Array:
    return np.nan_to_num(raw[:: 1 + len(raw) // _SAMPLE], posinf=0, neginf=0)


def _with_kinds_of(schema: Schema, raw: Array) -> Schema:
    features = (
        feature if feature.kind == "categorical" else numeric_feature(feature.name, values)
        for feature, values in zip(schema.features, raw.T, strict=True)
    )
    return replace(schema, features=tuple(features))


def _as_declared(schema: Schema, sample: Array, known: Recognised) -> Schema:
    # Named rules read columns under the format's own spelling.
    respell = bool(known.format.rules)
    features = (
        _informed(feature, known.features.get(feature.name), values, respell)
        for feature, values in zip(schema.features, sample.T, strict=True)
    )
    schema = replace(schema, features=tuple(features))
    columns = {name: name for name in schema.names} if respell else known.columns
    relations = fitting.renamed(known.format.relations, columns)
    return fitting.with_those_that_hold(schema, sample, known.format.rules, relations)


def _informed(inferred: Feature, known: Feature | None, values: Array, respell: bool) -> Feature:
    if known is None:
        return inferred
    name = known.name if respell else inferred.name
    if "categorical" in (inferred.kind, known.kind):
        return replace(inferred, name=name, about=known.about)
    kind = inferred.kind if inferred.kind == "continuous" else known.kind
    low = known.low if known.low and values.min() >= known.low > 0 else inferred.low
    return replace(known, name=name, kind=kind, low=low, fixed_for=())
