"""Raw rows keep empty cells and rare categories, and nothing of ours sees the difference."""

from dataclasses import replace

import numpy as np

from core.data.dataset import to_frame
from core.data.importing import drafting
from core.data.importing.gathering import gather
from core.data.reading.columns import frame_table
from core.data.reading.matching import Matcher
from core.data.rules.validity import Validity
from core.data.schema import is_empty_cell
from core.explain.mixing import Mixer
from tests.made_up_models import TEST, TRAIN, dataset, encoder_of


def test_the_split_and_the_encoded_rows_are_as_without_them(monkeypatch):
    def load():
        choices = drafting.Choices("label", ("normal",), keep=("app",))
        return drafting.make_draft("own", gather([TRAIN]), choices).dataset()

    now = load()
    assert dataset().about.test_is_given and not now.about.test_is_given
    monkeypatch.setattr(drafting, "restore_cells", lambda schema, *_: schema)
    before = load()
    assert now.rows_digest != before.rows_digest
    assert encoder_of(now).columns == encoder_of(before).columns
    for ours, theirs in zip(now.splits.values(), before.splits.values(), strict=True):
        x = encoder_of(now).encode(ours.raw)
        assert x.tobytes() == encoder_of(before).encode(theirs.raw).tobytes()


def test_imported_and_scored_rows_both_have_them():
    data = dataset()
    assert is_empty_cell(data.test.raw[:, 1]).tolist() == TEST["gap"].isna().tolist()
    frame = to_frame(data.schema, data.test.raw)
    assert frame["app"].tolist() == TEST["app"].tolist()
    assert not np.signbit(frame["gap"]).any()
    assert to_frame(data.schema, data.test.raw, blanks=True)["gap"].equals(TEST["gap"])
    table = frame_table(TEST.assign(gap=TEST["gap"].replace(0, -0.0)), "flows", ".")
    [part] = table.parts
    matched = Matcher(encoder_of(data), table).match(part())
    assert np.ascontiguousarray(matched.raw).tobytes() == data.test.raw.tobytes()
    assert not matched.unseen["app"]


def test_no_change_empties_a_cell_or_fills_one_with_zero():
    data = dataset()
    features = list(data.schema.features)
    features[2] = replace(features[2], low=-1.0)
    moved = data.test.raw + 0.0
    moved[:, 2] = -0.2  # rounds to -0
    repaired = Validity(replace(data.schema, features=tuple(features)), data.test.raw).repair(moved)
    encoder = encoder_of(data)
    rows = encoder.rows(data.test)
    for raw in (repaired, encoder.decode(0 * rows.x, rows)):
        assert np.array_equal(is_empty_cell(raw), is_empty_cell(data.test.raw))
    donors = Mixer(None, encoder, rows).donors()[:, 1].astype(int)
    assert rows.raw[donors, 1].tobytes() == rows.raw[:, 1].tobytes()
