"""Real processes, killed, doubled, and starved of disk."""

import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from core.data.catalog import list_datasets, load_dataset
from core.errors import HardsightError
from core.studies.request import Request
from core.studies.results.description import describe_study
from core.studies.running import jobs
from core.studies.running.workers import Workers
from core.studies.store import open_study, study_lock
from tests import tiny
from tests.made_up import sensor_table
from tests.running import COMMAND, as_json, background, refusal, wait_for, wait_for_pieces

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits"),
]


def pieces(artifacts):
    return {path.name: path.stat().st_mtime_ns for path in artifacts.glob("*/pieces/*.npz")}


def scores(study):
    return describe_study(study)["regimes"]


def test_three_kills_lose_nothing(artifacts, undisturbed):
    train = tiny.train(*tiny.REGIMES)
    finished = {}
    # Early enough that seconds of work remain: loading shap, if nothing else.
    for share in (0.05, 0.15, 0.3):
        goal = max(len(finished) + 1, share * len(undisturbed.manifest.pieces))
        with background(*COMMAND, *train) as process:
            wait_for_pieces(artifacts, goal, process)
        assert process.returncode == -signal.SIGKILL
        assert finished.items() <= pieces(artifacts).items()
        finished = pieces(artifacts)
    result = as_json(*train)
    assert finished.items() <= pieces(artifacts).items()
    assert result["pieces"]["reused"] == len(finished) - 1  # the rows are no task
    assert result["regimes"] == scores(undisturbed)
    assert not list(artifacts.rglob("*.partial"))


def test_two_processes_train_one_study(undisturbed):
    with background(*COMMAND, *tiny.train("noise")) as other:
        as_json(*tiny.train("decision-tree"), "--jobs", "2")
        assert other.wait() == 0
    found = scores(open_study(tiny.NAME))
    assert found == {
        name: scores(undisturbed)[name] for name in ("baseline", "noise", "decision-tree")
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
    on_small_disk = (
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=300k tiny "$0" && exec "$@"',
        artifacts,
    )
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("needs a private mount, to make a tiny disk")
    message = refusal("train", "demo", prefix=on_small_disk)
    assert f"No space left on device: {artifacts}" in message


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


def test_a_worker_process_that_dies_gets_one_message():
    with Workers(jobs=2).start() as compute, pytest.raises(HardsightError, match="process died"):
        list(compute([(partial(os._exit, 1), {})]))


KILLED_IMPORT = """
import os, pathlib, sys
from dashboard.cli import main

moves_left = int(sys.argv.pop(1))

def counted(move):
    def move_or_die(source, target):
        global moves_left
        if moves_left == 0:
            os._exit(9)
        moves_left -= 1
        return move(source, target)
    return move_or_die

pathlib.Path.rename = counted(pathlib.Path.rename)
pathlib.Path.replace = counted(pathlib.Path.replace)
main()
"""


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_killed_import_leaves_the_old_dataset_and_no_hidden_folder(artifacts, tmp_path, moves):
    sensor_table().to_csv(tmp_path / "flows.csv", index=False)
    add = ("data", "add", "own", tmp_path / "flows.csv", "--label", "label", "--replace")
    as_json(*add, "--benign", "normal")
    killed = [sys.executable, "-c", KILLED_IMPORT, str(moves), *add, "--benign", "scan"]
    assert subprocess.run(killed).returncode == 9
    assert list(artifacts.glob("datasets/.*"))
    assert "own" in list_datasets()
    assert [path.name for path in (artifacts / "datasets").iterdir()] == ["own"]
    assert load_dataset("own").schema.benign == "Normal"


def state(job):
    return next(each for each in jobs.list_jobs() if each.id == job.id)


def test_jobs_queue_cancel_die_and_resume(undisturbed):
    with study_lock(tiny.NAME):  # keeps the first job from ending, however slow the second is
        first = jobs.start_job(tiny.request("certified"))
        second = jobs.start_job(tiny.request("noise"))
        assert jobs.start_job(first.request).id == first.id
        wait_for(lambda: state(first).status == "running" and state(second).claimed)
        time.sleep(1)  # long enough for the second to jump the queue, if it would
        assert (state(first).status, state(second).status) == ("running", "queued")
        jobs.cancel_job(second)
        wait_for(lambda: state(second).status == "cancelled")

    # process_iter passes over a process that ends meanwhile, as the cancelled job's may.
    [worker] = [
        each
        for each in psutil.process_iter(["ppid", "cmdline"])
        if each.info["ppid"] == os.getpid() and first.id in (each.info["cmdline"] or ())
    ]
    wait_for(lambda: state(first).progress.loss, pause=0.02)
    worker.send_signal(signal.SIGKILL)
    assert wait_for(lambda: "signal 9" in state(first).error)
    assert state(first).status == "failed"

    resumed = jobs.resume_job(state(first))
    wait_for(lambda: not state(resumed).active)
    assert state(resumed).status == "finished"
    assert scores(open_study(tiny.NAME))["certified"] == scores(undisturbed)["certified"]


def test_a_job_whose_worker_vanished_unseen_is_failed_not_running():
    jobs.Job("lost", Request("demo"), time.time(), "running", claimed=True).save()
    assert [job.status for job in jobs.list_jobs()] == ["failed"]


def test_a_failed_job_tells_its_cause(no_data):
    job = jobs.start_job(Request("nsl-kdd"))
    wait_for(lambda: not state(job).active)
    assert "files of nsl-kdd are not on this machine" in state(job).error
