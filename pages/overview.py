import streamlit as st

from core.data.shaping.shaper import has_levers
from core.studies.results.decision import has_decision, leads_with_decision
from core.studies.results.ranking import rank
from dashboard import words
from dashboard.figures import overview
from dashboard.headlines import overview as headlines
from dashboard.report import report_html
from dashboard.widgets.cards import show
from dashboard.widgets.deciding import show_cards, show_decision, show_detectors
from dashboard.widgets.needs import need_study
from dashboard.widgets.page import header, link, md, tabs, toggle

TABS = {
    "best": "The best for each aim",
    "attacked": "Under attack",
    "clean": "On clean traffic",
    "differences": "Against the baseline",
    "ranking": "Ranking",
    "deploy": "Against a real sender",
}

study, epsilon = need_study(headlines.WHICH)
leads = leads_with_decision(study)
answer = header(headlines.DEPLOY if leads else headlines.WHICH)
offers = st.container(horizontal=True, vertical_alignment="center")
decision = None
if leads:
    decision = show_decision(study, answer)
    show_detectors(study)
    st.header(headlines.AS_THE_PAPERS, anchor=False)
    st.caption(md(headlines.about_epsilon(study)))
    answer = st.empty()
reweight = bool(study.manifest.about.reference_counts) and toggle(
    "Reweight to the paper's class shares (approximate)", "reweight"
)
ranking = rank(study, epsilon, reweight)
answer.markdown(md(headlines.overview(ranking)))
if not leads:
    show_cards(ranking)

applies = {
    "best": leads,
    "differences": len(study.regimes) > 1,
    "deploy": has_decision(study) and not leads,
}
name, tab = tabs(
    {each: label for each, label in TABS.items() if applies.get(each, True)}, "compare"
)
with tab:
    if name == "best":
        show_cards(ranking)
    elif name == "attacked":
        show(overview.attacked_chart(ranking), help=words.TERMS["audited"])
    elif name == "clean":
        show(overview.clean_chart(ranking), help=words.TERMS["macro-F1"])
    elif name == "differences":
        show(overview.differences_chart(ranking))
    elif name == "ranking":
        show(overview.ranking_table(ranking), help=words.TERMS["audited"])
    else:
        decision = show_decision(study, st.empty())

if not leads:
    show_detectors(study)
if not has_decision(study) and not study.shipped and has_levers(study.schema):
    st.caption("Once this study is trained to the end, or again, it also says what to deploy.")

with offers:
    link("tour", "New here? Take the tour", "school")
    st.download_button(
        "Download the report",
        lambda: report_html(study, epsilon, reweight, decision),
        f"{study.name}.html",
        "text/html",
        on_click="ignore",
        type="tertiary",
        icon=":material/description:",
    )
