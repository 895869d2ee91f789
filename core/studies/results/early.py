"""What a study that is still in training can already show."""

from dataclasses import replace

from core.studies.pieces import kinds
from core.studies.store import Study


def with_clean_scores(study: Study) -> Study:
    """The study as if each seed that has its clean scores were finished. Read only those."""
    manifest = study.manifest

    def scored_seeds(regime: str) -> int:
        lacking = (n for n in range(manifest.seeds) if not study.lists(kinds.CLEAN, regime, n))
        return next(lacking, manifest.seeds)

    finished = {regime: scored_seeds(regime) for regime in manifest.regimes}
    return replace(study, manifest=replace(manifest, finished=finished))
