"""Twenty visitors attack a shared dashboard at once, on loopback: python -m benchmarks.classroom.

Each asks for another attack, or with --same all for one. They draw nothing, so the waits are the
server's. With --browsers they are Chromium's tabs, which draw on the server's cores.
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.feel import DRAWN
from benchmarks.visitor import Visitor
from core.studies.live.attack import attack
from core.studies.live.attack_request import AttackRequest
from core.studies.live.lab import open_lab
from core.studies.results.scores import without_gradients
from core.studies.store import Study, open_study
from dashboard.headlines import lab as headlines
from tests.running import chromium, dashboard

STUDY = "reference-nsl-kdd-recommended"
ROUNDS = ((0.02, 0.05, 0.15), (0.01, 0.1, 0.2), (0.005, 0.3, 0.6))  # no epsilon comes twice
_RUN = (
    "[...document.querySelectorAll('button')].find(b => b.innerText.includes('Run attack')).click()"
)
Answer = tuple[float, str]  # the wait, and the page's text


def requests_for(study: Study, epsilons: tuple[float, ...]) -> list[AttackRequest]:
    networks = [name for name in study.regimes if name not in without_gradients(study)]
    requests = [AttackRequest(name, "pgd", each) for name, each in product(networks, epsilons)]
    requests += [AttackRequest("baseline", "search", each, steps=10) for each in epsilons[:2]]
    return requests[:1] * len(requests) if "--same" in sys.argv else requests


def query_of(request: AttackRequest) -> str:
    search = "&attack=search&steps-search=10" if request.attack == "search" else ""
    return f"regime={request.regime}&epsilon={request.epsilon:g}{search}"


def processor_seconds(server: psutil.Process) -> float:
    return sum(server.cpu_times()[:2])


def without_browsers(
    url: str, server: psutil.Process, queries: list[str]
) -> tuple[list[Answer], float]:
    visitors = [Visitor(url, "attack_lab", query) for query in queries]
    time.sleep(8)  # as a class reads the page, the server loads TensorFlow
    used = processor_seconds(server)
    moment = time.perf_counter()

    def press(visitor: Visitor) -> Answer:
        visitor.press("Run attack")
        text = " ".join(each.markdown.body for each in visitor.elements).replace("\\", "")
        return time.perf_counter() - moment, text

    with ThreadPoolExecutor(len(visitors)) as pool:
        answers = list(pool.map(press, visitors))
    used = processor_seconds(server) - used
    for visitor in visitors:
        visitor.leave()
    return answers, used


def in_browsers(url: str, server: psutil.Process, queries: list[str]) -> tuple[list[Answer], float]:
    with sync_playwright() as playwright:
        browser = chromium(playwright)
        tabs = [browser.new_page(viewport={"width": 1366, "height": 768}) for _ in queries]
        for tab, query in zip(tabs, queries, strict=True):
            tab.goto(f"{url}/attack_lab?{query}")
            tab.get_by_role("button", name="Run attack").wait_for()
        used = processor_seconds(server)
        moment = tabs[0].evaluate("Date.now() + 3000")
        for tab in tabs:
            tab.evaluate(
                f"window.drawn = ({DRAWN})().then(() => Date.now()); setTimeout(() => {_RUN}, "
                f"{moment} - Date.now())"
            )
        waits = [(tab.evaluate("window.drawn") - moment) / 1000 for tab in tabs]
        texts = [tab.get_by_test_id("stMain").inner_text() for tab in tabs]
        return list(zip(waits, texts, strict=True)), processor_seconds(server) - used


def main() -> None:
    lab = open_lab(open_study(STUDY))
    one_round = in_browsers if "--browsers" in sys.argv else without_browsers
    waits = []
    wrong = 0
    with dashboard("--share", STUDY) as (url, process):
        server = psutil.Process(process.pid)
        for epsilons in ROUNDS:
            requests = requests_for(lab.study, epsilons)
            alone = {each: headlines.attack(attack(lab, each)) for each in set(requests)}
            answers, used = one_round(url, server, [query_of(each) for each in requests])
            for request, (wait, text) in zip(requests, answers, strict=True):
                waits.append(wait)
                wrong += alone[request] not in text or "flows in" not in text
            print(f"Server: {used:.1f} processor seconds, {server.memory_info().rss / 1e9:.1f} GB.")
    print(f"Wait: median {statistics.median(waits):.1f} s, worst {max(waits):.1f} s.")
    print(f"{wrong} of {len(waits)} results were errors, or differed from a run alone.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
