"""The CICFlowMeters as formats: what all of their rows obey, and where their formulas differ."""

from dataclasses import replace

from core.data.formats.cicflowmeter import (
    BYTES,
    COUNT,
    FEATURES,
    IDLE_AFTER,
    NEWER_FEATURES,
    PACKETS,
    RULES,
    SENDER,
)
from core.data.formats.declaration import (
    ADDRESS,
    ID,
    SOURCE_PORT,
    TIME,
    Format,
    in_proportion,
    relation,
    spread_fits,
)
from core.data.schema import Relation

_SPREAD = ("Min", "Max", "Std")
_MEAN = f"({{{BYTES['Fwd']}}} + {{{BYTES['Bwd']}}}) / {COUNT['Flow']}"
_PAUSE = "A gap over 5 s is a pause, and the longest is Idle Max"
_ORDER = "The mean lies between the smallest and the largest"
_NEEDS_PAUSE = "Only a flow with a pause has Active and Idle"


def _ordered(family: str) -> list[Relation]:
    return [
        *spread_fits(f"{family} *", _SPREAD),
        relation(f"{{{family} Mean}} <= {{{family} Max}}", _ORDER),
        relation(f"{{{family} Min}} <= floor({{{family} Mean}})", _ORDER),
    ]


def _subflow(way: str) -> list[Relation]:
    """The row does not hold the number of subflows, but it gives it away."""
    mean, size = f"{{Subflow {way} Bytes}}", f"{{{BYTES[way]}}}"
    text = "Subflow bytes are bytes over the number of subflows"
    return [
        relation(f"{mean} = {size}", "Subflow bytes are all of the bytes"),
        relation(f"{mean} = {size} / was(floor({size} / {mean}))", text),
    ]


def _around_written_mean(way: str) -> list[Relation]:
    """A mean gap that did not move stays as the file rounded it, a little off its formula."""
    time = "{Flow Duration}" if way == "Flow" else f"{{{way} IAT Total}}"
    exact = f"({time} / max({COUNT[way]} - 1, 0))"
    moved = f"({exact} < was({exact})) + ({exact} > was({exact}))"
    mean = f"was({{{way} IAT Mean}})"
    return [
        relation(f"{{{way} IAT Min}} <= where({moved}, inf, floor({mean}))", _ORDER),
        relation(f"{{{way} IAT Max}} >= where({moved}, 0, ceil({mean}))", _ORDER),
    ]


def _squares(way: str) -> str:
    own = f"({{{BYTES[way]}}} / {COUNT[way]} - {_MEAN})"
    spread = f"{{{way} Packet Length Std}}"
    return f"{COUNT[way]} * ({spread} * {spread} + {own} * {own})"


_VARIANCE = f"({_squares('Fwd')} + {_squares('Bwd')}) / {COUNT['Flow']}"
_FROM_WAYS = "Overall sizes follow from the two directions"
# The Python port pools without Bessel's correction.
POPULATION_VARIANCE = relation(f"{{Packet Length Variance}} = {_VARIANCE}", _FROM_WAYS, 1e-5)
_LONGEST_PAUSE = f"where({{Flow IAT Max}} > {IDLE_AFTER}, {{Flow IAT Max}}, 0)"
_SMALLEST = "{Fwd Packet Length Min}"
_SMALLEST = f"where({COUNT['Bwd']} > 0, min({_SMALLEST}, {{Bwd Packet Length Min}}), {_SMALLEST})"
_LARGEST = "max({Fwd Packet Length Max}, {Bwd Packet Length Max})"
_RANGE = f"({_LARGEST} - {_SMALLEST})"
_PAUSES = (
    relation(f"{{Flow IAT Max}} <= where({{Idle Max}} > 0, inf, {IDLE_AFTER})", _PAUSE),
    relation(
        "{Flow IAT Max} <= max({Flow Duration} - was({Active Max}), was({Flow IAT Max}))",
        "The longest pause and the longest activity both fit in the flow",
        tolerance=0.0,
    ),
    relation(f"{{Idle Max}} = {_LONGEST_PAUSE}", _PAUSE),
)
# The original meter misses some pauses.
NOTED_PAUSES = relation(f"{{Idle Max}} = where(was({{Idle Max}}) > 0, {_LONGEST_PAUSE}, 0)", _PAUSE)
_ORDERS = (
    relation("{Idle Max} <= {Flow IAT Max}", "No pause is longer than the largest gap"),
    relation(
        f"{{Idle Min}} >= where({{Idle Max}} > 0, {IDLE_AFTER + 1}, 0)", "A pause is over 5 s"
    ),
    relation(
        "{Active Max} <= where({Idle Max} > 0, {Flow Duration} - {Idle Max}, 0)", _NEEDS_PAUSE
    ),
    *_ordered("Idle"),
    *_ordered("Active"),
    *(r for way in PACKETS for r in spread_fits(f"{way} Packet Length *", _SPREAD, COUNT[way])),
    *(r for way, n in COUNT.items() for r in spread_fits(f"{way} IAT *", _SPREAD, f"{n} - 1")),
    *(
        relation(
            f"{{Flow IAT Min}} <= where({COUNT[way]} > 1, {{{way} IAT Min}}, inf)",
            "No gap in one direction is below the smallest gap",
        )
        for way in PACKETS
    ),
)
SHARED = (*_PAUSES, *_ORDERS)  # these hold whichever meter wrote the rows
# Each stands in for the rule of the 2022 fork, in rows that do not obey that.
_OTHERS = (
    *_subflow("Fwd"),
    *_subflow("Bwd"),
    relation(f"{{Down/Up Ratio}} = floor({COUNT['Bwd']} / {COUNT['Fwd']})"),
    # The original meter counts the first packet twice, whose size the row does not hold.
    in_proportion(
        "Packet Length Mean", _MEAN, "Mean length follows bytes over packets", (_SMALLEST, _LARGEST)
    ),
    relation(
        f"{{Average Packet Size}} = {{Packet Length Mean}} * (1 + 1 / {COUNT['Flow']})",
        "The average size counts one packet fewer than the mean length",
        1e-5,
    ),
    POPULATION_VARIANCE,
    in_proportion("Packet Length Variance", _VARIANCE, _FROM_WAYS, ("0", f"{_RANGE} * {_RANGE}")),
    relation("{Packet Length Std} = sqrt({Packet Length Variance})", tolerance=1e-5),
)
CORRECTED = Format(
    "corrected",
    "CICFlowMeter, the corrected fork of 2022",
    (*FEATURES.values(), *NEWER_FEATURES),
    telling="|".join(FEATURES),
    least=12,
    left_out={"Flow ID": ID, "Src IP|Dst IP": ADDRESS, "Src Port": SOURCE_PORT, "Timestamp": TIME},
    relations=(
        *_PAUSES,
        NOTED_PAUSES,
        *_ORDERS,
        *(each for way in COUNT for each in _around_written_mean(way)),
        *_OTHERS,
    ),
    rules=RULES,
    sender=SENDER,
)
ORIGINAL = replace(CORRECTED, name="original", title="CICFlowMeter, the original")
CORRECTED_2023 = replace(
    CORRECTED, name="corrected-2023", title="CICFlowMeter, the corrected fork since July 2023"
)
PYTHON = replace(CORRECTED, name="python", title="CICFlowMeter, the Python port")
METERS = (CORRECTED, ORIGINAL, CORRECTED_2023, PYTHON)
