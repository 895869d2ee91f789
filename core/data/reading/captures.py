"""The flows in a packet capture, pcap or pcapng, as NFStream meters them."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from core.data.reading import limits
from core.data.reading.table import Table
from core.data.reading.text import read_text
from core.errors import HardsightError

METER = "nfstream"
_PCAP = (b"\xa1\xb2\xc3\xd4", b"\xa1\xb2\x3c\x4d", b"\xa1\xb2\xcd\x34")  # µs, ns, "modified"
MAGICS = (*_PCAP, *(magic[::-1] for magic in _PCAP), b"\x0a\x0d\x0d\x0a")
_SCRIPT = Path(__file__).with_name("capture_meter.py")
_BLOCK = 1 << 20  # bytes


def read_capture(file: IO[bytes], source: str) -> Iterator[Table]:
    """The capture's one table, which lasts until the iterator is advanced again."""
    if find_spec("nfstream") is None:
        raise HardsightError(
            f"{source} is a packet capture, and reading one takes NFStream, which is Hardsight's "
            "extra 'pcap'. Install it with: pip install nfstream"
        )
    with tempfile.TemporaryDirectory(prefix="hardsight-capture-") as folder:
        flows = Path(folder, "flows.csv")
        _meter(_on_disk(file, Path(folder), source), flows, source)
        with flows.open(encoding="utf-8") as text:
            yield read_text(text, source, ".")


def _on_disk(file: IO[bytes], folder: Path, source: str) -> Path:
    """NFStream reads by path, so a capture in an archive is unpacked first."""
    if isinstance(file, io.BufferedReader):
        return Path(file.name).resolve()
    packed = getattr(file, "fileobj", file)  # a gzip's; a zip's sizes are checked beforehand
    path = folder / "capture"
    with path.open("wb") as copy:
        while block := file.read(_BLOCK):
            copy.write(block)
            limits.check_expansion(copy.tell(), packed.tell(), source)
    return path


def _meter(capture: Path, flows: Path, source: str) -> None:
    done = subprocess.run(
        [sys.executable, "-P", _SCRIPT, capture, flows],  # -P keeps our folder off its import path
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        why = done.stderr.strip().rpartition("\n")[2] or f"it ended with code {done.returncode}"
        raise HardsightError(f"NFStream could not read {source}: {why.rstrip('.')}.")
    if not flows.exists():
        raise HardsightError(f"{source} holds no flows: NFStream found no IP packets in it.")
