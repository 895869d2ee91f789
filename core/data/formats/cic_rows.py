"""What CICFlowMeter's rows tell that their names do not: which meter wrote them, in what unit."""

import numpy as np

from core.data.formats import cic_meters
from core.data.formats.cicflowmeter import BYTES, DURATION, FEATURES, PACKETS, RULES
from core.data.rules.fitting import share_obeying
from core.data.rules.formulas import rule_of
from core.data.rules.language import Columns, Rule
from core.data.schema import Schema
from core.records import Array

_HOLDS = 0.995
_RULES = {rule.targets[0]: rule for rule in RULES if rule.derives}
_TELLING = ("Subflow Fwd Bytes", "Packet Length Mean")
_RATES = {"Flow Packets/s": PACKETS, "Flow Bytes/s": BYTES}
_SHAPING_NEEDS = (
    DURATION,
    *PACKETS.values(),
    *BYTES.values(),
    *(f"Fwd Packet Length {what}" for what in ("Std", "Max", "Min")),
    "Fwd Act Data Pkts",
)


def meter_of(schema: Schema, raw: Array) -> str:
    """The name of the meter whose formulas the rows obey; empty if they cannot tell."""

    def holds(rule: Rule) -> bool | None:
        found = share_obeying(rule, schema, raw)
        return None if found is None else found >= _HOLDS

    subflow, mean = (holds(_RULES[name]) for name in _TELLING)
    if subflow is False and mean:
        pooled = holds(_RULES["Packet Length Variance"])
        if pooled is False and holds(rule_of(cic_meters.POPULATION_VARIANCE)):
            return cic_meters.PYTHON.name
        return cic_meters.CORRECTED_2023.name
    if False in (subflow, mean):
        return cic_meters.ORIGINAL.name
    return cic_meters.CORRECTED.name if subflow or mean else ""


def could_have_written(meter: str, schema: Schema) -> bool:
    """Whether the meter has the formulas of the rows that the schema was made from."""
    obeyed = {
        cic_meters.CORRECTED.name: _TELLING,
        cic_meters.ORIGINAL.name: (),
    }.get(meter, _TELLING[1:])
    telling = [name for name in _TELLING if name in schema.position]
    return all((name in obeyed) == (_RULES[name].name in schema.rules) for name in telling)


def is_shapeable(schema: Schema, raw: Array) -> bool:
    """Whether a sender's levers can be applied to the rows. The Python port's spreads differ."""
    own_sizes = [
        share_obeying(_RULES[name], schema, raw) or 0.0
        for name in ("Fwd Packet Length Mean", "Fwd Segment Size Avg")
        if name in schema.position
    ]
    return (
        all(
            name in schema.position and schema[name].kind != "categorical"
            for name in _SHAPING_NEEDS
        )
        and min(own_sizes, default=1) >= _HOLDS
        and meter_of(schema, raw) != cic_meters.PYTHON.name
    )


def counts_microseconds(schema: Schema) -> bool:
    """Whether the schema's times are known to be a CICFlowMeter's microseconds."""
    return DURATION in schema.position and schema[DURATION].kind == "integer"


def to_microseconds(schema: Schema, raw: Array) -> bool:
    """Convert the rows' times, in place, if they are seconds, as the Python port's are."""
    if not _in_seconds(schema, raw):
        return False
    for name, index in schema.position.items():
        if name in FEATURES and FEATURES[name].unit == "µs":
            scaled = 1e6 * raw[:, index]
            raw[:, index] = np.rint(scaled) if FEATURES[name].kind == "integer" else scaled
    return True


def _in_seconds(schema: Schema, raw: Array) -> bool:
    """By a rate, which is per second either way; failing that, by fractions of a microsecond."""
    if DURATION not in schema.position:
        return False
    columns = Columns(schema, raw)
    duration = columns[DURATION]
    for rate, totals in _RATES.items():
        if {rate, *totals.values()} <= schema.position.keys():
            total = columns[totals["Fwd"]] + columns[totals["Bwd"]]
            telling = (duration > 0) & (total > 0) & (columns[rate] > 0)
            if telling.any():
                return bool(
                    np.median(columns[rate][telling] * duration[telling] / total[telling]) < 1000
                )
    return bool((duration[np.isfinite(duration)] % 1).any())
