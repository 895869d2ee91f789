"""Twenty tabs attack a shared dashboard at once, on loopback: python -m benchmarks.classroom.

Each asks for another attack, or with --same all for one.
"""

import statistics
import sys
from itertools import product

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.feel import DRAWN
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import open_lab
from core.studies.results.scores import without_gradients
from core.studies.store import open_study
from dashboard.headlines import lab as headlines
from tests.running import chromium, dashboard

STUDY, ROUNDS = "reference-nsl-kdd-recommended", 3
_RUN = (
    "[...document.querySelectorAll('button')].find(b => b.innerText.includes('Run attack')).click()"
)


def main() -> None:
    lab = open_lab(open_study(STUDY))
    networks = [name for name in lab.study.regimes if name not in without_gradients(lab.study)]
    orders = [AttackRequest(name, "pgd", e) for name, e in product(networks, (0.02, 0.05, 0.15))]
    orders += [
        AttackRequest("baseline", "search", e, steps=10) for e in (0.05, 0.2)
    ]  # these draw at random
    if "--same" in sys.argv:
        orders = orders[:1] * len(orders)
    alone = [headlines.attack(attack(lab, order)) for order in orders]
    waits, wrong, memory, work = [], 0, [], []
    with sync_playwright() as playwright, dashboard("--share", STUDY) as (url, server):
        browser, tabs = chromium(playwright), []
        for order in orders:
            search = "&attack=search&steps-search=10" if order.attack == "search" else ""
            tabs.append(browser.new_page(viewport={"width": 1366, "height": 768}))
            tabs[-1].goto(
                f"{url}/attack_lab?regime={order.regime}&epsilon={order.epsilon:g}{search}"
            )
            tabs[-1].get_by_role("button", name="Run attack").wait_for()
        for _ in range(ROUNDS):
            used = sum(psutil.Process(server.pid).cpu_times()[:2])
            moment = tabs[0].evaluate("Date.now() + 3000")
            for tab in tabs:
                tab.evaluate(
                    f"window.drawn = ({DRAWN})().then(() => Date.now()); setTimeout(() => {_RUN}, "
                    f"{moment} - Date.now())"
                )
            waits += [(tab.evaluate("window.drawn") - moment) / 1000 for tab in tabs]
            for tab, expected in zip(tabs, alone, strict=True):
                shown = tab.get_by_test_id("stMain").get_by_test_id("stMarkdown").first.inner_text()
                wrong += shown.strip() != expected or bool(
                    tab.get_by_test_id("stException").count()
                )
            work.append(sum(psutil.Process(server.pid).cpu_times()[:2]) - used)
            memory.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    print(
        f"{len(tabs)} tabs, {ROUNDS} rounds: {wrong} results were errors, or differed from a run "
        "alone."
    )
    print(f"Wait: median {statistics.median(waits):.1f} s, worst {max(waits):.1f} s.")
    print(f"Server's processor seconds in each round: {', '.join(f'{each:.1f}' for each in work)}.")
    print(f"Server memory after each round, MB: {', '.join(f'{each:.0f}' for each in memory)}.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
