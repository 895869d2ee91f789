import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.data.catalog import list_datasets, load_dataset
from core.data.importing import staging
from core.data.importing.draft import Draft
from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import gather
from core.data.importing.splitting import split
from core.data.importing.stored import delete_dataset, save_imported
from core.errors import HardsightError
from tests.made_up import metered_table, sensor_table

TABLE = sensor_table(600)


@pytest.fixture
def add(tmp_path):
    def add(*tables, benign="normal", name="own", **choices):
        paths = [tmp_path / f"{number}.csv" for number in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        return save_imported(
            make_draft(name, gather(paths), Choices("label", benign, **choices)), replacing=True
        )

    return add


def test_identifiers_and_second_labels_are_left_out_by_name_or_by_their_values(add):
    attack = TABLE["label"] != "Normal"
    table = TABLE.assign(
        a=range(600),
        b=TABLE["src_ip"],
        c=TABLE["timestamp"],
        d=1.7e9 + 3.5 * np.arange(600),
        e=attack.astype(int),
        attack_cat="x",
        f=TABLE["label"].str[:2],
    )
    dataset = add(table, drop=("PROTO",), keep=("src_port",))
    assert dataset.schema.names == ("src_port", "duration", "bytes", "packets")
    assert dataset.about.left_out == {
        **dict.fromkeys(("timestamp", "c", "d"), "a timestamp"),
        **dict.fromkeys(("src_ip", "b"), "an address"),
        **dict.fromkeys(("e", "attack_cat", "f"), "gives the label away"),
        "a": "an id",
        "proto": "dropped on request",
    }


def test_odd_cells_are_treated_and_counted(add):
    table = TABLE.astype({"duration": object, "bytes": object})
    table.loc[:5, "duration"] = ["NaN", "", "-", "Infinity", "-1", "soon"]
    table.loc[6, "label"] = ""
    table.insert(6, "bytes", table["bytes"], allow_duplicates=True)
    dataset = add(table)
    assert dataset.about.repairs == {
        "Repeated column names numbered": 1,
        "Empty or NaN cells set to 0": 3,
        "Infinity set to the most extreme training value": 1,
        "-1 markers kept as the value -1": 1,
    }
    assert dataset.about.dropped == {
        "Has no label": 1,
        "'duration' is not a number, as in 'soon'": 1,
    }
    assert dataset.about.left_out["bytes.1"] == "a copy of 'bytes'"
    assert all(np.isfinite(flows.raw).all() for flows in dataset.splits.values())


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 2), st.sampled_from([1, 1, 2, 5000])),
        min_size=1,
        max_size=60,
    )
)
def test_identical_rows_stay_together_and_no_class_is_emptied(groups):
    ids, labels, sizes = np.array(groups).T
    y, hashes = np.repeat(labels, sizes), pd.util.hash_array(np.repeat(3 * ids + labels, sizes))
    sides = split(hashes, y, None)
    assert sorted(np.concatenate(sides)) == list(range(len(y)))
    assert sum(len(set(hashes[side])) for side in sides) == len(set(hashes))
    for label in set(y):
        assert sum(label in y[side] for side in sides) == min(3, len(set(hashes[y == label])))
        assert label in y[sides[0]]


def test_the_user_is_warned_of_twins_giveaways_and_tiny_classes(add):
    table = TABLE.assign(port=TABLE["label"].map({"Normal": 80, "Scan": 22}).fillna(53))
    table = pd.concat(
        [
            table,
            table[table["label"] == "Scan"][:2].assign(label="Normal"),
            table[:1].assign(label="Rare", packets=99),
        ]
    )
    dataset = add(table)
    told = " ".join(dataset.about.warnings)
    assert (
        "4 rows have an identical twin" in told
        and "'port' alone" in told
        and "No test rows of: Rare" in told
    )
    assert "Rare" in dataset.schema.classes and dataset.overlap() == 0


def test_an_empty_cell_does_not_hide_a_timestamp(add):
    seen = np.append(np.nan, 1.7e9 + 3.5 * np.arange(599))
    assert add(TABLE.assign(seen=seen)).about.left_out["seen"] == "a timestamp"


def test_a_question_mark_is_no_class(add):
    dataset = add(TABLE.assign(label=["?", *TABLE["label"][1:]]))
    assert dataset.about.dropped == {"Has no label": 1} and len(dataset.schema.classes) == 3


def test_a_mangled_dash_makes_no_new_class(add):
    labels = ["Normal", "Web - X", "Web - X", "Web – X", "Web \ufffd X", "Web ï¿½ X"]
    assert add(TABLE.assign(label=labels * 100)).schema.classes == ("Normal", "Web - X")


def test_numbers_that_became_categories_are_pointed_out(add):
    dataset = add(TABLE.assign(delay=[1, "01", 2, 3, "slow"] * 120))
    assert dataset.schema["delay"].categories == ("1", "2", "3", "slow")
    assert "120 cells are text such as 'slow'" in dataset.about.warnings[0]
    assert "such as '12 ms'" in add(TABLE.assign(delay=["12 ms", "7 ms"] * 300)).about.warnings[0]


def test_files_of_one_name_keep_a_checksum_each(tmp_path):
    paths = [tmp_path / day / "conn.csv" for day in "ab"]
    for path in paths:
        path.parent.mkdir()
        TABLE.to_csv(path)
    assert list(gather(paths).checksums) == ["conn.csv", "conn.csv (file 2)"]


