"""Flows as packets, a sender who changes them, and CICFlowMeter's pauses and bulks."""

from typing import NamedTuple

import numpy as np

from tests.made_up import meter


class Flow(NamedTuple):
    times: np.ndarray  # microseconds
    payloads: np.ndarray
    forward: np.ndarray


def random_flow(random):
    """Gaps from microseconds to pauses, and payloads from none to a full segment."""
    count = random.integers(2, 16)
    gaps = np.ceil(10 ** random.uniform(0, random.choice([4, 6.3, 6.9]), count - 1))
    payloads = random.integers(1, random.choice([60, 1200, 1461]), count)
    payloads *= random.random(count) < random.choice([0.0, 0.6, 0.6, 1.0])
    payloads[0] *= payloads.all()  # a handshake, unless every packet has a payload
    forward = np.append(True, random.random(count - 1) < random.choice([0.2, 0.6, 1.0]))
    return Flow(np.append(0, np.cumsum(gaps)).astype(int), payloads, forward)


def changed_evenly(flow, pad_data=0, pad_empty=0, slow=1, extra=0, extra_size=0):
    """As the attack changes a flow. Added packets come right behind the first."""
    padding = np.where(flow.payloads > 0, pad_data, pad_empty) * flow.forward
    return Flow(
        np.insert(np.rint(flow.times * slow).astype(int), [1] * int(extra), 0),
        np.insert(flow.payloads + padding.astype(int), [1] * int(extra), extra_size),
        np.insert(flow.forward, [1] * int(extra), True),
    )


def changed_anyhow(flow, random, pad, slow, extra):
    """Each packet and gap by its own amount, often none or the most, within 120 s."""

    def shares(count):
        return np.clip(random.uniform(-1, 2, count) + random.choice([-2, 0, 0, 2]), 0, 1)

    gaps = np.diff(flow.times)
    delays = gaps * (slow - 1) * shares(len(gaps))
    delays *= min(1, max(120e6 - gaps.sum(), 0) / max(delays.sum(), 1))
    times = np.append(0, np.cumsum(gaps + delays.astype(int)))
    padding = (pad * shares(len(times))).astype(int) * flow.forward
    added = int(extra * shares(1)[0])
    when = np.sort((times[-1] * shares(added)).astype(int))
    places = np.maximum(np.searchsorted(times, when), 1)
    return Flow(
        np.insert(times, places, when),
        np.insert(np.minimum(flow.payloads + padding, 1460), places, pad * shares(added)),
        np.insert(flow.forward, places, True),
    )


def full_meter(flow):
    """`meter`, with the pauses, bulks and header lengths of the fork of 2022, for TCP."""
    found = meter(*flow)
    gaps = np.diff(flow.times)
    pauses = np.flatnonzero(gaps > 5e6)
    stretches = flow.times[pauses] - flow.times[np.append(0, pauses + 1)[:-1]]
    for state, values in (("Idle", gaps[pauses]), ("Active", stretches[stretches > 0])):
        values = values if len(values) else np.zeros(1)
        found |= {
            f"{state} Mean": values.mean(),
            f"{state} Std": values.std(ddof=1) if len(values) > 1 else 0.0,
            f"{state} Max": values.max(),
            f"{state} Min": values.min(),
        }
    data = np.flatnonzero(flow.payloads)
    breaks = (np.diff(flow.times[data]) > 1e6) | np.diff(flow.forward[data])
    runs = [run for run in np.split(data, np.flatnonzero(breaks) + 1) if len(run) >= 4]
    for way, forward in (("Fwd", True), ("Bwd", False)):
        bulks = [run for run in runs if flow.forward[run[0]] == forward]
        size = sum(flow.payloads[run].sum() for run in bulks)
        time = sum(np.ptp(flow.times[run]) for run in bulks)
        found |= {
            f"{way} Bytes/Bulk Avg": size // max(len(bulks), 1),
            f"{way} Packet/Bulk Avg": sum(map(len, bulks)) // max(len(bulks), 1),
            f"{way} Bulk Rate Avg": int(1e6 * size / time) if time else 0,
            f"{way} Header Length": 20 * (flow.forward == forward).sum(),
        }
    return found
