"""What the user waits for, in Chromium: python -m benchmarks.feel."""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from core.models.regimes import REGIMES
from core.records import fingerprint, save
from core.studies import store
from core.studies.pieces import kinds
from tests.running import chromium, dashboard, hardsight

KINDS = {
    kind.name: kind
    for kind in (kinds.MODEL, kinds.CLEAN, kinds.CURVE, kinds.IMPORTANCE, kinds.REAL_ATTACKER)
}
PAGES = (
    "Performance",
    "Robustness",
    "Synthetic samples",
    "Explanations",
    "Papers",
    "Datasets",
    "Overview",
)
# Resolves once the script has run again and every chart is drawn.
DRAWN = """() => new Promise(done => {
    const app = document.querySelector('[data-testid=stApp]');
    let ran = false;
    const watched = {attributeFilter: ['data-test-script-state']};
    new MutationObserver(() => { ran = true; }).observe(app, watched);
    const look = () => {
        const charts = [...document.querySelectorAll('[data-testid=stPlotlyChart]')];
        const idle = app.dataset.testScriptState === 'notRunning'
            && !document.querySelector('[data-testid=stSkeleton]');
        if (ran && idle && charts.every(chart => chart.querySelector('.main-svg'))) done();
        else setTimeout(look, 10);
    };
    look();
})"""


def waited(page: Page, act: Callable[[], object]) -> float:
    page.wait_for_timeout(400)
    page.evaluate(f"window.drawn = ({DRAWN})().then(() => Date.now()); 0")
    page.evaluate(
        "for (const e of ['pointerup', 'keydown']) addEventListener(e, () => window.acted = "
        "Date.now(), {capture: true, once: true})"
    )
    act()
    return page.evaluate("window.drawn.then(at => at - window.acted)") / 1000


def every_regime(folder: Path) -> None:
    """The shipped five-seed study, with copies of PGD's results standing in for the regimes that it
    lacks. Pages then read and draw as much as for a study of every regime."""
    study = store.open_study("reference-nsl-kdd-recommended")
    shutil.copytree(study.folder, folder)
    pieces = dict(study.manifest.pieces)
    for regime in REGIMES.keys() - study.regimes.keys() - {"shaped"}:
        for slot, key in study.manifest.pieces.items():
            if "/pgd/" in slot and slot.split("/")[0] in KINDS:
                copy = pieces[slot.replace("/pgd/", f"/{regime}/")] = fingerprint([key, regime])
                name, *parts = slot.split("/")
                save(study.read(KINDS[name], *parts), store.piece_path(folder, copy))
    for kind, seed in product(("deepfool", "noise"), range(5)):
        pieces[kinds.ADDED_SUMMARY.slot(kind, seed)] = pieces[kinds.ADDED_SUMMARY.slot("pgd", seed)]
    finished = dict.fromkeys(REGIMES.keys() - {"shaped"}, 5)
    regimes = tuple(name for name in REGIMES if name in finished)
    manifest = replace(study.manifest, regimes=regimes, pieces=pieces, finished=finished)
    store.write_manifest(folder, manifest)


def main() -> None:
    found: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["HARDSIGHT_ARTIFACTS"] = folder
        every_regime(Path(folder, "every"))
        for command in (["--help"], ["show", "every"]) * 3:
            started = time.perf_counter()
            hardsight(*command).check_returncode()
            found.setdefault(f"hardsight {command[0]}", []).append(time.perf_counter() - started)
        page = chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        started = time.perf_counter()
        with dashboard() as (url, _):
            page.goto(f"{url}/?study=every")
            page.wait_for_selector(".main-svg")
            found["launch to first chart"] = [time.perf_counter() - started]
            page.wait_for_timeout(1500)

            def link(name: str) -> Callable[[], None]:
                return page.locator(".st-key-menu").get_by_role("link", name=name).click

            def note(what: str, act: Callable[[], object]) -> None:
                found.setdefault(what, []).append(waited(page, act))
                assert not page.get_by_test_id("stAlertContentError").all_inner_texts(), what

            for visit in range(4):
                for name in PAGES:
                    note(f"switch to {name}" if visit else "first visit of a page", link(name))
            for name in ("Overview", "Performance", "Robustness"):
                link(name)()
                page.wait_for_timeout(1000)
                for key in ("ArrowLeft", "ArrowRight") * 2:
                    note(
                        f"epsilon on {name}", lambda key=key: page.get_by_role("slider").press(key)
                    )
            link("Attack lab")()
            page.wait_for_timeout(8000)
            note("click to attack result", page.get_by_role("button", name="Run attack").click)
            for _ in range(4):  # each is another attack, since a repeated one is not computed
                note(
                    "click to attack result", lambda: page.get_by_role("slider").press("ArrowLeft")
                )
            link("Flow inspector")()
            page.wait_for_timeout(12_000)
            for name in ("What if", "Nearest change", "Why") * 3:
                note(f"inspector: {name}", page.get_by_role("tab", name=name).click)
    print("| wait | median, s | worst, s |\n| --- | --- | --- |")
    for what, times in found.items():
        print(f"| {what} | {statistics.median(times):.2f} | {max(times):.2f} |")


if __name__ == "__main__":
    main()
