import streamlit as st

from core.data.shaping.shaper import has_levers
from core.models.regimes import regime_of
from core.studies.results.decision import has_decision, leads_with_decision
from core.studies.results.ranking import rank
from dashboard import answers, words
from dashboard.figures import overview
from dashboard.report import report_html
from dashboard.widgets.deciding import show_decision
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import header, link, md, show, tabs, toggle

QUESTION = "Which regime should I use, and why?"
TABS = {
    "attacked": "Under attack",
    "clean": "On clean traffic",
    "differences": "Against the baseline",
    "ranking": "Ranking",
}

study, epsilon = need_study(QUESTION)
leads = leads_with_decision(study)
answer = header(answers.DEPLOY if leads else QUESTION)
offers = st.container(horizontal=True, vertical_alignment="center")
decision = None
if leads:
    decision = show_decision(study, answer)
    st.header(answers.AS_THE_PAPERS, anchor=False)
    st.caption(md(answers.about_epsilon(study)))
    answer = st.empty()
reweight = bool(study.manifest.about.reference_counts) and toggle(
    "Reweight to the paper's class shares (approximate)", "reweight"
)
ranking = rank(study, epsilon, reweight)
answer.markdown(md(answers.overview(ranking)))

for column, card in zip(st.columns(4), answers.cards(ranking), strict=True):
    with column.container(border=True, height="stretch", gap=None):
        st.metric(card.label, card.regime, help=words.TERMS[card.term])
        st.caption(md("\n".join(card.lines)))

offered = {name: t for name, t in TABS.items() if name != "differences" or len(study.regimes) > 1}
name, tab = tabs(offered, "compare")
with tab:
    if name == "attacked":
        show(overview.attacked_chart(ranking), help=words.TERMS["evasion"])
    elif name == "clean":
        show(overview.clean_chart(ranking), help=words.TERMS["macro-F1"])
    elif name == "differences":
        show(overview.differences_chart(ranking))
    else:
        show(overview.ranking_table(ranking), help=words.TERMS["audited"])

if has_decision(study) and not leads:
    st.header(answers.DEPLOY, anchor=False)
    decision = show_decision(study, st.empty())
elif not leads and not study.shipped and has_levers(study.schema):
    st.caption("Once this study is trained to the end, or again, it also says what to deploy.")

with offers:
    link("tour", "New here? Take the tour", "school")
    with st.popover("The detectors", icon=":material/help:", type="tertiary"):
        for regime in study.regimes:
            st.markdown(f"**{md(words.title(regime))}**: {md(regime_of(regime).about)}")
    st.download_button(
        "Download the report",
        lambda: report_html(study, epsilon, reweight, decision),
        f"{study.name}.html",
        "text/html",
        on_click="ignore",
        type="tertiary",
        icon=":material/description:",
    )
