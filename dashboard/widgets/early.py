"""The first results of a study that is still in training."""

from dataclasses import replace

import streamlit as st

from core.studies.results.early import with_clean_scores
from core.studies.results.scores import clean_scores, unfinished
from core.studies.store import Study
from dashboard import words
from dashboard.downloads import Source
from dashboard.figures import overview, performance
from dashboard.widgets.cards import downloads_from, show
from dashboard.widgets.page import md


def show_early(study: Study) -> None:
    """Clean scores and confusion matrices as far as they have come, and what is pending."""
    early = with_clean_scores(study)
    if not early.regimes:
        return
    training = [name for name in study.manifest.regimes if name not in early.regimes]
    attacked = [name for name in unfinished(study) if name in early.regimes]
    told = [
        f"{what} {words.listed(map(words.title, names))}."
        for what, names in (("Attacks and explanations of", attacked), ("Training of", training))
        if names
    ]
    if told:
        st.markdown(f":blue-badge[Pending] {md(' '.join(told))}")
    downloads_from(replace(Source.of_dataset(study.manifest.about), name=study.name))
    scores = {regime: clean_scores(early, regime) for regime in early.regimes}
    show(overview.clean_scores_chart(early, scores), "early-scores")
    show(performance.regime_confusions(early, list(scores), performance.VIEWS[0]), "early-cells")
