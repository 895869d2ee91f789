"""Labels as people have them, and the roles that they give to features."""

import json
from ipaddress import ip_address, ip_network

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import hardsight
from core.data.catalog import load_dataset
from dashboard.cli.data import app
from hardsight import HardsightError
from tests.made_up import metered_table, sensor_table

FLOWS = sensor_table(600).drop(columns="label").assign(dst_ip="198.51.100.1")


def labelled(*labels):
    return FLOWS.assign(label=np.resize(labels, 600))


def add(flows=(), **choices):
    return hardsight.add_dataset("own", flows, replace=True, **choices)


def totals(result):
    return dict(zip(result.classes, np.sum(list(result.class_counts.values()), 0), strict=True))


@pytest.mark.parametrize("benign", [["flow=Normal-Web", "flow=normal-dns"], "FLOW=Normal-*"])
def test_several_labels_are_benign(benign):
    flows = labelled("flow=Normal-Web", "flow=Normal-DNS", "flow=Botnet")
    assert totals(add(flows, label="label", benign=benign)) == {"benign": 400, "flow=Botnet": 200}


def test_the_blank_label_is_benign_only_when_it_is_chosen():
    flows = labelled("", "Worm", "Scan")
    assert totals(add(flows, label="label", benign="")) == {"benign": 200, "Scan": 200, "Worm": 200}
    assert add(flows, label="label", benign="Scan").dropped == {"Has no label": 200}


def test_a_label_with_a_star_in_it_is_no_pattern():
    assert totals(add(labelled("a*", "ab"), label="label", benign="a*")) == {"a*": 300, "ab": 300}


@pytest.mark.parametrize(
    ("rename", "expected"),
    [
        ({"DoS *": "DoS"}, {"ok": 150, "DoS": 300, "Scan": 150}),
        ({"*": "attack", "scan": "Probe"}, {"ok": 150, "attack": 300, "Probe": 150}),
        ({"ok": "Fine", "Scan": "fine", "DoS a": "DoS b"}, {"Fine": 300, "DoS b": 300}),
    ],
)
def test_classes_are_renamed_and_merged(rename, expected):
    flows = labelled("ok", "DoS a", "DoS b", "Scan")
    assert totals(add(flows, label="label", benign="ok", rename=rename)) == expected


def test_the_limit_on_classes_applies_after_merging():
    flows = labelled(*(f"{kind}-{n}" for kind in ("ok", "bot") for n in range(150)))
    result = add(flows, label="label", benign="ok-*", rename={"bot*": "Bot", "benign": "Fine"})
    assert totals(result) == {"Fine": 300, "Bot": 300}


def test_a_file_has_one_label_also_as_the_test_file():
    late = FLOWS[500:]
    by_label = {"normal": FLOWS[:300], "scan": [FLOWS[300:500], late]}
    result = add(labelled=by_label, benign="normal", test=late)
    assert totals(result) == {"normal": 300, "scan": 300}
    assert result.class_counts["test"] == (0, 100)


def test_a_files_label_comes_before_its_column():
    flows = labelled("ok", "Scan")
    by_label = {"Worm": [flows[400:500], FLOWS[500:]]}
    result = add(flows[:400], labelled=by_label, label="label", benign="ok")
    assert totals(result) == {"ok": 200, "Scan": 200, "Worm": 200}


def test_files_may_lack_only_columns_that_are_not_used():
    flows = labelled("ok", "Scan", "")
    choices = {"label": "label", "benign": ["ok", ""]}
    assert "src_port" in add([flows, flows.drop(columns="src_port")], **choices).left_out
    for column, cause in (("bytes", "lacks columns.*bytes"), ("label", "no labels in 'label'")):
        with pytest.raises(HardsightError, match=cause):
            add([flows, flows.drop(columns=column)], **choices)


def test_a_file_without_a_header_imports_under_the_given_names(tmp_path):
    flows = labelled("ok", "Scan")
    flows.to_csv(tmp_path / "own.csv", index=False, header=False)
    result = add(tmp_path / "own.csv", label="label", benign="ok", columns=",".join(flows))
    assert totals(result) == {"ok": 300, "Scan": 300}


@pytest.mark.parametrize("columns", [("src_ip", "dst_ip"), ("a", "b")])
def test_an_attacker_is_found_at_either_end_and_the_narrowest_network_wins(columns):
    sources = ["192.0.2.1", "203.0.113.9:4444", "192.0.2.1", "2001:DB8::7", "192.0.2.11", "gate"]
    targets = ["192.0.2.2", "192.0.2.2", "203.0.113.5", "2001:db8:1::1", "192.0.2.2", "192.0.2.2"]
    ends = {columns[0]: sources * 100, columns[1]: targets * 100}
    flows = FLOWS.drop(columns=["src_ip", "dst_ip"]).assign(**ends)
    attackers = ["203.0.113.0/24", "scan=203.0.113.9", "six=2001:db8::/64"]
    result = add(flows, attack_from=attackers)
    assert totals(result) == {"benign": 300, "attack": 100, "scan": 100, "six": 100}
    assert set(columns) <= set(result.left_out)


