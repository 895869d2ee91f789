import streamlit as st

from core.data.shaping.shaper import has_levers
from core.studies.live.moves import moves
from dashboard import words
from dashboard.figures import moves as figures
from dashboard.widgets.cards import show
from dashboard.widgets.inspecting import inspect_changed
from dashboard.widgets.levers import budget_choice, lever_choices
from dashboard.widgets.needs import need_rows, need_study
from dashboard.widgets.page import choice, controls, header, md, regime_choice, warn

QUESTION = "How would a sender get past it?"
EXAMPLES = 12

study, _ = need_study(QUESTION)
answer = header(QUESTION, "Each thing that a sender can do, tried on every attack test flow.")
if not has_levers(study.schema):
    st.info(words.NO_LEVERS)
    st.stop()
lab = need_rows(study)

with controls():
    usual = next(name for name in (*study.manifest.own_models, "baseline") if name in study.regimes)
    regime = regime_choice(study.regimes, label="Detector", default=usual)
    budget = budget_choice()
    levers = lever_choices(study)
with st.spinner("Trying the moves"):
    ranked = moves(lab, regime, levers, budget)
found = ranked.result
answer.markdown(md(figures.answer(found)))
warn(found.warnings)


def inspect(first: int, row: int, column: int) -> None:
    """A flow of the clicked cell. `first` is the place of the chart's first move."""
    names = [None, *found.clean_evasion_by_class]
    label = None if column == 0 else study.schema.classes.index(str(names[column]))
    if row:
        positions, raw = ranked.examples(ranked.moves[first + row - 1], label, 1)
        if len(positions):
            inspect_changed(lab, regime, int(positions[0]), raw[0])
    st.toast("The move gets no further flow of that class past.")


tip = f"{words.TERMS['real attacker']} Click a cell to inspect one of its flows."
show(figures.moves_chart(found), help=tip, on_pick=lambda cell: inspect(0, *cell[1:]))
if found.outside:
    first = len(found.moves)
    show(figures.outside_chart(found), help=tip, on_pick=lambda cell: inspect(first, *cell[1:]))
if ranked.moves:
    texts = {number: move.text for number, move in enumerate(ranked.moves, 1)}
    move = ranked.moves[choice("Flows of the move", texts, "move", width="stretch") - 1]
    positions, raw = ranked.examples(move, None, EXAMPLES)
    show(
        figures.examples_table(ranked, positions, raw),
        help="Tick a row to inspect that flow.",
        on_pick=lambda row: inspect_changed(lab, regime, int(positions[row[0]]), raw[row[0]]),
    )
