import streamlit as st

from core.studies.grids import RECIPE_ATTACKS
from core.studies.papers import al_essa, sauka
from core.studies.papers.checks import follows_paper, published
from core.studies.results.ranking import rank
from core.studies.store import Study
from dashboard import words
from dashboard.downloads import Source
from dashboard.figures import (
    explanations,
    overview,
    papers,
    performance,
    robustness,
    samples,
    training,
)
from dashboard.widgets.cards import downloads_from, show
from dashboard.widgets.page import (
    class_choice,
    controls,
    header,
    link,
    md,
    regime_choice,
    switch,
    tabs,
    transfer_switch,
)
from dashboard.widgets.selection import selected

PAPERS = {
    "al-essa-nsl-kdd": ("Al-Essa, NSL-KDD", "al-essa", ("nsl-kdd",), al_essa),
    "al-essa-cicids17": ("Al-Essa, CICIDS17", "al-essa", ("cicids17", "cicids17-sample"), al_essa),
    "sauka-nsl-kdd": ("Sauka, NSL-KDD", "sauka", ("nsl-kdd-full",), sauka),
}
TABS = {"tables": "Tables", "claims": "Claims", "figures": "Figures", "readings": "Our readings"}


def al_essa_figures(study: Study) -> None:
    figures = {"scores": "2: scores", "pca": "3: PCA", "ranks": "4: ranks"}
    if study.recipe.tune:
        figures["tuning"] = "Tuning"
    figure = switch("Figure", figures, "al-essa-figure", hide_label=True)
    if figure == "scores":
        show(overview.clean_chart(rank(study, study.recipe.attacker.epsilon)))
    elif figure == "pca":
        show(samples.projection_chart(study, range(len(study.schema.classes)), False))
    elif figure == "ranks":
        show(explanations.rank_chart(study))
        show(explanations.agreement_chart(study))
    else:
        show(training.tuning_chart(study))


def sauka_figures(study: Study) -> None:
    figures = {
        "auc": "Equation 12",
        "participation": "8: participation",
        "shap": "9, A6, A7: SHAP",
        "roc": "A1 to A5: ROC",
    }
    figure = switch("Figure", figures, "sauka-figure", hide_label=True)
    hardened = "pgd" if "pgd" in study.regimes else "baseline"
    if figure == "auc":
        show(robustness.transfer_chart(study, "change"))
    elif figure == "participation":
        show(
            explanations.participation_chart(
                study,
                switch("Attack", {a: words.attack_title(a) for a in RECIPE_ATTACKS}, "participant"),
            )
        )
    elif figure == "shap":
        label = (
            class_choice(
                dict(enumerate(study.schema.classes)),
                "explained",
                default=study.schema.classes.index("Probe"),
            )
            or 0
        )
        show(explanations.mean_local_chart(study, hardened, label))
        show(explanations.beeswarm_chart(study, hardened, label))
    else:
        with controls():
            regime = regime_choice(study.regimes, default=hardened)
            transferred = transfer_switch()
        show(performance.roc_chart(study, regime, transferred))


answer = header("Do the published tables hold?")
titles = {name: title for name, (title, *_) in PAPERS.items()}
_, recipe, datasets, paper = PAPERS[switch("Paper", titles, "paper", hide_label=True)]
# The selected study, or else the first that fits: a newer one must not change what a link shows.
candidates = (selected().study, *selected().studies.values())
study = next((s for s in candidates if s and follows_paper(s, recipe, datasets)), None)
if study is None:
    answer.markdown("No study here follows this paper on this dataset yet.")
    link("overview", "Back to the overview")
    st.stop()

downloads_from(Source.of_study(study))
comparison = paper.check(study)
seeds = max(study.regimes.values())
source = f"Ours: {study.name}"
if study is not selected().study:
    source += ", since the sidebar's study does not follow this paper"
st.caption(md(f"{source}. {words.over_seeds(study)}\nPaper: {published()[recipe]['citation']}."))
if comparison.caveat:
    st.info(md(comparison.caveat))
name, tab = tabs(TABS, "part")
with tab:
    if name == "tables":
        answer.markdown(md(papers.tables_sentence(comparison, seeds)))
        st.markdown(md(papers.KEY))
        for table in comparison.tables:
            show(papers.table_chart(table))
    elif name == "claims":
        answer.markdown(md(papers.claims_sentence(comparison, seeds)))
        show(papers.claims_chart(comparison.claims))
    elif name == "figures":
        answer.markdown("The paper's charts, drawn from our study and numbered as in the paper.")
        (al_essa_figures if paper is al_essa else sauka_figures)(study)
    else:
        count = len(paper.READINGS)
        answer.markdown(f"The paper is unclear on {count} points. This is how we read them.")
        st.markdown("\n".join(f"- {md(reading)}" for reading in paper.READINGS))
