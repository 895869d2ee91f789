"""Time one side, `ours` or `peers`, in a process of its own: python -m benchmarks.side ..."""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.cases import STAGES, Case, Run, seconds
from benchmarks.quality import quality


def measure(stage: str, case: Case, run: Run, most: int | None, check: bool) -> dict[str, Any]:
    """Seconds at each size. Past `most` rows they follow the line through two smaller runs, so
    that a peer's fixed costs are not multiplied."""
    sizes, checked, timed = case.sizes(stage), STAGES[stage].checked_rows, {}
    found: dict[str, Any] = {"seconds": {}, "scaled": []}
    run(min(4, *sizes.values()))  # warm

    def at(count: int) -> float:
        if count not in timed:
            timed[count], result = seconds(run, count)
            if check and count == checked:
                found["quality"] = [float(each) for each in quality(stage, case, count, result)]
        return timed[count]

    for name, count in sizes.items():
        if stage == "score":
            case.file(min(count, most or count))
        if most is None or count <= most:
            found["seconds"][name] = at(count)
        else:
            small = 100 if most > 100 else most // 4
            slope = max(0.0, (at(most) - at(small)) / (most - small))
            found["seconds"][name] = at(most) + slope * (count - most)
            found["scaled"].append(name)
    if check and checked not in timed:
        found["quality"] = [float(e) for e in quality(stage, case, checked, run(checked))]
    return found


def main(side: str, folder: str, datasets: str, stages: str) -> None:
    module, results = importlib.import_module(f"benchmarks.{side}"), {}
    if side == "peers":
        results["matrix_rate"] = module.matrix_rate()
    for dataset in datasets.split(","):
        case = Case(dataset, Path(folder))
        for stage in stages.split(","):
            print(f"{side}: {stage} on {dataset}", flush=True)
            variants = module.variants(stage, case)
            results[f"{stage}/{dataset}"] = {
                name: measure(stage, case, *variant, check=name == list(variants)[-1])
                for name, variant in variants.items()
            }
    Path(folder, f"{side}.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
