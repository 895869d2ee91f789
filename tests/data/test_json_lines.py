"""Zeek's and Suricata's JSON logs, and any other JSON lines."""

import gzip
import json

import numpy as np
import pytest

from core.data.importing.gathering import gather
from core.data.reading import text
from core.errors import HardsightError
from tests.made_up_traffic import connections, zeek_json, zeek_tsv

RECORDS = list(connections(300))


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 2000)  # most keys are missing from some block

    def read(*contents):
        paths = [tmp_path / f"log{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return gather(paths)

    return read


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def values(column):
    if column.is_numeric:
        return [None if np.isnan(value) else value for value in column.numbers()]
    categories, codes = column.categories()
    return [categories[code] for code in codes]


def event(kind, **more):
    time = "2024-03-01T10:00:00.000000+0100"
    return {"timestamp": time, "flow_id": 7, "event_type": kind, "dest_ip": "192.0.2.1", **more}


@pytest.mark.parametrize(
    "content",
    [
        zeek_json(RECORDS),
        zeek_json(RECORDS, iso=True),
        zeek_json(RECORDS).replace("\n", "\r\n\r\n").encode("utf-16"),
        gzip.compress(zeek_json(RECORDS).encode()),
    ],
    ids=["epoch", "iso", "windows", "gzip"],
)
def test_zeek_json_has_the_columns_and_values_of_the_tab_separated_log(read, content):
    found = read(content)
    wanted = read(zeek_tsv(RECORDS))
    assert list(found.columns) == list(wanted.columns)
    for name, column in wanted.columns.items():
        assert values(found.columns[name]) == values(column), name


def test_a_broken_line_is_one_bad_row_and_changes_no_other(read):
    whole = read(zeek_json(RECORDS))
    found = read(zeek_json(RECORDS[:193]) + '{"ts":17\n' + zeek_json(RECORDS[193:]) + "[1]")
    assert found.malformed == [193, 301]
    for name, column in whole.columns.items():
        cells = values(found.columns[name])
        assert cells[:193] + cells[194:301] == values(column), name


def test_a_key_may_come_last_or_change_its_type(read):
    records = [{"bytes": n, "at": {"day": "2024-03-01"}, "tags": [n, 1]} for n in range(200)]
    records[50]["bytes"] = "-"
    records[199]["late"] = {"ok": True, "hops": [{"ttl": 1}]}
    columns = read(lines(records)).columns
    assert list(columns) == ["bytes", "at.day", "tags", "late.ok", "late.hops"]
    assert values(columns["bytes"])[49:52] == [49, None, 51]
    assert set(values(columns["at.day"])) == {"2024-03-01"}
    assert values(columns["late.ok"])[-2:] == ["(empty)", "true"]
    assert columns["tags"].texts()[3].as_py() == "3,1"


def test_a_key_is_the_same_nested_or_with_a_dot(read):
    assert values(read(lines([{"a": {"b": 1}}, {"a.b": 2}])).columns["a.b"]) == [1, 2]


def test_only_suricatas_flow_events_are_rows(read):
    alert = event("alert", flow={"pkts_toserver": 99}, alert={"signature": '"event_type":"flow"'})
    tcp = event("flow", flow={"pkts_toserver": 3}, tcp={"tcp_flags": "02", "syn": True})
    udp = event("flow", flow={"pkts_toserver": 1})
    found = read(lines([*[alert] * 30, tcp, event("dns"), udp]), lines([udp]))
    assert found.skipped_events == {"alert": 30, "dns": 1}
    assert values(found.columns["flow.pkts_toserver"]) == [3, 1, 1]
    assert values(found.columns["tcp.syn"]) == ["true", "(empty)", "(empty)"]
    assert values(found.columns["tcp.tcp_flags"]) == ["02", "(empty)", "(empty)"]
    assert "alert.signature" not in found.columns
    assert not found.lacking  # a day without TCP lacks nothing


def test_another_tools_event_type_skips_nothing(read):
    assert read(lines([{"timestamp": 1, "event_type": "login", "bytes": 5}] * 3)).rows == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines([event("alert"), event("dns")]), "no events of type flow, only alert, dns"),
        (json.dumps(RECORDS[:3]), "one object a line"),
        (json.dumps(RECORDS[0], indent=2), "one object a line"),
        (lines({f"host{n}": 1} for n in range(1200)), "1,000 columns"),
    ],
    ids=["alerts", "array", "indented", "keys"],
)
def test_json_that_holds_no_flows_is_refused(read, content, cause):
    with pytest.raises(HardsightError, match=cause):
        read(content)


def test_a_line_nested_absurdly_deep_is_one_bad_row(read):
    deep = '{"a":' * 50_000 + "1" + "}" * 50_000
    assert read(lines([{"bytes": 1}] * 3) + deep).malformed == [3]
