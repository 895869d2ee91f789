"""The URL is the view: what it names is shown, and what is not there is named."""

import shutil
from urllib.parse import parse_qs

import pytest

from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import gather
from core.data.importing.stored import delete_dataset, save_imported
from core.studies.request import Request
from core.studies.running import jobs
from core.studies.running.runner import run_study
from core.studies.store import delete_study, open_study, own_mark
from tests.made_up import sensor_table
from tests.running import wait_for
from tests.visiting import app_at, button, control, drawn, ran, text_of, visit

KDD = "reference-nsl-kdd-recommended"
# Links as release 0.1 wrote them, and the same views by name.
RELEASED = [
    ("performance", "view=By+class&score=Recall&condition=Worst+case&epsilon=0.15",
     "view=classes&score=recall&condition=worst&epsilon=0.15"),
    ("performance", "regimes=Hardened&regimes=CF-Aug&cells=Difference+from+the+baseline",
     "regimes=hardened&regimes=cf-aug&cells=difference"),
    ("performance", "view=ROC&regime=Hardened&made=Transferred&study=recommended+(shipped)",
     f"view=roc&regime=hardened&made=transferred&study={KDD}"),
    ("performance", "view=Alert+threshold&budget=0.1%25&prevalence=5%25",
     "view=threshold&budget=0.001&prevalence=0.05"),
    ("robustness", "study=al-essa+(shipped)&angle=Transfer&measure=Change+in+AUC",
     "study=reference-nsl-kdd-al-essa&angle=transfer&measure=change"),
    ("explanations", "method=One+regime&regime=PGD&class=All+classes", "method=regime&regime=pgd"),
    ("papers", "paper=Sauka,+NSL-KDD&part=Figures&sauka-figure=8:+participation&participant=PGD",
     "paper=sauka-nsl-kdd&part=figures&sauka-figure=participation&participant=pgd"),
    ("attack_lab", "dataset=demo&attack=Random+search&steps-search=10&threat=Realistic&rows=100",
     "dataset=demo&attack=search&steps-search=10&threat=realistic&rows=100"),
    ("inspector", "dataset=demo&among=One+confusion+cell&true=Flood&scored=Flood&flow=3&ask=Values",
     "dataset=demo&among=cell&true=Flood&scored=Flood&flow=3&ask=values"),
    ("tour", "dataset=demo&step=5+Prove&tour-robust=Hardened",
     "dataset=demo&step=prove&tour-robust=hardened"),
]  # fmt: skip
pytestmark = pytest.mark.slow


def screen(app):
    controls = (*app.selectbox, *app.select_slider, *app.number_input, *app.get("button_group"))
    return (
        [(each.label, each.value) for each in controls],
        text_of([*app.title, *app.markdown, *app.caption, *app.warning]),
        [chart.proto.spec for chart in app.get("plotly_chart")],
    )


@pytest.mark.parametrize(("page", "released", "named"), RELEASED)
def test_a_released_link_opens_the_same_view(page, released, named):
    app = visit(page, **parse_qs(released))
    assert "the link asks" not in text_of(app.warning)
    assert screen(app) == screen(visit(page, **parse_qs(named)))
    assert screen(app) != screen(visit(page, dataset=app.query_params["dataset"]))


def test_the_url_holds_the_whole_selection_and_names_its_values():
    app = visit("explanations", method="regime")
    ran(control(app, "Detector").set_value("hardened"))
    ran(control(app, "Class").set_value("R2L"))
    assert app.query_params == {
        "dataset": "nsl-kdd",
        "study": KDD,
        "epsilon": "0.1",
        "method": "regime",
        "regime": "hardened",
        "class": "R2L",
    }


def test_another_dataset_keeps_only_the_choices_that_it_has():
    app = visit("explanations", method="regime", regime="hardened", **{"class": "R2L"})
    ran(control(app, "Dataset").set_value("demo"))
    assert control(app, "Detector").value == "hardened"
    assert control(app, "Class").value == ""
    assert "class" not in app.query_params
    assert screen(app) == screen(visit("explanations", **app.query_params))


