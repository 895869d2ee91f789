"""A study scores its sensor's flows in whichever form they come."""

import dataclasses
import zipfile
from importlib.util import find_spec

import pandas as pd
import pytest

import hardsight
from core.errors import HardsightError
from core.studies.live.score_file import score_file
from core.studies.store import open_study
from tests.made_up_traffic import connections, packets, pcap, zeek_json, zeek_tsv

RECORDS = list(connections(400))


def study_of(flows, **options):
    hardsight.add_dataset("own", flows, label="label", benign="normal", **options)
    return open_study(hardsight.train("own", regimes="baseline", layers=[16]).name)


@pytest.fixture
def score(tmp_path):
    def score(study, content, **options):
        (tmp_path / "in").write_bytes(content if isinstance(content, bytes) else content.encode())
        tally = score_file(study, "baseline", tmp_path / "in", tmp_path / "out.csv", **options)
        return pd.read_csv(tmp_path / "out.csv"), tally

    return score


def verdicts(scored):
    return scored[0][["prediction", "confidence"]].to_numpy().tolist()


@pytest.mark.slow
def test_zeek_scores_the_same_in_every_form(tmp_path, score):
    (tmp_path / "conn.log").write_text(zeek_tsv(RECORDS))
    study = study_of(tmp_path / "conn.log")
    wanted = verdicts(score(study, zeek_tsv(RECORDS)))
    assert len({confidence for _, confidence in wanted}) > 100
    assert verdicts(score(study, zeek_json(RECORDS, iso=True))) == wanted
    assert verdicts(score(study, zeek_json(RECORDS[:20]))) == wanted[:20]  # no line has a duration
    assert verdicts(score(study, (tmp_path / "out.csv").read_bytes())) == wanted[:20]
    header, rows = zeek_tsv(RECORDS).split("\n", 1)
    assert verdicts(score(study, rows, columns=header.split("\t")[1:])) == wanted


@pytest.mark.slow
def test_suricata_scores_without_the_fields_that_no_flow_has_set(tmp_path, score):
    def event(number, kind="flow"):
        tcp = {"tcp": {"syn": True}} if number % 3 == 0 else {}
        known = {"timestamp": "2024-03-01", "flow_id": number, "dest_ip": "192.0.2.1"}
        label = "scan" if number % 50 < 20 else "normal"
        return known | tcp | {"event_type": kind, "flow": {"age": number * 7 % 50}, "label": label}

    events = [event(number) for number in range(300)]
    (tmp_path / "eve.json").write_text(zeek_json(events))
    study = study_of(tmp_path / "eve.json")
    assert "tcp.syn" in study.schema.names
    wanted = verdicts(score(study, zeek_json(events)))
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as days:
        days.writestr("1.json", zeek_json([event(0, "alert"), *events[1:3]]))
        days.writestr("2.json", zeek_json(events[3:5]))
    scored = score(study, (tmp_path / "days.zip").read_bytes())
    assert verdicts(scored) == wanted[1:5]
    assert scored[1].totals["other events"] == 1


@pytest.mark.slow
def test_escaped_categories_and_clocks_score_as_in_training(score):
    flows = pd.DataFrame(
        {
            "way": ["   ->", "  <->", "  <-"] * 100,
            "duration": [f"00:00:{n * 7 % 60:02}" for n in range(300)],
            "label": ["normal" if n * 7 % 60 < 30 else "scan" for n in range(300)],
        }
    )
    study = study_of(flows)
    first = score(study, flows.to_csv(index=False))
    again = score(study, first[0].to_csv(index=False))
    assert first[0]["way"][0] == "'   ->"
    assert verdicts(again) == verdicts(first)
    assert not again[1].unseen and again[1].totals["scored"] == 300


def test_a_study_of_another_meter_refuses_a_capture(demo, score, tmp_path):
    with pytest.raises(HardsightError, match="not trained on NFStream's flows"):
        score(demo.study, pcap(packets(3)))
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("nfstream"), reason="needs the extra pcap")
def test_a_study_of_nfstreams_flows_scores_a_capture(score):
    sizes = [2 * (42 + n) for n in range(200)]
    labels = ["normal"] * 100 + ["flood"] * 100
    flows = pd.DataFrame({"src2dst_bytes": sizes, "dst2src_bytes": sizes, "label": labels})
    study = study_of(flows)
    about = dataclasses.replace(study.manifest.about, meter="nfstream")
    vars(study)["manifest"] = dataclasses.replace(study.manifest, about=about)
    assert verdicts(score(study, pcap(packets(200)))) == verdicts(score(study, flows.to_csv()))
