"""Shaped rows and reaches, against meters that were given the changed packets."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.data.importing.gathering import gather
from core.data.importing.inference import numeric_feature, understood
from core.data.schema import Schema
from core.data.shaping.levers import ATTACKERS, Levers
from core.data.shaping.shaper import Shaper, directions
from tests.made_up import random_settings
from tests.made_up_meter import Flow, changed_anyhow, changed_evenly, full_meter, random_flow
from tests.made_up_traffic import START, pcap, udp_frame

STANDARD = ATTACKERS["standard"]
UNSETTLED = "Active|Idle (Mean|Std|Min)|Bulk"


def schema_of(table):
    features = (numeric_feature(name, table[name].to_numpy(float)) for name in table)
    plain = Schema(tuple(features), ("normal", "attack"), "normal")
    return understood(plain, table.to_numpy(float), list(table))[0]


def shaper_of(table, levers, schema=None):
    return Shaper(
        schema or schema_of(table), levers, table.to_numpy(float), np.ones(len(table), int)
    )


def shaped(shaper, **turned):
    chosen = shaper.neutral.copy()
    for name, value in turned.items():
        chosen[:, [dial.name for dial in shaper.dials].index(name)] = value
    raw = shaper.shape(chosen, np.arange(len(chosen)))
    return pd.DataFrame(raw, columns=shaper.schema.names)


def outside(shaper, table):
    """The columns in which some row leaves its reach."""
    low, high = shaper.reach
    raw = table.to_numpy(float)
    spare = 1e-9 * np.abs(raw)
    return list(table.columns[~((raw >= low - spare) & (raw <= high + spare)).all(0)])


def differing(ours, theirs, unsettled="^$", atol=1e-3):
    names = ours.columns[~np.isclose(ours, theirs, rtol=1e-6, atol=atol).all(0)]
    return [name for name in names if not re.search(unsettled, name)]


def metered(flows):
    return pd.DataFrame(map(full_meter, flows))


def evenly(shaper, flows, chosen):
    """The flows, changed as the settings say."""
    applied = shaper.clipped(chosen, np.arange(len(flows)))
    known = [d.name for d in shaper.dials if d.feature is None and d.name != "order"]
    for flow, row in zip(flows, applied, strict=True):
        yield changed_evenly(flow, **dict(zip(known, row, strict=False)))


@pytest.fixture(scope="module")
def flows():
    random = np.random.default_rng(0)
    return [random_flow(random) for _ in range(250)]


@pytest.fixture(scope="module")
def table(flows):
    return metered(flows)


@pytest.fixture(scope="module")
def schema(table):
    return schema_of(table)


@pytest.mark.parametrize(
    ("meter", "unsettled"),
    [
        ("original", "|Subflow|^Packet Length (Mean|Std|Variance)|Average"),
        ("corrected-2022", ""),
        ("corrected-2024", "|Subflow"),
    ],
)
def test_what_the_real_meters_wrote_is_in_reach_and_is_our_row(meter, unsettled):
    folder = Path(os.environ["HARDSIGHT_DATA"]) / "meter"
    if not folder.is_dir():
        pytest.skip("needs the real meters' rows in HARDSIGHT_DATA/meter")
    rows = pd.read_csv(folder / f"{meter}.csv.gz").drop(columns=["flow", "Protocol"])
    variants = {name: part.drop(columns="variant") for name, part in rows.groupby("variant")}
    shaper = shaper_of(variants["original"], STANDARD)
    for name in ("uniform", "uneven", "extra"):
        assert outside(shaper, variants[name]) == [], name
    assert outside(shaper_of(variants["original"], ATTACKERS["light"]), variants["uniform"])
    ours = shaped(shaper, pad_data=256, slow=4)
    assert differing(ours, variants["uniform"], UNSETTLED + unsettled) == []


@pytest.mark.parametrize(
    "levers",
    [*ATTACKERS.values(), Levers(pad=100), Levers(slow=3), Levers(extra=2)],
    ids=[*ATTACKERS, "pad", "slow", "extra"],
)
def test_any_change_of_the_packets_is_in_reach(flows, table, schema, levers):
    random = np.random.default_rng(1)
    amounts = np.minimum(levers.amounts, (1460, 5000, 40))
    changed = metered(changed_anyhow(flow, random, *amounts) for flow in flows)
    assert outside(shaper_of(table, levers, schema), changed) == []


def test_the_attacks_row_is_what_the_meter_writes_for_its_packets(flows, table, schema):
    shaper = shaper_of(table, STANDARD, schema)
    chosen = random_settings(shaper)
    chosen[:, 1] = np.minimum(chosen[:, 1], chosen[:, 0])  # else the smallest is not settled
    chosen[:, 2] = np.ceil(chosen[:, 2])
    chosen[table["Flow Duration"] > 30e6, 2] = 1
    chosen[table["Fwd Packet Length Max"] > 1200, :2] = 0
    ours = pd.DataFrame(shaper.shape(chosen, np.arange(len(flows))), columns=table.columns)
    assert (ours != table).any(axis=1).mean() > 0.8
    assert differing(ours, metered(evenly(shaper, flows, chosen)), UNSETTLED) == []


@settings(max_examples=60)
@given(
    packets=st.lists(
        st.tuples(
            st.integers(1, 2000) | st.integers(900_000, 9_000_000),
            st.sampled_from([0, 1, 1460]) | st.integers(0, 1460),
            st.booleans(),
        ),
        min_size=1,
        max_size=10,
    ),
    amounts=st.tuples(
        st.sampled_from([0, 1, 256, 1460]), st.sampled_from([1, 1.5, 40]), st.integers(0, 9)
    ),
    seed=st.integers(0, 999),
)
def test_any_flow_stays_in_reach_and_its_shaped_rows_are_valid(schema, packets, amounts, seed):
    gaps, payloads, forward = map(np.array, zip((0, 0, True), *packets, strict=True))
    flow = Flow(np.cumsum(gaps), payloads, forward)
    random = np.random.default_rng(seed)
    shaper = shaper_of(metered([flow]).iloc[[0] * 4], Levers(*amounts), schema)
    assert outside(shaper, metered(changed_anyhow(flow, random, *amounts) for _ in range(4))) == []
    assert shaper.validity.valid(shaper.shape(random_settings(shaper, seed), np.arange(4))).all()


@pytest.mark.parametrize(
    ("gaps", "order"),
    [((2e6, 300, 500), 0), ((300, 500, 2e6), 1), ((400, 2e6, 400), 0.5), ((3e6, 2e6), 1)],
)
def test_slowing_makes_the_pauses_of_that_order_of_packets(schema, gaps, order):
    count = len(gaps) + 1
    flow = Flow(np.cumsum([0, *gaps]), np.zeros(count, int), np.ones(count, bool))
    ours = shaped(shaper_of(metered([flow]), STANDARD, schema), slow=4, order=order)
    assert ours["Idle Max"][0] == 4 * max(gaps)
    assert differing(ours, metered([changed_evenly(flow, slow=4)])) == []


@pytest.mark.parametrize(("slow", "packets"), [(2, 4), (4, 0)])
def test_slowing_breaks_a_bulk(schema, slow, packets):
    flow = Flow(400_000 * np.arange(5), np.array([0, 90, 90, 90, 90]), np.ones(5, bool))
    ours = shaped(shaper_of(metered([flow]), STANDARD, schema), slow=slow, pad_data=30)
    assert ours["Fwd Packet/Bulk Avg"][0] == packets
    assert differing(ours, metered([changed_evenly(flow, 30, slow=slow)]), atol=1) == []


def test_padding_and_slowing_stop_at_the_segment_and_the_meters_limit(table, schema):
    shaper = shaper_of(table, ATTACKERS["unlimited"], schema)
    ours = shaped(shaper, pad_data=9999, pad_empty=9999, slow=1e9)
    assert set(ours["Fwd Packet Length Max"]) == {1460}
    assert (
        ours["Flow Duration"].tolist() == np.minimum(1000 * table["Flow Duration"], 120e6).tolist()
    )


def test_details_do_nothing_alone(table, schema):
    assert shaped(shaper_of(table, STANDARD, schema), extra_size=99, order=1).equals(table * 1.0)


def test_settings_towards_a_shaped_row_give_it_back(table, schema):
    shaper = shaper_of(table, STANDARD, schema)
    goal = shaped(shaper, pad_data=40, slow=2, extra=3)
    index = np.arange(len(table))[::-1]
    again = shaper.shape(shaper.settings_towards(goal.to_numpy()[index], index), index)
    assert differing(goal.iloc[index], again) == []


def test_one_way_features_stay_one_way(table, schema):
    def ways(levers):
        found = directions(schema, levers, table.to_numpy(float), np.ones(len(table), int))
        return dict(zip(schema.names, zip(*found, strict=True), strict=True))

    found = ways(STANDARD)
    for name in ("Flow Duration", "Packet Length Max", "Bwd IAT Mean", "Fwd Act Data Pkts"):
        assert found[name] == (False, True), name
    assert found["Bwd Packets/s"] == found["Down/Up Ratio"] == (True, False)
    assert found["Bwd Packet Length Std"] == (False, False)
    assert found["Flow IAT Max"] == found["Fwd Header Length"] == (True, True)
    assert ways(ATTACKERS["light"])["Flow IAT Max"] == (False, True)


def test_a_changed_capture_is_in_reach_and_is_our_row(tmp_path, flows):
    pytest.importorskip("nfstream")
    random = np.random.default_rng(2)
    flows = [*flows[:80], Flow(np.array([0]), np.array([9]), np.array([True]))]
    whole = [flow._replace(times=flow.times // 1000 * 1000) for flow in flows]
    whole = [flow._replace(payloads=flow.payloads // 2) for flow in whole]
    # NFStream cuts timestamps to milliseconds, so only even changes of whole ones are settled.
    parts = [
        flows,
        [changed_anyhow(flow, random, 256, 4, 8) for flow in flows],
        [changed_anyhow(flow, random, 32, 2, 0) for flow in flows],
        whole,
        [changed_evenly(flow, 100, 100, 3, 2, 17) for flow in whole],
    ]
    frames = (
        (START * 10**6 + int(time), udp_frame(number, int(size), not forward))
        for number, flow in enumerate(flow for part in parts for flow in part)
        for time, size, forward in zip(*flow, strict=True)
    )
    (tmp_path / "a.pcap").write_bytes(pcap(sorted(frames, key=lambda frame: frame[0])))
    columns = gather([tmp_path / "a.pcap"]).columns
    kept = [name for name in columns if re.match("(bidi|src2|dst2)(?!.*seen)", name)]
    rows = pd.DataFrame({name: columns[name].numbers() for name in kept}).assign(protocol=17)
    rows = rows.iloc[np.argsort(columns["src_port"].numbers())]
    source, standard, light, even, expected = (
        rows.iloc[start : start + len(flows)] for start in range(0, len(rows), len(flows))
    )
    schema = schema_of(source)
    assert outside(shaper_of(source, STANDARD, schema), standard) == []
    assert outside(shaper_of(source, ATTACKERS["light"], schema), light) == []
    ours = shaped(shaper_of(even, STANDARD, schema), pad_data=100, slow=3, extra=2, extra_size=17)
    assert differing(ours, expected) == []
