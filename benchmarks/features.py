"""Time features through Python, the command and the page: python -m benchmarks.features FILE.

FILE is UNSW-NB15's training set. Each feature runs once on a tenth of it, and once on all of it.
Logs and captures are generated.
"""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xgboost
from playwright.sync_api import Page, sync_playwright

import hardsight
from tests import running
from tests.browsing import new_window, settle
from tests.made_up_traffic import connections, pcap, uneven_packets, zeek_json

_SETTLING = 0.25  # the seconds of rest that `settle` waits for
_NO_FEATURES = ["id", "attack_cat", "label", "proto", "service", "state"]


@dataclass(frozen=True)
class Feature:
    title: str
    in_python: Callable[[], object]
    command: tuple[object, ...]
    address: str
    uploads: tuple[Path, ...] = ()
    button: str | None = None  # if there is neither, loading the address does the work

    def on_page(self, page: Page, url: str) -> float:
        started = time.perf_counter()
        page.goto(f"{url}/{self.address}")
        settle(page)
        rests = 1
        if self.uploads or self.button:
            started = time.perf_counter()
            rests = bool(self.uploads) + bool(self.button)
        if self.uploads:
            page.locator("input[type=file]").set_input_files(self.uploads)
            page.get_by_text(self.uploads[-1].name).first.wait_for()
            settle(page)
        if self.button:
            page.get_by_role("button", name=self.button).click()
            settle(page)
        return time.perf_counter() - started - rests * _SETTLING


def features_of(table: pd.DataFrame, name: str, folder: Path) -> list[Feature]:
    flows, log, capture, model = (folder / f"{name}.{e}" for e in ("csv", "log", "pcap", "json"))
    table.to_csv(flows, index=False)
    log.write_text(zeek_json(list(connections(len(table)))))
    flood = folder / f"{name}-flood.pcap"
    capture.write_bytes(pcap(uneven_packets(len(table) // 4, 1000)))
    flood.write_bytes(pcap(uneven_packets(len(table) // 4, 50)))
    booster = xgboost.XGBClassifier(n_estimators=100, max_depth=6)
    booster.fit(table.drop(columns=_NO_FEATURES), table["label"]).save_model(model)
    hardsight.add_dataset(name, flows, label="attack_cat", benign="Normal")
    study = hardsight.train(name, regimes="baseline", name=name)
    study.add_model("xgboost", model)
    view = f"dataset={name}&study={name}"

    def importing(title: str, file: Path, *options: str, **choices: object) -> Feature:
        return Feature(
            title,
            lambda: hardsight.add_dataset("again", file, replace=True, **choices),
            ("data", "add", "again", file, "--replace", *options),
            "datasets?task=add",
            uploads=(file,),
        )

    def auditing(title: str, regime: str, threat: str) -> Feature:
        return Feature(
            title,
            lambda: study.audit(regime, threat=threat),
            ("audit", name, "--regime", regime, "--threat", threat),
            f"robustness?{view}&angle=audit&regime={regime}&threat={threat}",
            button="Audit",
        )

    csv_labels = ("--label", "attack_cat", "--benign", "Normal")
    log_labels = ("--label", "label", "--benign", "normal")
    kinds = {"normal": capture, "flood": flood}
    files = [part for kind, file in kinds.items() for part in ("--labelled", f"{kind}={file}")]
    return [
        importing("Import a CSV", flows, *csv_labels, label="attack_cat", benign="Normal"),
        importing("Import Zeek's JSON lines", log, *log_labels, label="label", benign="normal"),
        Feature(
            "Import two captures",
            lambda: hardsight.add_dataset("again", labelled=kinds, benign="normal", replace=True),
            ("data", "add", "again", *files, "--benign", "normal", "--replace"),
            "datasets?task=add",
            uploads=(capture, flood),
        ),
        Feature(
            "Add an XGBoost model",
            lambda: study.add_model("again", model, threshold=0.6),
            ("model", "add", name, "again", model, "--threshold", 0.7),
            f"datasets?{view}&task=model",
            uploads=(model,),
            button="Add the model",
        ),
        Feature(
            "Score with it",
            lambda: study.score("xgboost", table),
            ("score", name, flows, "--regime", "xgboost", "--out", folder / "scored.csv"),
            f"datasets?{view}&task=score&regime=xgboost",
            uploads=(flows,),
        ),
        auditing("Audit it within an epsilon", "xgboost", "numeric"),
        auditing("Audit it under `shaping`", "xgboost", "shaping"),
        auditing("Audit a network under `shaping`", "baseline", "shaping"),
        Feature(
            "Rank a sender's moves",
            lambda: study.moves("xgboost"),
            ("moves", name, "--regime", "xgboost"),
            f"moves?{view}&regime=xgboost",
        ),
    ]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(folder: Path) -> None:
    table = pd.read_csv(sys.argv[1])
    tenth = table.sample(frac=0.1, random_state=0).sort_index()
    sizes = features_of(tenth, "small", folder), features_of(table, "large", folder)
    print("| feature | Python: small | 10x | command: small | 10x | page: small | 10x |")
    print("|" + " --- |" * 7)
    with sync_playwright() as playwright, running.dashboard() as (url, _):
        page = new_window(running.chromium(playwright)).new_page()
        for both in zip(*sizes, strict=True):
            times = [seconds(each.in_python) for each in both]
            for each in both:
                times.append(
                    seconds(lambda e=each: running.hardsight(*e.command).check_returncode())
                )
            times += [each.on_page(page, url) for each in both]
            print(
                f"| {both[0].title} | {' | '.join(f'{each:.1f}' for each in times)} |", flush=True
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, warnings.catch_warnings(action="ignore"):
        os.environ["HARDSIGHT_ARTIFACTS"] = temporary
        main(Path(temporary))