@pytest.mark.parametrize("form", ["%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p"])
def test_times_are_ordered_however_they_are_written(add, form):
    times = pd.date_range("2024-03-30", periods=600, freq="2min" if "Y" not in form else "h")
    table = TABLE.assign(timestamp=times.strftime(form), rank=7 * np.arange(600))
    assert add(table, split_time="timestamp", keep=("rank",)).test.raw[:, -1].min() == 7 * 480


def test_many_categories_are_capped(add):
    dataset = add(TABLE.assign(app=[f"app{n % 150}" for n in range(600)]))
    assert len(dataset.schema["app"].categories) - dataset.schema["app"].rare == 100
    assert dataset.about.repairs == {"Rare categories of 'app' merged into one": 51}


def test_splits_by_time_by_host_and_by_file(add):
    table = TABLE.assign(
        minute=np.arange(600) * 7, host_number=TABLE["src_ip"].str.split(".").str[-1].astype(int)
    ).sample(frac=1, random_state=0)
    by_time, by_host = add(table, split_time="timestamp"), add(table, split_by="src_ip")
    assert (
        by_time.test.raw[:, -2].min() > by_time.train.raw[:, -2].max() and len(by_time.test) == 120
    )
    assert not set(by_host.test.raw[:, -1]) & {
        *by_host.train.raw[:, -1],
        *by_host.validation.raw[:, -1],
    }
    given = add(TABLE[:500], TABLE[490:], test_files=1)
    assert len(given.test) == 110 and "10 rows of the test file" in " ".join(given.about.warnings)
    with pytest.raises(HardsightError, match="day or the month"):
        add(TABLE.assign(timestamp=["01/02/2024", "02/01/2024"] * 300), split_time="timestamp")


def test_an_edited_schema_is_used_and_a_wrong_one_is_named(add, artifacts):
    assert load_dataset(add(TABLE).about.name).digest == add(TABLE).digest
    path = artifacts / "datasets" / "own" / "schema.json"
    schema = json.loads(path.read_text())
    schema["features"][1] |= {"modelled": False}
    schema["features"][3] |= {"kind": "categorical"}
    path.write_text(json.dumps(schema))
    edited = load_dataset("own")
    assert "8" in edited.schema["packets"].categories and not edited.schema["duration"].modelled
    assert edited.overlap() == 0
    for change, cause in (
        ({"kind": "integer"}, "cannot be integer"),
        ({"control": "sideways"}, "control"),
    ):
        schema["features"][1] |= change
        path.write_text(json.dumps(schema))
        with pytest.raises(HardsightError, match=cause):
            load_dataset("own")


def test_cicflowmeter_files_get_only_the_rules_that_hold(add):
    table = metered_table()
    corrected = add(table, benign="benign")
    assert corrected.schema.shapeable and corrected.about.meter == "corrected"
    original = add(
        table.assign(**{"Packet Length Mean": 0.9 * table["Packet Length Mean"]}), benign="benign"
    )
    assert set(corrected.schema.rules) - set(original.schema.rules) == {"cic.Packet Length Mean"}
    assert original.schema.shapeable and original.about.meter == "original"


def test_a_dataset_is_never_overwritten_unasked(add, tmp_path):
    before = add(TABLE).digest
    draft = make_draft("own", gather([tmp_path / "0.csv"]), Choices("label", "scan"))
    for name, cause in (("own", "exists"), ("demo", "ships"), ("../own", "cannot name")):
        with pytest.raises(HardsightError, match=cause):
            save_imported(replace(draft, about=replace(draft.about, name=name)))
    assert load_dataset("own").digest == before
    delete_dataset("own")
    assert "own" not in list_datasets()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("schema.json", '"control"', '"contorl"', r"features\.0: .*'contorl'.*kind, low.*control"),
        ("schema.json", '"rules"', '"rule"', r"schema\.json.*'rule'.*features, classes"),
        ("schema.json", '"name"', '"modelled": false, "name"', "'modelled' is given twice"),
        ("schema.json", '"fixed_for": []', '"fixed_for": ["Scna"]', "'Scna'.*Choose from.*Scan"),
        ("schema.json", '"high": null', '"high": -1', "above its high"),
        ("schema.json", '"benign": "Normal"', '"benign": "x"', r"schema\.json.*benign class"),
        ("about.json", '"citation"', '"cite"', r"about\.json.*'cite'.*citation"),
        ("about.json", '"format": 2', '"format": 3, "novelty": 0', "Upgrade"),
    ],
)
def test_a_slip_in_an_edited_file_is_named(add, artifacts, file, old, new, cause):
    add(TABLE)
    path = artifacts / "datasets" / "own" / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(HardsightError, match=cause):
        load_dataset("own")


def test_of_two_imports_of_one_name_exactly_one_succeeds(tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "flows.csv", index=False)
    gathered = gather([tmp_path / "flows.csv"])
    drafts = [make_draft("own", gathered, Choices("label", name)) for name in ("normal", "scan")]
    both_at_work = threading.Barrier(2, timeout=30)
    make_dataset = Draft.dataset

    def in_step(draft, schema):
        both_at_work.wait()
        return make_dataset(draft, schema)

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(Draft, "dataset", in_step)
        imports = [pool.submit(save_imported, draft) for draft in drafts]
    [winner] = [each.result() for each in imports if not each.exception()]
    [refusal] = [each.exception() for each in imports if each.exception()]
    assert isinstance(refusal, HardsightError) and "exists already" in str(refusal)
    assert load_dataset("own").digest == winner.digest


def test_listing_leaves_an_import_at_work_alone():
    with staging.exclusive():
        new = staging.scratch_folder()
        new.mkdir(parents=True)
        list_datasets()
        assert new.exists()
    assert not new.exists()
