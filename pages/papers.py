import streamlit as st

from core.studies.papers import al_essa, sauka
from core.studies.papers.checks import matching_study, published
from core.studies.scoring import RECIPE_ATTACKS
from core.studies.store import Study
from dashboard import words
from dashboard.figures import (
    explanations,
    overview,
    papers,
    performance,
    robustness,
    samples,
    training,
)
from dashboard.widgets.page import (
    class_choice,
    controls,
    header,
    link,
    md,
    regime_choice,
    show,
    switch,
    tabs,
)
from dashboard.widgets.selection import selected

PAPERS = {
    "Al-Essa, NSL-KDD": ("al-essa", ("nsl-kdd",), al_essa),
    "Al-Essa, CICIDS17": ("al-essa", ("cicids17", "cicids17-sample"), al_essa),
    "Sauka, NSL-KDD": ("sauka", ("nsl-kdd-full",), sauka),
}


def al_essa_figures(study: Study) -> None:
    figure = switch(
        "Figure",
        ("2: scores", "3: PCA", "4: ranks", *["Tuning"] * bool(study.recipe.tune)),
        "al-essa-figure",
        hide_label=True,
    )
    if figure == "2: scores":
        show(overview.clean_chart(study))
    elif figure == "3: PCA":
        show(samples.projection_chart(study, range(len(study.schema.classes)), False))
    elif figure == "4: ranks":
        show(explanations.rank_chart(study))
        show(explanations.agreement_chart(study))
    else:
        show(training.tuning_chart(study))


def sauka_figures(study: Study) -> None:
    figure = switch(
        "Figure",
        ("Equation 12", "8: participation", "9, A6, A7: SHAP", "A1 to A5: ROC"),
        "sauka-figure",
        hide_label=True,
    )
    hardened = "pgd" if "pgd" in study.regimes else "baseline"
    if figure == "Equation 12":
        show(robustness.exchange_chart(study, "change"))
    elif figure == "8: participation":
        show(
            explanations.participation_chart(
                study, switch("Attack", {a: words.title(a) for a in RECIPE_ATTACKS}, "participant")
            )
        )
    elif figure == "9, A6, A7: SHAP":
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
            made = switch("Attacks", ("Adaptive", "Transferred"), "made")
        show(performance.roc_chart(study, regime, made == "Transferred"))


answer = header("Do the published tables hold?")
recipe, datasets, paper = PAPERS[switch("Paper", list(PAPERS), "paper", hide_label=True)]
study = matching_study(selected().studies.values(), recipe, datasets, selected().study)
if study is None:
    answer.markdown("No study here follows this paper on this dataset yet.")
    st.code(
        f"hardsight data fetch {datasets[0]}\nhardsight train {datasets[0]} --recipe {recipe}",
        "bash",
    )
    link("overview", "Back to the overview")
    st.stop()

tables = paper.check(study)
answer.markdown(md(papers.summary_sentence(tables)))
name, tab = tabs("Tables", "Claims", "Figures", "Our readings", key="part")
with tab:
    if name == "Tables":
        show(papers.tally_chart(tables))
        for table in tables[:-1]:
            show(papers.checks_table(table))
    elif name == "Claims":
        show(papers.checks_table(tables[-1]))
    elif name == "Figures":
        (al_essa_figures if paper is al_essa else sauka_figures)(study)
    else:
        st.markdown("\n".join(f"- {md(reading)}" for reading in paper.READINGS))
st.caption(
    md(
        f"Published: {published()[recipe]['citation']}.\nOurs: {study.name}. "
        f"{words.over_seeds(study)}"
    )
)
