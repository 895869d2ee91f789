"""Real processes, killed, doubled, and starved of disk."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from core.studies import jobs
from core.studies.request import Request
from core.studies.store import open_study
from core.studies.summary import describe_study
from tests.running import COMMAND, as_json, background, free_port, refusal, wait_for

TRAIN = ("train", "demo", "--regimes", "pgd,cf-flip,noise,decision-tree")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def pieces(artifacts):
    return {path.name: path.stat().st_mtime_ns for path in artifacts.glob("*/pieces/*.npz")}


def scores(study):
    return describe_study(study)["regimes"]


def test_five_kills_lose_nothing(artifacts, trained_once):
    chance, finished = random.Random(0), {}
    for _ in range(5):
        with background(*COMMAND, *TRAIN) as process:
            goal = len(finished) + chance.randint(1, 4)
            wait_for(lambda goal=goal: len(pieces(artifacts)) >= goal, pause=0.01)
            time.sleep(chance.random() * 0.2)
            assert process.poll() is None
        assert finished.items() <= pieces(artifacts).items()
        finished = pieces(artifacts)
    result = as_json(*TRAIN)
    assert finished.items() <= pieces(artifacts).items()
    assert result["pieces"]["reused"] == len(finished) - 1  # the rows are no task
    assert result["regimes"] == scores(trained_once)
    assert not list(artifacts.rglob("*.partial"))


def test_two_processes_train_one_study(trained_once):
    with background(*COMMAND, "train", "demo", "--regimes", "noise") as other:
        as_json("train", "demo", "--regimes", "decision-tree", "--jobs", "2")
        assert other.wait() == 0
    found = scores(open_study("demo-recommended"))
    assert found == {
        name: scores(trained_once)[name] for name in ("baseline", "noise", "decision-tree")
    }


def test_a_write_that_fails_midway_loses_nothing(trained, artifacts):
    import resource

    def no_room():  # a write past this size fails as one to a full disk does
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before = pieces(artifacts)
    message = refusal("train", "demo", "--regimes", "fgsm", preexec_fn=no_room)
    assert "File too large" in message and str(trained.folder) in message
    assert before.items() <= pieces(artifacts).items() and not list(artifacts.rglob("*.partial"))
    assert scores(open_study(trained.name)) == scores(trained)


def test_a_full_disk_is_named(artifacts):
    artifacts.mkdir()
    tiny = (
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=300k tiny "$0" && exec "$@"',
        artifacts,
    )
    if not shutil.which("unshare") or subprocess.run([*tiny, "true"]).returncode:
        pytest.skip("needs a private mount, to make a tiny disk")
    assert f"No space left on device: {artifacts}" in refusal("train", "demo", prefix=tiny)


def test_a_read_only_folder_can_be_read_and_refuses_training(trained, artifacts):
    # Root ignores permissions unless it gives that power up.
    prefix = (
        ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
        if os.geteuid() == 0
        else ()
    )
    subprocess.run(["chmod", "-R", "a-w", artifacts], check=True)
    try:
        assert "Permission denied" in refusal("train", "demo", prefix=prefix)
        assert (
            subprocess.run(
                [*prefix, *COMMAND, "show", trained.name], capture_output=True
            ).returncode
            == 0
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", artifacts], check=True)


def test_a_cluster_that_loses_a_worker_agrees_with_a_local_run(artifacts, tmp_path, trained_once):
    dask, port = shutil.which("dask", path=Path(sys.executable).parent), free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )

    def worker(name):  # with folders of its own, as on another machine
        own = {
            key: str(tmp_path / name / key)
            for key in ("HARDSIGHT_ARTIFACTS", "HARDSIGHT_CACHE", "HARDSIGHT_DATA")
        }
        return background(
            dask,
            "worker",
            address,
            *local,
            "--nthreads",
            "1",
            "--no-nanny",
            env=os.environ | own | {"HARDSIGHT_THREADS": "1"},
        )

    with (
        background(dask, "scheduler", "--port", port, *local),
        worker("a") as doomed,
        worker("b"),
        background(*COMMAND, *TRAIN, "--scheduler", address) as training,
    ):
        wait_for(lambda: len(pieces(artifacts)) >= 18 or training.poll() is not None)
        assert training.poll() is None
        doomed.kill()
        assert training.wait(300) == 0
    assert scores(open_study("demo-recommended")) == scores(trained_once)
    assert not (tmp_path / "b" / "HARDSIGHT_ARTIFACTS").exists()


def state(job):
    return next(each for each in jobs.list_jobs() if each.id == job.id)


def test_jobs_queue_cancel_die_and_resume(trained_once):
    first, second = (jobs.start_job(Request("demo", regimes=(name,))) for name in ("pgd", "noise"))
    assert jobs.start_job(first.request).id == first.id
    wait_for(lambda: state(first).progress.loss and state(second).claimed, pause=0.02)
    assert (state(first).status, state(second).status) == ("running", "queued")
    jobs.cancel_job(second)
    wait_for(lambda: state(second).status == "cancelled")

    [worker] = [
        p for p in psutil.Process().children() if p.status() != "zombie" and first.id in p.cmdline()
    ]
    worker.send_signal(signal.SIGKILL)
    assert wait_for(lambda: "signal 9" in state(first).error)
    assert state(first).status == "failed"

    resumed = jobs.resume_job(state(first))
    wait_for(lambda: not state(resumed).active)
    assert state(resumed).status == "finished"
    assert scores(open_study("demo-recommended"))["pgd"] == scores(trained_once)["pgd"]


def test_a_job_whose_worker_vanished_unseen_is_failed_not_running():
    jobs.Job("lost", Request("demo"), time.time(), "running", claimed=True).save()
    assert [job.status for job in jobs.list_jobs()] == ["failed"]


def test_a_failed_job_tells_its_cause(no_data):
    job = jobs.start_job(Request("nsl-kdd"))
    wait_for(lambda: not state(job).active)
    assert "hardsight data fetch nsl-kdd" in state(job).error
