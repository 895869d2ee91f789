"""The process behind one job: `python -m core.studies.running.job_worker JOB`."""

import contextlib
import os
import sys
import threading
import time
import traceback
from dataclasses import replace
from typing import NoReturn

import filelock

from core.errors import HardsightError, describe
from core.studies.running import jobs
from core.studies.running.runner import Progress, run_study

_TICK = 0.3  # seconds between looks at the queue, the cancel mark and the progress


class Worker:
    def __init__(self, job_id: str) -> None:
        folder = jobs.jobs_folder() / job_id
        self.alive = filelock.FileLock(folder / jobs.ALIVE)
        self.alive.acquire()  # never released: the system does that when this process ends
        self.job = replace(jobs.read_job(folder), claimed=True).save()
        self.saving = threading.RLock()

    def run(self) -> NoReturn:
        threading.Thread(target=self._attend, daemon=True).start()
        mine = (self.job.created, self.job.id)
        while any(job.active and (job.created, job.id) < mine for job in jobs.list_jobs()):
            time.sleep(_TICK)
        self.job = replace(self.job, status="running", started=time.time())
        try:
            run_study(self.job.request, on_progress=self._note)
        except (HardsightError, OSError) as error:
            self._end("failed", describe(error))
        except Exception as error:
            traceback.print_exc()
            self._end("failed", f"{type(error).__name__}: {describe(error)}")
        self._end("finished")

    def _note(self, progress: Progress) -> None:
        self.job = replace(self.job, progress=progress)

    def _attend(self) -> None:
        saved = self.job
        while True:
            time.sleep(_TICK)
            if (self.job.folder / jobs.CANCEL).exists():
                self._end("cancelled")
            with self.saving, contextlib.suppress(OSError):  # a full disk will stop the run itself
                if self.job is not saved:
                    saved = self.job.save()

    def _end(self, status: jobs.Status, error: str = "") -> NoReturn:
        with self.saving:
            try:
                replace(self.job, status=status, error=error, ended=time.time()).save()
            finally:
                sys.stderr.flush()
                os._exit(0)  # threads may be deep in TensorFlow; every write is atomic


if __name__ == "__main__":
    Worker(sys.argv[1]).run()
