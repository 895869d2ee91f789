"""What a user does in a tab of the dashboard."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)
CHART = ".js-plotly-plot"
MENU = ".st-key-menu"
# A page counts as not running until the server says otherwise, which a busy server is slow to do.
_NOTE_MESSAGES = """
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (message) {
        window.awaitsServer = true;
        this.addEventListener("message", () => (window.awaitsServer = false), {once: true});
        return send.call(this, message);
    };
"""
_IS_AT_REST = """() => {
    const state = document.querySelector("[data-testid=stApp]")?.dataset.testScriptState;
    if (window.awaitsServer || state !== "notRunning") window.restsSince = performance.now();
    return performance.now() - window.restsSince > 250;
}"""


def new_window(browser):
    """A context in whose tabs `settle` knows whether the server still owes an answer."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(60_000)
    context.add_init_script(_NOTE_MESSAGES)
    return context


def settle(page):
    """Wait until the script has run and its elements are drawn."""
    expect(page.locator(MENU).get_by_role("link").first).to_be_attached()
    page.evaluate("window.restsSince = performance.now()")
    page.wait_for_function(_IS_AT_REST, polling=25)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    assert not page.get_by_test_id("stException").count()


def go(page, title, question):
    settle(page)
    page.locator(MENU).get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(question)
    settle(page)


def click(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def pick_point(page, number):
    point = page.locator(f"{CHART} .point").nth(number)
    point.scroll_into_view_if_needed()
    settle(page)
    point.click(force=True, delay=50)


def pick_row(page, number, across=16):
    """Tick a row of the first table. Its cells are drawn on a canvas."""
    table = page.get_by_test_id("stDataFrame").first
    table.scroll_into_view_if_needed()
    expect(table.locator("canvas").first).to_be_visible()
    settle(page)
    table.click(position={"x": across, "y": 52 + 33 * number}, delay=50)
    settle(page)


def close_popover(page):
    if page.get_by_test_id("stPopoverBody").count():
        page.mouse.click(page.viewport_size["width"] - 40, 300)  # in the page's margin
        expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)
