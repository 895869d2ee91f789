"""What Windows does differently, acted out with mocks."""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from core.studies import store
from core.studies.request import Request
from core.studies.running import jobs

CREATE_NEW_PROCESS_GROUP = 0x200
CREATE_NO_WINDOW = 0x8000000


def held_at_first(action):
    """`action`, refused three times as for a file that another process has open."""
    refusals = [PermissionError(13, "Access is denied")] * 3

    def act(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return action(*arguments, **options)

    return act


@pytest.fixture(params=["job", "manifest"])
def save_and_read(request, demo, artifacts):
    def job():
        saved = jobs.Job("one", Request("demo"), time.time()).save()
        assert jobs.read_job(saved.folder) == saved

    def manifest():
        store.write_manifest(artifacts / "mine", demo.study.manifest)
        assert store.open_study("mine").manifest == demo.study.manifest

    return job if request.param == "job" else manifest


def test_a_writer_outlasts_a_reader(save_and_read, monkeypatch):
    monkeypatch.setattr(os, "replace", held_at_first(os.replace))
    save_and_read()


def test_a_reader_outlasts_a_writer(save_and_read, monkeypatch):
    monkeypatch.setattr(Path, "read_bytes", held_at_first(Path.read_bytes))
    save_and_read()


def test_a_job_gets_a_console_of_its_own(monkeypatch):
    windows = SimpleNamespace(
        Popen=Mock(),
        DEVNULL=subprocess.DEVNULL,
        CREATE_NEW_PROCESS_GROUP=CREATE_NEW_PROCESS_GROUP,
        CREATE_NO_WINDOW=CREATE_NO_WINDOW,
    )
    monkeypatch.setattr(jobs, "subprocess", windows)
    monkeypatch.setattr(jobs, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    monkeypatch.setattr(jobs, "_watch", Mock())
    jobs.start_job(Request("demo"))
    flags = windows.Popen.call_args.kwargs["creationflags"]
    assert flags == CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP
