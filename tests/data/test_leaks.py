"""Columns that must not be features, real ones that must stay, and what a split warns of."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core.data.importing import inference
from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import gather
from core.errors import HardsightError

ROWS = 600
RANDOM = np.random.default_rng(0)
LABEL = RANDOM.choice(["normal", "DoS", "Scan", "Worm"], ROWS, p=[0.4, 0.3, 0.2, 0.1])
ATTACK = LABEL != "normal"
TABLE = pd.DataFrame({"bytes": np.ceil(RANDOM.lognormal(7, 1, ROWS)), "label": LABEL})
OFFSET = np.cumsum(RANDOM.exponential(3, ROWS))
EPOCH = RANDOM.permutation(1.6e15 + np.round(1e6 * OFFSET))
SOME = RANDOM.random(ROWS) < 0.4
HOST = RANDOM.integers(1, 6, ROWS)
PORT = RANDOM.integers(32768, 61000, ROWS)

LEAKS = {
    "offset": OFFSET,
    "offset of several captures": (OFFSET.reshape(6, 100) - OFFSET[::100, None]).ravel(),
    "offset in whole seconds": np.round(OFFSET / 20),
    "start of flows in the order of their ends": OFFSET - RANDOM.exponential(6, ROWS),
    "epoch with odd cells": np.where(np.arange(ROWS) % 30, EPOCH, EPOCH // 10),
    "epoch that is 0 for one-way flows": np.where(SOME, EPOCH // 1000, 0),
    "shuffled row number": RANDOM.permutation(ROWS),
    "source port": RANDOM.integers(1024, 65536, ROWS),
    "addresses and host names": np.where(SOME, [f"192.0.2.{n}" for n in HOST], "GATEWAY"),
    "masked address": [f"1000{n}_35" for n in HOST],
    "address as a number": 0xC0000200 + HOST,
    "private address as a number": 0x0A000000 + 70_000 * HOST,
    "short IPv6 address": [f"fe80::{n}" for n in HOST],
    "vendor of a MAC address": [f"02:ab:0{n}" for n in HOST],
    "flow key": [f"192.0.2.{n}:80 -> 198.51.100.1:5000" for n in HOST],
    "text filled for attacks": np.where(ATTACK, [f"tool run {n}" for n in HOST], "---"),
    "number filled for attacks": np.where(ATTACK, HOST, np.nan),
}
FEATURES = {
    "destination port": RANDOM.choice([22, 80, 443, 50000], ROWS),
    "window": RANDOM.choice([0, 8192, 29200, 64240, 65535], ROWS),
    "heavy tail": np.minimum(np.ceil(RANDOM.lognormal(8, 2, ROWS)), 65535),
    "count over recent connections": np.arange(ROWS) % 50,
    "bit rate": np.round(RANDOM.lognormal(20, 2, ROWS)),
    "32-bit number": RANDOM.integers(0, 2**32, ROWS),
    "link speed": np.where(SOME, 1e9, 0),
    "flag of one class": (LABEL == "Worm").astype(int),
    "filled for some attacks": np.where(ATTACK & SOME, HOST, 0),
    "application": RANDOM.choice(["TLS.Google", "DNS", "HTTP/1.1"], ROWS),
}


def draft_of(table, **choices):
    return make_draft("own", gather([table]), Choices("label", "normal", **choices))


def one_hot(values, dtype=int):
    frame = pd.get_dummies(values, dtype=dtype)
    return frame.set_axis([f"c{n}" for n in range(frame.shape[1])], axis=1)


@pytest.mark.parametrize("what", LEAKS)
def test_a_leak_is_found_under_a_meaningless_name_and_can_be_kept(what):
    table = TABLE.assign(c7=LEAKS[what])
    assert list(draft_of(table).about.left_out) == ["c7"]
    assert "c7" in draft_of(table, keep=("c7",)).schema.names


@pytest.mark.parametrize("what", FEATURES)
def test_a_real_feature_stays(what):
    assert not draft_of(TABLE.assign(c7=FEATURES[what])).about.left_out


def test_a_file_may_be_sorted_by_a_measurement_and_a_scan_may_try_every_port():
    assert not draft_of(TABLE.assign(dst_port=PORT).sort_values("bytes")).about.left_out


def test_a_handful_of_attacks_may_have_a_service_to_themselves():
    few = np.arange(ROWS) < 4
    service = np.where(few, "irc", np.where(SOME, "dns", "http"))
    assert not draft_of(
        TABLE.assign(label=np.where(few, "Bot", "normal"), c7=service)
    ).about.left_out


def test_a_leak_is_found_by_its_name():
    names = ["startOffset", "frame.time_relative", "time_end", "dst2src_first_seen_ms", "src_oui"]
    names += ["sp", "Src Pt", "originp", "Scr_port", "src_port_zeek", "Src IP Addr", "originh"]
    names += ["sa", "Flow Key", "attackID"]
    assert list(draft_of(TABLE.assign(**dict.fromkeys(names, HOST))).about.left_out) == names


@pytest.mark.parametrize(
    ("copies", "label"),
    [
        (one_hot(LABEL), LABEL),
        (one_hot(LABEL, bool), LABEL),
        (one_hot(LABEL).iloc[:, 1:], LABEL),
        (one_hot(LABEL), np.where(ATTACK, "attack", "normal")),
    ],
)
def test_one_hot_copies_of_a_label_go_and_a_real_flag_stays(copies, label):
    table = TABLE.assign(label=label, flag=(ATTACK & SOME).astype(int)).join(copies)
    assert draft_of(table).schema.names == ("bytes", "flag")


def test_a_format_is_obeyed_but_its_features_may_not_restate_the_label(monkeypatch):
    declared = {"time": None, "a": "a sensor's name", "b": None}
    monkeypatch.setattr(inference, "declared_columns", lambda _: declared)
    draft = draft_of(TABLE.assign(time=OFFSET, a=HOST, b=ATTACK.astype(int)))
    assert draft.about.left_out == {"a": "a sensor's name", "b": "gives the label away"}


def test_a_class_that_loses_all_its_rows_is_named():
    table = TABLE.assign(code=HOST.astype(str))
    table.loc[:2, ["code", "label"]] = ["echo", "Sweep"]
    lost = "The class 'Sweep' loses all its rows (3). 'code' is not a number, as in 'echo'."
    assert lost in draft_of(table).about.warnings
    with pytest.raises(HardsightError, match="'Sweep' loses all its rows"):
        draft_of(table[table["label"].isin(["normal", "Sweep"])])


def test_huge_groups_go_to_training_except_in_a_dataset_of_format_1():
    flood = pd.DataFrame({"bytes": [0.25] * 140 + [0.5] * 130 + [0.75], "label": "Flood"})
    draft = draft_of(pd.concat([TABLE[~ATTACK], flood]))
    dataset = draft.dataset()
    assert [counts[1] for counts in dataset.class_counts().values()] == [270, 0, 1]
    told = " ".join(dataset.about.warnings)
    assert "No validation rows of: Flood" in told
    assert "Almost no test rows of: Flood (1 of 271)" in told
    before = replace(draft, trains_on_huge_groups=False).dataset()
    assert [counts[1] for counts in before.class_counts().values()] == [140, 130, 1]


@pytest.mark.filterwarnings("error")
def test_an_absurd_cell_is_named_and_numpy_stays_silent():
    table = TABLE.assign(speed=RANDOM.random(ROWS))
    table.loc[2, "bytes"] = 2.0**64
    table.loc[4:6, "speed"] = [1e300, np.inf, np.inf]
    first, second = draft_of(table).dataset().about.warnings[:2]
    assert "'bytes' holds 1.84467e+19 in data row 3 " in first
    assert "'speed' holds 1e+300 in data row 5 " in second