def test_what_was_never_chosen_follows_the_study(real):
    real("nsl-kdd")
    app = visit("attack_lab", dataset="demo")
    before = screen(app)[0]
    ran(control(app, "Dataset").set_value("nsl-kdd"))
    ran(control(app, "Study").set_value("reference-nsl-kdd-al-essa"))
    assert screen(app) == screen(visit("attack_lab", **app.query_params))
    assert dict(screen(app)[0])["Test flows"] != dict(before)["Test flows"]


def test_a_click_sent_before_the_last_ones_url_arrived_loses_neither():
    app = visit("explanations", method="regime")
    stale = dict(app.query_params)
    ran(control(app, "Detector").set_value("hardened"))
    app.query_params = stale
    ran(control(app, "Class").set_value("R2L"))
    assert (app.query_params["regime"], app.query_params["class"]) == ("hardened", "R2L")


@pytest.mark.parametrize(
    "params",
    [{"dataset": "gone"}, {"study": "gone"}, {"dataset": "demo", "study": "gone"}],
)
def test_a_missing_dataset_or_study_is_named_and_nothing_stands_in(params):
    app = visit("overview", **params)
    assert "'gone'" in text_of(app.warning)
    assert not drawn(app)
    assert app.query_params == params
    assert drawn(ran(control(app, "Dataset").set_value("nsl-kdd-full")))


@pytest.mark.parametrize("key", ["regime", "class", "method", "epsilon"])
def test_a_missing_choice_is_named(key):
    app = visit("explanations", **{"method": "regime", key: "*gone*"})
    assert "'*gone*', not found here. Showing" in text_of(app.warning)
    assert "*gone*" not in app.query_params.values()


def imported(folder, seed):
    sensor_table(300 + seed, seed).to_csv(folder / f"day{seed}.csv", index=False)
    found = gather([folder / f"day{seed}.csv"])
    return save_imported(make_draft("own", found, Choices("label", "Normal")))


def test_a_link_outlasts_new_studies_and_an_import_is_not_its_namesake(tmp_path):
    imported(tmp_path, 0)
    study = run_study(Request("own", regimes=("baseline",)))
    shutil.copytree(study.folder, study.folder.with_name("own-a"))
    own_mark("own-a").touch()
    assert visit("overview", dataset="own").query_params["study"] == study.name

    delete_dataset("own")
    imported(tmp_path, 1)
    app = visit("datasets", dataset="own")
    assert "Source: day1.csv" in text_of(app.caption)
    assert "study" not in app.query_params
    assert "recommended (earlier data)" in control(app, "Study").options
    assert button(visit("overview", dataset="own"), "Train the recommended study")
    app = visit("datasets", study)
    assert "Source: day1.csv" in text_of(app.caption)
    assert "trained on earlier data" in text_of(app.warning)

    delete_dataset("own")
    imported(tmp_path, 0)
    assert visit("overview", dataset="own").query_params["study"] == study.name


def test_a_dataset_opens_on_its_recommended_study():
    chosen = control(visit("overview", dataset="cicids17-sample"), "Study")
    assert chosen.options == ["recommended (shipped)", "al-essa (shipped)"]
    assert chosen.value == "reference-cicids17-sample-recommended"


def test_the_papers_page_keeps_its_study_when_another_is_trained(artifacts):
    shutil.copytree(open_study("reference-nsl-kdd-al-essa").folder, artifacts / "a-newer-one")
    assert "Ours: reference-nsl-kdd-al-essa" in text_of(visit("papers", study=KDD).caption)


def test_a_job_card_says_that_its_study_was_deleted(trained):
    jobs.start_job(Request("demo", regimes=("baseline",)))
    wait_for(lambda: jobs.list_jobs()[0].status == "finished")
    assert button(visit("train"), "See the results")
    delete_study(trained.name)
    app = ran(app_at("train"))
    assert f"The study {trained.name} has been deleted." in text_of(app.caption)
    assert "See the results" not in [each.label for each in app.button]
