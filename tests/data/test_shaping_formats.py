"""The levers in every format, the user's roles, and the words for them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.data.catalog import load_dataset
from core.data.formats.catalog import FORMATS
from core.data.formats.declaration import relation
from core.data.importing.own_roles import with_roles
from core.data.rules.formulas import rule_of
from core.data.rules.intervals import formula_range
from core.data.rules.language import Columns
from core.data.rules.validity import Validity
from core.data.schema import Feature, Schema
from core.data.shaping.levers import ATTACKERS, Levers, levers_for
from core.data.shaping.shaper import Shaper, has_levers
from core.errors import HardsightError
from tests import identities
from tests.data.test_formats import ROWS, counts, original_meter_table, unsw_table
from tests.data.test_shaping import STANDARD, outside, schema_of, shaped, shaper_of
from tests.made_up import metered_table, random_settings, sensor_table
from tests.made_up_traffic import connections

SENT, RETURNED = 1 + counts(0, 50), counts(1, 50) - 1
SIZE, BACK = SENT * (54 + counts(2, 900)), RETURNED * (54 + counts(3, 900))
TIME = counts(4)


def numbers(table):
    return table.select_dtypes("number")


def unsw():
    table = numbers(unsw_table())
    return table.assign(sttl=254, ct_state_ttl=2, sinpkt=900 * table["dur"] / (table["spkts"] - 1))


def zeek():
    table = pd.DataFrame(connections(ROWS)).filter(regex="^(orig|resp)_|duration")
    return table.fillna(-0.0)


def netflow(*names, **more):
    return pd.DataFrame(dict(zip(names, (SENT, SIZE, RETURNED, BACK, TIME), strict=True)) | more)


def sizes_fit(packets, size):
    return lambda t: {"sizes": (t[size] / t[packets]).between(28, 1514)}


def nfdump_identities(t):
    return {
        "bps": identities.same(t["bps"], 8 * t["ibyt"] / t["td"], 1),
        "bpp": identities.same(t["bpp"], t["ibyt"] / t["ipkt"], 1),
    }


def argus_identities(t):
    return {
        "total": t["TotBytes"] == t["SrcBytes"] + t["DstBytes"],
        "rate": identities.same(t["SrcRate"], (t["SrcPkts"] - 1) / t["Dur"]),
    }


def kdd():
    random = np.random.default_rng(0)
    table = pd.DataFrame(0, range(ROWS), [each.name for each in FORMATS["nsl-kdd"].features])
    errors = random.integers(0, 101, ROWS)
    table = table.assign(duration=TIME, src_bytes=SIZE, count=SENT % 500, serror_rate=errors / 100)
    table["rerror_rate"] = random.integers(0, 101 - errors) / 100
    return table.drop(columns=["protocol_type", "service", "flag"])


SURICATA = [f"flow.{what}_to{side}" for side in ("server", "client") for what in ("pkts", "bytes")]
TABLES = {
    "corrected": (lambda: numbers(metered_table(150)), identities.cicflowmeter),
    "original": (lambda: numbers(original_meter_table()), identities.cicflowmeter),
    "unsw-nb15": (unsw, identities.unsw_nb15),
    "zeek": (zeek, identities.zeek),
    "nsl-kdd": (kdd, identities.nsl_kdd),
    "suricata": (lambda: netflow(*SURICATA, "flow.age"), sizes_fit(*SURICATA[:2])),
    "nprobe": (
        lambda: netflow(
            "IN_PKTS", "IN_BYTES", "OUT_PKTS", "OUT_BYTES", "FLOW_DURATION_MILLISECONDS"
        ),
        sizes_fit("IN_PKTS", "IN_BYTES"),
    ),
    "nfdump": (
        lambda: netflow(
            "ipkt", "ibyt", "opkt", "obyt", "td", bps=8 * SIZE // TIME, bpp=SIZE // SENT
        ),
        nfdump_identities,
    ),
    "argus": (
        lambda: netflow(
            *("SrcPkts", "SrcBytes", "DstPkts", "DstBytes", "Dur"),
            TotBytes=SIZE + BACK,
            SrcRate=(SENT - 1) / TIME,
        ),
        argus_identities,
    ),
}


@pytest.fixture(scope="module")
def demo_rows():
    dataset = load_dataset("demo")
    return dataset.schema, dataset.test.raw[:300], dataset.test.y[:300]


@pytest.mark.parametrize("name", TABLES)
def test_shaped_rows_keep_their_formats_identities_and_neutral_changes_nothing(name):
    make, check = TABLES[name]
    table = make()
    schema = schema_of(table)
    source = table.to_numpy(float)
    index = np.arange(len(table))
    for levers in ATTACKERS.values():
        shaper = shaper_of(table, levers, schema)
        chosen = random_settings(shaper)
        chosen[::5] = shaper.neutral[::5]
        raw = shaper.shape(chosen, index)
        assert raw[::5].tobytes() == source[::5].tobytes()
        assert (np.signbit(raw) == (np.signbit(source) & (raw == source))).all()
        # No row was given up because a rule pushed it out of its reach.
        asked = (shaper.clipped(chosen, index) != shaper.neutral)[:, :2].any(1)
        assert asked.mean() > 0.4
        assert (raw != source).any(1)[asked].mean() > 0.97
        assert identities.newly_broken(check, schema, source, raw) == {}
        assert Validity(schema, source).valid(raw).all()
        assert outside(shaper, pd.DataFrame(raw)) == []


@pytest.mark.parametrize("declared", FORMATS.values(), ids=FORMATS)
def test_a_sender_names_only_columns_of_its_format(declared):
    def named(value):
        if isinstance(value, tuple):
            return {name for each in value for name in named(each)}
        if hasattr(value, "__dict__"):
            return named(
                tuple(v for k, v in vars(value).items() if k not in ("words", "way", "levers"))
            )
        return {value} if value and isinstance(value, str) else set()

    columns = {feature.name.split("|")[0] for feature in declared.features}
    assert set() < named(declared.sender) <= columns


def test_the_state_code_follows_the_ttl():
    shaper = shaper_of(unsw(), STANDARD)
    assert set(shaped(shaper, sttl=31)["ct_state_ttl"]) == {0}
    assert set(shaped(shaper, sttl=62)["ct_state_ttl"]) == {2}
    assert set(shaped(shaper, sttl=999)["sttl"]) == {255}
    dials = {dial.name: dial for dial in shaper.dials}
    assert "ct_state_ttl" not in dials
    assert dials["sttl"].in_words(31) == "Set the TTL to 31"


def test_a_column_that_no_relation_fits_may_take_any_value():
    table = unsw().assign(rate=counts(11), dmean=counts(12))
    low, high = (
        pd.DataFrame(side, columns=table.columns) for side in shaper_of(table, STANDARD).reach
    )
    for name in ("rate", "sinpkt"):
        assert (set(low[name]), set(high[name])) == ({0}, {np.inf})
    assert (low["dmean"] == high["dmean"]).all()


def test_pacing_spares_the_attack_that_it_would_end(demo_rows):
    schema, raw, y = demo_rows
    assert "recent_flows" not in [dial.name for dial in Shaper(schema, STANDARD, raw, y).dials]
    paced = shaped(Shaper(schema, ATTACKERS["unlimited"], raw, y), recent_flows=0)
    assert ((paced["recent_flows"] > 0) == (y == schema.classes.index("Flood"))).all()


def test_roles_turn_levers_off_and_make_fields(demo_rows):
    schema, raw, y = demo_rows
    schema = with_roles(schema, {"duration": "fixed", "ttl": "fixed", "bytes_in": "up"}, {})
    shaper = Shaper(schema, STANDARD, raw, y)
    names = [dial.name for dial in shaper.dials]
    assert names == ["pad_data", "extra", "extra_size", "bytes_in", "window_size"]
    was = raw[:, schema.position["bytes_in"]]
    assert (shaped(shaper, bytes_in=500)["bytes_in"] == np.maximum(was, 500)).all()
    low, high = shaper.reach
    assert (low == high)[:, [schema.position["duration"], schema.position["ttl"]]].all()


def test_marked_features_are_set_and_what_follows_them_follows(demo_rows):
    schema, raw, y = demo_rows
    shaper = Shaper(schema, levers_for(sets=["Service", "bytes_out"]), raw, y)
    assert [set(side[:, 0]) for side in shaper.reach] == [{-1}, {4}]
    ours = shaped(shaper, bytes_out=1e7)
    assert (ours["packet_size"] == 1e7 / ours["packets_out"]).all()
    # Only SSH and mail have logins, and the sender cannot take those back.
    logins = raw[:, schema.position["failed_logins"]] > 0
    assert logins.any()
    assert (shaped(shaper, service=0)["service"] == np.where(logins, raw[:, 0], 0)).all()
    for name, cause in (("colour", "no feature"), ("packet_size", "follows from")):
        with pytest.raises(HardsightError, match=cause):
            Shaper(schema, Levers(sets=(name,)), raw, y)


def test_a_marked_duration_takes_the_gaps_along():
    table = numbers(metered_table(100))
    ours = shaped(shaper_of(table, Levers(sets=("Flow Duration",))), **{"Flow Duration": 50})
    assert set(ours["Flow Duration"]) == {50}
    assert identities.newly_broken(identities.cicflowmeter, schema_of(table), table, ours) == {}


def test_an_unknown_table_has_levers_once_it_has_roles():
    table = numbers(sensor_table()).drop(columns="src_port")
    schema = schema_of(table)
    assert not has_levers(schema)
    with pytest.raises(HardsightError, match="what a sender controls"):
        shaper_of(table, STANDARD, schema)
    shaper = shaper_of(table, STANDARD, with_roles(schema, {"packets": "fixed"}, {}))
    assert [dial.name for dial in shaper.dials] == ["duration", "bytes"]
    assert not has_levers(replace(schema_of(numbers(metered_table(50))), shapeable=False))


def test_levers_nest_and_are_checked():
    light, standard, unlimited = ATTACKERS.values()
    assert unlimited.contains(standard) and standard.contains(light)
    assert not standard.contains(unlimited) and not standard.contains(levers_for(sets=["a"]))
    assert levers_for() == standard
    assert levers_for("light", pad=0, extra=1).in_words() == (
        "stretch each gap up to 2 times, add up to 1 packet and set its header fields"
    )
    for wrong in ({"attacker": "x"}, {"pad": 1461}, {"pad": 0.5}, {"slow": np.nan}, {"extra": -1}):
        with pytest.raises(HardsightError):
            levers_for(**wrong)


@pytest.mark.parametrize(
    "formula",
    ["{a} / {b} - {a} * {b}", "where({a} < {b}, floor({a} / 2), {b} * {b})", "max({a}, was({b}))"],
)
@given(ends=st.lists(st.integers(-3, 3), min_size=4, max_size=4))
def test_a_formulas_range_holds_its_values(formula, ends):
    schema = Schema((Feature("a"), Feature("b")), ("x",), "x")
    box = {"a": np.sort(ends[:2]) * 1.0, "b": np.sort(ends[2:]) * 1.0}
    grid = np.stack(np.meshgrid(*(np.linspace(*side, 13) for side in box.values())), -1).reshape(
        -1, 2
    )
    source = np.ones_like(grid)
    equation = relation(f"{{c}} = {formula}")
    values = rule_of(equation).low(Columns(schema, grid, source))
    low, high = formula_range(equation, lambda name: tuple(box[name]), Columns(schema, source))
    assert ((low <= values) & (values <= high)).all()
