import streamlit as st

from core.studies.ranking import standings
from core.studies.scoring import BUDGETS
from core.studies.summary import CONDITIONS
from dashboard import answers, words
from dashboard.figures import performance, training
from dashboard.widgets.inspecting import inspect_cell
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import controls, header, regime_choice, show, switch, tabs

QUESTION = "What does each regime get right and wrong?"
PREVALENCES = (0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

study, epsilon = need_study(QUESTION)
header(QUESTION, answers.performance(study, epsilon))
name, tab = tabs("Confusion", "By class", "ROC", "Alert threshold", "Training", key="view")

with tab:
    if name == "Confusion":
        classes = study.schema.classes
        room = max(2, performance.side_by_side(study.schema))
        leaders = [each.regime for each in standings(study, study.recipe.attacker.epsilon)]
        first = list(dict.fromkeys(["baseline", *leaders]))[:room]
        picked = st.pills(
            "Regimes",
            list(study.regimes),
            selection_mode="multi",
            default=first,
            format_func=words.title,
            key="regimes",
            bind="query-params",
            label_visibility="collapsed",
        )
        regimes = [regime for regime in study.regimes if regime in (picked or first)] or first
        with controls():
            view = switch("Show", performance.VIEWS, "cells")
            condition = switch("Attack", CONDITIONS, "condition", words.TERMS["audited"])
        show(
            performance.regime_confusions(study, regimes, view),
            help="Click a cell to inspect its flows.",
            on_pick=lambda cell: inspect_cell(regimes[cell[0]], classes[cell[1]], classes[cell[2]]),
        )
        show(performance.regime_confusions(study, regimes, view, (condition, epsilon)), "attacked")
    elif name == "By class":
        with controls():
            metric = switch("Score", performance.CLASS_METRICS, "score", words.TERMS["macro-F1"])
            condition = switch("Attack", CONDITIONS, "condition", words.TERMS["audited"])
        show(performance.class_chart(study, metric, condition, epsilon))
    elif name == "ROC":
        with controls():
            regime = regime_choice(study.regimes)
            made = switch("Attacks", ("Adaptive", "Transferred"), "made", words.TERMS["transfer"])
        show(
            performance.roc_chart(study, regime, made == "Transferred"),
            help="AUC is the area under the curve: 1 is perfect, 0.5 is chance.",
        )
    elif name == "Alert threshold":
        with controls():
            budget, prevalence = (
                st.select_slider(
                    label,
                    steps,
                    0.01,
                    format_func=lambda v: f"{100 * v:g}%",
                    key=key,
                    help=tip,
                    bind="query-params",
                )
                for label, steps, key, tip in (
                    ("False-alarm budget", BUDGETS, "budget", words.TERMS["false alarms"]),
                    (
                        "Your share of attack traffic",
                        PREVALENCES,
                        "prevalence",
                        "Of all flows on your network.",
                    ),
                )
            )
        show(
            performance.threshold_table(study, budget, prevalence),
            help=(
                "Detection is the share of attack flows that raise an alert; precision the share "
                "of alerts that are attacks."
            ),
        )
    else:
        show(training.training_chart(study))
        if study.recipe.tune:
            show(training.tuning_chart(study))
