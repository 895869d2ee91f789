import streamlit as st

from core.data.builtin.sources import MissingDataError
from core.studies.live.lab import Lab, open_lab
from core.studies.live.warm_up import warm_attacks
from dashboard.downloads import Source
from dashboard.widgets import view
from dashboard.widgets.lesson import NEEDS, PREFIX, STEPS
from dashboard.widgets.needs import warm
from dashboard.widgets.page import downloads_from, header, link, md, show, switch
from dashboard.widgets.selection import selected


def lesson_lab() -> Lab | None:
    """The selected study if it has the lesson's regimes and its rows are here, else a demo."""
    chosen = selected()
    demos = [study for study in chosen.studies.values() if study.manifest.about.simulated]
    for study in (chosen.study, *demos):
        if study and set(NEEDS) <= set(study.regimes):
            try:
                return open_lab(study)
            except MissingDataError:
                continue
    return None


def start_over() -> None:
    lesson_keys = [key for key in view.current().params if key.startswith(PREFIX)]
    view.write(dict.fromkeys(["step", *lesson_keys]))


lab = lesson_lab()
if lab is None:
    header(
        "A ten-minute lesson", "The tour needs a study of the recommended recipe, and its flows."
    )
    link("overview", "Back to the overview")
    st.stop()

opening = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    labels = {name.lower(): f"{number} {name}" for number, name in enumerate(STEPS, 1)}
    step = list(labels).index(switch("Step", labels, "step", hide_label=True)) + 1
    st.space("stretch")
    st.button("Start over", on_click=start_over, type="tertiary", icon=":material/restart_alt:")
    if step < len(STEPS):
        st.button(
            "Next",
            on_click=view.write,
            args=({"step": list(labels)[step]},),
            type="primary",
            icon=":material/arrow_forward:",
            icon_position="right",
        )
    else:
        link("attack_lab", "Attack one yourself")

question, draw = list(STEPS.values())[step - 1]
with st.spinner("Computing"):
    text, chart = draw(lab)
with opening:
    header(question, text)
downloads_from(Source.of_study(lab.study))
show(chart, "tour")
st.caption(
    md(f"On {lab.study.manifest.about.title}, study {lab.study.name}. Every number is computed.")
)
warm(warm_attacks, lab)
