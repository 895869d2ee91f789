"""A table with categories and empty cells, and models trained on it as their owners would."""

import io
from functools import cache

import numpy as np
import pandas as pd

from core.data.encoding import Encoder
from core.data.importing.drafting import Choices, make_draft
from core.data.importing.gathering import gather
from core.models.own import pickles
from core.models.own.adoption import adopt
from core.models.own.reading import read_model

NUMBERS = ["bytes sent", "gap", "ttl"]
TEXTS = ["app", "state"]
COLUMNS = [*NUMBERS, *TEXTS, "protocol"]
CLASSES = ["dos", "normal", "scan"]


def _table(rows, seed):
    random = np.random.default_rng(seed)
    app = random.integers(0, 130, rows)
    table = pd.DataFrame(
        {
            "bytes sent": np.round(random.lognormal(5, 2, rows)),
            "gap": np.round(random.exponential(1, rows), 1),
            "ttl": random.integers(1, 255, rows),
            "app": [f"app{each}" for each in app],
            "state": random.choice(["FIN", "INT", "-", ""], rows),
            "protocol": random.choice([1, 6, 17], rows),
        }
    )
    table.loc[random.random(rows) < 0.15, "gap"] = np.nan
    dos = (table["bytes sent"] > 900) ^ table["gap"].isna()
    scan = (app % 4 == 0) | ((table["ttl"] < 60) & (table["state"] != "FIN"))
    label = np.where(dos, "dos", np.where(scan, "scan", "normal"))
    table["label"] = np.where(random.random(rows) < 0.05, random.choice(CLASSES, rows), label)
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


TRAIN = _table(1500, 0)
TEST = _table(400, 1)
X = TRAIN[COLUMNS]
LABELS = TRAIN["label"]
CODES = LABELS.map(CLASSES.index)
ALERTS = (LABELS != "normal").astype(int)


def imported(train=TRAIN, test=TEST, keep=tuple(COLUMNS)):
    """The dataset, whose test rows are `test` in its order."""
    choices = Choices("label", ("normal",), test_files=1, keep=keep)
    return make_draft("own", gather([train, test]), choices).dataset()


@cache
def dataset():
    return imported()


def encoder_of(data):
    return Encoder.fit(data.schema, data.train.raw, "log")


def adopted(model, data=None, trust=False, **choices):
    data = data or dataset()
    found = adopt(read_model(model, trust), data, encoder_of(data), **choices)
    with pickles.kept(found.pickle):
        return found


def verdicts(found, data=None):
    """The names of the classes that the stored model gives the test rows."""
    data = data or dataset()
    scores = found.model.detector().scores(encoder_of(data).rows(data.test))
    return np.array(data.schema.classes)[scores.argmax(1)].tolist()


def with_categories(table):
    kinds = {name: X[name].astype("category").dtype for name in (*TEXTS, "protocol")}
    return table[COLUMNS].astype(kinds)


def pipeline(last, *numeric_steps, **settings):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric = make_pipeline(SimpleImputer(add_indicator=True), *numeric_steps, StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer(
        (numeric, NUMBERS), (one_hot, [*TEXTS, "protocol"]), **settings
    )
    return make_pipeline(columns, last)
