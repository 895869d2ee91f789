"""Zeek's JSON lines and captures, each beside its peer: python -m benchmarks.reading [json,pcap].

Each side runs once, in a process of its own, after its imports and a small run to warm it.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.made_up_traffic import connections, packets, pcap, zeek_json, zeek_tsv

LINES = 1_000_000
DISTINCT_LINES = 50_000
FLOWS = 50_000
PACKETS_A_FLOW = 20
STUDY = "zeek-recommended"
Run = Callable[[Path], Any]


def our_scoring() -> Run:
    from core.studies.live.score_file import score_file
    from core.studies.store import open_study

    study = open_study(STUDY)
    return lambda log: dict(score_file(study, "baseline", log, log.with_suffix(".csv")).predictions)


def pandas_scoring() -> Run:
    """At its best batch size. It writes no file, although ours does."""
    import numpy as np
    import pandas as pd

    from core.studies.live.lab import model_of
    from core.studies.store import open_study

    study = open_study(STUDY)
    network = model_of(study, "baseline").network
    assert network is not None
    model = network.to_keras()

    def run(log: Path) -> dict[str, int]:
        table = pd.read_json(log, lines=True, convert_dates=False)
        table["local_orig"] = table["local_orig"].map({True: "T", False: "F"})
        columns = [
            pd.Categorical(table[f.name].fillna("-"), f.categories).codes
            if f.categories
            else table[f.name].fillna(0)
            for f in study.schema.features
        ]
        scores = model.predict(study.encoder.encode(np.column_stack(columns)), 8192, verbose=0)
        counts = np.bincount(scores.argmax(1)).tolist()
        return {name: n for name, n in zip(study.schema.classes, counts, strict=False) if n}

    return run


def our_metering() -> Run:
    from core.data.importing.gathering import gather

    return lambda capture: gather([capture]).rows


def nfstream_metering() -> Run:
    from nfstream import NFStreamer

    def run(capture: Path) -> int:
        os.chdir(capture.parent)  # it writes a temporary file where it stands
        return len(NFStreamer(capture, statistical_analysis=True, n_dissections=0).to_pandas())

    return run


SIDES = {
    side.__name__: side for side in (our_scoring, pandas_scoring, our_metering, nfstream_metering)
}


def measure_here(side: str, small: str, full: str) -> None:
    run = SIDES[side]()
    run(Path(small))
    cpu = sum(os.times()[:4])
    started = time.perf_counter()
    result = run(Path(full))
    figures = {
        "seconds": time.perf_counter() - started,
        "cpu": sum(os.times()[:4]) - cpu,
        "megabytes": _peak_megabytes(),
        "result": result,
    }
    print(json.dumps(figures))


def _peak_megabytes() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, ru_maxrss starts from the parent's size
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(side: str, small: Path, full: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "benchmarks.reading", side, str(small), str(full)]
    figures = json.loads(subprocess.check_output(command).splitlines()[-1])
    print(
        f"{side} of {full.name}: {figures['seconds']:.1f} s, {figures['cpu']:.1f} s of CPU, "
        f"{figures['megabytes']:.0f} MB, giving {figures['result']}",
        flush=True,
    )
    return figures


def compare_json(folder: Path) -> None:
    import hardsight

    records = list(connections(DISTINCT_LINES))
    (folder / "conn.log").write_text(zeek_tsv(records[:3000]))
    hardsight.add_dataset("zeek", folder / "conn.log", label="label", benign="normal")
    hardsight.train("zeek", regimes="baseline", layers=[16], name=STUDY)
    text = zeek_json(records)
    small = folder / "small.json"
    small.write_text(zeek_json(records[:200]))
    for name, lines in (("quarter.json", LINES // 4), ("million.json", LINES)):
        with (folder / name).open("w") as file:
            file.writelines([text] * (lines // DISTINCT_LINES))
    measure("our_scoring", small, folder / "quarter.json")
    ours = measure("our_scoring", small, folder / "million.json")
    peer = measure("pandas_scoring", small, folder / "million.json")
    print(f"{peer['seconds'] / ours['seconds']:.2f} times as fast.")


def compare_pcap(folder: Path) -> None:
    small = folder / "small.pcap"
    small.write_bytes(pcap(packets(10)))
    full = folder / "full.pcap"
    full.write_bytes(pcap(packets(FLOWS, PACKETS_A_FLOW)))
    ours = measure("our_metering", small, full)
    peer = measure("nfstream_metering", small, full)
    print(f"{ours['seconds'] / peer['seconds']:.2f} times its time.")


def main(chosen: str = "json,pcap") -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HARDSIGHT_ARTIFACTS"] = str(Path(folder, "artifacts"))
        for name in chosen.split(","):
            {"json": compare_json, "pcap": compare_pcap}[name](Path(folder))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        measure_here(*sys.argv[1:])
    else:
        main(*sys.argv[1:])
