"""The dashboard in Chromium, served by a real process on loopback."""

import http.client
import re

import psutil
import pytest
from playwright.sync_api import expect

from core.data.catalog import load_dataset
from core.models.regimes import title
from core.studies.recipes import DEFAULT_RECIPE, RECIPES
from core.studies.request import Request
from core.studies.running.jobs import list_jobs
from core.studies.store import study_lock
from tests import tiny
from tests.browsing import (
    CHART,
    choose,
    click,
    close_popover,
    go,
    new_window,
    pick_point,
    pick_row,
    settle,
)
from tests.made_up import sensor_table
from tests.running import dashboard, hardsight, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def page(browser):
    """A tab that fails its test if it asks anything of another host, or shows an exception."""
    tab, foreign = new_window(browser).new_page(), []
    tab.route(
        re.compile(r"^https?://(?!127\.0\.0\.1:)"),
        lambda route: (foreign.append(route.request.url), route.abort()),
    )
    yield tab
    assert not foreign and not tab.get_by_test_id("stException").count()
    tab.context.close()


def answer(page):
    return page.get_by_test_id("stMain").get_by_test_id("stMarkdown").first


def test_first_launch_shows_real_results_offline_in_our_theme(page, no_data):
    with dashboard() as (url, process):
        page.goto(url)
        expect(answer(page)).to_contain_text("when the sender tries to slip past it")
        expect(page.locator(CHART)).to_have_count(1)
        expect(page.get_by_test_id("stSidebar")).to_have_css(
            "background-color", "rgb(246, 248, 250)"
        )
        listening = {
            c.laddr.ip
            for c in psutil.Process(process.pid).net_connections()
            if c.status == "LISTEN"
        }
        assert listening == {"127.0.0.1"}


def test_from_training_to_explaining(page):
    tiny.add_dataset(1000)
    rows = len(load_dataset("tiny").test)
    staying = ("baseline", "cf-aug", "monotone")  # the last is not offered: no lever is known
    unwanted = [r for r in RECIPES[DEFAULT_RECIPE].regimes if r not in staying]
    with dashboard() as (url, _):
        page.goto(f"{url}/train?dataset=tiny")
        for regime in unwanted:
            page.get_by_test_id("stButtonGroup").get_by_text(title(regime), exact=True).click()
            settle(page)
        page.get_by_label("Training epsilon", exact=True).fill("0.15")
        page.keyboard.press("Enter")
        settle(page)
        with study_lock(Request("tiny", epsilon=0.15).study_name):  # the job outlasts the reload
            page.get_by_role("button", name="Start training").click()
            expect(page.get_by_role("progressbar")).to_be_visible()
            page.reload()
            expect(page.get_by_role("progressbar")).to_be_visible()
        page.get_by_role("button", name="See the results").click(timeout=400_000)
        expect(page.get_by_test_id("stSidebar")).to_contain_text("Training epsilon 0.15")
        expect(page.locator(CHART).first).to_contain_text("CF-Aug")
        expect(page.locator(CHART).first).not_to_contain_text("FGSM")

        go(page, "Performance", "right and wrong")
        page.get_by_role("slider").press("ArrowRight")
        expect(page.get_by_text("Under attack: PGD at epsilon 0.2")).to_be_visible()
        page.goto(page.url)  # a copied address restores the view
        expect(page.get_by_text("Under attack: PGD at epsilon 0.2")).to_be_visible()
        expect(page.get_by_test_id("stSidebar")).to_contain_text("Training epsilon 0.15")
        expect(page.get_by_role("slider")).to_have_count(1)

        go(page, "Attack lab", "if I attack")
        click(page, "Run attack")
        expect(answer(page)).to_contain_text("Under PGD (numeric, epsilon 0.2)")
        expect(page.get_by_text(f"{rows} flows in")).to_be_visible()
        click(page, "Check with ART")
        expect(page.get_by_text(re.compile("agree on (99|100)"))).to_be_visible()
        with page.expect_download() as download:
            click(page, "Download the flows")
        assert len(download.value.path().read_text().splitlines()) == rows + 1

        go(page, "Synthetic samples", "added flows")
        expect(page.locator(CHART).first).to_contain_text("Counterfactual")
        go(page, "Explanations", "look at")
        expect(page.locator(CHART).first).to_contain_text("bytes")


def test_a_confusion_cell_leads_to_its_flows_and_back_in_one_press(page):
    with dashboard() as (url, _):
        page.goto(f"{url}/performance?dataset=demo&view=roc")
        choose(page, "Detector", "Hardened")
        page.get_by_role("tab", name="Confusion").click()
        settle(page)
        matrices = page.url
        for _ in range(2):
            pick_point(page, 6)
            expect(answer(page)).to_contain_text("labelled Flood, and Baseline scores it Flood")
            page.get_by_role("tab", name="Values").click()
            expect(page.get_by_text("The flow's features")).to_be_visible()
            page.go_back()
            expect(page.get_by_role("heading", level=1)).to_contain_text("right and wrong")
            settle(page)
            assert page.url == matrices
        page.go_forward()
        page.reload()
        expect(answer(page)).to_contain_text("labelled Flood, and Baseline scores it Flood")
        page.go_back()
        settle(page)
        page.go_back()
        assert page.url == "about:blank"


