import streamlit as st

from core.data.catalog import list_datasets, load_dataset
from core.studies.results.facts import DatasetFacts
from dashboard import sharing
from dashboard.downloads import Source
from dashboard.figures import datasets as figures
from dashboard.headlines import data as headlines
from dashboard.widgets import origins, storage, uploads
from dashboard.widgets.cards import downloads_from, show
from dashboard.widgets.model_form import model_form
from dashboard.widgets.needs import offer_data
from dashboard.widgets.page import header, link, md, tabs, warn
from dashboard.widgets.selection import selected

chosen = selected()
listing = None if sharing.is_shared() else list_datasets().get(chosen.about.name)
answer = header("What is in the data?", f"{chosen.about.title}. {chosen.about.description}")
if saved := st.session_state.pop("_saved", None):
    st.success(md(f"Saved {saved}."))
owner_tabs = {
    "add": "Add your own",
    "model": "Add a model",
    "score": "Score a file",
    "stored": "Stored",
}
name, tab = tabs({"about": "This dataset", **({} if sharing.is_shared() else owner_tabs)}, "task")

with tab:
    if name == "add":
        answer.markdown(
            "Bring flows from your own sensor, labelled by a column, by file or by the attacker's "
            "address. You see everything before it is saved."
        )
        uploads.import_form()
    elif name == "model":
        if chosen.study:
            answer.markdown(
                md(f"Put the detector that you run beside ours in {chosen.study.name}.")
            )
            model_form(chosen.study)
        else:
            st.info("A model joins a trained study. Choose one in the sidebar, or train one.")
    elif name == "score":
        if chosen.study:
            answer.markdown(md(f"Get a verdict from {chosen.study.name} for each flow of a file."))
            uploads.score_form(chosen.study)
        else:
            st.info("Scoring needs a trained study. Choose one in the sidebar, or train one.")
    elif name == "stored":
        answer.markdown("The datasets that you imported, and the disk space that they take.")
        storage.datasets()
    elif chosen.study or (listing and listing.present):
        with st.spinner("Loading the flows"):
            if listing and not listing.built_in:
                facts = origins.imported_facts(chosen.about.name)
            elif chosen.study:
                facts = DatasetFacts.of_study(chosen.study)
            else:
                facts = DatasetFacts.of_dataset(load_dataset(chosen.about.name))
        answer.markdown(md(headlines.dataset(facts)))
        warn(facts.about.warnings)
        if not chosen.study:
            link("overview", "Train a study on it")
        downloads_from(Source.of_dataset(facts.about))
        show(figures.classes_chart(facts))
        show(figures.features_table(facts.schema))
        show(figures.loading_table(facts.about))
        citation = f"\nCite: {facts.about.citation}" if facts.about.citation else ""
        st.caption(md(f"{facts.about.description}\nSource: {facts.about.source}{citation}"))
    else:
        offer_data(chosen.about.name)
