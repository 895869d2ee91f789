"""A sender of the demo's flows, written apart from the levers."""

import numpy as np

from core.data.builtin.demo import SCHEMA


def shaped_by_hand(raw, pad=0, slow=1, ttl=None, window=None, extra=0):
    flows = dict(zip(SCHEMA.names, raw.T.copy(), strict=True))
    room = np.floor(1460 - flows["bytes_out"] / flows["packets_out"])
    flows["bytes_out"] += flows["packets_out"] * np.clip(room, 0, pad)
    flows["packets_out"] += extra
    flows["duration"] = np.floor(flows["duration"] * slow)
    flows["packet_size"] = flows["bytes_out"] / flows["packets_out"]
    flows["packet_rate"] = 1000 * flows["packets_out"] / flows["duration"]
    for name, value in (("ttl", ttl), ("window_size", window)):
        if value is not None:
            flows[name][:] = value
    return np.column_stack(list(flows.values()))
