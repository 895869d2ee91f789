"""A seeded random walk in Chromium. After each step a fresh tab at the URL must show the same.

WALK_SEED and WALK_STEPS, the steps on each page, make other and longer walks.
"""

import os
import random
import re
from collections import Counter
from functools import partial
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from dashboard.navigation import PAGES
from tests.browsing import CHART, MENU, click, close_popover, new_window, pick_row, settle
from tests.running import dashboard

SEED = int(os.environ.get("WALK_SEED", 0))
STEPS = int(os.environ.get("WALK_STEPS", 2))
SCREEN = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const words = ['stHeading', 'stMarkdown', 'stMetric', 'stAlert', 'stCardLabel', 'stTable'];
    return {
        text: all(words.map(id => `[data-testid=${id}]`).join()).map(e => e.textContent),
        inputs: all('input[aria-label]:not([type=file])')
            .map(e => `${e.ariaLabel}: ${e.type === 'checkbox' ? e.checked : e.value}`),
        chosen: all('[role=tab][aria-selected=true], button[data-selected]')
            .map(e => e.textContent),
        charts: all('[data-testid=stPlotlyChart]').map(e => JSON.stringify(
            e.querySelector('.js-plotly-plot')?.data?.map(t => [t.name, t.x, t.y, t.z, t.text]))),
    };
}"""
# Buttons that only change the view. The others download, train or delete.
BUTTONS = re.compile("Next|Start over|Undo the edits|Show 0|Run attack|Audit at|simulated demo")
# A live result is not in the URL: a fresh tab gets it by the same button.
LIVE = re.compile("Run attack|Audit at")
RAN_LIVE = re.compile(r"flows in [\d.]+ s")
SLOW = re.compile("C&W|JSMA")
pytestmark = pytest.mark.slow


def screen(page):
    shown = page.evaluate(SCREEN)
    shown["text"] = [re.sub(r"in [\d.]+ s", "", text) for text in shown["text"]]
    return shown


def choose_any(page, box, dice):
    box.click()
    options = page.get_by_role("option")
    expect(options.first).to_be_visible()
    others = options.and_(page.locator("[aria-selected=false]")).filter(has_not_text=SLOW)
    if others.count():
        others.nth(dice.randrange(others.count())).click()
    else:
        page.keyboard.press("Escape")


def type_any(box, dice):
    box.fill(str(dice.randint(1, 40)))
    box.press("Enter")


def click_any_point(page, dice):
    """Anywhere on the first chart: a cell of a matrix, a point of a projection, or nothing."""
    area = page.locator(f"{CHART} .nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    spot = {"x": dice.random() * box["width"], "y": dice.random() * box["height"]}
    area.click(position=spot, force=True, delay=50)
    page.wait_for_timeout(500)


def moves(page, dice):
    """Everything that can be done on the page as it stands, by name."""
    found = {}
    on_train = urlsplit(page.url).path == "/train"
    lists = page.get_by_test_id("stSidebar") if on_train else page  # the URL holds no form
    for box in lists.get_by_role("combobox").all():
        found[f"list {box.get_attribute('aria-label')}"] = partial(choose_any, page, box, dice)
    for number, slider in enumerate(page.get_by_role("slider").all()):
        found[f"slider {number}"] = partial(slider.press, dice.choice(["ArrowLeft", "ArrowRight"]))
    for tab in page.get_by_role("tab", selected=False).all():
        found[f"tab {tab.inner_text()}"] = tab.click
    for option in page.get_by_test_id("stButtonGroup").locator("button[data-variant]").all():
        if not on_train or option.get_attribute("data-variant") != "pills":
            found[f"option {option.inner_text()}"] = option.click
    for toggle in page.get_by_test_id("stCheckbox").all():
        found[f"toggle {toggle.inner_text()}"] = toggle.locator("label").first.click
    for box in [] if on_train else page.get_by_role("spinbutton").all():
        found[f"number {box.get_attribute('aria-label')[:4]}"] = partial(type_any, box, dice)
    for button in page.get_by_role("button", name=BUTTONS).all():
        found[f"button {button.inner_text()}"] = button.click
    for link in page.get_by_test_id("stMain").get_by_test_id("stPageLink-NavLink").all():
        found[f"link {link.inner_text()}"] = link.click
    if page.locator(f"{CHART} .nsewdrag").count():
        found["chart"] = partial(click_any_point, page, dice)
    if page.get_by_text("Example flows", exact=True).count():
        found["example"] = partial(pick_row, page, 0)
    return found


def open_more(page):
    more = page.get_by_test_id("stPopoverButton").filter(has_text=re.compile("More"))
    if more.count() and not page.get_by_test_id("stPopoverBody").count():
        more.click()
        expect(page.get_by_role("combobox", name="Made against")).to_be_visible()


def check(page, context):
    settle(page)
    assert not page.get_by_test_id("stAlertContentError").count()
    fresh = context.new_page()
    fresh.goto(page.url)
    settle(fresh)
    if page.get_by_text(RAN_LIVE).count():
        click(fresh, LIVE)
    for _ in range(50):  # charts are drawn after the script has run
        open_more(page)
        open_more(fresh)
        if without_refusals(screen(page)) == screen(fresh):
            break
        page.wait_for_timeout(200)
    assert without_refusals(screen(page)) == screen(fresh)
    assert fresh.url == page.url
    fresh.close()


def without_refusals(shown):
    return {**shown, "text": [text for text in shown["text"] if " must be a " not in text]}


def test_a_fresh_tab_shows_the_same_after_every_step(browser, real):
    real("nsl-kdd")
    dice = random.Random(SEED)
    tried = Counter()
    context = new_window(browser)
    with dashboard() as (url, _):
        page = context.new_page()
        page.goto(f"{url}/?dataset=demo")
        for title, _ in dice.sample(list(PAGES.values()), len(PAGES)):
            settle(page)
            close_popover(page)
            page.locator(MENU).get_by_role("link", name=title).click()
            for _ in range(STEPS):
                settle(page)
                path = urlsplit(page.url).path
                if dice.random() < 0.6:
                    close_popover(page)
                found = moves(page, dice)
                name = min(found, key=lambda each: (tried[each], dice.random()))
                tried[name] += 1
                print(page.url, name)
                if not re.search("Made against|Test flows|Steps|entropy|Margin|within", name):
                    close_popover(page)
                    found = moves(page, dice)
                found[name]()
                check(page, context)
                if urlsplit(page.url).path != path:
                    page.go_back()
                    assert urlsplit(page.url).path == path
                    check(page, context)
    context.close()
