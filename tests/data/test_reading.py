"""A file saved another way gives the same dataset as a clean one."""

import csv
import gzip
import io
import zipfile
from functools import partial
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.data.formats import nsl_kdd
from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import check_complete, gather
from core.data.reading import limits
from core.data.reading import text as text_files
from core.data.reading.cells import read_numbers
from core.data.reading.files import open_tables
from core.data.reading.names import standard_names
from core.errors import HardsightError
from tests.made_up import sensor_table

TABLE = sensor_table()
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CSV.splitlines(keepends=True)


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "Exported flows")
        archive.writestr("./day/1.csv", HEADER + "".join(LINES[:100]))
        archive.writestr(
            "day/2.csv.gz", gzip.compress(TABLE[100:].iloc[:, ::-1].to_csv(index=False).encode())
        )


def packed(name, buffer, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, CSV)
        archive.getinfo(name).compress_type = method


def workbook(buffer):
    with pd.ExcelWriter(buffer, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Flows"], "By": ["a sensor"]}).to_excel(
            book, sheet_name="Cover", index=False
        )
        TABLE.to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "Sensor export"


ARFF = (
    "% made up\n@RELATION flows\n"
    + "".join(f"@attribute '{name}' string\n" for name in TABLE)
    + "@DATA\n"
)
ZEEK = "#separator \\x09\n#fields\t" + "\t".join(TABLE) + "\n#types\ttime\n"
FORMS = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "thousands": TABLE.assign(
        bytes=TABLE["bytes"].map(lambda n: f"{n:,}".replace(",", "."))
    ).to_csv(index=False, sep=";", decimal=","),
    "quoted thousands": TABLE.assign(bytes=TABLE["bytes"].map("{:,}".format)).to_csv(index=False),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "all quoted": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r"),
    "utf-16": CSV.encode("utf-16"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "upper case": CSV.upper(),
    "spaces": CSV.replace(",", ", "),
    "title": f"Sensor export, March\n\nsep=,\n{CSV}",
    "padded title": f"Sensor export,,,,,,,\n,,,,,,,\n{CSV}",
    "empty rows": HEADER + "\n,,,,,,,\n".join(LINES) + "\n\n",
    "joined files": HEADER + "".join(LINES[:50]) + HEADER + "".join(LINES[50:]),
    "trailing separator": HEADER + "".join(LINES).replace("\n", ",\n"),
    "trailing tab": (HEADER + "".join(LINES).replace("\n", ",\n")).replace(",", "\t"),
    "R's row names": HEADER + "".join(f"{n + 1},{line}" for n, line in enumerate(LINES)),
    "spaces and quotes": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "final stops": HEADER + "".join(LINES[:200]) + "".join(LINES[200:]).replace("\n", ".\n"),
    "decomposed accents": HEADER + "".join(LINES[:200]) + normalize("NFD", "".join(LINES[200:])),
    "total": CSV + "Total,,,,9.5,1000,200,300\n",
    "parquet durations": written(
        TABLE.assign(duration=pd.to_timedelta((1e6 * TABLE["duration"]).round(), "us")).to_parquet
    ),
    "pandas index": TABLE.to_csv(),
    "gzip": gzip.compress(CSV.encode()),
    "zip": written(zipped),
    "parquet": written(TABLE.to_parquet),
    "excel": written(workbook),
    "arff": ARFF
    + TABLE.to_csv(index=False, header=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC),
    "zeek": ZEEK + TABLE.to_csv(index=False, header=False, sep="\t") + "#close\t2024\n",
}


def draft_of(folder, content, label="label", benign="normal", decimal=None):
    (folder / "flows").write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_draft("own", gather([folder / "flows"], decimal), Choices(label, benign))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, monkeypatch, form):
    monkeypatch.setattr(text_files, "_BLOCK", 5000)  # several chunks
    draft = draft_of(tmp_path, FORMS[form])
    assert [name.lower() for name in draft.schema.names] == [
        "proto",
        "duration",
        "bytes",
        "packets",
    ]
    assert [draft.schema.classes[label].lower() for label in draft.y] == TABLE[
        "label"
    ].str.lower().tolist()
    assert (
        draft.raw
        == np.column_stack([TABLE["proto"] == "udp", TABLE[["duration", "bytes", "packets"]]])
    ).all()


