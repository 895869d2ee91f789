"""Run the product as its users do: as a command, as a server, and in a browser."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

COMMAND = (
    [os.environ["HARDSIGHT_COMMAND"]]
    if "HARDSIGHT_COMMAND" in os.environ
    else [sys.executable, "-P", "-m", "dashboard.cli"]
)
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


def hardsight(*arguments, prefix=(), **options):
    return subprocess.run(
        [*prefix, *COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=900,
        **options,
    )


def as_json(*arguments):
    result = hardsight(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(*arguments, **options):
    """The message of a command that must fail cleanly."""
    result = hardsight(*arguments, **options)
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    assert not result.stdout
    return result.stderr


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=180, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


def wait_for_pieces(artifacts, count, process):
    """Until a process that trains has stored so many pieces. It must still be at work."""

    def stored():
        assert process.poll() is None, "the training ended"
        return len(list(artifacts.glob("*/pieces/*.npz"))) >= count

    wait_for(stored, pause=0.01)


@contextlib.contextmanager
def background(*command, **options):
    process = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def dashboard(*options):
    """Yields the address and the process of a server on loopback."""
    port = free_port()
    url, direct = (
        f"http://127.0.0.1:{port}",
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
    )

    def answers():
        assert process.poll() is None, "the server ended"
        with contextlib.suppress(OSError):
            return direct.open(f"{url}/_stcore/health", timeout=1).read()

    command = (*COMMAND, "dashboard", "--headless", "--port", port, *options)
    with background(*command, cwd=os.sep) as process:
        wait_for(answers, 60)
        yield url, process


def chromium(playwright):
    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, (name and shutil.which(name) for name in names)), None)
    return path and playwright.chromium.launch(executable_path=path, args=_QUIET)
