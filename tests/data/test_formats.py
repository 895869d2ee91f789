"""Declared formats and found relations, against identities that are written apart from them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hardsight
from core.attacks.threats import Threat
from core.data.catalog import load_dataset
from core.data.encoding import Encoder
from core.data.formats.catalog import FORMATS, recognise
from core.data.importing.inference import numeric_feature
from core.data.roles import GUESSED, derived_features
from core.data.rules.discovery import with_found_relations
from core.data.rules.formulas import rule_of
from core.data.rules.validity import Validity
from core.data.schema import Relation, Schema
from core.errors import HardsightError
from core.studies.store import open_study
from dashboard.figures.performance import threshold_table
from tests import identities
from tests.identities import changed_rows, newly_broken, same
from tests.made_up import meter, metered_table, random_packets
from tests.made_up_traffic import connections, pcap, uneven_packets

pytestmark = pytest.mark.usefixtures("artifacts")
ROWS = 600


def imported(table, label="label", benign="normal"):
    hardsight.add_dataset("own", table, label=label, benign=benign, replace=True)
    return load_dataset("own")


def labelled(**columns):
    return pd.DataFrame({**columns, "label": np.resize(["normal", "attack"], ROWS)})


def counts(seed, high=5000):
    return np.ceil(np.random.default_rng(seed).lognormal(np.log(high) / 2, 1, ROWS)).astype(int)


def sorted_columns(dataset):
    return np.sort(np.vstack([dataset.train.raw, dataset.validation.raw, dataset.test.raw]), 0)


def assert_changes_obey(check, dataset):
    for how, source, changed in changed_rows(dataset):
        assert (source != changed).any(1).mean() > 0.1, how
        assert newly_broken(check, dataset.schema, source, changed) == {}, how


def original_meter_table():
    """As CICFlowMeter's first release wrote flows, and as a spreadsheet then saved them."""
    random = np.random.default_rng(0)
    rows = []
    for number in range(ROWS):
        times, payloads, forward = random_packets(random, 900, (3_000_000, 40_000)[number % 2])
        row = meter(times, payloads, forward)
        twice = np.append(payloads, payloads[0])
        gaps = np.diff(times)
        pauses = gaps[gaps > 5e6] if gaps.max() > 5e6 and number % 3 else np.zeros(1)
        row |= {
            "Packet Length Mean": twice.mean(),
            "Packet Length Std": twice.std(ddof=1),
            "Packet Length Variance": twice.var(ddof=1),
            "Average Packet Size": twice.sum() / len(times),
            "Subflow Fwd Bytes": payloads[forward].sum(),
            "Subflow Bwd Bytes": payloads[~forward].sum(),
            "Idle Max": pauses.max(),
            "Idle Mean": pauses.mean(),
            "Idle Min": pauses.min(),
            "Label": ("BENIGN", "Slow")[number % 2],
        }
        if number % 20 == 0:
            row["Fwd IAT Total"] = float(f"{row['Fwd IAT Total']:.2e}")
        if number % 20 == 10:
            row["Bwd IAT Mean"] *= 0.997
        rows.append(row)
    return pd.DataFrame(rows)


def unsw_table():
    sent, returned = 1 + counts(0, 50), counts(1, 50)
    size, back = sent * (40 + counts(2)) + counts(3, 9), returned * (40 + counts(4))
    synack, ackdat = counts(5) / 1e6, counts(6) / 1e6
    duration = (synack + ackdat + counts(7) / 1e3).round(6)
    return labelled(
        dur=duration,
        spkts=sent,
        dpkts=returned,
        sbytes=size,
        dbytes=back,
        rate=((sent + returned - 1) / duration).round(6),
        sload=8 * (size - size // sent) / duration,
        sloss=sent // 3,
        smean=np.floor(size / sent + 0.5),
        dmean=back // returned,
        synack=synack,
        ackdat=ackdat,
        tcprtt=(synack + ackdat).round(6),
        sjit=counts(8) / 7,
        ct_srv_src=counts(9, 9),
    )


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("nsl-kdd", identities.nsl_kdd),
        ("nsl-kdd-full", identities.nsl_kdd),
        ("cicids17-sample", identities.cicflowmeter),
    ],
)
def test_changed_real_flows_keep_their_identities(real, name, check):
    assert_changes_obey(check, real(name))


@pytest.mark.parametrize(
    ("table", "name", "check"),
    [
        (metered_table, "corrected", identities.cicflowmeter),
        (original_meter_table, "original", identities.cicflowmeter),
        (unsw_table, "unsw-nb15", identities.unsw_nb15),
        (lambda: pd.DataFrame(connections(ROWS)), "zeek", identities.zeek),
    ],
)
def test_changed_flows_of_a_format_keep_its_identities(table, name, check):
    table = table().rename(columns={"Label": "label"}).replace({"label": {"BENIGN": "normal"}})
    dataset = imported(table)
    assert dataset.about.meter == name
    assert dataset.schema.roles_known
    assert_changes_obey(check, dataset)


