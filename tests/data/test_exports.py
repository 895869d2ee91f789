"""Cells and layouts as flow tools write them."""

import io
import uuid
from datetime import time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from core.data.importing.gathering import check_complete, gather
from core.data.importing.times import time_order
from core.data.reading.cells import category_key, read_numbers
from core.errors import HardsightError
from core.spreadsheets import to_csv


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        paths = [tmp_path / f"day{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return gather(paths, **options)

    return read


def column_of(cells, name="x"):
    return gather([pd.DataFrame({name: cells})]).columns[name]


def texts(column):
    categories, codes = column.categories()
    return [categories[code] for code in codes]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("0x0303", 771),
        (" 0X1e3", 483),
        ("  4.1 M", 4_100_000),
        ("1,5 G", 1.5e9),
        ("2.0 T", 2e12),
        ("00:00:16.898", 16.898),
        ("26:01:01", 93_661),
        ("1 day, 2:00:00", 93_600),
        ("0 days 00:01:00.500000", 60.5),
        ("'-5%", -0.05),
    ],
)
def test_a_number_in_a_tools_own_spelling(cell, value):
    assert read_numbers(pa.array([cell, "7"]), ".").values.tolist() == [value, 7]


@pytest.mark.parametrize("cell", ["5G", "2.1 m", "0x", "0x" + "f" * 32, "10:05", "00:61:00"])
def test_what_only_resembles_one_is_text(cell):
    assert read_numbers(pa.array([cell]), ".").unreadable.all()


@pytest.mark.parametrize(
    ("name", "seconds", "is_duration"),
    [
        ("Flow Duration", [5, 3700, 9000, 9001], True),
        ("lasted", [16, 46, 21, 90, 3], True),
        ("lasted", [4000, 90_000, 5000, 70_000, 3000], True),
        ("seen", [16, 21, 46, 90, 95], False),  # just after midnight
        ("seen", [36_000, 30_000, 50_000, 41_000, 45_000], False),
    ],
)
def test_a_clock_is_seconds_only_if_it_is_a_duration(name, seconds, is_duration):
    column = column_of([f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds], name)
    assert column.is_numeric == is_duration
    if is_duration:
        assert column.numbers().tolist() == seconds
    assert time_order(column).argsort().tolist() == np.argsort(seconds).tolist()


def test_excels_durations_are_seconds_and_its_times_are_not(read):
    book = openpyxl.Workbook()
    book.active.append(["lasted", "seen"])
    for seconds in (8.5, 4000, 100_000):
        book.active.append([timedelta(seconds=seconds), time(9, 30)])
    book.save(file := io.BytesIO())
    columns = read(file.getvalue()).columns
    assert columns["lasted"].numbers().tolist() == [8.5, 4000, 100_000]
    assert not columns["seen"].is_numeric


@pytest.mark.parametrize("hours", [(8, 11, 12, 1, 4), (9, 10, 2, 3), (12, 1)])
def test_hours_that_may_pass_noon_are_ambiguous(hours):
    with pytest.raises(HardsightError, match="ambiguous"):
        time_order(column_of([f"2020-03-02 {hour}:10" for hour in hours]))


@pytest.mark.parametrize(
    ("clocks", "order"),
    [
        (["11:00", "9:00", "12:00"], [2, 1, 3]),
        (["11:00", "1:00", "13:00"], [2, 1, 3]),
        (["1:00", "11:00", "12:00"], [1, 2, 3]),
        (["11:00 AM", "1:00 PM", "12:00 PM"], [1, 3, 2]),
    ],
)
def test_other_hours_are_not(clocks, order):
    assert time_order(column_of([f"2020-03-02 {clock}" for clock in clocks])).tolist() == order


def test_nfdumps_summary_is_no_flow(read):
    day = "td,ipkt,ibyt,pr,flg,dp\n1.5,2,300,TCP,S,80\n"
    summary = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n1,300,2,1600,1,150\n"
    found = read(day + summary + day + summary)
    assert found.columns["ibyt"].numbers().tolist() == [300, 300]
    assert not found.malformed


