"""What real flows obey, written from each tool's definitions and apart from Hardsight's rules.

Each function maps a table to {statement: the rows that obey it}.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from core.attacks.catalog import AttackSettings, run_attack
from core.attacks.counterfactuals import find_counterfactuals
from core.attacks.threats import Threat
from core.data.encoding import Encoder
from core.data.formats.cicflowmeter import FEATURES
from core.data.shaping.levers import ATTACKERS
from core.data.shaping.shaper import Shaper, has_levers
from core.models.network import Network
from tests.made_up import random_network, random_settings


def same(found, expected, slack=0.0):
    return np.isclose(found, expected, rtol=1e-4, atol=1e-4 + slack)


def at_most(small, large):
    return np.asarray(small <= large + 1e-4 * np.abs(large) + 1e-4)


def per(top, bottom):
    return (top / bottom.where(bottom != 0)).fillna(0)


def cicflowmeter(t):
    t = t.reindex(columns=FEATURES)  # nothing holds of a column that the table lacks
    packets = {"Fwd": t["Total Fwd Packet"], "Bwd": t["Total Bwd packets"]}
    sizes = {way: t[f"Total Length of {way} Packet"] for way in packets}
    count, size, duration = sum(packets.values()), sum(sizes.values()), t["Flow Duration"]
    paused = (t["Flow IAT Max"] > 5e6) & t["Idle Max"].notna()
    found = {
        "byte rate": same(t["Flow Bytes/s"], 1e6 * per(size, duration)),
        "packet rate": same(t["Flow Packets/s"], 1e6 * per(count, duration)),
        "mean gap": same(t["Flow IAT Mean"], per(duration, count - 1)),
        "variance": same(t["Packet Length Variance"], t["Packet Length Std"] ** 2),
        "idle is 0 or over 5 s": (t["Idle Min"] > 5e6) | (t["Idle Max"] == 0),
        "idle is within the flow": at_most(t["Idle Max"], duration),
        "the longest pause is the largest gap": ~paused | same(t["Idle Max"], t["Flow IAT Max"]),
        "active needs idle": (t["Idle Max"] > 0) | (t["Active Max"] == 0),
        "gaps are within the flow": at_most(t["Flow IAT Max"], duration),
    }
    for way, n in packets.items():
        found |= {
            f"{way} mean length": same(t[f"{way} Packet Length Mean"], per(sizes[way], n)),
            f"{way} mean gap": same(t[f"{way} IAT Mean"], per(t[f"{way} IAT Total"], n - 1)),
            f"{way} needs two for a gap": (n > 1) | (t[f"{way} IAT Total"] == 0),
            f"{way} needs two for a spread": (n > 1) | (t[f"{way} Packet Length Std"] == 0),
            f"{way} needs two gaps for a spread": (n > 2) | (t[f"{way} IAT Std"] == 0),
        }
    lengths = ("Fwd Packet Length", "Bwd Packet Length", "Packet Length")
    for family in (*lengths, "Flow IAT", "Fwd IAT", "Bwd IAT", "Idle", "Active"):
        low, mean, high, spread = (t[f"{family} {what}"] for what in ("Min", "Mean", "Max", "Std"))
        found[f"{family} is in order"] = at_most(low, mean) & at_most(mean, high)
        found[f"{family} spread"] = at_most(spread, high - low)
    return found


def unsw_nb15(t):
    n = t["spkts"]
    return {
        "rate": same(t["rate"], per(n + t["dpkts"] - 1, t["dur"]), 1e-3 * t["rate"]),
        "smean": same(t["smean"], per(t["sbytes"], n), 1),
        "dmean": same(t["dmean"], per(t["dbytes"], t["dpkts"]), 1),
        "sload": same(
            t["sload"], 8 * per(per(t["sbytes"], n) * (n - 1), t["dur"]), per(9, t["dur"])
        ),
        "tcprtt": same(t["tcprtt"], t["synack"] + t["ackdat"]),
        "losses are packets": at_most(t["sloss"], n),
        "a packet has a header": at_most(20 * n, t["sbytes"]),
    }


def zeek(t):
    return {
        f"{side} {statement}": holds
        for side in ("orig", "resp")
        for statement, holds in {
            "payload is in IP": at_most(t[f"{side}_bytes"], t[f"{side}_ip_bytes"]),
            "headers": at_most(20 * t[f"{side}_pkts"], t[f"{side}_ip_bytes"]),
            "bytes need packets": (t[f"{side}_pkts"] > 0) | (t[f"{side}_ip_bytes"] == 0),
        }.items()
    }


def nfstream(t):
    found = {"total": t["bidirectional_bytes"] == t["src2dst_bytes"] + t["dst2src_bytes"]}
    for way in ("src2dst", "dst2src", "bidirectional"):
        n = t[f"{way}_packets"]
        means = {"ps": per(t[f"{way}_bytes"], n), "piat_ms": per(t[f"{way}_duration_ms"], n - 1)}
        for what, expected in means.items():
            low, mean, high = (t[f"{way}_{each}_{what}"] for each in ("min", "mean", "max"))
            found[f"{way} mean {what}"] = same(mean, expected)
            found[f"{way} {what} is in order"] = at_most(low, mean) & at_most(mean, high)
    return found


def nsl_kdd(t):
    return {
        "errors are of one kind": at_most(t["serror_rate"] + t["rerror_rate"], 1.01),
        "rates": (t.filter(like="_rate") >= 0).all(axis=1)
        & (t.filter(like="_rate") <= 1).all(axis=1),
        "counts": (t["count"] <= 511) & (t["dst_host_count"] <= 255),
    }


def newly_broken(identities, schema, source, changed):
    """For each statement, how many changed rows break it although their source obeyed."""
    before, after = (
        identities(pd.DataFrame(raw, columns=schema.names)) for raw in (source, changed)
    )
    counts = {name: int((before[name] & ~np.asarray(after[name])).sum()) for name in before}
    return {name: count for name, count in counts.items() if count}


def changed_rows(dataset, count=1500):
    """(what changed them, source rows, changed rows), for each change that claims validity."""
    encoder = Encoder.fit(dataset.schema, dataset.train.raw, "log")
    rows = encoder.rows(dataset.test[:: 1 + len(dataset.test) // count])
    network = random_network([len(encoder.columns), 16, len(dataset.schema.classes)], 0, 2.0)
    *hidden, (weights, bias) = network.layers
    model = Network((*hidden, (weights, bias - np.median(network.scores(rows), 0))))  # undecided
    rows = replace(rows, y=model.scores(rows).argmax(1))
    for epsilon in (0.02, 0.3):
        settings = AttackSettings("pgd", epsilon)
        verdict = run_attack(settings, model, Threat("realistic", encoder), rows)
        yield f"pgd {epsilon}", rows.raw, verdict.raw
    yield "counterfactuals", rows.raw, find_counterfactuals(model, encoder, rows, 3).raw
    if has_levers(dataset.schema):
        shaper = Shaper(dataset.schema, ATTACKERS["unlimited"], rows.raw, rows.y)
        yield "shaping", rows.raw, shaper.shape(random_settings(shaper), np.arange(len(rows)))
