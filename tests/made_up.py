"""Made-up models, flows and files."""

from itertools import pairwise

import numpy as np
import pandas as pd

from core.data.dataset import Flows
from core.data.encoding import Encoder
from core.data.schema import Feature, Schema
from core.models.network import Network


def random_network(sizes, seed, scale=1.0):
    random = np.random.default_rng(seed)
    return Network(
        tuple(
            (
                (scale * 2 * random.normal(size=(a, b)) / a**0.5).astype("f4"),
                (0.1 * scale * random.normal(size=b)).astype("f4"),
            )
            for a, b in pairwise(sizes)
        )
    )


def cube(model, count=200, seed=0):
    """An encoder for which raw and encoded values are the same, and rows labelled by `model`.

    The last feature is a category of two values, so the last two columns are one-hot.
    """
    columns, classes = len(model.layers[0][0]), len(model.layers[-1][1])
    features = [Feature(f"f{i}", high=1.0, control="free") for i in range(columns - 2)]
    features.append(Feature("kind", "categorical", categories=("a", "b")))
    schema = Schema(tuple(features), tuple(f"c{i}" for i in range(classes)), "c0")
    encoder = Encoder.fit(schema, np.repeat([[0.0], [1.0]], columns - 1, 1), "min-max")
    raw = np.random.default_rng(seed).random((count, columns - 1))
    raw[:, -1] = raw[:, -1].round()
    return encoder, encoder.rows(Flows(raw, model.scores(encoder.inputs(raw)).argmax(1)))


def margin_bounds(model, threat, rows, epsilon):
    """The interval bounds, the forward ones, then the linear ones."""
    box = threat.box(rows, epsilon)
    return [prover.margin_bounds(rows.x, box, rows.y) for prover in model.provers()]


def exact_margins(model, rows, epsilon, width):
    """For a linear model: the least that each row's own logit can lead each other by."""
    [(weights, bias)] = model.layers
    slopes = (weights.T[rows.y][:, None] - weights.T).astype(float)
    reach = epsilon * (np.arange(rows.x.shape[1]) < width)
    low, high = (np.clip(rows.x + side * reach, 0, 1)[:, None] for side in (-1, 1))
    leads = np.minimum(slopes * low, slopes * high).sum(2) + bias[rows.y][:, None] - bias
    return np.where(np.eye(len(bias), dtype=bool)[rows.y], np.inf, leads)


def random_packets(random, size=200, gap=50_000):
    """A flow as arrays of times in microseconds, payloads, and whether each packet is forward."""
    count = random.integers(3, 25)
    forward = np.append(True, random.random(count - 1) < 0.6)
    payloads = random.integers(1, size, count) * (random.random(count) < 0.6)
    payloads[0] = 0  # a handshake
    return np.cumsum(2 * random.integers(1, gap, count)), payloads, forward


def meter(times, payloads, forward):
    """CICFlowMeter's features of one flow, computed from its packets."""

    def statistics(prefix, values):
        values = values if len(values) else np.zeros(1)
        spread = values.std(ddof=1) if len(values) > 1 else 0.0
        return {
            f"{prefix} Mean": values.mean(),
            f"{prefix} Std": spread,
            f"{prefix} Max": values.max(),
            f"{prefix} Min": values.min(),
        }

    duration = times[-1] - times[0]
    found = {
        "Dst Port": 80,
        "Flow Duration": duration,
        "Total Fwd Packet": forward.sum(),
        "Total Bwd packets": (~forward).sum(),
        "Flow Bytes/s": 1e6 * payloads.sum() / duration,
        "Flow Packets/s": 1e6 * len(times) / duration,
        "Packet Length Variance": payloads.var(ddof=1),
        "Average Packet Size": payloads.mean(),
        "Down/Up Ratio": (~forward).sum() / forward.sum(),
        "Fwd Act Data Pkts": (payloads[1:][forward[1:]] > 0).sum(),
        **statistics("Flow IAT", np.diff(times)),
        **statistics("Packet Length", payloads),
    }
    for way, own in (("Fwd", forward), ("Bwd", ~forward)):
        found |= statistics(f"{way} Packet Length", payloads[own]) | statistics(
            f"{way} IAT", np.diff(times[own])
        )
        found |= {
            f"Total Length of {way} Packet": payloads[own].sum(),
            f"{way} IAT Total": np.diff(times[own]).sum(),
            f"{way} Packets/s": 1e6 * own.sum() / duration,
            f"{way} Segment Size Avg": found[f"{way} Packet Length Mean"],
            f"Subflow {way} Bytes": payloads[own].sum() // len(times),
        }
    return found


def metered_table(count=400, seed=0):
    """Flows of three classes with CICFlowMeter's columns."""
    random, kinds = (
        np.random.default_rng(seed),
        {"BENIGN": (900, 400_000), "Flood": (60, 300), "Slow": (30, 900_000)},
    )
    return pd.DataFrame(
        {**meter(*random_packets(random, *kinds[label])), "Label": label}
        for label in random.choice(list(kinds), count)
    )


def random_settings(shaper, seed=0):
    """For each source row, some of the dials turned: a field to what another row holds."""
    random = np.random.default_rng(seed)
    settings = shaper.neutral.copy()
    for dial, column in zip(shaper.dials, settings.T, strict=True):
        turned = random.random(len(column)) < 0.6
        column[turned] = random.choice(dial.values or column.copy(), turned.sum())
    return settings


def sensor_table(count=300, seed=0):
    """An export of the kind that a user brings."""
    random = np.random.default_rng(seed)
    label = random.choice(["Normal", "Scan", "Déni de service"], count, p=[0.6, 0.25, 0.15])
    attack = label != "Normal"
    return pd.DataFrame(
        {
            "timestamp": pd.date_range("2024-03-01", periods=count, freq="min").astype(str),
            "src_ip": [f"192.0.2.{host}" for host in random.integers(1, 20, count)],
            "src_port": random.integers(1024, 65535, count),
            "proto": random.choice(["tcp", "udp"], count),
            "duration": random.lognormal(-2.0 * attack, 1).round(4),
            "bytes": np.ceil(random.lognormal(8 - 2.0 * (label == "Scan"), 1)).astype(int),
            "packets": random.poisson(8 + 6 * (label == "Déni de service")),
            "label": label,
        }
    )
