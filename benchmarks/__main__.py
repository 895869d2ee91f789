"""Time every stage beside its peer: python -m benchmarks [--stages a,b] [--datasets a,b]."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.cases import DATASETS, STAGES, Case
from core.blocks import cores


def compare(
    stage: str, dataset: str, ours: dict[str, Any], peers: dict[str, Any]
) -> dict[str, Any]:
    name = min(peers, key=lambda each: peers[each]["seconds"]["full"])
    checked = list(peers.values())[-1]["quality"]
    good = all(
        a <= b + STAGES[stage].slack + 1e-6 for a, b in zip(ours["quality"], checked, strict=True)
    )
    ratio = peers[name]["seconds"]["full"] / ours["seconds"]["full"]
    return {
        "stage": stage,
        "dataset": dataset,
        "ours": ours,
        "peers": peers,
        "best_peer": name,
        "speed_up": ratio,
        "speed_up_as_usual": peers.get("usual", peers[name])["seconds"]["full"]
        / ours["seconds"]["full"],
        "quality": {
            "of": STAGES[stage].quality,
            "ours": ours["quality"],
            "peer": checked,
            "as_good": good,
        },
    }


def table(rows: list[dict[str, Any]]) -> str:
    def time(side: dict[str, Any] | None, size: str = "full") -> str:
        if not side or size not in side["seconds"]:
            return ""
        value = side["seconds"][size]
        return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + "*" * (
            size in side["scaled"]
        )

    lines = [
        "| stage | data | ours: 100 rows | full | 10x | peer, usual | peer, best | speed-up | "
        "as good |",
        "|" + " --- |" * 9,
    ]
    for row in rows:
        ours, peers, ratio, judged = row["ours"], row["peers"], row["speed_up"], row["quality"]
        figures = " against ".join(
            ", ".join(f"{v:.3g}" for v in judged[side]) for side in ("ours", "peer")
        )
        cells = (
            STAGES[row["stage"]].title,
            row["dataset"],
            *(time(ours, size) for size in ("100", "full", "10x")),
            time(peers.get("usual")),
            time(peers[row["best_peer"]]),
            f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x",
            "yes" if judged["as_good"] else f"**no**: {figures}",
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, "", "Seconds. * is scaled from a sample."])


def pgd_rate(case: Case, seconds: float) -> float:
    """GFLOP/s of the matrix products that the attack and its judge really do."""
    whole = sum(weights.size for weights, _ in case.baseline.layers)
    frozen = case.baseline.layers[0][0][case.threat.width :].size
    return 2 * len(case.lab.test) * (10 * 2 * (whole - frozen) + frozen + whole) / seconds / 1e9


def peak_megabytes(case: Case) -> float:
    """Of `hardsight score` on a million rows."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
        "stdout=subprocess.DEVNULL); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    score = [
        "score",
        case.lab.study.name,
        str(case.file(1_000_000)),
        "--regime",
        "baseline",
        "--out",
        str(case.folder / "peak.csv"),
    ]
    peak = int(
        subprocess.check_output(
            [sys.executable, "-c", script, sys.executable, "-m", "dashboard.cli", *score]
        )
    )
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", default=",".join(STAGES))
    parser.add_argument("--datasets", default=",".join(DATASETS))
    parser.add_argument("--out", type=Path, default=Path("build/benchmark.json"))
    given = parser.parse_args()
    stages, datasets, notes = given.stages.split(","), given.datasets.split(","), []
    with tempfile.TemporaryDirectory() as folder:
        for side in ("ours", "peers"):
            command = [
                sys.executable,
                "-m",
                "benchmarks.side",
                side,
                folder,
                given.datasets,
                given.stages,
            ]
            done = subprocess.run(command, stdout=sys.stderr, stderr=subprocess.PIPE, text=True)
            if done.returncode:
                sys.exit(done.stderr[-3000:])
        ours, peers = (json.loads(Path(folder, f"{s}.json").read_text()) for s in ("ours", "peers"))
        for dataset in datasets:
            case = Case(dataset, Path(folder))
            if "pgd" in stages:
                rate, best = (
                    pgd_rate(case, ours[f"pgd/{dataset}"]["ours"]["seconds"]["full"]),
                    peers["matrix_rate"],
                )
                notes.append(
                    f"PGD on {dataset}: {rate:.0f} GFLOP/s, {rate / best:.0%} of this machine's "
                    f"{best:.0f}."
                )
            if "score" in stages:
                notes.append(
                    f"Scoring a million rows of {dataset} peaks at {peak_megabytes(case):.0f} MB."
                )
    rows = [
        compare(s, d, ours[f"{s}/{d}"]["ours"], peers[f"{s}/{d}"]) for s in stages for d in datasets
    ]
    report = json.dumps(
        {"cores": cores(), "matrix_rate": peers["matrix_rate"], "stages": rows, "notes": notes}
    )
    given.out.parent.mkdir(parents=True, exist_ok=True)
    given.out.write_text(report)
    print(table(rows), *notes, "", report, sep="\n")


if __name__ == "__main__":
    main()
