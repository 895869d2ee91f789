import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import MinMaxScaler

from core.data.builtin import cicids
from core.data.catalog import load_dataset
from core.data.dataset import row_hashes
from core.data.encoding import Encoder
from core.data.rules.rulebook import rules_of
from core.data.rules.validity import Validity
from core.data.splits import stratified_sample
from core.errors import HardsightError
from tests.made_up import metered_table

DEMO = load_dataset("demo")


@pytest.mark.parametrize("scaling", ["min-max", "log"])
def test_encoding_equals_scikit_learn_fitted_on_training_rows(scaling):
    encoder = Encoder.fit(DEMO.schema, DEMO.train.raw, scaling)
    transform = np.log1p if scaling == "log" else np.asarray
    train, test = (transform(flows.raw[:, encoder.numeric]) for flows in (DEMO.train, DEMO.test))
    x = encoder.encode(DEMO.test.raw)
    np.testing.assert_allclose(
        x[:, : train.shape[1]], MinMaxScaler(clip=True).fit(train).transform(test), atol=1e-6
    )
    assert (x[:, encoder.groups["service"]].argmax(1) == DEMO.test.raw[:, 0]).all()


@pytest.mark.parametrize("scaling", ["min-max", "log"])
def test_decoding_inverts_encoding(scaling):
    encoder = Encoder.fit(DEMO.schema, DEMO.train.raw, scaling)
    rows = encoder.rows(DEMO.train)
    np.testing.assert_allclose(
        encoder.decode(rows.x[:500], rows[500:1000]), rows.raw[:500], rtol=1e-5, atol=1e-4
    )
    assert (encoder.decode(rows.x, rows) == rows.raw).all()


def test_unseen_category_is_all_zero_and_non_finite_values_are_refused():
    encoder = Encoder.fit(DEMO.schema, DEMO.train.raw[DEMO.train.raw[:, 0] != 0], "log")
    raw = DEMO.test.raw[DEMO.test.raw[:, 0] == 0]
    assert not encoder.encode(raw)[:, encoder.groups["service"]].any()
    raw[0, 1] = np.nan
    with pytest.raises(HardsightError, match="duration"):
        encoder.encode(raw)


@given(
    st.lists(st.integers(0, 4), min_size=1, max_size=200), st.integers(1, 200), st.integers(1, 9)
)
def test_a_stratified_sample_has_its_size_and_keeps_rare_classes(labels, size, floor):
    y = np.array(labels)
    picked = stratified_sample(y, size, at_least=floor)
    assert len(set(picked)) == min(size, len(y))
    if size >= 5 * floor:
        assert (
            np.bincount(y[picked], minlength=5) >= np.minimum(np.bincount(y, minlength=5), floor)
        ).all()


@given(st.integers(0, 1000))
def test_repair_makes_any_change_valid(seed):
    source, random = DEMO.train.raw[:100], np.random.default_rng(seed)
    changed = source * random.normal(1, 1, source.shape) + random.normal(size=source.shape)
    changed[:, 0] = source[:, 0]
    validity = Validity(DEMO.schema, source)
    repaired = validity.repair(changed)
    assert not validity.valid(changed).any()
    assert validity.valid(repaired).all()
    np.testing.assert_allclose(repaired[:, 5], repaired[:, 3] / repaired[:, 2])


def test_a_rule_that_the_source_broke_is_not_required_of_its_copy():
    source = DEMO.train.raw[:1].copy()
    source[0, 5] += 100
    changed = source.copy()
    changed[0, 3] += 7
    validity = Validity(DEMO.schema, source)
    assert validity.valid(changed).all()
    assert validity.repair(changed)[0, 5] == source[0, 5]


@pytest.mark.parametrize("name", ["demo", "nsl-kdd", "nsl-kdd-full", "cicids17-sample"])
def test_every_real_row_obeys_its_schema(real, name):
    dataset = real(name)
    schema, raw = dataset.schema, np.concatenate([flows.raw for flows in dataset.splits.values()])
    broken = {rule.name: int((~rule.holds(schema, raw)).sum()) for rule in rules_of(schema)}
    # Five rows of the full training file carry bytes on an unanswered connection.
    assert +Counter(broken) == ({"kdd.unanswered": 5} if name == "nsl-kdd-full" else {})
    assert ((raw >= schema.lows) & (raw <= schema.highs)).all()
    assert (Validity(schema, raw).repair(raw) == raw).all()
    assert len(dataset.validation) / (
        len(dataset.train) + len(dataset.validation)
    ) == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "training", "columns"),
    [
        ("nsl-kdd", [13449, 9234, 2289, 209, 11], 118),
        ("nsl-kdd-full", [67343, 45927, 11656, 995, 52], 122),
    ],
)
def test_nsl_kdd_has_its_published_shape(real, name, training, columns):
    dataset = real(name)
    counts, encoder = dataset.class_counts(), Encoder.fit(dataset.schema, dataset.train.raw, "log")
    assert np.add(counts["train"], counts["validation"]).tolist() == training
    assert counts["test"] == (9711, 7460, 2421, 2885, 67)
    assert (len(encoder.features), len(encoder.columns)) == (41, columns)
    assert "difficulty" not in dataset.schema.names


def test_the_cicids_sample_has_72_features_and_no_row_on_both_sides(real):
    dataset = real("cicids17-sample")
    assert sum(map(len, dataset.splits.values())) == 36_796
    assert sum(feature.modelled for feature in dataset.schema.features) == 72
    assert dataset.overlap() == 0
    assert replace(dataset, test=dataset.train[:7]).overlap() == 7


def test_the_archive_gives_two_disjoint_stratified_sets(tmp_path):
    table = metered_table(1000).reindex(
        columns=[*cicids.SCHEMA.names, "Src IP", "Label"], fill_value=6
    )
    table["Label"] = np.repeat(
        ["BENIGN", "DoS slowloris", "DoS Hulk - Attempted", "Bot"], [720, 180, 60, 40]
    )
    table.loc[[0, 1], "Flow Bytes/s"] = [np.inf, np.nan]
    with zipfile.ZipFile(tmp_path / "dataset.zip", "w") as archive:
        for place, day in enumerate(cicids.DAYS):
            text = table[place::5].to_csv(index=False, na_rep="NaN").replace("inf", "Infinity")
            archive.writestr(f"some/folder/{day}-WorkingHours.csv", text)
    dataset = cicids.read_archive(cicids.FULL, tmp_path / "dataset.zip", rows=200)
    assert list(dataset.about.dropped.values()) == [100, 2, 498]
    assert dataset.class_counts()["test"][0] == pytest.approx(160, abs=1)
    hashes = np.concatenate(
        [row_hashes(dataset.schema, flows.raw) for flows in dataset.splits.values()]
    )
    assert (len(set(hashes)), len(dataset.test)) == (400, 200)
