"""What a download says of where it came from, its file name, and the script that saves images."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from core.data.dataset import About
from core.studies.results.collapse import collapses
from core.studies.results.scores import without_proofs
from core.studies.store import Study
from dashboard import words
from dashboard.figures.base import LIGHT_TEMPLATE

IMAGE_FORMATS = ("svg", "png")
_LONGEST_STEM = 180  # bytes; file systems allow 255


@dataclass(frozen=True)
class Source:
    """Where a chart's figures come from."""

    name: str = ""  # opens the names of its files
    about: str = ""  # sentences for a caption
    unranked: tuple[str, ...] = ()  # titles of regimes that are never marked as the best

    @classmethod
    def of_dataset(cls, about: About) -> "Source":
        simulated = " The flows are simulated." if about.simulated else ""
        return cls(about.name, f"Dataset: {about.title}.{simulated}")

    @classmethod
    def of_study(cls, study: Study, attack: str = "") -> "Source":
        """`attack` describes one that was run on the spot."""
        sentences = [
            f"Attack: {attack}." if attack else "",
            cls.of_dataset(study.manifest.about).about,
            f"Study {study.name} has {words.seeds(study)} and was trained at "
            f"{words.setting(study, study.recipe.attacker.epsilon)}.",
            *words.study_warnings(study),
        ]
        unsound = {*collapses(study), *without_proofs(study)}
        unranked = [name for name in study.regimes if name in unsound or study.alerts_only(name)]
        titles = [t for r in unranked for t in (words.title(r), words.audited_title(study, r))]
        return cls(
            f"{study.name} {attack}".strip(),
            " ".join(filter(None, sentences)),
            tuple(dict.fromkeys(titles)),
        )


def file_stem(*parts: str) -> str:
    """The parts as a file name, in any alphabet. A long one is cut, and ends in a digest."""
    whole = " ".join(parts).lower()
    stem = "-".join(re.findall(r"(?:[^\W_]|(?<=\d)\.(?=\d))+", whole)) or "table"
    if len(stem.encode()) <= _LONGEST_STEM:
        return stem
    start = stem.encode()[: _LONGEST_STEM - 9].decode(errors="ignore")
    return f"{start}-{hashlib.sha256(stem.encode()).hexdigest()[:8]}"


@cache
def image_script() -> str:
    """JavaScript that makes each button with `data-image` and `data-stem` save its card's chart."""
    script = Path(__file__).with_name("save_image.js").read_text("utf-8")
    return script.replace("LIGHT_TEMPLATE", json.dumps(LIGHT_TEMPLATE))