def test_an_attacker_is_found_among_addresses_that_are_numbers():
    flows = FLOWS.assign(src_ip=[int(ip_address(f"192.0.2.{n}")) for n in (1, 2, 200)] * 200)
    result = add(flows, benign="normal", attack_from={"bot": ip_network("192.0.2.128/25")})
    assert totals(result) == {"normal": 400, "bot": 200}


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"label": None}, "Nothing labels the flows"),
        ({"benign": ()}, "Say which labels are benign"),
        ({"benign": ["ok", "fine*"]}, r"No row of 'label' is 'fine\*'"),
        ({"benign": ["ok", "Scan"]}, "the label 'Benign' is not among them"),
        ({"benign": "*"}, "of one class"),
        ({"rename": {"Scna": "Probe"}}, "no label 'Scna'.*Scan"),
        ({"rename": {"Scan": " "}}, "is blank"),
        ({"rename": ["Scan"]}, "OLD=NEW"),
        ({"attack_from": "192.0.2"}, "not an address"),
        ({"attack_from": "203.0.113.1"}, "No flow is labelled by 203.0.113.1"),
        ({"attack_from": ["a=192.0.2.1", "b=192.0.2.1"]}, "two labels"),
        ({"labelled": {"a": FLOWS, "b": FLOWS}}, "two labels"),
        ({"roles": {"bytes": "sideways"}}, "fixed, up, down, free"),
        ({"roles": {"bites": "up"}}, "no feature 'bites'"),
        ({"roles": {"src_port": "up"}}, r"left out \(a source port\)"),
    ],
)
def test_a_mistake_is_named(choices, cause):
    with pytest.raises(HardsightError, match=cause):
        add(labelled("ok", "Benign", "Scan"), **{"label": "label", "benign": "ok"} | choices)


def test_a_role_is_stored_and_one_that_changes_nothing_is_warned_of():
    roles = {"BYTES": "down", "proto": "free"}
    result = add(labelled("ok", "Scan"), label="label", benign="ok", roles=roles)
    assert load_dataset("own").schema["bytes"].control == "down"
    assert load_dataset("own").schema.roles_known
    assert result.roles["bytes"] == "Can lower it"
    assert sum("'proto' is a category" in warning for warning in result.warnings) == 1


def test_the_result_names_the_format_and_its_relations():
    result = add(metered_table(), label="label", benign="benign")
    assert "CICFlowMeter" in result.format
    assert result.relations and "Packet Length Mean" in result.derived


def test_the_command_takes_labels_and_paths_that_hold_an_equals_sign(tmp_path):
    arguments = ["add", "own", "--benign", "flow=Web", "--benign", "flow=DNS", "--replace"]
    for number, label in enumerate(("flow=Web", "flow=DNS", "flow=Bot")):
        path = tmp_path / f"day={number}.csv"
        FLOWS[number::3].to_csv(path, index=False)
        arguments += ["--labelled", f"{label}={path}"]
    arguments += ["--rename", "flow=Bot=Bot", "--role", "bytes=fixed"]
    arguments += ["--attack-from", "Scan=192.0.2.7"]
    shown = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert shown["classes"] == ["benign", "Bot", "Scan"]
    assert shown["labels"]["flow=DNS"] == "benign"
    assert shown["roles"]["bytes"] == "Cannot move it"
    summary = CliRunner().invoke(app, arguments).stdout
    for text in ("Format: ", "Cannot move it", "Left out 'src_ip'", "made of: flow=Web, flow=DNS"):
        assert text in summary


@pytest.mark.slow
def test_a_scored_file_is_judged_under_the_imports_mapping(tmp_path):
    flows = labelled("", "ok-web", "DoS a", "DoS b")
    choices = {"benign": ["", "ok-*"], "rename": {"DoS *": "DoS"}, "attack_from": "192.0.2.7"}
    add(flows, label="label", **choices)
    study = hardsight.train("own", regimes="baseline", layers=[16])
    labelled("", "ok-new", "DoS a", "DoS new").to_csv(tmp_path / "later.csv", index=False)
    result = study.score_file("baseline", tmp_path / "later.csv", tmp_path / "scored.csv")
    classes = np.resize(["benign", "benign", "DoS", "DoS"], 600)
    truth = np.where(flows["src_ip"] == "192.0.2.7", "attack", classes)
    predicted = pd.read_csv(tmp_path / "scored.csv")["prediction"]
    assert result.labelled_rows == 600
    assert result.accuracy == pytest.approx((predicted == truth).mean())
