"""NSL-KDD's files, and the datasets that they make."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from core.data.builtin.sources import SourceFile
from core.data.dataset import About, Dataset, Flows
from core.data.formats.nsl_kdd import ATTACKS, CLASS_OF, FEATURES, NAMES, RULES
from core.data.schema import Schema
from core.data.splits import hold_out_validation

if TYPE_CHECKING:
    import pandas as pd

_MIRRORS = (
    "https://raw.githubusercontent.com/defcom17/NSL_KDD/27bbbdf5c5cccf9970b8b6037a0f19dc09c5a0a9/",
    "https://raw.githubusercontent.com/jmnwong/NSL-KDD-Dataset/"
    "9d544d0eb9b87d7e2f43ff65733bdb644631d12f/",
)
TRAIN_SUBSET, TRAIN_FULL, TEST = (
    SourceFile("nsl-kdd", name, checksum, _MIRRORS)
    for name, checksum in {
        "KDDTrain+_20Percent.txt": (
            "7ea86479faab5ca2190b7f18b4982fb058ce5bf2b46e0e1017d0d9ef90f9c16e"
        ),
        "KDDTrain+.txt": "1b86d2f957b33082081bba410fe129b475efebcc13c9014c3f447c8271aadf95",
        "KDDTest+.txt": "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84",
    }.items()
)
SUBSET = About(
    "nsl-kdd",
    "NSL-KDD",
    "The 20% training subset, tested on KDDTest+, which holds attack types that training lacks.",
    "https://www.unb.ca/cic/datasets/nsl.html",
    "Tavallaee, Bagheri, Lu and Ghorbani, CISDA 2009",
    notes=("The difficulty score in the files' last column is not a feature and is left out.",),
    subtypes=tuple(CLASS_OF),
    test_is_given=True,
)
FULL = replace(
    SUBSET,
    name="nsl-kdd-full",
    title="NSL-KDD, full",
    description=(
        "All of KDDTrain+, tested on KDDTest+, which holds attack types that training lacks."
    ),
)


def load(about: About, files: tuple[SourceFile, ...]) -> Dataset:
    """Read a training file and a test file."""
    import pandas as pd

    columns = [*NAMES, "attack", "difficulty"]
    tables = [pd.read_csv(file.verified(), names=columns, engine="pyarrow") for file in files]
    features = tuple(
        replace(f, categories=tuple(sorted({v for t in tables for v in t[f.name].unique()})))
        if f.kind == "categorical"
        else f
        for f in FEATURES
    )
    schema = Schema(features, tuple(ATTACKS), "Normal", tuple(rule.name for rule in RULES))
    training, test = (_flows(schema, table) for table in tables)
    return Dataset(about, schema, *hold_out_validation(schema, training), test)


def _flows(schema: Schema, table: "pd.DataFrame") -> Flows:
    import pandas as pd

    columns = [
        pd.Categorical(table[f.name], f.categories).codes if f.categories else table[f.name]
        for f in schema.features
    ]
    subtype = pd.Categorical(table["attack"], tuple(CLASS_OF)).codes.astype(np.int32)
    classes = np.array([schema.classes.index(group) for group in CLASS_OF.values()], np.int32)
    return Flows(np.column_stack(columns).astype(float), classes[subtype], subtype)
