"""The order in which a study's pieces come, and what can be shown on the way."""

from core.studies.results.early import with_clean_scores
from core.studies.results.scores import clean_scores
from core.studies.running.runner import run_study
from core.studies.running.workers import Workers
from core.studies.store import open_study
from tests import tiny


def test_clean_scores_come_before_anything_is_attacked():
    tiny.add_dataset()
    request = tiny.request("pgd")
    seen = []

    def look(progress):
        if progress.computed:
            study = open_study(request.study_name)
            early = with_clean_scores(study)
            scores = {name: clean_scores(early, name).accuracy[0] for name in early.regimes}
            seen.append((scores, list(study.regimes)))

    study = run_study(request, Workers(jobs=1), look)
    steps = list(dict.fromkeys((tuple(scores), tuple(finished)) for scores, finished in seen))
    both = ("baseline", "pgd")
    assert steps == [((), ()), (both[:1], ()), (both, ()), (both, both[:1]), (both, both)]
    first = next(scores for scores, _ in seen if scores)
    assert first == {"baseline": clean_scores(study, "baseline").accuracy[0]}
