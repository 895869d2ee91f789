import streamlit as st

from core.studies.live.warm_up import warm_attacks
from dashboard.widgets import view
from dashboard.widgets.cards import show
from dashboard.widgets.needs import warm
from dashboard.widgets.page import header, link, md, switch
from dashboard.widgets.tour.outline import steps_for, tour_lab
from dashboard.widgets.tour.step import GLOSSARY, PREFIX


def start_over() -> None:
    tour_keys = [key for key in view.current().params if key.startswith(PREFIX)]
    view.write(dict.fromkeys(["step", "attacker", *tour_keys]))


lab = tour_lab()
if lab is None:
    header("A short lesson", "The tour needs a study of the recommended recipe, and its flows.")
    link("overview", "Back to the overview")
    st.stop()

steps = steps_for(lab.study)
names = list(steps)
# Links of release 0.1 hold a label such as "5 Prove", and the steps' numbers have changed.
view.correct({"step": [name.split(" ")[-1] for name in view.get_all("step")]})
with st.container(horizontal=True, vertical_alignment="center"):
    labels = {name: f"{number} {name.capitalize()}" for number, name in enumerate(names, 1)}
    name = switch("Step", labels, "step", hide_label=True)
    st.space("stretch")
    if name == names[-1]:
        st.button("Start over", on_click=start_over, icon=":material/restart_alt:")
    else:
        st.button(
            "Next",
            on_click=view.write,
            args=({"step": names[names.index(name) + 1]},),
            type="primary",
            icon=":material/arrow_forward:",
            icon_position="right",
        )

question, draw = steps[name]
answer = header(question)
terms = st.container()
with st.spinner("Computing"):
    step = draw(lab)
answer.markdown(md(step.text))
for column, term in zip(terms.columns(len(step.terms)), step.terms, strict=True):
    column.caption(f"**{term}.** {md(GLOSSARY[term])}")
if step.chart:
    show(step.chart, "tour")
st.caption(
    md(f"On {lab.study.manifest.about.title}, study {lab.study.name}. Every number is computed.")
)
warm(warm_attacks, lab.study)
