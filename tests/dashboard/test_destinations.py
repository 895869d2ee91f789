"""What `--out` does to whatever is already at its path."""

import io
import os
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.data.dataset import to_frame
from core.errors import HardsightError
from dashboard.cli import app
from tests.running import COMMAND, hardsight, refusal

DEMO = "reference-demo-recommended"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX links, pipes and modes"),
]


@pytest.fixture
def flows(demo, tmp_path):
    path = tmp_path / "flows.csv"
    to_frame(demo.study.schema, demo.test.raw[:20]).to_csv(path, index=False)
    return path


@pytest.fixture
def commands(flows):
    detector = (DEMO, "--regime", "baseline")
    return {
        "attack": ("attack", *detector, "--attack", "fgsm", "--rows", "20"),
        "score": ("score", *detector, str(flows)),
        "report": ("report", DEMO),
        "export": ("export", *detector),
    }


@pytest.fixture(params=["attack", "score", "report", "export"])
def name(request):
    return request.param


@pytest.fixture
def run(commands, name):
    return lambda out: app([*commands[name], "--out", str(out)], standalone_mode=False)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def file(out, name):
    """The file that the command writes, or one of them."""
    if name != "export":
        return out
    out.mkdir()
    return out / "encoding.json"


def test_a_link_is_written_through_and_the_mode_is_kept(run, out, file, tmp_path):
    target = tmp_path / "target"
    file.symlink_to(target)
    run(out)
    target.chmod(0o600)
    target.write_bytes(target.read_bytes() + b"stale")
    run(out)
    assert file.is_symlink() and not target.read_bytes().endswith(b"stale")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_hard_link_is_written_through(run, out, file, tmp_path):
    file.touch()
    (tmp_path / "twin").hardlink_to(file)
    run(out)
    assert (tmp_path / "twin").read_bytes() == file.read_bytes() != b""


def test_a_pipe_is_streamed_into(run, name, out):
    os.mkfifo(out)
    reader = os.open(out, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reader, True)
    # Our own writing end keeps the reader from seeing the end before the command has begun.
    with os.fdopen(reader, "rb") as pipe, ThreadPoolExecutor(1) as pool, out.open("wb"):
        received = pool.submit(pipe.read)
        run(out)
    assert out.is_fifo() and len(received.result()) > 1000
    if name == "export":
        archive = zipfile.ZipFile(io.BytesIO(received.result()))
        assert archive.namelist() == ["model.keras", "test.npz", "encoding.json"]


def test_a_file_of_flows_is_never_overwritten(run, out, file, flows):
    file.write_bytes(flows.read_bytes())
    with pytest.raises(HardsightError, match="will not overwrite"):
        run(out)
    assert file.read_bytes() == flows.read_bytes()
    assert out == file or list(out.iterdir()) == [file]


@pytest.mark.parametrize(("name", "other"), [("score", "attack"), ("attack", "score")])
def test_another_commands_output_is_never_overwritten(run, commands, other, out):
    app([*commands[other], "--out", str(out)], standalone_mode=False)
    with pytest.raises(HardsightError, match="will not overwrite"):
        run(out)


@pytest.fixture
def stdout(tmp_path):
    """A link to stdout, so that a fault would replace the link and not the system's device."""
    link = tmp_path / "stdout"
    link.symlink_to("/dev/stdout")
    return link


def test_stdout_gets_the_file_and_nothing_else(commands, stdout):
    result = hardsight(*commands["score"], "--out", stdout)
    assert len(result.stdout.splitlines()) == 21 and "Scored 20" in result.stderr
    assert hardsight(*commands["report"], "--out", stdout).stdout.rstrip().endswith("</html>")
    assert "both write to stdout" in refusal(*commands["score"], "--out", stdout, "--json")


def test_stdout_that_is_appended_to_a_file_keeps_what_is_there(commands, stdout, out):
    out.write_text("earlier\n")
    with out.open("a") as log:
        subprocess.run([*COMMAND, *commands["score"], "--out", stdout], stdout=log, check=True)
    lines = out.read_text().splitlines()
    assert lines[0] == "earlier" and len(lines) == 22
