"""Installing and starting: what is declared, what is printed, and whether a browser opens."""

import ast
import os
import re
import socket
import subprocess
import sys
import time
import tomllib
import urllib.request
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.running import COMMAND, free_port, hardsight, wait_for

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGES = ("core", "dashboard", "pages")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="fakes a display and a browser")
pytestmark = pytest.mark.slow


@pytest.fixture
def opened(tmp_path):
    """Where the stand-in for a browser notes the address that it is given."""
    return tmp_path / "opened"


@pytest.fixture
def launch(tmp_path, opened):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" >> "{opened}"\n')
    browser.chmod(0o755)
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "STREAMLIT_SERVER_HEADLESS")
    inherited = {key: value for key, value in os.environ.items() if key not in unset}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    @contextmanager
    def launch(*options, **variables):
        """Yields the printed address, once it answers. Nothing else may be printed."""
        log = tmp_path / "log"
        with log.open("w") as output:
            server = subprocess.Popen(
                [*COMMAND, "dashboard", "--port", str(free_port()), *options],
                stdout=output,
                stderr=output,
                env=inherited | {"BROWSER": str(browser), "HOME": str(tmp_path)} | variables,
                cwd=tmp_path,
            )
        try:
            url = wait_for(lambda: re.search(r"(http://\S+)\s", log.read_text()), 60)[1]
            assert direct.open(f"{url}/_stcore/health", timeout=30).status == 200
            yield url
            assert log.read_text() == f"Hardsight is at {url} (Ctrl-C stops it)\n"
        finally:
            server.kill()
            server.wait()

    return launch


@on_linux
def test_a_browser_opens_where_there_is_a_display(launch, opened):
    with launch(DISPLAY="made-up") as url:
        wait_for(lambda: opened.exists() and opened.read_text(), 20)
        assert opened.read_text() == f"{url}\n"


@on_linux
@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ((), {}),
        (("--headless",), {"DISPLAY": "made-up"}),
        ((), {"DISPLAY": "made-up", "STREAMLIT_SERVER_HEADLESS": "true"}),
    ],
)
def test_no_browser_opens_when_headless(launch, opened, options, variables):
    with launch(*options, **variables):
        time.sleep(1)
        assert not opened.exists()


def test_an_ipv6_address_is_printed_as_a_url_that_works(launch):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    with launch("--host", "::1", "--headless") as url:
        assert re.fullmatch(r"http://\[::1\]:\d+", url)


def test_the_version_is_printed():
    assert hardsight("--version").stdout == f"hardsight {PROJECT['version']}\n"


def imported_modules():
    paths = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    for path in (*paths, ROOT / "hardsight.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


def test_every_library_that_is_imported_is_declared():
    extras = PROJECT["optional-dependencies"]
    requirements = PROJECT["dependencies"] + extras["cluster"] + extras["pcap"]
    declared = {canonicalize_name(Requirement(each).name) for each in requirements}
    providers = metadata.packages_distributions()
    for module in set(imported_modules()) - sys.stdlib_module_names - {*PACKAGES, "hardsight"}:
        assert declared & set(map(canonicalize_name, providers[module])), module
