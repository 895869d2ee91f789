from core.studies.grids import BUDGETS
from core.studies.results.ranking import rank
from core.studies.results.scores import CONDITIONS, without_gradients
from dashboard import words
from dashboard.figures import performance, training
from dashboard.headlines import performance as headlines
from dashboard.widgets.cards import show
from dashboard.widgets.inspecting import inspect_cell
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import (
    controls,
    header,
    md,
    pills,
    regime_choice,
    slider,
    switch,
    tabs,
    transfer_switch,
)

QUESTION = "What does each detector get right and wrong?"
TABS = {
    "confusion": "Confusion",
    "classes": "By class",
    "roc": "ROC",
    "threshold": "Alert threshold",
    "training": "Training",
}
CELLS = dict(zip(("shares", "counts", "difference"), performance.VIEWS, strict=True))
ATTACKS = f"{words.TERMS['FGSM and PGD']} The worst case is that of every attack that we have."
PREVALENCES = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

study, epsilon = need_study(QUESTION)
answer = header(QUESTION)
name, tab = tabs(TABS, "view")

with tab:
    if name == "confusion":
        room = max(2, performance.side_by_side(study.schema))
        leaders = rank(study, study.recipe.attacker.epsilon).standings
        first = list(dict.fromkeys(["baseline", *leaders]))[:room]
        titles = {regime: words.title(regime) for regime in study.regimes}
        regimes = pills("Detectors", titles, "regimes", first)
        with controls():
            view = CELLS[switch("Show", CELLS, "cells")]
            condition = switch("Attack", CONDITIONS, "condition", ATTACKS)
        answer.markdown(md(headlines.confusion(study, regimes, condition, epsilon)))
        show(
            performance.regime_confusions(study, regimes, view),
            help="Click a cell to inspect its flows.",
            on_pick=lambda cell: inspect_cell(study, regimes[cell[0]], cell[1], cell[2]),
        )
        show(performance.regime_confusions(study, regimes, view, (condition, epsilon)), "attacked")
    elif name == "classes":
        with controls():
            metric = switch("Score", words.CLASS_METRICS, "score", words.TERMS["macro-F1"])
            condition = switch("Attack", CONDITIONS, "condition", ATTACKS)
        answer.markdown(md(headlines.classes(study, metric, condition, epsilon)))
        show(performance.class_chart(study, metric, condition, epsilon))
    elif name == "roc":
        with controls():
            regime = regime_choice(study.regimes)
            transferred = transfer_switch()
        transferred = transferred or regime in without_gradients(study)
        answer.markdown(md(headlines.roc(study, regime, transferred)))
        show(
            performance.roc_chart(study, regime, transferred),
            help="Each curve shows what is caught against false positives, at every threshold.",
        )
    elif name == "threshold":
        with controls():
            budgets = {share: f"{100 * share:g}%" for share in BUDGETS}
            budget = slider(
                "False-alarm budget", budgets, "budget", 0.01, words.TERMS["false-alarm budget"]
            )
            prevalence = slider(
                "Your share of attack traffic",
                {share: f"{100 * share:g}%" for share in PREVALENCES},
                "prevalence",
                0.01,
                "Of all flows on your network.",
            )
        answer.markdown(md(headlines.threshold(study, budget, prevalence)))
        show(
            performance.threshold_table(study, budget, prevalence),
            help=(
                "Detection is the share of attack flows that raise an alert; precision the share "
                "of alerts that are attacks."
            ),
        )
    else:
        answer.markdown(md(headlines.training(study)))
        show(training.training_chart(study))
        if study.recipe.tune:
            show(training.tuning_chart(study))
