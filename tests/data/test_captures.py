"""Packet captures are read as NFStream's flows."""

import gzip
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest

from core.data.importing.gathering import gather
from core.data.reading import captures
from core.errors import HardsightError
from tests.made_up_traffic import packets, pcap, pcapng

needs_nfstream = pytest.mark.skipif(not find_spec("nfstream"), reason="needs the extra pcap")
PCAP = pcap(packets(30))


def read(folder, content):
    (folder / "-day 1").write_bytes(content)
    return gather([folder / "-day 1"])


@needs_nfstream
@pytest.mark.parametrize(
    "content",
    [PCAP, pcap(packets(30), ">"), gzip.compress(pcapng(packets(30)))],
    ids=["pcap", "big-endian", "pcapng.gz"],
)
def test_a_capture_gives_its_flows_on_any_thread(tmp_path, content):
    with ThreadPoolExecutor(1) as pool:
        columns = pool.submit(read, tmp_path, content).result().columns
    assert columns["src_port"].numbers().tolist() == list(range(10_000, 10_030))
    assert columns["src2dst_bytes"].numbers().tolist() == [2 * (42 + n) for n in range(30)]
    assert set(columns["bidirectional_mean_piat_ms"].numbers()) == {1}
    assert "application_name" not in columns


@needs_nfstream
def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "day.pcap").write_bytes(PCAP)
    (tmp_path / "script.py").write_text(
        "from pathlib import Path\n"
        "from core.data.importing.gathering import gather\n"
        "print(gather([Path('day.pcap')]).rows)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=environment)
    assert printed.split() == [b"30"]


@needs_nfstream
def test_a_capture_that_is_cut_short_gives_the_flows_before_the_cut(tmp_path):
    assert read(tmp_path, PCAP[:-10]).columns["bidirectional_packets"].numbers().sum() == 119


@needs_nfstream
@pytest.mark.parametrize(
    ("content", "cause"),
    [(PCAP[:10], "could not read -day 1: .*truncated"), (pcap([]), "no IP packets")],
    ids=["damaged", "empty"],
)
def test_a_capture_without_flows_is_refused(tmp_path, content, cause):
    with pytest.raises(HardsightError, match=cause):
        read(tmp_path, content)


@pytest.mark.slow
def test_a_meter_that_dies_ends_the_wait(tmp_path, monkeypatch):
    (tmp_path / "nfstream.py").write_text(
        "import time\n"
        "class NFStreamer:\n"
        "    def __init__(self, *source, **options): pass\n"
        "    def to_csv(self, path): time.sleep(100)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(captures, "find_spec", lambda name: True)
    with pytest.raises(HardsightError, match="metering process stopped"):
        read(tmp_path, PCAP)


def test_without_nfstream_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "find_spec", lambda name: None)
    with pytest.raises(HardsightError, match="pip install nfstream"):
        read(tmp_path, PCAP)
