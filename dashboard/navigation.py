"""The table of pages: each one's script in `pages`, its title and its icon, under its heading."""

from collections.abc import Callable

from core.attacks.catalog import ATTACKS
from core.attacks.threats import SHAPING
from core.data.shaping.shaper import has_levers
from core.studies.results.training import cloud_attacks, has_clouds
from core.studies.store import Study

GROUPS = {
    "Results": {
        "overview": ("Overview", "leaderboard"),
        "performance": ("Performance", "grid_on"),
        "robustness": ("Robustness", "shield"),
        "samples": ("Synthetic samples", "scatter_plot"),
        "explanations": ("Explanations", "visibility"),
        "compare": ("Compare studies", "compare_arrows"),
    },
    "Try it": {
        "moves": ("Sender's moves", "route"),
        "attack_lab": ("Attack lab", "bolt"),
        "inspector": ("Flow inspector", "search"),
    },
    "Your data": {
        "datasets": ("Datasets", "database"),
        "train": ("Train", "model_training"),
    },
    "Learn": {
        "tour": ("Tour", "school"),
        "papers": ("Papers", "article"),
    },
}
PAGES = {name: entry for pages in GROUPS.values() for name, entry in pages.items()}
OWNER_ONLY = ("train",)
HOME = "overview"
# The pages that the sidebar's epsilon does not change, and why.
NO_EPSILON = {
    "explanations": "Explanations do not depend on it.",
    "moves": "A sender has levers in place of an epsilon.",
    "inspector": "The inspector tries every epsilon.",
    "datasets": "Nothing is attacked here.",
    "train": "Set the training epsilon on the page.",
    "tour": "The tour sets its own.",
    "papers": "Each paper has its own.",
}


def why_no_epsilon(page: str, study: Study, chosen: Callable[[str], str | None]) -> str | None:
    """Why the sidebar's epsilon changes nothing here, or None if it does. `chosen` gives the
    page's choices by their keys in the URL."""
    if page == "samples":
        return _why_no_clouds(study)
    if page == "compare" and chosen("figures") not in ("attacked", "curves"):
        return "Only the tabs Under attack and Over epsilon use it."
    if page == "attack_lab":
        if SHAPING in (chosen("threat"), chosen("attack")) and has_levers(study.schema):
            return NO_EPSILON["moves"]
        attack = ATTACKS.get(chosen("attack") or "")
        if attack and not attack.has_radius and chosen("within") != "true":
            return f"{attack.title} has no epsilon. Under More, you can hold it to one."
    return NO_EPSILON.get(page)


def _why_no_clouds(study: Study) -> str | None:
    if not cloud_attacks(study):
        return "No detector of this study was trained on added FGSM or PGD flows."
    if study.recipe.trains_on_shaping:
        return "This study was trained against a sender, who has levers in place of an epsilon."
    if not has_clouds(study):
        remedy = "" if study.shipped else " Training it again adds the others."
        return f"This study holds its added flows at the training epsilon only.{remedy}"
    return None
