import streamlit as st

from core.spreadsheets import to_csv
from core.studies.live.warm_up import warm_attacks
from dashboard import answers, words
from dashboard.downloads import Source
from dashboard.figures import attack as figures
from dashboard.figures.threats import impossible_chart
from dashboard.widgets import attacking
from dashboard.widgets.inspecting import inspect_attacked
from dashboard.widgets.needs import need_rows, need_study, warm
from dashboard.widgets.page import download_stem, downloads_from, header, md, show, warn

QUESTION = "What happens if I attack this model now?"
RATES = {
    "accuracy": ("Accuracy", "The share of flows scored as their own class."),
    "evasion_rate": ("Evasion", words.TERMS["evasion"]),
    "mix_up_rate": ("Taken for another attack", "Wrong class, but still an alert."),
    "false_alarm_rate": ("False alarms", words.TERMS["false alarms"]),
}

study, epsilon = need_study(QUESTION)
answer = header(
    QUESTION,
    "Pick a model and a threat model, and attack the test flows. Shaping has levers; the others "
    "take their epsilon from the sidebar.",
)
lab = need_rows(study)
latest = attacking.attack_controls(lab, epsilon)
if latest is None:
    warm(warm_attacks, lab)
    st.stop()
outcome = latest
attack = f"{outcome.setting} on one model of {words.title(outcome.request.regime)}"
downloads_from(Source.of_study(study, attack))

answer.markdown(md(answers.attack(outcome)))
warn(outcome.warnings)
for column, (rate, (label, tip)) in zip(st.columns(4), RATES.items(), strict=True):
    before, after = (float(getattr(scores, rate)) for scores in (outcome.before, outcome.after))
    change = f"{100 * (after - before):+.1f}" if after != before else None
    column.metric(
        label,
        words.percent(after),
        change,
        "normal" if rate == "accuracy" else "inverse",
        help=tip,
        border=True,
        height="stretch",
        delta_description=f"from {words.percent(before)}",
    )

with st.container(horizontal=True, vertical_alignment="center"):
    caption = f"{len(outcome.clean):,} flows in {outcome.seconds:.2f} s."
    if outcome.request.epsilon is None and not outcome.shaped:
        caption += f" Median L2 distance {outcome.median_distance:.3f}."
    if outcome.refused_rows:
        caption += f" The judge refused {outcome.refused_rows:,} changes."
    st.caption(caption, width="stretch")
    check = attacking.art_button(outcome)
    st.download_button(
        "Download the flows",
        lambda: to_csv(outcome.flows()),
        f"{download_stem('flows')}.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )
if check:
    attacking.check_with_art(lab, outcome)

show(figures.outcome_confusions(outcome))
left, right = st.columns(2)
with left:
    show(figures.outcome_f1(outcome))
with right:
    show(figures.outcome_evasion(outcome), help=words.TERMS["evasion"])
rows = figures.example_rows(outcome)
if len(rows):
    show(
        figures.examples_table(outcome),
        help="Tick a row to inspect that flow.",
        on_pick=lambda picked: inspect_attacked(lab, outcome, rows[picked[0]]),
    )
show(figures.movement_chart(outcome))
if outcome.impossible[1]:
    show(impossible_chart("Could these flows exist?", *outcome.impossible))
