"""A real Dask cluster on loopback, whose parts fail."""

import os
import shutil
import socket
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from distributed import Client

from core.errors import HardsightError
from core.models.settings import Training
from core.studies.results.description import describe_study
from core.studies.running.workers import Workers
from core.studies.store import open_study
from tests import tiny
from tests.running import COMMAND, background, free_port, refusal, wait_for, wait_for_pieces

DASK = shutil.which("dask", path=Path(sys.executable).parent)
LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
pytestmark = pytest.mark.slow


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def scheduler(port):
    one_retry = os.environ | {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    with background(DASK, "scheduler", "--port", port, *LOCAL, env=one_retry) as process:
        wait_for(partial(listens, port))
        yield process


@pytest.fixture
def address(scheduler, port):
    return f"tcp://127.0.0.1:{port}"


@pytest.fixture
def worker(address, tmp_path):
    def start(name, **variables):  # with folders of its own, as on another machine
        folders = ("HARDSIGHT_ARTIFACTS", "HARDSIGHT_CACHE", "HARDSIGHT_DATA")
        own = {key: str(tmp_path / name / key) for key in folders}
        environment = os.environ | own | {"HARDSIGHT_THREADS": "1"} | variables
        command = (DASK, "worker", address, *LOCAL, "--nthreads", "1", "--no-nanny")
        return background(*command, env=environment, cwd=tmp_path)

    return start


@pytest.fixture
def impatient(monkeypatch):
    return partial(monkeypatch.setattr, "core.studies.running.cluster._PATIENCE_SECONDS", 2)


def test_a_cluster_that_loses_a_worker_agrees_with_a_local_run(
    artifacts, tmp_path, undisturbed, address, worker
):
    train = (*tiny.train(*tiny.REGIMES), "--scheduler", address)
    with worker("a") as doomed, worker("b"):
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        with background(*COMMAND, *train) as training:
            wait_for_pieces(artifacts, 0.3 * len(undisturbed.manifest.pieces), training)
            doomed.kill()
            assert training.wait(300) == 0
    found = describe_study(open_study(tiny.NAME))
    assert found["regimes"] == describe_study(undisturbed)["regimes"]
    assert not (tmp_path / "b" / "HARDSIGHT_ARTIFACTS").exists()


def test_a_single_worker_with_one_thread_does_the_work(address, worker):
    with worker("a") as only, Workers(scheduler=address).start() as compute:
        assert dict(compute([(os.getpid, {})] * 2)) == {0: only.pid, 1: only.pid}


def test_a_cluster_without_workers_gets_one_message(address, impatient):
    impatient()
    workers = Workers(scheduler=address)
    with workers.start() as compute, pytest.raises(HardsightError, match="no worker"):
        list(compute([(Training, {})]))


def test_the_death_of_the_last_worker_gets_one_message(address, worker, impatient):
    with worker("a") as only, Workers(scheduler=address).start() as compute:
        list(compute([(Training, {})]))
        impatient()
        only.kill()
        with pytest.raises(HardsightError, match="no worker"):
            list(compute([(Training, {})]))


def test_a_piece_that_kills_its_workers_gets_one_message(address, worker):
    with (
        worker("a"),
        worker("b"),
        Workers(scheduler=address).start() as compute,
        pytest.raises(HardsightError, match="died on the same piece"),
    ):
        list(compute([(os._exit, {"status": 1})]))


def test_the_death_of_the_scheduler_gets_one_message(scheduler, address):
    with Workers(scheduler=address).start() as compute:
        threading.Timer(1, scheduler.kill).start()
        with pytest.raises(HardsightError, match="stopped answering"):
            list(compute([(Training, {})]))


def test_a_worker_without_hardsight_gets_one_message(address, worker, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "core.py").write_text("raise ModuleNotFoundError('No core')")
    with worker("a", PYTHONPATH=str(tmp_path / "elsewhere")):
        message = refusal("train", "demo", "--scheduler", address)
    assert message.splitlines()[-1].startswith("Error: A Dask worker cannot load Hardsight")
    assert "distributed" not in message
