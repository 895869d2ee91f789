"""What a study that is still in training can already show."""

from dataclasses import replace
from itertools import takewhile

from core.studies.pieces import kinds
from core.studies.store import Study


def with_clean_scores(study: Study) -> Study:
    """The study as if each seed that has its clean scores were finished. Read only those."""
    manifest = study.manifest
    scored = {
        name: len(list(takewhile(study.manifest.pieces.__contains__, _slots(name, manifest.seeds))))
        for name in manifest.regimes
    }
    return replace(study, manifest=replace(manifest, finished=scored))


def _slots(regime: str, seeds: int) -> list[str]:
    return [kinds.CLEAN.slot(regime, seed) for seed in range(seeds)]
