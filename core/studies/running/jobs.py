"""Training in another process. A job is a folder, so it outlives the tab and the server."""

import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import filelock

from core import records
from core.errors import HardsightError
from core.files import artifacts_folder, atomic
from core.records import Record
from core.studies.request import Request
from core.studies.running.runner import Progress

Status = Literal["queued", "running", "failed", "cancelled", "finished"]
STATE = "job.json"
ALIVE = "alive.lock"
CANCEL = "cancel"
LOG = "log.txt"
_START_SECONDS = 60  # how long a worker may take to show its first sign of life


@dataclass(frozen=True)
class Job(Record):
    id: str
    request: Request
    created: float
    status: Status = "queued"
    claimed: bool = False  # a worker has taken the job's lock
    started: float | None = None
    ended: float | None = None
    progress: Progress = field(default_factory=Progress)
    error: str = ""

    @property
    def folder(self) -> Path:
        return jobs_folder() / self.id

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def seconds_left(self) -> float | None:
        """An estimate from the pace so far, once there is one."""
        worked = self.progress.fraction - self.progress.reused_fraction
        if self.status != "running" or self.started is None or worked < 0.03:
            return None
        return (time.time() - self.started) * (1 - self.progress.fraction) / worked

    def save(self) -> "Job":
        with atomic(self.folder / STATE) as partial:
            partial.write_text(records.to_json(self), encoding="utf-8")
        return self


def jobs_folder() -> Path:
    return artifacts_folder() / ".jobs"


def start_job(request: Request) -> Job:
    """Queue the request, unless the same one is already waiting or running."""
    jobs_folder().mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(jobs_folder() / "start.lock"):
        for job in list_jobs():
            if job.active and job.request == request:
                return job
        job = Job(uuid.uuid4().hex, request, time.time()).save()
    with (job.folder / LOG).open("wb") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "core.studies.running.job_worker", job.id],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, "HARDSIGHT_ARTIFACTS": str(artifacts_folder())},
            **_detached(),
        )
    threading.Thread(target=_watch, args=(worker, job.folder), daemon=True).start()
    return job


def list_jobs() -> list[Job]:
    """Newest first. A job whose worker is gone is reported as failed."""
    jobs = []
    for path in jobs_folder().glob(f"*/{STATE}"):
        try:
            jobs.append(_checked(read_job(path.parent)))
        except (HardsightError, OSError):
            continue  # being removed just now, or not ours
    return sorted(jobs, key=lambda job: (job.created, job.id), reverse=True)


def read_job(folder: Path) -> Job:
    path = folder / STATE
    return replace(records.from_plain(Job, records.read_json(path), path), id=folder.name)


def cancel_job(job: Job) -> None:
    """Ask the worker to stop. Finished pieces stay, so the job can be resumed."""
    (job.folder / CANCEL).touch()


def resume_job(job: Job) -> Job:
    resumed = start_job(job.request)
    forget_job(job)
    return resumed


def forget_job(job: Job) -> None:
    if not job.active:
        shutil.rmtree(job.folder, ignore_errors=True)


def _detached() -> dict[str, Any]:
    """Options of `Popen` under which a process outlives our terminal, and its Ctrl-C."""
    if sys.platform == "win32":
        # A hidden console of its own. With none, a venv's launcher would open a visible one.
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def _checked(job: Job) -> Job:
    if not job.active or (not job.claimed and time.time() - job.created < _START_SECONDS):
        return job
    try:
        with filelock.FileLock(job.folder / ALIVE).acquire(blocking=False):
            return _orphaned(
                job.folder,
                "The worker stopped without a word: it was killed, or the machine restarted.",
            )
    except filelock.Timeout:
        return job


def _orphaned(folder: Path, cause: str) -> Job:
    job = read_job(folder)  # again: the worker may have finished a moment ago
    return replace(job, status="failed", error=cause) if job.active else job


def _watch(worker: subprocess.Popen[bytes], folder: Path) -> None:
    """While this process lives, it can tell why a worker died."""
    code = worker.wait()
    try:
        last_words = (folder / LOG).read_text(errors="replace").strip().splitlines()[-1:]
        cause = f"The worker ended with code {code}. {' '.join(last_words)}"
        if code < 0:
            hint = ", which the system also sends when memory runs out" if code == -9 else ""
            cause = f"The worker was killed by signal {-code}{hint}."
        if read_job(folder).active:
            _orphaned(folder, cause.strip()).save()
    except (HardsightError, OSError):
        return  # the job was removed meanwhile
