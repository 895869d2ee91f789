import csv
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from core.data.dataset import to_frame
from core.data.reading import text
from core.errors import HardsightError
from core.spreadsheets import to_csv
from core.studies.live.score_file import score_file
from core.studies.pieces import kinds
from core.studies.store import open_study


@pytest.fixture
def flows(demo):
    table = to_frame(demo.study.schema, demo.test.raw)
    return table.assign(
        label=np.array(demo.study.schema.classes)[demo.test.y],
        src_ip=[f"192.0.2.{n % 3}" for n in table.index],
    )


@pytest.fixture
def score(demo, tmp_path):
    def score(content, study=demo.study, **options):
        (tmp_path / "in.csv").write_text(
            content if isinstance(content, str) else content.to_csv(index=False)
        )
        tally = score_file(study, "baseline", tmp_path / "in.csv", tmp_path / "out.csv", **options)
        return pd.read_csv(tmp_path / "out.csv", keep_default_na=False), tally

    return score


def test_verdicts_equal_the_models_whatever_the_order_or_spelling(demo, flows, score, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 20_000)
    respelt = flows.iloc[:, ::-1].rename(columns=lambda name: name.replace("_", " ").title())
    out, tally = score(
        respelt.assign(Service=flows["service"].str.upper()).to_csv(
            index=False, sep=";", decimal=","
        )
    )
    probabilities, summary = (
        demo.detector("baseline").probabilities(demo.test),
        tally.summary(demo.study),
    )
    assert out["prediction"].tolist() == [
        demo.study.schema.classes[each] for each in probabilities.argmax(1)
    ]
    np.testing.assert_allclose(out["confidence"], probabilities.max(1), atol=1e-5)
    assert (
        list(out) == [*respelt, "prediction", "confidence", "problem"]
        and (out["Src Ip"] == flows["src_ip"]).all()
    )
    assert summary.accuracy == np.mean(probabilities.argmax(1) == demo.test.y)
    assert (
        sum(n for (host, _), n in tally.alerts.items() if host == "192.0.2.1")
        == (probabilities.argmax(1)[1::3] != 0).sum()
    )


def test_every_row_comes_back_with_a_verdict_or_a_reason(demo, flows, score):
    table = flows[:6].astype({"ttl": object})
    table.loc[1:4, "ttl"] = ["many", "", "Infinity", 9999]
    table.loc[5, "service"] = "gopher"
    out, tally = score(table.to_csv(index=False) + "web,1,2\n\n" + "web" + "," * 13 + "\n")
    assert out["problem"].tolist() == [
        "",
        "'ttl' is not a number: 'many'",
        "",
        "",
        "",
        "",
        "the row has 3 cells, not 14",
        "most of its numbers are empty",
    ]
    assert ((out["prediction"] == "") == (out["problem"] != "")).all()
    assert (tally.unseen["service"], tally.outside["ttl"]) == (1, 2)
    assert "does not look like" in " ".join(tally.warnings(demo.study))
    assert "does not look like" not in " ".join(score(flows)[1].warnings(demo.study))


def test_an_empty_column_and_unknown_labels_are_pointed_out(demo, flows, score):
    told = score(flows[:4].assign(ttl="", label=["Benign.", "Worm"] * 2))[1].warnings(demo.study)
    assert "Empty in every row, and so read as 0: ttl." in told
    assert "leaves out 2 rows" in " ".join(told)


def test_a_row_with_unset_counts_is_scored_and_a_total_is_not(flows, score):
    table = flows[:3].assign(**dict.fromkeys(flows.columns[1:8], "-"))
    out, _ = score(table.assign(service=["web", "web", "Total"]))
    assert out["problem"].tolist() == ["", "", "the row is a total, not a flow"]


def test_a_missing_column_is_named_and_the_earlier_output_is_kept(flows, score, tmp_path, demo):
    score(flows)
    kept = (tmp_path / "out.csv").read_bytes()
    with pytest.raises(HardsightError, match="needs: ttl"):
        score(flows.drop(columns="ttl"))
    with pytest.raises(HardsightError, match="overwrite"):
        score_file(demo.study, "baseline", tmp_path / "out.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == kept


def test_a_budget_gives_the_false_alarms_that_the_page_shows(demo, flows, score):
    from core.studies.grids import BUDGETS

    out, _ = score(flows, budget=0.05)
    stored = demo.study.read(kinds.CLEAN, "baseline", 0).false_alarms[BUDGETS.index(0.05)]
    assert np.mean(out["prediction"][flows["label"] == "Benign"] != "Benign") == pytest.approx(
        stored, abs=0.002
    )
    assert stored > 0.02


def test_memory_does_not_grow_with_the_file(demo, flows, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 100_000)
    peaks = []
    for copies in (15, 15, 90):
        pd.concat([flows] * copies).to_csv(tmp_path / "in.csv", index=False)
        tracemalloc.start()
        score_file(demo.study, "baseline", tmp_path / "in.csv", tmp_path / "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_flows_of_another_meter_are_pointed_out(real, score):
    dataset, study = real("cicids17-sample"), open_study("reference-cicids17-sample-recommended")
    table = to_frame(dataset.schema, dataset.test.raw[::20])
    assert score(table, study)[1].warnings(study) == []
    table["Packet Length Mean"] *= 0.9
    assert "CICFlowMeter, the original" in score(table, study)[1].warnings(study)[-1]


def test_no_cell_becomes_a_formula(flows, score):
    texts = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =x", 'a,"b"', "-", "-1.5", "plain"]
    safe = ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "' =x", *texts[5:]]
    out, _ = score(flows[:9].assign(**{"=head": texts, "prediction": "old"}))
    assert out["'=head"].tolist() == safe and set(out["prediction_"]) == {"old"}
    assert [
        row[0] for row in csv.reader(io.StringIO(to_csv(pd.DataFrame({"@x": texts})).decode()))
    ] == ["'@x", *safe]


def test_a_categorical_column_holds_no_formula():
    assert to_csv(pd.DataFrame({"a": pd.Categorical(["=1,2"])})) == b'a\n"\'=1,2"\n'
