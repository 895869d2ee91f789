import numpy as np
import streamlit as st

from core.studies.ranking import advice, standings
from dashboard import answers, words
from dashboard.figures import overview
from dashboard.report import report_html
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import header, link, show

QUESTION = "Which regime should I use, and why?"
AIMS = {
    "clean": ("Best on clean traffic", "macro-F1", words.decimal),
    "robust": ("Best under attack", "audited", words.percent),
    "proven": ("Best guarantee", "proven", words.percent),
    "quiet": ("Fewest false alarms", "false alarms", words.percent),
}

study, epsilon = need_study(QUESTION)
ranked = standings(study, epsilon)
header(QUESTION, answers.overview(study, ranked, epsilon))

picks = advice(ranked)
for column, (aim, (label, term, say)) in zip(st.columns(4), AIMS.items(), strict=True):
    pick = picks[aim]
    useless = aim in ("robust", "proven") and pick.value.mean < 0.005
    with column.container(border=True, height="stretch", gap=None):
        st.metric(label, "None" if useless else words.title(pick.regime), help=words.TERMS[term])
        ties = [*map(words.title, pick.ties)]
        level = words.listed(ties) if len(ties) < 3 else f"{len(ties)} others"
        st.caption(
            f"{say(pick.value)} {term}"
            + (f"  \nLevel with {level}" if ties and not useless else "")
        )

counts = study.manifest.about.reference_counts
reweight = counts and st.toggle(
    "Reweight to the paper's class shares (approximate)", key="reweight", bind="query-params"
)
show(
    overview.clean_chart(study, np.array(counts) if reweight else None),
    help=words.TERMS["macro-F1"],
)
show(overview.attacked_chart(study, ranked, epsilon), help=words.TERMS["evasion"])
if len(ranked) > 1:
    show(overview.differences_chart(study, ranked, epsilon))
show(overview.ranking_table(study, ranked, epsilon), help=words.TERMS["audited"])

with st.container(horizontal=True, vertical_alignment="center"):
    st.download_button(
        "Download the report",
        lambda: report_html(study, epsilon),
        f"{study.name}.html",
        "text/html",
        on_click="ignore",
        icon=":material/description:",
    )
    link("attack_lab", "Attack one yourself")
    link("tour", "New here? Take the tour")
