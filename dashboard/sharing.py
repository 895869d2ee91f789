"""What visitors of a shared dashboard may see and do. The server decides, never the browser."""

import os
import re

from core.errors import HardsightError
from core.studies.store import Study, list_studies

VARIABLE = "HARDSIGHT_SHARE"  # the shared studies' names, joined by "/"


def is_shared() -> bool:
    return bool(os.environ.get(VARIABLE))


def require_owner() -> None:
    """Call before anything that uploads, trains, deletes or downloads a dataset."""
    if is_shared():
        raise HardsightError("This dashboard is shared read-only.")


def visible_studies() -> tuple[dict[str, Study], dict[str, str]]:
    """The studies to offer, and why any others do not open."""
    studies, problems = list_studies()
    if not is_shared():
        return studies, problems
    names = os.environ[VARIABLE].split("/")
    return {name: studies[name] for name in names if name in studies}, {}


def without_paths(message: str) -> str:
    """For visitors, a message with only the last part of each path of this machine."""
    return re.sub(r"(?<!\S)(?:[A-Za-z]:)?[/\\]\S*[/\\]", "", message) if is_shared() else message
