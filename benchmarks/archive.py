"""Read an archive of the official CICIDS17's shape and size: python -m benchmarks.archive.

It is built from the sample's rows, with the official class counts and 793 rows that are not finite.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from core.data.builtin import cicids

COUNTS = {
    "BENIGN": 1_657_069,
    "PortScan": 159_023,
    "DoS Hulk": 158_469,
    "DDoS": 95_123,
    "DoS GoldenEye": 7567,
    "DoS slowloris": 4001,
    "FTP-Patator": 3973,
    "SSH-Patator": 2980,
    "DoS Slowhttptest": 1742,
}
ROWS, NOT_FINITE = 2_100_814, 793
_LATER_COLUMNS = [
    "id",
    "Fwd RST Flags",
    "Bwd RST Flags",
    "ICMP Code",
    "ICMP Type",
    "Total TCP Flow Time",
    "Attempted Category",
]
_READ = """
import sys, time, pathlib
from core.data.builtin import cicids
started = time.perf_counter()
dataset = cicids.read_archive(cicids.FULL, pathlib.Path(sys.argv[1]))
print(f"{time.perf_counter() - started:.0f} s", dataset.class_counts(), dataset.about.dropped)
print(*(line for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def build(path: Path) -> None:
    sample = pd.concat(pd.read_csv(file.verified()) for file in cicids.SAMPLE_FILES).drop(
        columns=_LATER_COLUMNS
    )
    benign, random = sample[sample["Label"] == "BENIGN"], np.random.default_rng(0)
    groups = [
        (sample[sample["Label"].str.lower() == name.lower()].assign(Label=name), n)
        for name, n in COUNTS.items()
    ]
    groups.append((benign.assign(**{"Flow Bytes/s": "Infinity"}), NOT_FINITE))
    groups.append((benign.assign(Label="DoS Hulk - Attempted"), ROWS - sum(n for _, n in groups)))
    lines = np.concatenate(
        [
            random.choice(np.array(rows.to_csv(index=False, header=False).splitlines(), object), n)
            for rows, n in groups
        ]
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for day, part in zip(
            cicids.DAYS, np.array_split(random.permutation(lines), 5), strict=True
        ):
            archive.writestr(f"{day}-WorkingHours.csv", "\n".join([",".join(sample), *part, ""]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder, "dataset.zip"))
        subprocess.run([sys.executable, "-c", _READ, Path(folder, "dataset.zip")], check=True)