def test_changed_flows_of_a_capture_keep_nfstreams_identities(tmp_path):
    pytest.importorskip("nfstream")
    files = {"normal": tmp_path / "a.pcap", "scan": tmp_path / "b.pcap"}
    for path, largest in zip(files.values(), (900, 200), strict=True):
        path.write_bytes(pcap(uneven_packets(300, largest)))
    hardsight.add_dataset("own", labelled=files, benign="normal")
    assert_changes_obey(identities.nfstream, load_dataset("own"))


def test_a_zeek_flow_that_loses_its_packets_loses_their_bytes():
    dataset = imported(pd.DataFrame(connections(ROWS)))
    schema, source = dataset.schema, dataset.test.raw.copy()
    source[:, schema.position["orig_ip_bytes"]] += 7
    changed = source.copy()
    changed[:, schema.position["orig_pkts"]] = 0
    assert not Validity(schema, source).repair(changed)[:, schema.position["orig_ip_bytes"]].any()


def test_the_check_of_identities_sees_an_attack_that_obeys_no_rules():
    dataset = imported(unsw_table())
    lawless = replace(dataset, schema=replace(dataset.schema, relations=()))
    _, source, changed = next(changed_rows(lawless))
    broken = newly_broken(identities.unsw_nb15, dataset.schema, source, changed)
    assert {"rate", "smean", "sload"} <= set(broken)


def test_the_fork_of_2023_is_told_from_the_other_meters():
    table = metered_table()
    for way in ("Fwd", "Bwd"):
        table[f"Subflow {way} Bytes"] = table[f"Total Length of {way} Packet"]
    dataset = imported(table, "Label", "BENIGN")
    assert dataset.about.meter == "corrected-2023"
    assert dataset.schema.shapeable
    assert_changes_obey(
        lambda t: {"subflow": same(t["Subflow Fwd Bytes"], t["Total Length of Fwd Packet"])},
        dataset,
    )


@pytest.mark.slow
def test_seconds_are_read_as_the_microseconds_that_they_are():
    table = metered_table()
    times = [name for name in table if "IAT" in name or name == "Flow Duration"]
    seconds = table.assign(**{name: table[name] / 1e6 for name in times})
    theirs = imported(seconds, "Label", "BENIGN")
    assert theirs.about.meter == "python"
    ours = imported(table, "Label", "BENIGN")
    np.testing.assert_allclose(sorted_columns(theirs), sorted_columns(ours))
    study = hardsight.train("own", regimes=["baseline"], layers=[16])
    expected, found = (study.score("baseline", each)["confidence"] for each in (table, seconds))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "sent", "returned"),
    [
        ("nprobe", ("IN_BYTES", "IN_PKTS"), ("OUT_BYTES", "OUT_PKTS")),
        ("nfdump", ("ibyt", "ipkt"), ("obyt", "opkt")),
        ("argus", ("SrcBytes", "SrcPkts"), ("DstBytes", "DstPkts")),
        ("zeek", ("orig_bytes", "orig_pkts"), ("resp_bytes", "resp_pkts")),
        (
            "suricata",
            ("flow.bytes_toserver", "flow.pkts_toserver"),
            ("flow.bytes_toclient", "flow.pkts_toclient"),
        ),
        ("nfstream", ("src2dst_bytes", "src2dst_packets"), ("dst2src_bytes", "dst2src_packets")),
    ],
)
def test_a_sender_moves_its_own_direction_and_not_the_reply(name, sent, returned):
    values = (60 * counts(0, 50) + counts(1), counts(0, 50), 60 * counts(2) + 7, counts(3, 9))
    dataset = imported(labelled(**dict(zip((*sent, *returned), values, strict=True))))
    assert dataset.about.meter == name
    encoder = Encoder.fit(dataset.schema, dataset.train.raw, "log")
    rows = encoder.rows(dataset.test)
    low, high = Threat("realistic", encoder).box(rows, 0.2)
    assert (low == rows.x).all()
    assert {encoder.columns[i] for i in np.flatnonzero((high > rows.x).any(0))} == set(sent)


def test_a_total_follows_its_part_although_the_other_part_is_missing():
    sent, packets = 100 * counts(0), counts(1, 9)
    table = labelled(
        TotBytes=sent + counts(2), SrcBytes=sent, TotPkts=packets + counts(3, 9), SrcPkts=packets
    )
    dataset = imported(table)
    for how, source, changed in changed_rows(dataset):
        assert (source != changed).any(), how
        np.testing.assert_array_equal(changed[:, 0] - changed[:, 1], source[:, 0] - source[:, 1])