def test_an_example_of_the_attack_lab_opens_as_it_was_attacked(page):
    with dashboard() as (url, _):
        page.goto(f"{url}/attack_lab?dataset=demo&regime=pgd&epsilon=0.3")
        click(page, "Run attack")
        pick_row(page, 0)
        expect(answer(page)).to_contain_text(re.compile("PGD-trained scores it.*As edited"))
        settle(page)  # the answer gains its reason when the explanations are drawn
        attacked = answer(page).inner_text()
        page.reload()
        expect(answer(page)).to_have_text(attacked)
        page.go_back()
        expect(page.get_by_role("button", name="Run attack")).to_be_visible()


def test_a_long_caption_shows_whole(page):
    page.set_viewport_size({"width": 800, "height": 768})
    with dashboard() as (url, _):
        page.goto(f"{url}/robustness?dataset=nsl-kdd-full")
        settle(page)
        captions = page.get_by_test_id("stCard").get_by_text("on a sample of")
        expect(captions.first).to_be_visible()
        assert captions.first.bounding_box()["height"] > 60  # three lines or more
        assert captions.first.evaluate(
            """text => {
                for (let box = text; box.dataset.testid !== 'stCard'; box = box.parentElement)
                    if (getComputedStyle(box).webkitLineClamp !== 'none') return false;
                return true;
            }"""
        )


def test_no_two_numbers_overprint_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    overprinted = """() => [...document.querySelectorAll(".js-plotly-plot")].flatMap(chart => {
        const texts = [...chart.querySelectorAll(".textpoint text, .annotation-text")];
        const boxes = texts.map(text => text.getBoundingClientRect());
        const meet = (a, b) =>
            a.left < b.right && b.left < a.right && a.top < b.bottom - 3 && b.top < a.bottom - 3;
        return texts.filter((_, i) => boxes.slice(0, i).some(box => meet(box, boxes[i])));
    }).map(text => text.textContent)"""
    with dashboard() as (url, _):
        for view in ("?dataset=nsl-kdd", "performance?dataset=cicids17-sample&cells=counts"):
            page.goto(f"{url}/{view}")
            expect(page.locator(CHART).first).to_be_visible()
            expect(page.get_by_test_id("stCard")).to_have_count(0)  # laid out for a phone
            settle(page)
            assert page.locator(".textpoint text").count() > 20
            assert page.evaluate(overprinted) == []


def test_an_import_keeps_its_file_and_its_choices_until_it_is_saved(page, tmp_path):
    sensor_table().to_csv(tmp_path / "own.csv", index=False)
    with dashboard() as (url, _):
        page.goto(f"{url}/datasets?task=add")
        page.locator("input[type=file]").set_input_files(tmp_path / "own.csv")
        expect(page.get_by_role("button", name="Save the dataset")).to_be_visible()
        page.get_by_label("Name", exact=True).fill("mine")
        page.keyboard.press("Enter")
        settle(page)
        pick_row(page, 1, across=40)
        page.keyboard.press("Space")  # unticks duration
        settle(page)
        click(page, "Split and format")
        page.get_by_text("The latest fifth", exact=True).click()
        expect(page.get_by_text("choose the column for")).to_be_visible()
        expect(page.get_by_role("button", name="Save the dataset")).to_have_count(0)
        choose(page, "By the column", "timestamp")
        close_popover(page)
        page.get_by_role("tab", name="Stored").click()
        expect(page.get_by_text("None yet.")).to_be_visible()
        go(page, "Papers", "published tables")
        go(page, "Datasets", "in the data")
        page.get_by_role("tab", name="Add your own").click()
        expect(page.get_by_text("Using own.csv")).to_be_visible()
        click(page, "Split and format")
        expect(page.get_by_role("combobox", name="By the column")).to_have_value("timestamp")
        close_popover(page)
        click(page, "Save the dataset")
        expect(page.get_by_text("Saved mine.")).to_be_visible()
        expect(page).to_have_url(f"{url}/datasets?dataset=mine")
    saved = load_dataset("mine")
    assert [f.name for f in saved.schema.features if not f.modelled] == ["duration"]
    assert "The latest fifth of the rows by 'timestamp' is the test set." in saved.about.notes


