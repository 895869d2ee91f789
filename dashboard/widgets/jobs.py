"""Jobs on a page: their progress, read from disk, so that it survives a reload."""

import time
from contextlib import suppress

import streamlit as st

from core.errors import HardsightError
from core.studies.request import Request
from core.studies.results.early import with_clean_scores
from core.studies.running import jobs
from core.studies.running.jobs import Job
from core.studies.store import Study, open_study, study_folders
from dashboard import sharing
from dashboard.navigation import HOME
from dashboard.widgets.early import show_early
from dashboard.widgets.history import open_page
from dashboard.widgets.page import md

_COLOURS: dict = {
    "queued": "gray",
    "running": "blue",
    "failed": "red",
    "cancelled": "orange",
    "finished": "green",
}
_SHOWN = 10


def start(request: Request) -> None:
    sharing.require_owner()
    jobs.start_job(request)
    st.rerun()


def show_active(dataset: str) -> bool:
    """Show the dataset's latest job, unless it finished. Whether it is still at work."""
    latest = [job for job in jobs.list_jobs() if job.request.dataset == dataset][:1]
    if not latest or latest[0].status == "finished":
        return False
    show_jobs(latest)
    show_first_results(latest)
    return latest[0].active


def training(study: Study) -> list[Job]:
    """The job that is training the study, if one is and this is its owner's dashboard."""
    listed = [] if sharing.is_shared() else jobs.list_jobs()
    return [
        job for job in listed if job.status == "running" and job.request.study_name == study.name
    ]


def show_first_results(listed: list[Job]) -> None:
    for job in listed:
        if job.status == "running" and (study := _study_of(job)):
            show_early(study)


def _study_of(job: Job) -> Study | None:
    with suppress(HardsightError, OSError):  # it is not there yet, or the job will mend it
        return open_study(job.request.study_name)
    return None


def _results_so_far(job: Job) -> object:
    """It changes whenever there is more to show."""
    study = _study_of(job)
    return (study.regimes, with_clean_scores(study).regimes) if study else ({}, {})


def show_jobs(listed: list[Job]) -> None:
    sharing.require_owner()
    shown = [job for place, job in enumerate(listed) if job.active or place < _SHOWN]
    active = {job.id: _results_so_far(job) for job in shown if job.active}

    @st.fragment(run_every=1 if active else None)
    def watch() -> None:
        now = {job.id: job for job in jobs.list_jobs()}
        if any(name not in now or not now[name].active for name in active):
            st.rerun()  # the sidebar has a new study to list
        if any(_results_so_far(now[name]) != seen for name, seen in active.items()):
            st.rerun()
        for job in shown:
            _job(now.get(job.id, job))

    watch()


def _job(job: Job) -> None:
    request = job.request
    progress = job.progress
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.badge(job.status.capitalize(), color=_COLOURS[job.status])
            st.markdown(f"**{md(request.study_name)}**", width="stretch")
            if job.active:
                st.button("Cancel", key=f"cancel-{job.id}", on_click=jobs.cancel_job, args=(job,))
            elif job.status == "finished":
                _results_button(job)
            elif st.button("Resume", key=f"resume-{job.id}", type="primary"):
                jobs.resume_job(job)
                st.rerun()
            if not job.active and st.button("Dismiss", key=f"forget-{job.id}", type="tertiary"):
                jobs.forget_job(job)
                st.rerun()
        if job.status == "running":
            loss = "" if progress.loss is None else f"validation loss {progress.loss:.4f}"
            left = "" if job.seconds_left is None else f"about {_duration(job.seconds_left)} left"
            st.progress(
                progress.fraction,
                md(" · ".join(filter(None, (progress.stage, progress.detail, loss, left)))),
            )
        elif job.status == "failed":
            st.error(md(job.error))
        elif job.started:
            spent = _duration((job.ended or time.time()) - job.started)
            st.caption(
                f"{progress.computed} pieces computed and {progress.reused} reused, in {spent}."
            )
        for note in progress.notes:
            st.caption(md(note))


def _results_button(job: Job) -> None:
    request = job.request
    if request.study_name not in study_folders():
        st.caption(md(f"The study {request.study_name} has been deleted."), width="content")
    elif st.button("See the results", key=f"open-{job.id}", type="primary"):
        open_page(HOME, {"dataset": request.dataset, "study": request.study_name})


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
