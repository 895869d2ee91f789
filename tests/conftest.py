import os
import shutil
from functools import cache

import filelock
import pytest
from hypothesis import settings
from streamlit.components.v2 import manifest_scanner

from core.data.builtin.table import BUILT_IN
from core.data.catalog import load_dataset
from core.files import cache_folder
from core.studies.live.lab import open_lab
from core.studies.request import Request
from core.studies.running.runner import run_study
from core.studies.store import open_study, read_study
from tests import tiny
from tests.running import chromium

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# Real data is wherever the user keeps it; everything that tests write goes to temporary folders.
os.environ["HARDSIGHT_DATA"] = os.environ.get("HARDSIGHT_DATA") or str(cache_folder())
os.environ.pop("HARDSIGHT_SHARE", None)

# Each AppTest would read every installed package's metadata again, which outlasts most pages.
manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)


def missing(reason):
    (pytest.fail if os.environ.get("HARDSIGHT_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["HARDSIGHT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HARDSIGHT_ARTIFACTS"] = str(tmp_path_factory.mktemp("session") / "artifacts")


@pytest.fixture(autouse=True)
def artifacts(tmp_path, monkeypatch):
    monkeypatch.setenv("HARDSIGHT_ARTIFACTS", str(tmp_path / "artifacts"))
    return tmp_path / "artifacts"


@pytest.fixture
def no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("HARDSIGHT_DATA", str(tmp_path / "nothing"))
    monkeypatch.setenv("HARDSIGHT_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def real():
    """Loads a built-in dataset by name, or skips."""
    loaded = {}

    def load(name):
        if not BUILT_IN[name].present:
            missing(f"needs real data: run 'hardsight data fetch {name}' or set HARDSIGHT_DATA")
        if name not in loaded:
            loaded[name] = load_dataset(name)
        return loaded[name]

    return load


@pytest.fixture(scope="session")
def demo():
    """The shipped demo study, with its rows."""
    return open_lab(open_study("reference-demo-recommended"))


@pytest.fixture(scope="session")
def kdd(real):
    real("nsl-kdd")
    return open_lab(open_study("reference-nsl-kdd-recommended"))


def train_for_all_workers(tmp_path_factory, request, prepare=lambda: None):
    """The first worker to ask trains the study, and the others read it. None may change it."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    artifacts = shared / request.study_name
    done = shared / f"{request.study_name}.done"
    with filelock.FileLock(shared / f"{request.study_name}.lock"):
        if not done.exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("HARDSIGHT_ARTIFACTS", str(artifacts))
                prepare()
                run_study(request)
            done.touch()
    return read_study(artifacts / request.study_name)


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    request = Request("demo", regimes=("pgd", "cf-flip", "noise", "decision-tree"))
    return train_for_all_workers(tmp_path_factory, request)


@pytest.fixture(scope="session")
def tiny_once(tmp_path_factory):
    return train_for_all_workers(tmp_path_factory, tiny.request(*tiny.REGIMES), tiny.add_dataset)


@pytest.fixture
def undisturbed(tiny_once, artifacts):
    """The tiny study as a plain run trains it, elsewhere. This test's folder has only its data."""
    tiny.add_dataset()
    return tiny_once


@pytest.fixture
def trained(trained_once, artifacts):
    """A copy of a study trained in this session, in this test's own artifacts folder."""
    shutil.copytree(trained_once.folder, artifacts / trained_once.name)
    shutil.copytree(trained_once.folder.parent / ".own", artifacts / ".own")
    return open_study(trained_once.name)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = chromium(playwright) or missing("needs Chromium on PATH, or in CHROMIUM")
        yield launched
        launched.close()
