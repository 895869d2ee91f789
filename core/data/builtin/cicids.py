"""CICIDS2017, cut to the nine classes and 72 features of Al-Essa et al."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np

from core.data.builtin.sources import SourceFile
from core.data.dataset import About, Dataset, Flows, row_hashes
from core.data.formats import cic_meters, cicflowmeter
from core.data.schema import Schema
from core.data.splits import hold_out_validation, stratified_mask, stratified_sample
from core.errors import HardsightError

# The class counts of the paper's training set (its Table 4).
PAPER_COUNTS = {
    "Benign": 79288,
    "DoS Hulk": 7582,
    "PortScan": 7609,
    "DDoS": 4551,
    "DoS GoldenEye": 362,
    "FTP-Patator": 191,
    "SSH-Patator": 143,
    "DoS Slowloris": 191,
    "DoS Slowhttptest": 83,
}
SPLIT_ROWS = 100_000
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_LEFT_OUT = {
    "Bwd Packet Length Mean",
    "Bwd RST Flags",
    "FWD Init Win Bytes",
    "Fwd Header Length",
    "Fwd RST Flags",
    "Fwd Seg Size Min",
    "SYN Flag Count",
}
_OTHER_LABEL = "Not one of the nine classes (attempted attacks included)"
_NOT_FINITE = "Holds NaN or Infinity"
_IDENTIFIERS = "Addresses, source ports, timestamps and ids are never read."

ARCHIVE = SourceFile(
    "cicids17",
    "dataset.zip",
    "4d535da19795d85376ae1397d161329e3b06fc47d9a5a68cd9be2cd7ecee0f2a",
    ("https://intrusion-detection.distrinet-research.be/WTMC2021/Dataset/",),
)
_SAMPLE_MIRROR = (
    "https://raw.githubusercontent.com/ScubaInstructor/fuh/86d1bab5ca174da11e20bc54d9642ba6068f273a"
    "/nids-daten/sampled_CICIDS2017_improved_rnd_5000/"
)
SAMPLE_FILES = tuple(
    SourceFile("cicids17-sample", f"{name}.csv", checksum, (_SAMPLE_MIRROR,))
    for name, checksum in {
        "BENIGN_5000": "4eb03c14763fe5ff4f58e713e39ad930cfdec264e8d5262b4acd6df3227298ae",
        "DDoS_5000": "36eb4d2851997237b4b13e9f4c8175563d5236c784dcf7247b7b46b08dc62815",
        "DoS_GoldenEye_5000": "cb6f7b734168b643153cd45ce7f552e8b073b5b8a744c1a2a02763212d2cec6c",
        "DoS_Hulk_5000": "64789076d2559ce1e4bead0fcbe2b806de2b3c5cd97771705295cafd3ed0cfb7",
        "DoS_Slowhttptest_1740": "4159ba005254aa8b0a0c04b47844f2221369279eedf19308fa9875cc075f3534",
        "DoS_Slowloris_3859": "8114bfec656df7e8c4b9d539640ad3b01ad50794a2faa9fb0ccf5884ca03f157",
        "FTP-Patator_3972": "73355b1584316393ec7b367407db0e2914d18692eff3bd7b9cc91ed89daa8145",
        "Portscan_5000": "022a5885f6704f8c4ab0ef888b31e5ee1aef46b6c64fe6b3c039e51f93f31c96",
        "SSH-Patator_2961": "07319168e4435ea24439f64ece1dcf64ad1c2c58cce9e062e9cba757aea94709",
    }.items()
)
FULL = About(
    "cicids17",
    "CICIDS17",
    "The corrected 2021 release: two disjoint stratified sets of 100,000 flows, as in Al-Essa et "
    "al.",
    "https://intrusion-detection.distrinet-research.be/WTMC2021/",
    "Sharafaldin, Lashkari and Ghorbani, ICISSP 2018; corrected by Engelen, Rimmer and Joosen, "
    "WTMC 2021",
    notes=(_IDENTIFIERS,),
    label="Label",
    meter="corrected",
)
SAMPLE = About(
    "cicids17-sample",
    "CICIDS17 sample",
    "Up to 5,000 flows a class from the corrected 2022 release, half of them for testing. Benign "
    "traffic is 13% here and 79% in Al-Essa et al., so scores are not comparable with theirs.",
    "A third party's sample of the 2022 release: github.com/ScubaInstructor/fuh",
    "Sharafaldin, Lashkari and Ghorbani, ICISSP 2018; corrected by Liu, Engelen, Lynar, Essam and "
    "Joosen, IEEE CNS 2022",
    notes=(_IDENTIFIERS,),
    label="Label",
    meter="corrected",
    reference_counts=tuple(PAPER_COUNTS.values()),
)


def _schema() -> Schema:
    changes: dict[str, dict] = {
        "Protocol": {"categories": ("0", "1", "6", "17")},
        cicflowmeter.PACKETS["Fwd"]: {"modelled": False},  # rules and shaping need it
    }
    features = tuple(
        replace(feature, **changes.get(name, {}))
        for name, feature in cicflowmeter.FEATURES.items()
        if name not in _LEFT_OUT
    )
    rules = tuple(rule.name for rule in cicflowmeter.RULES if _LEFT_OUT.isdisjoint(rule.targets))
    return Schema(
        features, tuple(PAPER_COUNTS), "Benign", rules, shapeable=True, relations=cic_meters.SHARED
    )


SCHEMA = _schema()


def load_sample(about: About, files: tuple[SourceFile, ...]) -> Dataset:
    chunks = []
    for file in files:
        with file.verified().open("rb") as opened:
            chunks += list(_chunks(opened))
    flows = _joined(chunks)
    flows = flows[flows.y >= 0]
    distinct = flows[np.sort(np.unique(row_hashes(SCHEMA, flows.raw), return_index=True)[1])]
    dropped = {"Repeats another row on all 72 features": len(flows) - len(distinct)}
    test = stratified_mask(distinct.y, 0.5)
    training = hold_out_validation(SCHEMA, distinct[~test])
    return Dataset(replace(about, dropped=dropped), SCHEMA, *training, distinct[test])


def load_archive(about: About, files: tuple[SourceFile, ...]) -> Dataset:
    return read_archive(about, files[0].verified())


def read_archive(about: About, path: Path, rows: int = SPLIT_ROWS) -> Dataset:
    """Stream the archive twice, for the labels and then for the drawn rows, holding only those."""
    y = np.concatenate([chunk.y for chunk in _archive_chunks(path)])
    usable = np.flatnonzero(y >= 0)
    if len(usable) < 2 * rows:
        raise HardsightError(f"{path} holds {len(usable):,} usable flows, not {2 * rows:,}.")
    first = usable[stratified_sample(y[usable], rows)]
    rest = np.setdiff1d(usable, first, assume_unique=True)
    side = np.zeros(len(y), np.int8)
    side[first], side[rest[stratified_sample(y[rest], rows)]] = 1, 2
    kept = []
    start = 0
    for chunk in _archive_chunks(path):
        kept.append(chunk[side[start : start + len(chunk)] > 0])
        start += len(chunk)
    flows = _joined(kept)
    in_test = side[side > 0] == 2
    dropped = {
        _OTHER_LABEL: int((y == -1).sum()),
        _NOT_FINITE: int((y == -2).sum()),
        "Not drawn for either set": len(usable) - 2 * rows,
    }
    training = hold_out_validation(SCHEMA, flows[~in_test])
    return Dataset(replace(about, dropped=dropped), SCHEMA, *training, flows[in_test])


def _archive_chunks(path: Path) -> Iterator[Flows]:
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        for name in (f"{day}-WorkingHours.csv" for day in DAYS):
            if name not in members:
                raise HardsightError(f"{path} lacks {name}.")
            with archive.open(members[name]) as file:
                yield from _chunks(file)


def _chunks(file: IO[bytes]) -> Iterator[Flows]:
    """Rows in order. The class is -1 for another label, and -2 for a row that is not finite."""
    import pyarrow as pa
    from pyarrow import csv

    types = dict.fromkeys(SCHEMA.names, pa.float64()) | {
        "Label": pa.dictionary(pa.int32(), pa.string())
    }
    options = csv.ConvertOptions(column_types=types, include_columns=list(types))
    classes = {name.lower(): index for index, name in enumerate(SCHEMA.classes)}
    protocols = np.array(SCHEMA["Protocol"].categories, float)
    protocol = SCHEMA.position["Protocol"]
    for batch in csv.open_csv(file, csv.ReadOptions(block_size=4 << 20), convert_options=options):
        raw = np.column_stack([batch[n].to_numpy(zero_copy_only=False) for n in SCHEMA.names])
        labels = batch["Label"]
        known = np.array([classes.get(name.lower(), -1) for name in labels.dictionary.to_pylist()])
        y = known[labels.indices.to_numpy()].astype(np.int32)
        y[(y >= 0) & ~np.isfinite(raw).all(1)] = -2
        # The meter writes 0 for every protocol that it does not parse.
        raw[:, protocol] = (raw[:, protocol, None] == protocols).argmax(1)
        yield Flows(raw, y)


def _joined(chunks: list[Flows]) -> Flows:
    return Flows(np.concatenate([c.raw for c in chunks]), np.concatenate([c.y for c in chunks]))
