"""Train the default study on a million imported rows: python -m benchmarks.million FILE.

The rows are drawn from the labelled CSV file, and their measured values are scaled at random by a
few percent, so that hardly two are alike. Further arguments go to `hardsight data add`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

ROWS = 1_000_000
_MEASURED_FROM = 300  # distinct values; a column with fewer holds codes, flags or small counts


def grow(source: Path, target: Path) -> None:
    table = pd.read_csv(source)
    random = np.random.default_rng(0)
    measured = [
        name for name in table.select_dtypes("number") if table[name].nunique() > _MEASURED_FROM
    ]
    grown = table.sample(ROWS, replace=True, random_state=0, ignore_index=True)
    for name in measured:
        scaled = grown[name] * random.lognormal(0, 0.03, ROWS)
        grown[name] = scaled.round(0 if table[name].dtype.kind == "i" else 6)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(grown), target)


def run(*arguments: str) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "dashboard.cli", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"hardsight {arguments[0]} failed.")
    seconds = time.perf_counter() - started
    print(f"{arguments[0]}: {seconds:.0f} s, {usage.ru_maxrss / 1e6:.1f} GB at most", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("HARDSIGHT_ARTIFACTS", folder)
        rows = Path(folder, "million.csv")
        grow(Path(sys.argv[1]), rows)
        run("data", "add", "million", str(rows), *sys.argv[2:])
        run("train", "million")
