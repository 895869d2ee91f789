import streamlit as st

from core.attacks.threats import ALL_THREATS, THREATS
from core.data.catalog import list_datasets
from core.data.shaping.levers import ATTACKERS
from core.models.regimes import REGIMES
from core.studies.recipes import RECIPES
from core.studies.request import MAX_SEEDS, MAX_TRIALS, Request
from core.studies.running.jobs import list_jobs
from dashboard import sharing, words
from dashboard.widgets import jobs, storage
from dashboard.widgets.needs import offer_data
from dashboard.widgets.page import controls, header, md, switch
from dashboard.widgets.selection import selected

sharing.require_owner()
about = selected().about
known = list_datasets()
listed = list_jobs()
busy = sum(job.active for job in listed)
header(
    "What shall I train?",
    f"{words.count(busy, 'job')} at work. You can close this tab: training goes on."
    if busy
    else (
        f"Choose a recipe for {about.title}, or another dataset in the sidebar. Nothing that is "
        "already trained is trained again."
    ),
)

current = [job for job in listed if job.active] or listed[:1]
with st.container():  # always there, so that the form below keeps its place
    jobs.show_jobs(current)

with st.container(border=True):
    recipe = switch(
        "Recipe",
        {name: name for name in RECIPES},
        "recipe",
        "How to encode, which network, and how to train it.",
    )
    preset = RECIPES[recipe]
    st.caption(preset.about)
    has_levers = about.name in known and known[about.name].has_levers
    offered = [name for name, each in REGIMES.items() if has_levers or not each.needs_levers]
    tip = "  \n".join(f"**{REGIMES[r].title}**: {REGIMES[r].about}" for r in offered)
    regimes = st.pills(
        "Regimes",
        offered,
        selection_mode="multi",
        default=[name for name in preset.regimes if name in offered],
        format_func=words.title,
        key=f"regimes-{recipe}-{has_levers}",
        help=tip,
        wrap=True,
    )
    with controls():
        epsilon = st.number_input(
            "Training epsilon",
            0.001,
            1.0,
            preset.recipe.attacker.epsilon,
            0.01,
            "%g",
            key=f"radius-{recipe}",
            help=words.TERMS["training epsilon"],
            width=160,
        )
        seeds = st.number_input(
            "Seeds",
            1,
            MAX_SEEDS,
            1,
            help=f"{words.TERMS['seed']} With two or more, every score gets an interval.",
            width=140,
        )
        trials = st.number_input(
            "Tuning trials",
            0,
            MAX_TRIALS,
            0,
            10,
            help=(
                "Search for the network's size, dropout, batch and learning rate first. The paper "
                "used 30."
            ),
            width=140,
        )
        threats = list(ALL_THREATS if has_levers else THREATS)
        threat = st.selectbox(
            "Train against",
            threats,
            threats.index(preset.recipe.attacker.threat),
            format_func=str.capitalize,
            key=f"threat-{recipe}-{has_levers}",
            help="  \n".join(f"**{name}**: {ALL_THREATS[name].about}" for name in threats),
            width=160,
        )
        attacker = None
        if has_levers:
            attacker = st.selectbox(
                "Attacker",
                list(ATTACKERS),
                list(ATTACKERS).index(preset.recipe.real_attacker),
                format_func=str.capitalize,
                help="The sender that Monotone and Shaping-trained are built to withstand.",
                width=140,
            )
        name = st.text_input("Study name", placeholder="Automatic", width=220).strip()
    if about.name not in known:
        st.info(
            f"The dataset {md(about.name)} is not on this machine. Choose another in the sidebar."
        )
    elif not known[about.name].present:
        offer_data(about.name)
    elif st.button("Start training", type="primary", icon=":material/play_arrow:"):
        jobs.start(
            Request(
                about.name,
                recipe,
                ("baseline", *regimes),
                seeds,
                round(epsilon, 6),
                trials,
                name=name or None,
                threat=threat,
                attacker=attacker,
            )
        )

jobs.show_first_results(current)
if earlier := [job for job in listed if job not in current]:
    st.subheader("Earlier jobs", anchor=False)
    jobs.show_jobs(earlier)
st.subheader("Studies", anchor=False)
storage.studies()
