"""What a user's columns mean: by their format, or else by their rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.data.formats import cicflowmeter, nsl_kdd
from core.data.importing.gathering import Column
from core.data.reading import names
from core.data.rules.language import Rule
from core.data.rules.rulebook import rules_of
from core.data.schema import Control, Feature, Kind, Schema
from core.records import Array

_SAMPLE = 50_000
_HOLDS = 0.995  # of rows must obey a rule for it to be used; the others are exempt from it
_CODES = re.compile("proto|protocol|ipproto")  # numbers that name things
_FIXED = re.compile(
    ".*port|idrespp|(resp|dst|bwd|server|in(?=bytes|p)).*"
    "|d(bytes|pkts|load|loss|ttl|win|mean|jit|inpkt|tcpb)"
)
_GROWS = re.compile(
    "dur|.*duration.*|(orig|src|fwd|client|out|s|tot|total)?(ip)?(bytes|pkts|packets)(out|sent)?"
)
_SHAPING_NEEDS = (
    cicflowmeter.DURATION,
    *cicflowmeter.PACKETS.values(),
    *cicflowmeter.BYTES.values(),
    *(f"Fwd Packet Length {what}" for what in ("Std", "Max", "Min")),
    "Fwd Act Data Pkts",
)


def is_category(column: Column) -> bool:
    return not column.is_numeric or bool(_CODES.fullmatch(names.key(column.name)))


def numeric_feature(name: str, values: Array) -> Feature:
    """An unknown feature is free to move: a wrong guess then understates robustness."""
    finite = values[np.isfinite(values)]
    least, most = (finite.min(), finite.max()) if len(finite) else (0, 0)
    kind: Kind = (
        "continuous"
        if (finite != np.floor(finite)).any()
        else "binary"
        if (least, most) == (0, 1)
        else "integer"
    )
    control: Control = "up" if _GROWS.fullmatch(names.key(name)) else "free"
    if kind == "binary" or _FIXED.fullmatch(names.key(name)):
        control = "fixed"
    return Feature(
        name, kind, 0.0 if least >= 0 else -1.0 if least == -1 else None, control=control
    )


def declared_columns(columns: Sequence[str]) -> dict[str, str | None]:
    """The columns that the table's format declares: why each is no feature, or None if it is one."""
    return {name: None for name in columns if name in cicflowmeter.FEATURES}


def understood(schema: Schema, raw: Array, columns: Sequence[str]) -> tuple[Schema, Array, str]:
    """The schema with each feature's role and the relations that hold, the rows under it, and the
    name of their format, if it is known. `columns` are all of the table's, features or not."""
    sample = finite_sample(raw)
    schema = _with_domain_knowledge(schema, sample)
    return schema, raw, meter_of(schema, sample)


def with_rules_that_hold(schema: Schema, raw: Array) -> Schema:
    """The schema, less any rule that its features' kinds or the rows no longer bear out."""
    sample = finite_sample(raw)
    kept = tuple(rule.name for rule in rules_of(schema) if rule_holds(rule, schema, sample))
    return replace(schema, rules=kept, shapeable=schema.shapeable and kept == schema.rules)


def finite_sample(raw: Array) -> Array:
    return np.nan_to_num(raw[:: 1 + len(raw) // _SAMPLE], posinf=0, neginf=0)


def _with_domain_knowledge(schema: Schema, raw: Array) -> Schema:
    """For NSL-KDD's or CICFlowMeter's columns, add their meanings and the rules that hold."""
    for known, rules in (
        ({f.name: f for f in nsl_kdd.FEATURES}, nsl_kdd.RULES),
        (cicflowmeter.FEATURES, cicflowmeter.RULES),
    ):
        by_key = {names.key(name): feature for name, feature in known.items()}
        if sum(names.key(name) in by_key for name in schema.names) < 12:
            continue
        features = tuple(_informed(f, by_key.get(names.key(f.name))) for f in schema.features)
        schema = replace(schema, features=features)
        verdicts = {rule.name: rule_holds(rule, schema, raw) for rule in rules}
        relations = [verdicts[r.name] for r in rules if r.derives and r.targets[0] in schema.names]
        shapeable = all(name in schema.names for name in _SHAPING_NEEDS) and all(relations)
        return replace(
            schema, rules=tuple(n for n, holds in verdicts.items() if holds), shapeable=shapeable
        )
    return schema


def rule_holds(rule: Rule, schema: Schema, raw: Array) -> bool | None:
    """None if a column that the rule needs is missing, or is of another kind."""
    try:
        return bool(rule.holds(schema, raw).mean() >= _HOLDS)
    except (KeyError, IndexError):
        return None


def meter_of(schema: Schema, raw: Array) -> str:
    """Which CICFlowMeter computed these rows, if one did: the "original" or the "corrected"."""
    telling = ("Packet Length Mean", "Average Packet Size", "Subflow Fwd Bytes")
    found = [
        rule_holds(rule, schema, raw) for rule in cicflowmeter.RULES if rule.targets[0] in telling
    ]
    return "original" if False in found else "corrected" if True in found else ""


def _informed(inferred: Feature, known: Feature | None) -> Feature:
    if known is None:
        return inferred
    if inferred.kind == "categorical" or known.kind == "categorical":
        return replace(inferred, name=known.name, about=known.about)
    fits = (
        known.kind == "continuous"
        or inferred.kind in (known.kind, "binary")
        or known.kind == "binary"
    )
    kind = known.kind if fits and inferred.kind != "continuous" else inferred.kind
    return replace(known, kind=kind, low=inferred.low, fixed_for=())