def test_labels_roles_and_left_out_columns_are_chosen_on_the_import_page(page, tmp_path):
    table = sensor_table()
    table.loc[table.index % 4 == 0, "label"] = "Normal web"
    table.to_csv(tmp_path / "own.csv", index=False)
    with dashboard() as (url, _):
        page.goto(f"{url}/datasets?task=add")
        page.locator("input[type=file]").set_input_files(tmp_path / "own.csv")
        expect(page.get_by_text("src_port (a source port)")).to_be_visible()
        for control, text in (("Benign labels", "Normal *"), ("Bring back", "src_port")):
            page.get_by_role("combobox", name=control).fill(text)
            page.get_by_role("option", name=text).last.click()
            page.keyboard.press("Escape")
            settle(page)
        for popover, control, text in (
            ("Label by file or address", "Attackers' addresses, one a line", "Insider=192.0.2.7"),
            ("Rename classes", "Scan", "Probe"),
        ):
            click(page, popover)
            page.get_by_role("textbox", name=control, exact=True).fill(text)
            page.keyboard.press("Control+Enter")
            settle(page)
            close_popover(page)
        editor = page.get_by_test_id("stDataFrame").first
        editor.scroll_into_view_if_needed()
        role = {"x": editor.bounding_box()["width"] - 120, "y": 118}  # of the third feature
        editor.hover(position=role)
        settle(page)
        editor.dblclick(position=role, delay=50)
        page.get_by_role("option", name="Can lower it").click(timeout=15_000)
        settle(page)
        click(page, "Save the dataset")
        expect(page.get_by_text("Saved own.")).to_be_visible()
    saved = load_dataset("own").schema
    assert saved.classes == ("benign", "Déni de service", "Insider", "Probe")
    assert "src_port" in saved.names and saved["duration"].control == "down"
    assert saved.roles_known


def test_an_upload_with_markup_in_its_names_stays_text_all_the_way(page, tmp_path):
    image, tag = "![a](http://127.0.0.2:9/a.png) __b__", "</script><img src=x onerror=alert(1)><b>"
    table = sensor_table().rename(columns={"bytes": image}).replace({"label": {"Scan": tag}})
    table.to_csv(tmp_path / "own.csv", index=False)
    page.on("dialog", lambda dialog: pytest.fail(dialog.message))
    with dashboard() as (url, _):
        page.goto(f"{url}/datasets?task=Add+your+own")
        page.locator("input[type=file]").set_input_files(tmp_path / "own.csv")
        click(page, "Save the dataset")
        expect(page.get_by_text("Saved own.")).to_be_visible()
        go(page, "Overview", "Which detector")
        page.get_by_role("button", name="Train the recommended study").click()
        expect(page.locator(CHART)).to_have_count(1, timeout=300_000)
        wait_for(lambda: not any(job.active for job in list_jobs()), 300)
        go(page, "Explanations", "look at")
        assert image in answer(page).inner_text().replace("\N{WORD JOINER}", "")
        go(page, "Datasets", "in the data")
        expect(page.locator(CHART).first).to_contain_text("</script><img")
        page.get_by_role("tab", name="Score a file").click()
        page.locator("input[type=file]").set_input_files(tmp_path / "own.csv")
        expect(page.get_by_text("Alerts by host")).to_be_visible()
        go(page, "Train", "train")
        assert (
            hardsight("report", "own-recommended", "--out", tmp_path / "report.html").returncode
            == 0
        )
        click(page, "Delete")
        click(page, "Delete for good")
        expect(page.get_by_test_id("stText").filter(has_text="own-recommended")).to_have_count(0)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(CHART)).to_have_count(page.locator(".plot").count())
    assert image in page.inner_text("body") and not page.locator("img").count()


def test_a_shared_dashboard_has_no_way_to_more(page, browser, trained):
    with dashboard("--share", "reference-demo-recommended") as (url, _):
        page.goto(f"{url}/train?dataset=demo")
        expect(page.get_by_role("heading", level=1)).to_contain_text("What should I deploy")
        expect(page.get_by_test_id("stSidebar")).to_contain_text("reference-demo-recommended")
        expect(page.get_by_role("link", name="Train")).to_have_count(0)
        page.goto(f"{url}/?dataset=demo&study={trained.name}")
        expect(page.get_by_text(f"There is no study '{trained.name}'")).to_be_visible()
        page.goto(f"{url}/attack_lab")
        click(page, "Run attack")
        expect(page.get_by_text("Example flows", exact=True)).to_be_visible()
        other = new_window(browser).new_page()
        other.goto(f"{url}/attack_lab")
        expect(other.get_by_role("button", name="Run attack")).to_be_visible()
        settle(other)
        assert not other.get_by_text("Example flows", exact=True).count()
        other.context.close()
        upload = page.request.put(f"{url}/_stcore/upload_file/session/file", data=b"x")
        assert (upload.status, upload.text()) == (403, "Refused.")


def test_a_foreign_host_or_origin_is_refused():
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    with dashboard() as (url, _):

        def status(path, headers):
            connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=10)
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

        assert [
            status("/", {"Host": host}) for host in ("localhost:1", "[::1]", "evil.example")
        ] == [200, 200, 403]
        for foreign, expected in (
            ({"Origin": url}, 101),
            ({"Host": "evil.example"}, 403),
            ({"Origin": "http://evil.example"}, 403),
        ):
            assert status("/_stcore/stream", upgrade | foreign) == expected
