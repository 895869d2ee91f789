"""Traffic shaping: pad a flow's packets, slow it down, and derive its CICFlowMeter features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.attacks.judge import Verdict, judge_flows
from core.blocks import map_blocks
from core.data.encoding import Encoder, Rows
from core.data.formats.cicflowmeter import BYTES, DURATION, FLOW_LIMIT, IDLE_AFTER, PACKETS
from core.data.rules.language import Columns
from core.data.rules.validity import Validity
from core.data.schema import Schema
from core.detector import Detector
from core.errors import HardsightError, choose
from core.metrics import share
from core.records import Array

PADDED = {"all": "Every forward packet", "data": "Packets with a payload"}
PADS = (0, 8, 16, 32, 64, 128, 256, 512)
SLOWS = (1.0, 1.5, 2.0, 4.0, 8.0)
MAX_PAD = 1460
MAX_SLOW = 1000
_BLOCK = 4096
_TIMES = (
    DURATION,
    "Fwd IAT Total",
    "Bwd IAT Total",
    *(f"{way} IAT {what}" for way in ("Flow", "Fwd", "Bwd") for what in ("Std", "Max", "Min")),
    *(f"{state} {what}" for state in ("Active", "Idle") for what in ("Mean", "Std", "Max", "Min")),
)


def shape(
    schema: Schema, raw: Array, pad: Array | float, slow: Array | float, every_packet: Array | bool
) -> Array:
    """Flows with `pad` more bytes a forward packet, `slow` times as slow up to the flow limit.

    Unless `every_packet`, only packets with a payload are padded. Arguments may differ by row.
    Bulk, active and idle features are approximate: their thresholds need the packets themselves.
    """
    if not schema.shapeable:
        raise HardsightError("Shaping needs CICFlowMeter features whose relations hold.")
    c = Columns(schema, raw)
    shaped = raw.copy()

    def put(name: str, value: Array) -> None:
        if name in schema.position:
            exact = np.where(value == c[name], value, np.rint(value))
            shaped[:, schema.position[name]] = exact if schema[name].kind == "integer" else value

    def have(*names: str) -> bool:
        return all(name in schema.position for name in names)

    count = c[PACKETS["Fwd"]]
    total = c[BYTES["Fwd"]]
    carrying = c["Fwd Act Data Pkts"]
    padded = np.where(every_packet, count, np.minimum(carrying, count))
    pad = np.where(padded > 0, pad, 0)
    # The sum of squared deviations grows by this when `padded` packets that hold all the bytes do.
    growth = (1 - share(padded, count)) * (2 * pad * total + padded * pad**2)
    spread = c["Fwd Packet Length Std"]
    wider = np.sqrt(spread**2 + share(growth, np.maximum(count - 1, 0)))
    put(BYTES["Fwd"], total + padded * pad)
    put("Fwd Packet Length Std", np.where(growth > 0, wider, spread))
    put("Fwd Packet Length Max", c["Fwd Packet Length Max"] + pad)
    put("Fwd Packet Length Min", c["Fwd Packet Length Min"] + pad * (padded == count))
    # The meter never counts the flow's first packet among those with a payload.
    put("Fwd Act Data Pkts", np.where(pad > 0, np.maximum(carrying, padded - 1), carrying))

    slow = _within_limit(slow, c[DURATION])
    for name in filter(have, _TIMES):
        put(name, c[name] * slow)
    if "cic.no-pause" in schema.rules:
        mean_gap = share(c[DURATION] * slow, c[PACKETS["Fwd"]] + c[PACKETS["Bwd"]] - 1)
        gap = Columns(schema, shaped)["Flow IAT Max"] if have("Flow IAT Max") else np.ceil(mean_gap)
        first_pause = (c["Idle Max"] == 0) & (gap > IDLE_AFTER)
        for name in filter(have, ("Idle Max", "Idle Mean", "Idle Min")):
            put(name, np.where(first_pause, gap, c[name] * slow))
    fuller = np.ones(len(raw))
    if have("Fwd Bytes/Bulk Avg", "Fwd Packet/Bulk Avg"):
        more = pad * c["Fwd Packet/Bulk Avg"]
        fuller += share(more, c["Fwd Bytes/Bulk Avg"])
        put("Fwd Bytes/Bulk Avg", c["Fwd Bytes/Bulk Avg"] + more)
    for name, factor in (("Fwd Bulk Rate Avg", fuller / slow), ("Bwd Bulk Rate Avg", 1 / slow)):
        if have(name):
            put(name, c[name] * factor)
    return Validity(schema, raw).settle(shaped)


def _within_limit(slow: Array | float, duration: Array) -> Array:
    return np.clip(np.minimum(slow, FLOW_LIMIT / np.maximum(duration, 1)), 1, None)


def evasions(
    model: Detector,
    encoder: Encoder,
    source: Rows,
    pads: Sequence[int],
    slows: Sequence[float],
    packets: str,
) -> Array:
    """A mask (pads, slows, rows): which exact shaping gets each flow scored benign."""
    choose(PADDED, packets, "choice of packets")

    def block(part: slice) -> Array:
        rows = source[part]

        def passes(pad: int, slow: float) -> Array:
            raw = shape(encoder.schema, rows.raw, pad, slow, packets == "all")
            return judge_flows(model, encoder, rows, raw).predicted == encoder.schema.benign_index

        return np.array([[passes(pad, slow) for slow in slows] for pad in pads])

    return np.concatenate(map_blocks(block, len(source), _BLOCK), axis=2)


@dataclass(frozen=True, eq=False)
class Shaped:
    verdict: Verdict
    pad: Array  # for each row, what was applied
    slow: Array


def shaping_attack(
    model: Detector, encoder: Encoder, source: Rows, pad: int, slow: float, packets: str = "all"
) -> Shaped:
    """Give each attack flow the cheapest shaping within the limits that evades, else the most."""
    if not 0 <= pad <= MAX_PAD or not 1 <= slow <= MAX_SLOW:
        raise HardsightError(
            f"Padding must be between 0 and {MAX_PAD} bytes, and slow-down between 1 and "
            f"{MAX_SLOW}."
        )
    pads, slows = (
        np.array([*(step for step in steps if step < most), most])
        for steps, most in ((PADS, pad), (SLOWS, slow))
    )
    attacks = source.y != encoder.schema.benign_index
    passes = evasions(model, encoder, source[attacks], list(pads), list(slows), packets)
    # Twice as slow costs as much as 32 bytes; both costs grow by ratio.
    cost = np.log2(1 + pads / 32)[:, None] + np.log2(slows)
    price = np.where(passes, cost[:, :, None], np.inf).reshape(cost.size, -1)
    choice = np.zeros(len(source), int)
    choice[attacks] = np.where(passes.any((0, 1)), price.argmin(0), cost.size - 1)
    durations = Columns(encoder.schema, source.raw)[DURATION]
    chosen = pads[choice // len(slows)], _within_limit(slows[choice % len(slows)], durations)
    raw = shape(encoder.schema, source.raw, *chosen, packets == "all")
    return Shaped(judge_flows(model, encoder, source, raw), *chosen)


def in_words(pad: float, slow: float) -> str:
    """Such as "32 bytes more a packet, twice as slow"."""
    parts = [f"{pad:.0f} bytes more a packet"] if pad else []
    if slow != 1:
        parts.append("twice as slow" if slow == 2 else f"{slow:.3g} times as slow")
    return ", ".join(parts) or "no change"