def test_relations_are_found_under_names_that_say_nothing():
    a, b, c = counts(0), counts(1), counts(2) / 8
    table = labelled(a=a, b=b, c=c, d=a + b, e=(8 * a / c).round(3), f=c, g=b + counts(3, 9))
    dataset = imported(table)
    assert len(derived_features(dataset.schema)) == 3

    def check(t):
        return {
            "sum": same(t.d, t.a + t.b),
            "ratio": same(t.e, 8 * t.a / t.c, 1e-3),
            "copy": same(t.f, t.c),
            "part": t.b <= t.g,
        }

    assert_changes_obey(check, dataset)


@settings(max_examples=15)
@given(st.integers(0, 2**31))
def test_no_relation_is_found_among_unrelated_columns(seed):
    random = np.random.default_rng(seed)
    raw = np.ceil(random.lognormal(random.uniform(1, 9, 12), random.uniform(0.3, 2, 12), (400, 12)))
    features = tuple(numeric_feature(f"c{i}", values) for i, values in enumerate(raw.T))
    schema = Schema(features, ("a", "b"), "a")
    assert with_found_relations(schema, raw, schema.names).relations == ()


@pytest.mark.filterwarnings("ignore::hardsight.HardsightWarning")
@pytest.mark.parametrize("names", [("proto_tcp", "proto_udp", "proto_icmp"), ("p", "q", "r")])
def test_one_hot_columns_act_as_one_category(tmp_path, names):
    which = np.random.default_rng(0).integers(0, 3, ROWS)
    table = labelled(**{name: 1 * (which == i) for i, name in enumerate(names)}, size=counts(0))
    table["label"] = np.where((which == 1) ^ (table["size"] > 70), "attack", "normal")
    assert [feature.kind for feature in imported(table).schema.features] == [
        "categorical",
        "integer",
    ]
    study = hardsight.train("own", regimes=["baseline"], layers=[32])
    scored = study.score("baseline", table)
    assert (scored["prediction"] == table["label"]).mean() > 0.85
    out = tmp_path / "attacked.csv"
    result = study.attack("baseline", "pgd", threat="realistic", out=out)
    assert GUESSED in result.warnings
    assert GUESSED not in study.attack("baseline", "pgd", threat="numeric").warnings
    again = study.score_file("baseline", out, tmp_path / "scored.csv")
    assert again.accuracy == pytest.approx(result.accuracy)
    two = study.score("baseline", table.head(1).assign(**dict.fromkeys(names, 1)))
    assert two["problem"].notna().all()


@pytest.mark.parametrize("each", FORMATS.values(), ids=list(FORMATS))
def test_a_declaration_is_recognised_by_its_own_names_and_relates_only_those(each):
    names = [feature.name.split("|")[0] for feature in each.features]
    assert recognise([name.upper() for name in names]).format.features == each.features
    for relation in each.relations:
        rule_of(relation)
        assert {relation.target, *relation.terms} <= set(names)


@pytest.mark.parametrize(
    "formula", ["__import__('os')", "x0.real", "x1", "9 ** 9", "[x0]", "'a'", "x0 +", "-" * 900]
)
def test_a_formula_is_arithmetic_and_nothing_else(formula):
    with pytest.raises(HardsightError, match="cannot be read"):
        rule_of(Relation("a", "=", formula, ("b",)))


def test_a_relation_on_a_missing_feature_is_named():
    path = hardsight.add_dataset("own", unsw_table(), label="label", benign="normal").schema_file
    schema = json.loads(Path(path).read_text())
    schema["relations"][0]["target"] = "absent"
    Path(path).write_text(json.dumps(schema))
    with pytest.raises(HardsightError, match="absent"):
        hardsight.train("own", regimes=["baseline"])


def test_a_budget_that_the_validation_rows_cannot_set_is_said_to_be_so(recwarn):
    table = unsw_table()
    imported(table)
    study = hardsight.train("own", regimes=["baseline"], layers=[8])
    recwarn.clear()
    study.score("baseline", table, budget=0.05)
    assert not [each for each in recwarn if "too few" in str(each.message)]
    with pytest.warns(hardsight.HardsightWarning, match=r"48 benign .* 0\.1%: that takes 1,000"):
        study.score("baseline", table, budget=0.001)
    captions = [threshold_table(open_study(study.name), b, 0.01).caption for b in (0.05, 0.001)]
    assert ["too few" in caption for caption in captions] == [False, True]
    assert all(caption.endswith("the budget may not hold.") for caption in captions)
