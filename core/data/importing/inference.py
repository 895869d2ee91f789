"""What a user's columns are: identifiers, second labels, or features of some kind."""

import re
from dataclasses import replace

import numpy as np

from core.data.formats import cicflowmeter, nsl_kdd
from core.data.importing.gathering import Column
from core.data.reading import limits, names
from core.data.reading.cells import OTHER
from core.data.rules.language import Rule
from core.data.schema import Control, Feature, Kind, Schema
from core.records import Array

_HOLDS = 0.995  # of rows must obey a rule for it to be used; the others are exempt from it
_LOOKS_LIKE = {
    "an address": r"(\d{1,3}\.){3}\d{1,3}([:/]\d+)?|([0-9a-f]{0,4}:){3,7}[0-9a-f]{0,4}",
    "a timestamp": r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ t,]+\d{1,2}:\d\d.*)?",
}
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


def identifier(column: Column) -> str | None:
    """What kind of identifier the column is, by its name or by its values, if it is one."""
    for what, pattern in names.IDENTIFIERS.items():
        if pattern.fullmatch(names.key(column.name)):
            return what
    if column.is_numeric:
        values = column.numbers()
        if len(values) >= 20 and (np.diff(values) == 1).mean() > 0.95:
            return "an id"
        least, most = np.nanmin(values), np.nanmax(values)
        for unit in (1, 1e3, 1e6, 1e9):  # seconds since 1970, or finer, all within three years
            if least > 9e8 * unit and most < min(4e9 * unit, least + 1e8 * unit):
                return "a timestamp"
        return None
    cells = [cell.strip().lower() for cell in column.sample()]
    for what, look in _LOOKS_LIKE.items():
        if np.mean([bool(re.fullmatch(look, cell)) for cell in cells]) > 0.8:
            return what
    return "an id" if len(cells) >= 20 and len(set(cells)) > 0.95 * len(cells) else None


def gives_label_away(name: str, values: Array, is_category: bool, y: Array, benign: int) -> bool:
    """Whether the column is a second label: by its name, or because it restates the label."""
    if names.LABEL.fullmatch(names.key(name)):
        return True
    if len(np.unique(values[:2000])) > limits.CLASSES:
        return False
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) > min(limits.CLASSES, len(y) / 5):
        return False
    met = np.zeros((len(distinct), y.max() + 1), bool)
    met[codes, y] = True
    tells_attacks = not (met[:, benign] & np.delete(met, benign, 1).any(1)).any()
    follows_label = (met.sum(0) <= 1).all()
    return bool(tells_attacks and (follows_label or (is_category and (met.sum(1) == 1).all())))


def predictive_power(values: Array, y: Array) -> float:
    """The accuracy that this feature alone reaches on one half of the rows, learnt on the other."""
    edges = np.unique(values)
    if len(edges) > 256:
        edges = np.unique(np.quantile(values, np.linspace(0, 1, 257), method="lower"))
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    counts = np.tile(np.bincount(y) / (len(y) + 1), (bins.max() + 1, 1))  # breaks ties
    np.add.at(counts, (bins[::2], y[::2]), 1)
    return float(np.mean(counts.argmax(1)[bins[1::2]] == y[1::2]))


def is_category(column: Column) -> bool:
    return not column.is_numeric or bool(_CODES.fullmatch(names.key(column.name)))


def capped(
    categories: list[str], codes: Array, counted: Array | slice
) -> tuple[tuple[str, ...], Array]:
    """Keep the categories that are commonest among the `counted` rows; the rest become one."""
    if len(categories) <= limits.CATEGORIES:
        return tuple(categories), codes
    counts = np.bincount(codes[counted], minlength=len(categories))
    kept = np.sort(np.argsort(-counts, kind="stable")[: limits.CATEGORIES - 1])
    place = np.full(len(categories), len(kept))
    place[kept] = np.arange(len(kept))
    return (*(categories[index] for index in kept), OTHER), place[codes]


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


def with_domain_knowledge(schema: Schema, raw: Array) -> Schema:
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
