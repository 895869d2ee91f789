import streamlit as st

from core.studies.results.decision import has_decision, leads_with_decision
from core.studies.results.ranking import rank
from dashboard import answers, words
from dashboard.figures import overview
from dashboard.report import report_html
from dashboard.widgets.deciding import show_decision
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import header, link, md, show, toggle

QUESTION = "Which regime should I use, and why?"

study, epsilon = need_study(QUESTION)
decision = None
if leads_with_decision(study):
    decision = show_decision(study, header(answers.DEPLOY))
    st.header(answers.AS_THE_PAPERS, anchor=False)
    st.caption(md(answers.about_epsilon(study)))
    answer = st.empty()
else:
    answer = header(QUESTION)
reweight = bool(study.manifest.about.reference_counts) and toggle(
    "Reweight to the paper's class shares (approximate)", "reweight"
)
ranking = rank(study, epsilon, reweight)
answer.markdown(md(answers.overview(ranking)))

for column, card in zip(st.columns(4), answers.cards(ranking), strict=True):
    with column.container(border=True, height="stretch", gap=None):
        st.metric(card.label, card.regime, help=words.TERMS[card.term])
        st.caption(md("\n".join(card.lines)))

show(overview.clean_chart(ranking), help=words.TERMS["macro-F1"])
show(overview.attacked_chart(ranking), help=words.TERMS["evasion"])
if len(study.regimes) > 1:
    show(overview.differences_chart(ranking))
show(overview.ranking_table(ranking), help=words.TERMS["audited"])

if decision is None and has_decision(study):
    st.header(answers.DEPLOY, anchor=False)
    decision = show_decision(study, st.empty())

with st.container(horizontal=True, vertical_alignment="center"):
    st.download_button(
        "Download the report",
        lambda: report_html(study, epsilon, reweight, decision),
        f"{study.name}.html",
        "text/html",
        on_click="ignore",
        icon=":material/description:",
    )
    link("attack_lab", "Attack one yourself")
    link("tour", "New here? Take the tour")