@pytest.mark.parametrize("way", [1, -1])
def test_files_may_differ_in_columns_that_are_not_used(read, way):
    days = ["Flow ID,bytes,label\nf0,1,a\nf1,2,b\n", "Label,Bytes\nb,3\n"][::way]
    found = read(*days)
    size, label = (name for name in found.columns if name != "Flow ID")
    assert sorted(texts(found.columns["Flow ID"])) == ["(empty)", "f0", "f1"]
    assert texts(found.columns["Flow ID"])[::way][-1] == "(empty)"
    check_complete(found, [size, label])
    with pytest.raises(HardsightError, match=rf"day{int(way == 1)} lacks columns .*: Flow ID"):
        check_complete(found, found.columns)


def test_files_with_nothing_in_common_are_refused(read):
    with pytest.raises(HardsightError, match="no column in common"):
        read("a,b\n1,2\n", "c,d\n1,2\n")


def test_a_file_without_a_header_takes_the_users_names(read):
    rows = "tcp,1,10\nudp,2,20\n"
    for names in (None, ["proto", "bytes"]):
        with pytest.raises(HardsightError, match="3 c") as refusal:
            read(rows, columns=names)
        assert refusal.value.options == ("columns",)
    found = read(rows, "bytes,packets,proto\n30,3,tcp\n", columns=["proto", "packets", "bytes"])
    assert found.columns["bytes"].numbers().tolist() == [10, 20, 30]
    assert not found.headerless


def test_given_names_keep_a_first_row_of_mostly_text(read):
    assert read("tcp,http,SF,1\nudp,dns,S0,2\n", columns=list("abcd")).rows == 2


@pytest.mark.parametrize("title", ["", 'Export of the 19" rack\n\n'])
def test_a_line_break_in_a_quoted_name_is_a_space(read, title):
    found = read(title + '"Flow\r\nDuration","Fwd\n""Bytes""",label\n1,2,a\n3,4,b\n')
    assert list(found.columns) == ["Flow Duration", 'Fwd "Bytes"', "label"]
    assert found.columns["Flow Duration"].numbers().tolist() == [1, 3]


def test_arff_is_read_as_weka_reads_it(read):
    found = read(
        "% @attribute old numeric\n@relation flows\n"
        "@attribute 'it\\'s bytes' numeric\n@attribute icmp_type{0,3}\n@attribute note string\n"
        "@data % rows\n"
        "1,3,'it\\'s 5% odd' % a 'comment, too\n"
        '  % a comment\n2 , 0,\t"web, \\"plain\\"", {2}\n'
        "?\t?\t'a\\\\b'\n"
    )
    assert list(found.columns) == ["it's bytes", "icmp_type", "note"]
    np.testing.assert_equal(found.columns["it's bytes"].numbers(), [1, 2, np.nan])
    assert not found.columns["icmp_type"].is_numeric
    assert texts(found.columns["icmp_type"]) == ["3", "0", "(empty)"]
    assert texts(found.columns["note"]) == ["it's 5% odd", 'web, "plain"', "a\\b"]
    assert not found.malformed


def test_binary_cells_are_text(read):
    ids = [uuid.UUID(int=255 << 120 | n).bytes for n in range(2)]
    table = pa.table({"key": pa.array(ids, pa.binary(16)), "proto": [b"tcp", None]})
    if hasattr(pa, "uuid"):
        table = table.append_column("uuid", pa.array(ids, pa.uuid()))
    parquet.write_table(table, file := io.BytesIO())
    columns = read(file.getvalue()).columns
    assert texts(columns.pop("proto")) == ["tcp", "(empty)"]
    for column in columns.values():
        assert texts(column) == [f"\\x{each.hex()}" for each in ids]


def test_our_own_csv_reads_back_as_it_was(read):
    cells = ["->", "   ->", "<->", "=x", "@", "\tx", "'quoted'"]
    found = read(to_csv(pd.DataFrame({"@dir": cells, "bytes": 1})))
    assert texts(found.columns["@dir"]) == [cell.strip() for cell in cells]
    assert category_key("'->") == category_key("->")
    assert not found.renamed