@pytest.mark.parametrize("name", ["攻撃", "атака", "é", "Web – XSS", "😀"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_text_keeps_its_letters(tmp_path, name, encoding):
    table = TABLE[["duration", "bytes", "proto"]].assign(label=["normal", name] * 150)
    draft = draft_of(tmp_path, table.to_csv(index=False).encode(encoding))
    assert set(draft.schema.classes) == {"normal", name}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("offset", [-300_000, -1, 300_000])
def test_the_first_accent_may_come_late_or_straddle_two_blocks(tmp_path, encoding, offset):
    header = "bytes,label\n"
    rows, spare = divmod((1 << 20) + offset - len(header) - len("7,"), len("1,normal\n"))
    text = header + "1,normal\n" * rows + "7" * (1 + spare) + ",écho\n"
    (tmp_path / "flows.csv").write_bytes(text.encode(encoding))
    labels = set()
    for table in open_tables(tmp_path / "flows.csv"):
        for part in table.parts:
            labels.update(part().columns[1].to_pylist())
    assert labels == {"normal", "écho"}


@given(
    st.floats(-1e12, 1e12),
    st.sampled_from(["{!r}", " {!r} ", "{:,.3f}", "{:e}"]),
    st.sampled_from(".,"),
)
def test_numbers_are_read_as_python_reads_them(value, pattern, decimal):
    text = pattern.format(value)
    spelt = text.translate(str.maketrans(".,", ",.")) if decimal == "," else text
    assert read_numbers(pa.array([spelt]), decimal).values[0] == float(text.replace(",", ""))


def test_an_ambiguous_number_is_named_and_can_be_settled(tmp_path):
    text = (
        TABLE.drop(columns="duration")
        .assign(bytes=[f"{1 + n % 7},{100 + n}" for n in range(300)])
        .to_csv(index=False, sep=";")
    )
    with pytest.raises(HardsightError, match=r"'\d,\d{3}'.*decimal mark"):
        draft_of(tmp_path, text)
    assert [draft_of(tmp_path, text, decimal=mark).raw[0, 1] for mark in ",."] == [1.1, 1100]


def test_a_rare_fraction_settles_the_decimal_mark(tmp_path):
    table = TABLE.assign(duration=["7", "1,5", *["7"] * 298])
    assert draft_of(tmp_path, table.to_csv(index=False, sep=";")).raw[1, 1] == 1.5


def test_a_comma_is_no_thousands_separator_next_to_a_decimal_comma():
    assert read_numbers(pa.array(["1,5", "1,500", "2"]), ".").unreadable.tolist() == [1, 1, 0]


def test_a_zeek_set_is_not_taken_for_a_number(tmp_path):
    table = TABLE.drop(columns="duration").assign(ports="80,443")
    text = "#fields\t" + table.to_csv(index=False, sep="\t")
    assert len(draft_of(tmp_path, text).y) == 300


def test_excel_numbers_keep_their_value_under_a_decimal_comma(tmp_path):
    table = TABLE.assign(duration=[1.234, "2,5", "1.234"] * 100)
    draft = draft_of(tmp_path, written(partial(table.to_excel, index=False)), decimal=",")
    assert draft.raw[:3, 1].tolist() == [1.234, 2.5, 1234]


def test_no_sheet_of_flows_is_skipped(tmp_path):
    def book(second, buffer):
        with pd.ExcelWriter(buffer, engine="openpyxl") as sheets:
            for name, table in (("A", TABLE[:200]), ("B", second), ("Sums", TABLE.describe())):
                table.to_excel(sheets, sheet_name=name, index=False)

    assert len(draft_of(tmp_path, written(partial(book, TABLE[200:]))).y) == 300
    (tmp_path / "flows").write_bytes(written(partial(book, TABLE[200:].assign(remark="x"))))
    with pytest.raises(HardsightError, match=r"sheet A.*remark"):
        check_complete(gather([tmp_path / "flows"]), ["bytes", "remark"])


def test_nsl_kdd_needs_no_header(tmp_path):
    rows = [
        [n % 9, "tcp", "http", "SF", 10 * n, *[0] * 36, ("normal", "smurf")[n % 2], 21]
        for n in range(40)
    ]
    draft = draft_of(tmp_path, "\n".join(",".join(map(str, row)) for row in rows), "class")
    assert (draft.schema.names, len(draft.y)) == (nsl_kdd.NAMES, 40)
    assert "kdd.unanswered" in draft.schema.rules


def test_every_cicflowmeter_release_gets_the_same_names():
    releases = [
        ("Dst Port", " Destination Port", "Dst Port"),
        ("Total Bwd packets", " Total Backward Packets", "Tot Bwd Pkts"),
        ("Total Length of Fwd Packet", "Total Length of Fwd Packets", "TotLen Fwd Pkts"),
        ("Packet Length Min", " Min Packet Length", "Pkt Len Min"),
        ("Packet Length Variance", " Packet Length Variance", "Pkt Len Var"),
        ("CWR Flag Count", " CWE Flag Count", "CWE Flag Count"),
        ("FIN Flag Count", "FIN Flag Count", "FIN Flag Cnt"),
        ("Average Packet Size", " Average Packet Size", "Pkt Size Avg"),
        ("Fwd Segment Size Avg", " Avg Fwd Segment Size", "Fwd Seg Size Avg"),
        ("Fwd Bytes/Bulk Avg", "Fwd Avg Bytes/Bulk", "Fwd Byts/b Avg"),
        ("Bwd Packet/Bulk Avg", " Bwd Avg Packets/Bulk", "Bwd Pkts/b Avg"),
        ("Fwd Bulk Rate Avg", " Fwd Avg Bulk Rate", "Fwd Blk Rate Avg"),
        ("FWD Init Win Bytes", "Init_Win_bytes_forward", "Init Fwd Win Byts"),
        ("Fwd Act Data Pkts", " act_data_pkt_fwd", "Fwd Act Data Pkts"),
        ("Fwd Seg Size Min", " min_seg_size_forward", "Fwd Seg Size Min"),
        ("Fwd IAT Total", "Fwd IAT Total", "Fwd IAT Tot"),
        ("Flow Bytes/s", "Flow Bytes/s", "Flow Byts/s"),
    ]
    newest, *older = zip(*releases, strict=True)
    assert [standard_names(header) for header in older] == [list(newest)] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no table"),
        (HEADER, "no rows"),
        (np.random.default_rng(0).bytes(5000), "flows"),
        (gzip.compress(CSV.encode())[:500], "cut short"),
        (written(TABLE.to_parquet)[:500], "damaged"),
        (b"PK\x03\x04nothing", "damaged"),
        (written(partial(packed, "xl/workbook.xml")), "damaged Excel"),
        (written(partial(packed, "flows.csv", method=9)), "Unpack it"),
        ('[{"ts":1,"proto":"tcp"}]', "one object a line"),
        (CSV.replace(",Scan", ',"Scan', 1), "'Scan' is not closed"),
        (CSV + TABLE.iloc[:, ::-1].to_csv(index=False), "another order"),
        (FORMS["zeek"] + "#fields\t" + "\t".join(TABLE.columns[::-1]), "different #fields"),
        (HEADER + "".join(LINES).replace("\n", ",x\n"), "missing name"),
        (TABLE.assign(rate="2,5", size=0.5).to_csv(sep=";"), "'rate' holds '2,5'.*Choose ','"),
        ("\n" * 300_000, "no table"),
        ("1,2,3\n4,5,6\n", "no header"),
        (CSV.replace("label", "verdict"), "no column 'label'"),
        (CSV.replace("Normal", "Fine"), "labels are"),
        (TABLE.assign(label="Scan").to_csv(), "one class"),
        (TABLE.assign(label=range(300)).to_csv(), "100 classes"),
        (",".join(f"c{n}" for n in range(1001)) + "\n" + ",".join("1" * 1001), "1,000 columns"),
        (gzip.compress(b"a" * 5_000_000), "characters in a line"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_names_its_cause(tmp_path, content, cause):
    with pytest.raises(HardsightError, match=cause):
        draft_of(tmp_path, content)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("BYTES", 15_000, "unpacked"), ("ROWS", 200, "rows"), ("CELLS", 1000, "cells")],
)
@pytest.mark.parametrize("form", ["gzip", "zip"])
def test_an_archive_that_expands_past_a_limit_is_refused(
    tmp_path, monkeypatch, form, limit, value, cause
):
    monkeypatch.setattr(limits, limit, min(value, len(FORMS[form]) + 1))
    with pytest.raises(HardsightError, match=cause):
        draft_of(tmp_path, FORMS[form])


@pytest.mark.parametrize("form", ["gzip", "zip"])
def test_an_archive_that_swells_is_refused_early(tmp_path, monkeypatch, form):
    monkeypatch.setattr(limits, "ANY_EXPANSION_BELOW", 1000)
    assert len(draft_of(tmp_path, FORMS[form]).y) == 300
    swollen, buffer = HEADER + LINES[0] * 50_000, io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("flows.csv", swollen)
    with pytest.raises(HardsightError, match="200 times its size"):
        draft_of(tmp_path, buffer.getvalue() if form == "zip" else gzip.compress(swollen.encode()))
